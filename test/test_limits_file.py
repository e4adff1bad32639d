"""`joint_limits:=FILE`, in each layout that MoveIt, ros2_control and makers use."""

import re

import numpy as np
import pytest
from support import arm_named, write_urdf

from arm_learning.arm.model import load_arm
from arm_learning.arm.settings import ArmSettings
from arm_learning.cli.main import main
from arm_learning.experiments.parts import make_arm
from arm_learning.experiments.track.scenario import lay_out
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.settings import InputError

ELBOW = "joint_limits:\n  elbow: {%s}\n"
SLOW = ELBOW % "max_velocity: 0.5"


def saved(folder, text, encoding="utf-8"):
    (folder / "limits.yaml").write_bytes(text.encode(encoding))
    return str(folder / "limits.yaml")


def limited(folder, text, robot="planar2", encoding="utf-8"):
    return load_arm(ArmSettings(robot=robot, joint_limits=saved(folder, text, encoding)))


@pytest.mark.parametrize(
    "text",
    [
        ELBOW % "has_velocity_limits: true, max_velocity: 5e-1",
        ELBOW % "max_velocity: 0.5, has_acceleration_limits: false, max_acceleration: 0",
        ELBOW % "has_velocity_limits: Yes, max_velocity: !degrees 28.64788975654116",
        ELBOW % "max_velocity: '0.5', has_jerk_limits: false, angle_wraparound: false",
        "/**:\n  ros__parameters:\n    joint_limits:\n      elbow: {max_velocity: 0.5}\n",
        "robot_description_planning:\n  joint_limits.elbow.max_velocity: 0.5\n",
        "joint_limits:\n  shoulder: &all {max_velocity: 2}\n  elbow: {<<: *all, max_velocity: 0.5}",
        "---\njoint_limits:\r\n  shoulder:\r\n  elbow:\r\n    max_velocity: .5\r\n...\n",
    ],
)
def test_each_layout_gives_the_same_limits_and_no_remark(tmp_path, text):
    arm, described = limited(tmp_path, text), arm_named("planar2")
    assert arm.max_speed == pytest.approx([2, 0.5]) and not arm.chain.notes
    assert arm.hard_upper.tolist() == described.hard_upper.tolist()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_file_from_windows_is_read(tmp_path, encoding):
    assert limited(tmp_path, "# 29°/s\r\n" + SLOW, encoding=encoding).max_speed[1] == 0.5


def test_soft_limits_and_deceleration_are_obeyed(tmp_path):
    entry = "min_position: -2, max_position: 2, has_soft_limits: true, soft_upper_limit: 1.5"
    arm = limited(tmp_path, ELBOW % f"{entry}, max_acceleration: 3, max_deceleration: -1.5")
    assert (arm.hard_lower[1], arm.hard_upper[1], arm.max_acceleration[1]) == (-2, 1.5, 1.5)
    arm = limited(tmp_path, ELBOW % "max_deceleration: 1000")
    assert arm.max_acceleration.tolist() == arm_named("planar2").max_acceleration.tolist()


def test_a_range_outside_the_urdfs_soft_limits_does_not_drop_them(tmp_path):
    soft = '<safety_controller soft_lower_limit="-1" soft_upper_limit="1" k_velocity="1"/>'
    robot = write_urdf(tmp_path, {"<limit ": soft + "<limit "})
    assert limited(tmp_path, ELBOW % "min_position: 0.5", robot).limits[1].declared == (0.5, 1)
    with pytest.raises(InputError, match="outside the URDF's soft limits, -1 to 1"):
        limited(tmp_path, ELBOW % "min_position: 1.5", robot)


def test_a_range_that_is_rounded_past_the_stops_ends_at_them(tmp_path):
    stop = arm_named("planar2").hard_upper[1]
    assert limited(tmp_path, ELBOW % f"max_position: {stop + 0.004}").hard_upper[1] == stop


def test_moveits_scaling_factors_are_defaults_that_speed_scale_replaces(tmp_path):
    factors = "default_velocity_scaling_factor: 0.1\ndefault_acceleration_scaling_factor: 0.2\n"
    file = saved(tmp_path, factors + ELBOW % "max_velocity: 1, max_acceleration: 4")
    for values, expected in (({}, (0.1, 0.8)), ({"speed_scale": 0.5}, (0.5, 2))):
        arm = make_arm(TrackSettings(robot="planar2", joint_limits=file, **values))
        assert (arm.max_speed[1], arm.max_acceleration[1]) == pytest.approx(expected)
        assert bool(arm.chain.notes) != bool(values)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (ELBOW % "has_jerk_limits: true, max_jerk: 300", "max_jerk is not enforced: elbow"),
        (ELBOW % "k_velocity: 10", "k_velocity is not enforced: elbow"),
        (ELBOW % "angle_wraparound: true", "position limits stay, .*: elbow"),
        (ELBOW % "has_velocity_limits: false", "the URDF's limit stays: elbow"),
        (ELBOW % "has_acceleration_limits: true", "max_acceleration is missing: elbow"),
        (ELBOW % "max_velocity: 180", "max_velocity is above the URDF's limit.*: elbow"),
        (SLOW + "  finger: {max_velocity: 0}\n", "no such joints: finger"),
        (SLOW + "default_velocity_scale: 0.1\n", "not used: default_velocity_scale"),
    ],
)
def test_what_is_not_obeyed_is_named(tmp_path, text, note):
    (found,) = limited(tmp_path, text).chain.notes
    assert re.search(note, found)


def test_check_and_a_run_both_say_it(tmp_path, capfd):
    file = saved(tmp_path, ELBOW % "max_jerk: 300")
    assert main(["check", "robot:=planar2", f"joint_limits:={file}"]) == 0
    assert "warning: joint_limits: max_jerk is not enforced" in capfd.readouterr().out
    lay_out(TrackSettings(robot="planar2", joint_limits=file))
    assert capfd.readouterr().err.count("max_jerk is not enforced") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ELBOW % "min_position: 1.4, max_position: 1.4", "elbow: min_position must be below"),
        (ELBOW % "min_position: 0, max_position: 0", "must be below"),
        (ELBOW % "min_position: 1, soft_upper_limit: 0.5", "must be below"),
        (ELBOW % "min_position: -170, max_position: 170", "past the URDF's stops.*!degrees -170"),
        *((ELBOW % f"max_{x}: 0", f"max_{x} must be above 0") for x in ("velocity", "effort")),
        (ELBOW % "max_acceleration: -1", "must be above 0, got -1; .*has_acceleration_limits"),
        (ELBOW % "max_velocity: .nan", "must be a number"),
        (ELBOW % "max_velocity: ", "must be a number"),
        (ELBOW % "max_velocity: true", "must be a number"),
        (ELBOW % "has_velocity_limits: flase", "must be true or false"),
        (SLOW + "  elbow: {max_effort: 3}\n", "line 3: 'elbow' is given twice; .* line 2"),
        (SLOW + "joint_limits.elbow.max_velocity: 1\n", "given twice"),
        (SLOW + "shoulder: {max_velocity: 1}\n", "shoulder.max_velocity must be indented under"),
        (SLOW + "  shoulder:\n  max_velocity: 1\n", "joint_limits.max_velocity is misindented"),
        (
            "joint_limits:\n  elbow:\n    shoulder: {max_velocity: 1}",
            "elbow.shoulder.* misindented",
        ),
        (SLOW + "  sholder: {max_velocity: 1}\n", "did you mean shoulder"),
        ("joint_limits: {left_A1: {max_velocity: 1}}", "unknown joint 'left_A1'"),
        (SLOW + "default_velocity_scaling_factor: 10\n", "from 0.001 to 1"),
        ("joint_limits: &a {elbow: *a}", "alias refers to itself"),
        ("", "must hold `joint_limits:`"),
    ],
)
def test_a_limit_that_cannot_be_meant_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        limited(tmp_path, text)


def test_a_continuous_joint_takes_both_ends_of_a_range_in_radians_or_none(tmp_path):
    robot = write_urdf(tmp_path, {'type="revolute"': 'type="continuous"'})
    arm = limited(tmp_path, ELBOW % "min_position: -7, max_position: 7", robot)
    assert arm.hard_upper.tolist() == [np.inf, 7] and arm.continuous.tolist() == [True, False]
    arm = limited(tmp_path, ELBOW % "has_position_limits: false, angle_wraparound: true", robot)
    assert arm.continuous.all() and not arm.chain.notes
    with pytest.raises(InputError, match="needs min_position and max_position"):
        limited(tmp_path, ELBOW % "max_position: 1", robot)
    with pytest.raises(InputError, match="27 turns; if it is in degrees"):
        limited(tmp_path, ELBOW % "min_position: -170, max_position: 170", robot)


def test_a_urdf_that_pins_a_joint_is_refused_and_not_widened(tmp_path):
    limit = arm_named("planar2").limits[1].hard
    robot = write_urdf(tmp_path, {f'lower="{limit[0]:g}"': f'lower="{limit[1]:g}"'})
    with pytest.raises(InputError, match="must be below upper"):
        load_arm(robot)
