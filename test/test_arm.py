import numpy as np
import pytest
from support import (
    BUNDLED,
    MAKERS,
    MujocoArm,
    arm_named,
    arm_values,
    continuous_arm,
    manifest,
    needs_makers,
    write_urdf,
)

from arm_learning.arm.description import find_description
from arm_learning.arm.model import load_arm
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.state import StateReader
from arm_learning.settings import InputError


def test_planar_arm_follows_the_two_link_formula():
    arm, (a, b) = arm_named("planar2"), (0.7, -1.9)
    expected = [0.5 * np.cos(a) + 0.4 * np.cos(a + b), 0.5 * np.sin(a) + 0.4 * np.sin(a + b), 0]
    np.testing.assert_allclose(arm.tip_position(np.array([a, b])), expected, atol=1e-12)
    assert arm.dimensions == 2


def test_six_axis_follows_the_ur5s_denavit_hartenberg_table():
    arm = arm_named("six_axis")
    pose = arm.random_configuration(np.random.default_rng(0))
    lengths, offsets = [0, -0.425, -0.39225, 0, 0, 0], [0.089159, 0, 0, 0.10915, 0.09465, 0.0823]
    twists = np.pi / 2 * np.array([1, 0, 0, 1, -1, 0])
    frame = np.diag([-1.0, -1, 1, 1])  # the maker's base frame is half a turn from base_link
    for angle, length, offset, twist in zip(pose, lengths, offsets, twists, strict=True):
        c, s, ct, st = np.cos(angle), np.sin(angle), np.cos(twist), np.sin(twist)
        rows = [[c, -s * ct, s * st, length * c], [s, c * ct, -c * st, length * s]]
        frame = frame @ np.array([*rows, [0, st, ct, offset], [0, 0, 0, 1]])
    np.testing.assert_allclose(arm.tip_position(pose), frame[:3, 3], atol=1e-9)


@pytest.mark.parametrize(
    "name", [*BUNDLED, "ur5_erd", "panda_erd", "baxter", "kinova_gen3_2f85", "xacro_scara"]
)
def test_tip_and_gravity_torque_match_mujoco_on_the_whole_robot(name):
    """So locked fingers keep their mass, and a tilted or offset base is accounted for."""
    arm, other = arm_named(name), MujocoArm(arm_values(name)["robot"])
    pose = arm.random_configuration(np.random.default_rng(1))
    other.place(arm.joint_names, pose)
    tip = other.link_position(arm.chain.tip, arm.chain.base)
    np.testing.assert_allclose(arm.tip_position(pose), tip, atol=1e-6)
    gravity = other.data.qfrc_bias[other.columns(arm.joint_names)]
    np.testing.assert_allclose(arm.gravity_torque(pose), gravity, atol=1e-5)


def test_jacobian_matches_finite_differences_with_a_tool_offset():
    arm = load_arm(ArmSettings(robot="seven_axis", tool_offset=(0.1, 0.0, 0.2)))
    slopes = [
        (arm.tip_position(arm.home + step) - arm.tip_position(arm.home - step)) / 2e-6
        for step in 1e-6 * np.eye(7)
    ]
    np.testing.assert_allclose(arm.tip_jacobian(arm.home), np.transpose(slopes), atol=1e-8)
    assert arm.levers[-1] == pytest.approx(0.1)


@pytest.mark.parametrize("name", [name for name in manifest() if name != "pr2_drake"])
def test_makers_files_give_their_chains(name):
    assert arm_named(name).joint_names == manifest()[name]["joints"]


@needs_makers
@pytest.mark.parametrize(
    ("name", "source", "arguments"),
    [
        ("xacro_ur5e", "ur_description/urdf/ur_mocked.urdf.xacro", "ur_type:=ur5e name:=ur"),
        ("xacro_fr3", "franka_description/robots/fr3/fr3.urdf.xacro", "ros2_control:=true"),
        ("xacro_scara", "scara_description/config/scara.config.xacro", ""),
    ],
)
def test_xacro_sources_equal_their_expansions(name, source, arguments):
    values = arm_values(name) | {"robot": str(MAKERS / name / source), "xacro_args": arguments}
    arm, expanded = load_arm(ArmSettings(**values)), arm_named(name)
    np.testing.assert_allclose(arm.mass_matrix(arm.home), expanded.mass_matrix(arm.home))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: b"\n\n" + text.encode(),
        lambda text: text.replace("Two links", "Bras à deux segments: é").encode(),
        lambda text: text.replace("<limit", '<limit drake:acceleration="3"').encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_arm(tmp_path, save):
    path = tmp_path / "mon bras à moi.urdf"
    path.write_bytes(save(find_description("planar2").read_text()))
    arm, clean = load_arm(str(path)), arm_named("planar2")
    np.testing.assert_array_equal(arm.mass_matrix(arm.home), clean.mass_matrix(clean.home))


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({"</robot>": ""}, "not well-formed XML"),
        ({'<parent link="upper_arm"/>': '<parent link="uper"/>'}, "'elbow'.*'uper'.*upper_arm"),
        ({'xyz="0.5 0 0"': 'xyz="0,5 0 0"'}, "'elbow': origin xyz must be 3 numbers"),
        ({'<mass value="1.2"/>': '<mass value="nan"/>'}, "'forearm'.*must be a number"),
        ({'name="elbow" type="revolute"': 'name="elbow" type="floating"'}, "is a floating joint"),
        ({'name="elbow"': 'name="shoulder"'}, "name of its own"),
        ({'<axis xyz="0 0 1"/>': '<axis xyz="0 0 0"/>'}, "axis must not be zero"),
        ({'lower="-2.9"': 'lower="3"'}, "lower limit 3.0 must be below"),
        ({'<parent link="base_link"/>': '<parent link="tool0"/>'}, "its own ancestor"),
        ({"<robot ": '<!DOCTYPE r [<!ENTITY a "aa">]><robot '}, "declares the XML entity"),
        ({"</robot>": f"<!--{'x' * 10**7}--></robot>"}, "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_urdf_is_refused_with_its_cause(tmp_path, replacements, message):
    with pytest.raises(InputError, match=message):
        load_arm(write_urdf(tmp_path, replacements))


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({"<robot ": '<!DOCTYPE r [<!ENTITY a "aa">]><robot '}, "arm.urdf declares the XML entity"),
        ({"</robot>": f"<!--{'x' * 10**7}--></robot>"}, "arm.urdf: it is larger than the limit"),
    ],
    ids=["entity", "size"],
)
def test_the_limits_hold_for_a_file_that_a_xacro_includes(tmp_path, replacements, message):
    top = tmp_path / "top.xacro"
    include = '<xacro:include filename="arm.urdf"/>'
    top.write_text(f'<robot xmlns:xacro="http://www.ros.org/wiki/xacro">{include}</robot>')
    write_urdf(tmp_path, {"<?xml": "\n<?xml"})
    assert load_arm(str(top)).joint_names == ["shoulder", "elbow"]
    write_urdf(tmp_path, replacements)
    with pytest.raises(InputError, match=message):
        load_arm(str(top))


@pytest.mark.parametrize(
    ("name", "message"), [("panda_moveit", "needs inertias"), ("widowx", "needs effort limits")]
)
def test_a_thin_description_cannot_be_used_for_torque(name, message):
    with pytest.raises(InputError, match=message):
        arm_named(name).require_dynamics()


def test_joints_are_read_by_name_and_bad_readings_give_no_state():
    reader = StateReader(arm_named("planar2"))
    state = reader.read(1.0, ["finger", "elbow", "shoulder"], [np.nan, 2, 1], [np.nan, 4, 3])
    assert (state.position.tolist(), state.velocity.tolist()) == ([1, 2], [3, 4])
    assert reader.read(1.1, ["shoulder", "elbow"], [np.nan, 1], []) is None
    assert reader.read(1.1, ["shoulder", "elbow"], [1], []) is None
    assert reader.read(1.1, ["finger"], [0], [0]) is None
    assert "lacks shoulder, elbow" in reader.problem


@pytest.mark.parametrize("velocities", [[], [np.nan, np.nan]])
def test_a_wrapping_joint_crosses_its_seam_with_the_right_velocity(tmp_path, velocities):
    reader = StateReader(continuous_arm(tmp_path))
    for time in np.arange(0, 0.2, 0.002):
        angle = 3.0 + 2.0 * time
        wrapped = (angle + np.pi) % (2 * np.pi) - np.pi
        state = reader.read(time, ["shoulder", "elbow"], [wrapped, 0.0], velocities)
        assert state.position[0] == pytest.approx(angle)
    assert state.velocity[0] == pytest.approx(2.0)
