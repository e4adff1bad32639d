"""Collisions, detours and full poses."""

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import arm_named, write_urdf

from arm_learning.arm.model import load_arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.shapes import Obstacle
from arm_learning.estimation.orientation import OrientationEstimator
from arm_learning.experiments.reach.loop import ReachLoop, simulate_reach
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.settings import InputError


def write_snake(folder, joints):
    body = (
        '<inertial><origin xyz="0 0 0.075"/><mass value="0.5"/>'
        '<inertia ixx="1e-3" iyy="1e-3" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>'
        '<collision><geometry><sphere radius="0.07"/></geometry></collision>'
    )
    links = "".join(
        f'<link name="l{k + 1}">{body}</link><joint name="j{k}" type="revolute">'
        f'<parent link="l{k}"/><child link="l{k + 1}"/><origin xyz="0 0 0.15"/>'
        f'<axis xyz="{k % 2} {1 - k % 2} 0"/>'
        '<limit lower="-0.5" upper="0.5" velocity="2" effort="5000"/></joint>'
        for k in range(joints)
    )
    (file := folder / "snake.urdf").write_text(f'<robot name="s"><link name="l0"/>{links}</robot>')
    return str(file)


def planar_gap(pose, centre, radius):
    """From a ball in planar2's plane to its two rods, in closed form."""
    elbow = 0.5 * np.array([np.cos(pose[0]), np.sin(pose[0])])
    tip = elbow + 0.4 * np.array([np.cos(sum(pose)), np.sin(sum(pose))])
    gaps = [np.linalg.norm(centre - elbow) - 0.035, np.linalg.norm(centre) - 0.045]
    for start, end, thickness in ((np.zeros(2), elbow, 0.025), (elbow, tip, 0.02)):
        length = np.linalg.norm(end - start)
        (x, y), (dx, dy) = centre - start, (end - start) / length
        along, across = x * dx + y * dy, abs(y * dx - x * dy)
        gaps.append(np.hypot(max(-along, along - length, 0), max(across - thickness, 0)))
    return min(gaps) - radius


angles = st.tuples(st.floats(-2, 2), st.floats(-2, 2)).map(np.array)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(angles, angles, st.floats(0.3, 0.9), st.floats(0.001, 0.1))
def test_no_obstacle_is_small_enough_to_slip_between_two_looks(start, end, x, radius):
    scene = Scene(arm_named("planar2"), 0.02, None, [Obstacle.parse(f"sphere {x} 0 0 {radius}")])
    gaps = [planar_gap(pose, np.array([x, 0]), radius) for pose in np.linspace(start, end, 400)]
    if abs(gaps[0] - 0.02) > 1e-4:
        assert scene.is_clear(start) == (gaps[0] > 0.02)
    if scene.is_line_clear(start, end):
        assert min(gaps) > 0.012
    else:
        assert min(gaps) < 0.025


def test_a_crowd_of_obstacles_is_judged_as_each_alone():
    rng = np.random.default_rng(0)
    centres = rng.uniform(-3, 3, (150, 2))
    centres = centres[np.linalg.norm(centres, axis=1) > 0.4]
    balls = [Obstacle.parse(f"sphere {x} {y} 0 0.05") for x, y in centres]
    scene, verdicts = Scene(arm_named("planar2"), 0.02, -1.0, balls), []
    for pose in rng.uniform(-2, 2, (60, 2)):
        verdicts.append(scene.is_clear(pose))
        assert verdicts[-1] == (min(planar_gap(pose, each, 0.05) for each in centres) > 0.02)
    assert 10 < sum(verdicts) < 50


def test_a_snake_arm_starts_clear_of_itself_and_plans_within_its_torque(tmp_path):
    arm = load_arm(write_snake(tmp_path, 70))
    assert Scene(arm).is_clear(arm.home)
    inertial = np.abs(arm.mass_matrix(arm.home)) @ arm.max_acceleration
    assert (inertial + np.abs(arm.gravity_torque(arm.home)) < arm.max_torque).all()


@pytest.mark.parametrize("name", ["six_axis", "ur5_erd"])  # the second has no meshes here
def test_an_arm_avoids_itself_and_the_floor(name):
    arm, upright = arm_named(name), np.array([0, -1.5, 0.3, -1.5, -1.5, 0])
    scene, level = Scene(arm, floor=0.0), Scene(arm)
    assert scene.is_clear(upright) and scene.is_clear(arm.home)
    assert not level.is_clear(np.array([0, -1.5, 3.1, -1.5, -1.5, 0]))  # folded onto its shoulder
    dipped = np.array([0, 0.3, 0, -1.5, -1.5, 0])
    assert level.is_clear(dipped) and not scene.is_clear(dipped) and "the floor" in scene.contact


def planar_loop(**values):
    defaults = {"robot": "planar2", "targets": 1, "observations": 60, "rate": 250, "noise": 0.002}
    return ReachLoop(
        ReachSettings(**defaults | {"start": (-1, 0.3), "target": (0.4, 0.75, 0)} | values)
    )


def least_gap(loop, centre, radius):
    poses = loop.record.trace.select("position_")
    return min(planar_gap(pose, np.array(centre), radius) for pose in poses)


def test_the_arm_goes_round_an_obstacle():
    loop = planar_loop(obstacles=("sphere 0.8 0 0 0.1",))
    assert loop.run().results[0].reached and least_gap(loop, (0.8, 0), 0.1) > 0.005


def test_an_obstacle_that_appears_in_mid_move_is_avoided():
    loop = planar_loop(start=(-2, 0.3))
    loop.run(0.6)
    assert abs(loop.plant.state.velocity[0]) > 1
    loop.planner.set_obstacles([Obstacle.parse("sphere 0.8 0.2 0 0.1")])
    assert loop.run().results[0].reached and least_gap(loop, (0.8, 0.2), 0.1) > 0.005


def test_an_arm_that_starts_too_near_an_obstacle_backs_out():
    loop = planar_loop(start=(-1, 0), obstacles=("sphere 0.328 -0.733 0 0.09",))
    first = planar_gap((-1, 0), np.array([0.328, -0.733]), 0.09)
    assert 0 < first < 0.012
    assert loop.run().results[0].reached and least_gap(loop, (0.328, -0.733), 0.09) > first - 1e-3


def test_without_a_clear_path_the_arm_holds_and_says_why():
    loop = planar_loop(
        obstacles=("sphere 0.3 0 0 0.1",), observations=30
    )  # the upper arm cannot pass
    assert not loop.run().results[0].reached and least_gap(loop, (0.3, 0), 0.1) > 0.005
    assert "no clear path" in loop.planner.phase and "sphere 0.3 0 0 0.1" in loop.planner.phase
    assert np.abs(loop.plant.state.velocity).max() < 0.01


@pytest.mark.parametrize(
    "text", ["ball 0 0 0 1", "box 0 0 0 1", "sphere 0 0 0 -1", "sphere a 0 0 1", ""]
)
def test_a_malformed_obstacle_is_refused(text):
    with pytest.raises(InputError, match="obstacle"):
        Obstacle.parse(text)


@pytest.mark.parametrize("robot", ["six_axis", "seven_axis"])
def test_full_poses_are_reached_through_outliers(robot):
    settings = ReachSettings(
        robot=robot, orientation=True, outliers=0.1, targets=2, observations=60, rate=250
    )
    for result in simulate_reach(settings).results:
        assert (
            result.error < 3 * result.noise_floor
            and result.angle < 3 * result.angle_noise_floor < 0.03
        )


@pytest.mark.parametrize("jump", [0.2, 2.0, np.pi])
def test_the_orientation_after_any_jump_is_scipys_mean_rotation(jump):
    rng, estimator = np.random.default_rng(0), OrientationEstimator()
    first = pin.exp3(np.array([1.0, -2.0, 0.5]))
    truths = [first] * 100 + [pin.exp3(np.array([0, jump, 0])) @ first] * 150
    seen = [pin.exp3(rng.normal(0, 0.02, 3)) @ truth for truth in truths]
    for count, rotation in enumerate(seen):
        estimator.observe(count / 30, rotation)
    mean = Rotation.from_matrix(seen[100:]).mean().as_matrix()
    assert np.linalg.norm(pin.log3(estimator.estimate.rotation @ mean.T)) < 1e-3
    assert estimator.estimate.standard_error == pytest.approx(0.02 * np.sqrt(3 / 150), rel=0.2)


def test_a_limits_file_mends_a_description(tmp_path):
    robot, file = write_urdf(tmp_path, {'effort="20"': 'effort="0"'}), tmp_path / "limits.yaml"
    file.write_text(
        "joint_limits:\n  elbow:\n    max_effort: 12\n    max_position: !degrees 90\n"
        "    rotor_inertia: 1e-1\n    has_velocity_limits: false\n    max_velocity: 0\n"
        "    max_acceleration: 3\n"
    )
    arm = load_arm(ArmSettings(robot=robot, joint_limits=str(file)))
    arm.require_dynamics()
    assert (arm.max_torque[1], arm.max_speed[1], arm.max_acceleration[1]) == (12, 2, 3)
    assert (arm.hard_upper[1], arm.model.armature.tolist()) == (np.pi / 2, [0, 0.1])
    for text, message in (
        ("joint_limits: {elbo: {}}", "did you mean elbow"),
        ("joint_limits: {elbow: {max_speed: 1}}", "unknown key 'max_speed'"),
        ("joint_limits: {elbow: {max_effort: lots}}", "max_effort must be a number"),
        ("elbow: 1", "must hold `joint_limits:`"),
    ):
        file.write_text(text)
        with pytest.raises(InputError, match=message):
            load_arm(ArmSettings(robot=robot, joint_limits=str(file)))


def test_a_planner_whose_checks_are_slow_still_gets_the_arm_there(monkeypatch):
    loop, check = planar_loop(), Scene.is_motion_clear

    def slow_check(scene, trajectory):
        """A long move takes 0.3 s to check, in which the arm runs on."""
        for _ in range(75 * (np.ptp(trajectory.knots[:, 0], axis=0).max() > 0.5)):
            loop.plant.step(loop.controller.step(loop.plant.state))
        return check(scene, trajectory)

    monkeypatch.setattr(Scene, "is_motion_clear", slow_check)
    assert loop.run().results[0].reached
