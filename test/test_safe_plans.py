"""What keeps a plan safe: the way out of a collision, the default floor, and which way is down."""

import math
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
from ros_support import Peer, needs_ros, new_namespace, run_node, words
from support import BACKENDS, MujocoArm, arm_named, resting, write_urdf

from arm_learning.arm.model import load_arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.shapes import Obstacle
from arm_learning.experiments.parts import make_arm, make_plant, make_scene
from arm_learning.experiments.reach.loop import ReachLoop
from arm_learning.experiments.reach.scenario import make_planner, make_sensor
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.scenario import make_moves, track_scene
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.planning import routing
from arm_learning.planning.least_squares import LeastSquaresRefinement
from arm_learning.planning.player import Player
from arm_learning.planning.task_error import TaskError, pose_vector
from arm_learning.runtime.findings import ControllerInfo, controller_problems
from arm_learning.settings import InputError
from arm_learning.simulation import gazebo

# Configurations of six_axis [rad].
UPRIGHT = (0, -1.5, 0.3, -1.5, -1.5, 0)
DIPPED = (0, 0.3, 0, -1.5, -1.5, 0)  # the forearm is under the mounting plane
GRAZING = (0, -0.05, 0.17, -1.5, 1.5, 0)  # the wrist's shapes are in it, but no joint is
FOLDED = (0, -1.5, 3.13, -1.5, -1.5, 0)  # the elbow is past the limit of plans
REAL = {"backend": "external", "output": "trajectory"}
SLOW = 0.25  # [rad/s]


def write_move(folder, *rows):
    lines = [["time", *arm_named("six_axis").joint_names]]
    lines += [[3 * count, *row] for count, row in enumerate(rows)]
    (file := folder / "move.csv").write_text("\n".join(",".join(map(str, x)) for x in lines))
    return str(file)


def test_least_squares_converges_on_a_redundant_arm_however_small_the_error_gets():
    class NoSearch:
        def descend(self, start, target, tolerance):
            return start

    arm, errors = arm_named("seven_axis"), []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        q = arm.random_configuration(rng)
        target = pose_vector(arm, arm.tip_pose(q).translation, arm.tip_pose(q).rotation)
        start = np.clip(q + rng.normal(0, 0.3, 7), arm.lower, arm.upper)
        errors.append(
            TaskError(arm, target).norm(
                LeastSquaresRefinement(arm, NoSearch(), None).descend(start, target, 0)
            )
        )
    assert np.median(errors) < 1e-12


def speeds_until_clear(loop, scene, seconds=8.0):
    """The fastest joint's speed [rad/s] at each state, until the arm is clear."""
    speeds = []
    while not scene.is_clear(loop.plant.state.position):
        assert len(speeds) * loop.plant.period < seconds, "it never got clear"
        loop.step()
        speeds.append(np.abs(loop.plant.state.velocity).max())
    return speeds


STARTS = {
    "folded": {"start": FOLDED},
    "folded past the shoulder": {"start": (2.75, -6.06, 3.14, 0.16, 5.38, -5.44)},
    "in the floor": {"start": GRAZING, "floor": 0.0},
    "in an obstacle": {"start": UPRIGHT, "obstacles": ("box 0 0 1.03 2 2 0.2",)},
}
QUICK = {"rate": 200, "feedforward": "none", "plant": "described"}
ONE_TARGET = {"targets": 1, "observations": 40, "noise": 0.002}


def inner_scene(loop, values):
    """With a fifth less clearance, which covers the arm's tracking error."""
    return make_scene(loop.arm, ReachSettings(**values, clearance=0.016))


@pytest.mark.parametrize("values", STARTS.values(), ids=STARTS)
def test_an_arm_that_starts_in_collision_backs_out_slowly_and_then_reaches(values):
    loop = ReachLoop(ReachSettings(**QUICK, **ONE_TARGET, **values, target=(0.4, -0.3, 0.4)))
    assert 0.05 < max(speeds_until_clear(loop, inner_scene(loop, values))) < SLOW
    assert loop.run().results[0].reached


@pytest.mark.parametrize("values", STARTS.values(), ids=STARTS)
def test_track_backs_out_slowly_before_it_goes_to_the_start_of_its_move(tmp_path, values):
    first = np.array(values["start"], float)
    first[1:3] = (-1.0, 1.8) if first[1] > -3 else (first[1], 1.8)
    move = write_move(tmp_path, first, first + np.array([0.1, 0, 0, 0, 0, 0]), first)
    loop = TrackLoop(TrackSettings(**QUICK, **values, move=move, repetitions=1))
    assert 0.05 < max(speeds_until_clear(loop, inner_scene(loop, values))) < SLOW
    assert len(loop.run().errors) == 1


def test_the_way_out_is_slow_also_if_it_takes_long_to_find(monkeypatch):
    values = STARTS["in the floor"]
    loop, search = ReachLoop(ReachSettings(**QUICK, **ONE_TARGET, **values)), routing.find_way_out

    def slow_search(*arguments):
        """It takes 0.5 s, in which the arm's clock runs on."""
        for _ in range(100):
            loop.plant.step(loop.controller.step(loop.plant.state))
        return search(*arguments)

    monkeypatch.setattr(routing, "find_way_out", slow_search)
    assert 0.05 < max(speeds_until_clear(loop, inner_scene(loop, values))) < SLOW


def test_obstacles_that_keep_changing_elsewhere_do_not_hold_up_the_way_out():
    loop = ReachLoop(ReachSettings(**QUICK, **ONE_TARGET, start=FOLDED))
    for count in range(40):
        loop.planner.set_obstacles([Obstacle.parse(f"sphere 3 0 {count} 0.1")])
        loop.run(0.05)
    assert loop.plant.state.position[2] < FOLDED[2] - 0.2


def test_an_arm_without_a_target_stays_where_it_is_even_in_collision():
    planner = make_planner(arm_named("six_axis"), ReachSettings())
    assert not any(planner.plan(resting(step / 50, FOLDED)) for step in range(100))


def test_the_way_out_does_not_lead_through_an_obstacle():
    """The forearm is 5 mm from a thin post, and its target lies behind that."""
    post = {"robot": "planar2", "start": (0, 0), "obstacles": ("sphere 0.8 0.03 0 0.005",)}
    loop = ReachLoop(ReachSettings(**QUICK, **ONE_TARGET, **post, target=(0.8, 0.3, 0)))
    speeds_until_clear(loop, inner_scene(loop, post))
    assert loop.arm.tip_position(loop.plant.state.position)[1] < 0


def planned(settings, start, target):
    """The planner, and the joints' origins (count, 3) [m] on an arm that follows it exactly."""
    arm = make_arm(settings)
    planner, q, motion, points = make_planner(arm, settings), np.array(start, float), None, []
    for step in range(400):
        time = step / 20
        q = motion.at(time)[0] if motion else q
        planner.observe(time, np.array(target, float))
        motion = planner.plan(resting(time, q)) or motion
        points.append(arm.skeleton(q)[1:])
    return planner, np.concatenate(points)


def test_a_real_arm_that_is_folded_past_its_stop_gets_a_way_out():
    _, points = planned(ReachSettings(**REAL), (0, -1.5, 3.17, -1.5, -1.5, 0), (0.4, -0.3, 0.4))
    assert math.dist(points[-1], (0.4, -0.3, 0.4)) < 1e-3


def test_a_real_arm_keeps_above_its_mounting_plane():
    planner, points = planned(ReachSettings(**REAL), UPRIGHT, (0.5, 0.2, -0.2))
    assert points[:, 2].min() > 0 and "out of reach" in planner.phase
    assert not planner.scene.take_notice()


@pytest.mark.parametrize(
    "values", [REAL | {"floor": -100}, REAL | {"avoid_collisions": False}, {}], ids=str
)
def test_there_is_no_default_floor_in_simulation_or_if_the_user_says_so(values):
    _, points = planned(ReachSettings(**values), UPRIGHT, (0.5, 0.2, -0.2))
    assert math.dist(points[-1], (0.5, 0.2, -0.2)) < 1e-3


def test_a_real_arm_that_starts_below_its_mounting_plane_has_no_floor_and_says_so_once():
    planner, points = planned(ReachSettings(**REAL), DIPPED, (0.5, 0.2, -0.2))
    assert math.dist(points[-1], (0.5, 0.2, -0.2)) < 1e-3
    assert "starts below" in planner.scene.take_notice() and not planner.scene.take_notice()


def test_a_real_arm_that_lies_on_its_table_keeps_the_floor():
    planner, points = planned(ReachSettings(**REAL), GRAZING, (0.5, 0.2, -0.2))
    assert not planner.scene.is_clear(np.array(GRAZING)) and points[:, 2].min() > 0


HAND = """<link name="hand"><collision><geometry><sphere radius="0.02"/></geometry></collision>
</link><joint name="wrist" type="revolute"><parent link="tool0"/><child link="hand"/>
<axis xyz="0 0 1"/><limit lower="-2" upper="2" velocity="2" effort="5"/></joint></robot>"""


@pytest.mark.parametrize("joints", [2, 3])
def test_a_real_planar_arm_in_its_mounting_plane_reaches(tmp_path, joints):
    robot = write_urdf(tmp_path, {"</robot>": HAND} if joints == 3 else {})
    settings = ReachSettings(**REAL, robot=robot, sensor="simulated")
    target = make_sensor(make_arm(settings), settings).frame(0.0).true
    assert math.dist(planned(settings, [0.5] * joints, target)[1][-1], target) < 1e-3


def mounted(folder, rpy):
    """six_axis in a cell whose origin is 2 m under its base."""
    cell = f"""<link name="world"/><joint name="mount" type="fixed"><parent link="world"/>
    <child link="base_link"/><origin xyz="0 0 2" rpy="{rpy}"/></joint></robot>"""
    return write_urdf(folder, {"</robot>": cell}, "six_axis")


@pytest.mark.parametrize("rpy", ["0 0 0", "0 1.5708 0", "3.1416 0 0"])
@pytest.mark.parametrize("base", ["world", "base_link"])
def test_the_default_floor_is_the_table_wall_or_ceiling_that_holds_the_arm(tmp_path, rpy, base):
    settings = ReachSettings(**REAL, robot=mounted(tmp_path, rpy), base=base)
    arm, rng = make_arm(settings), np.random.default_rng(0)
    scene, on_a_table = make_scene(arm, settings), Scene(arm_named("six_axis"), floor=0.0)
    scene.start_from(np.array(UPRIGHT))
    for q in (arm.random_configuration(rng) for _ in range(40)):
        assert scene.is_clear(q) == on_a_table.is_clear(q)


def test_the_simulated_sensor_shows_a_real_arm_no_target_under_its_mounting_plane():
    for seed in range(40):
        settings = ReachSettings(**REAL, sensor="simulated", tool_offset=(0, 0, 0.3), seed=seed)
        assert make_sensor(make_arm(settings), settings).frame(0.0).true[2] > 0


def first_motion_of_track(settings, start):
    arm = make_arm(settings)
    scene = track_scene(arm, settings)
    player = Player(arm, make_moves(arm, settings, scene), 1, scene)
    motions = (player.next(resting(step / 50, start), 0, 0.0) for step in range(100))
    return next(filter(None, motions))


def test_track_refuses_a_move_through_the_mounting_plane_unless_the_arm_starts_below(tmp_path):
    move = write_move(tmp_path, UPRIGHT, DIPPED, UPRIGHT)
    settings = TrackSettings(**REAL, move=move, speed_scale=1)
    with pytest.raises(InputError, match=r"unless you set floor.*too near the mounting plane"):
        first_motion_of_track(settings, UPRIGHT)
    np.testing.assert_allclose(first_motion_of_track(settings, DIPPED).goal, UPRIGHT)


@needs_ros
def test_the_planner_logs_that_it_drops_the_default_floor():
    from sensor_msgs.msg import JointState

    namespace = new_namespace()
    state = JointState(name=arm_named("six_axis").joint_names, position=list(map(float, DIPPED)))
    with Peer(namespace) as peer, run_node("planner", *words(**REAL, namespace=namespace)) as node:
        states = peer.node.create_publisher(JointState, "joint_states", 1)
        peer.node.create_timer(0.02, lambda: states.publish(state))
        peer.spin_until(lambda: "starts below its mounting plane" in node.output)


@pytest.mark.parametrize("down", [(0, 0, 1), (-3, 0, 0), (1e-200, 2e-200, -2e-200)])
def test_gravity_torque_matches_mujoco_whichever_way_is_down(down):
    arm, other = load_arm(ArmSettings(gravity_direction=down)), MujocoArm("six_axis")
    other.model.opt.gravity = 9.81 * np.array(down) / math.hypot(*down)
    other.place(arm.joint_names, arm.home)
    np.testing.assert_allclose(arm.gravity_torque(arm.home), other.data.qfrc_bias, atol=1e-5)


@pytest.mark.parametrize("down", [(0, 0, 0), (0, 1), (0, 0, math.inf)])
def test_a_gravity_direction_that_is_none_is_refused(down):
    with pytest.raises(InputError, match="gravity_direction must be"):
        ArmSettings(gravity_direction=down)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_simulated_arm_falls_along_gravity_direction_as_in_mujoco(tmp_path, backend):
    """The base is turned against the URDF's root, whose axes Gazebo's world has."""
    values = {"robot": mounted(tmp_path, "0.4 1 0"), "base": "base_link", "backend": backend}
    settings = ReachSettings(**values, gravity_direction=(0, 0.6, 0.8))
    arm, other = make_arm(settings), MujocoArm("six_axis")
    other.model.opt.gravity = 9.81 * np.array([0, 0.6, 0.8])
    other.place(arm.joint_names, arm.home)
    plant = make_plant(arm, settings)
    for _ in range(40):
        state = plant.step(np.zeros(6))
        other.step(arm.joint_names, np.zeros(6))
    plant.close()
    assert np.abs(state.position - arm.home).max() > 0.02
    np.testing.assert_allclose(state.position, other.data.qpos, atol=1e-3)


@pytest.mark.parametrize("down", [(), (0, 1, 0)])
def test_gazebos_world_has_gravity_in_the_axes_of_the_urdfs_root(tmp_path, down):
    robot = mounted(tmp_path, "0.4 1 0")
    arm = load_arm(ArmSettings(robot=robot, base="base_link", gravity_direction=down))
    world = ElementTree.fromstring(gazebo.world_file(arm, tmp_path, 0.001))
    expected = pin.rpy.rpyToMatrix(0.4, 1, 0) @ down if down else np.array([0, 0, -1])
    gravity = np.array(world.findtext("world/gravity").split(), float)
    np.testing.assert_allclose(gravity, 9.81 * expected, atol=1e-6)


@pytest.mark.parametrize(
    ("constraints", "named"),
    [
        ({"elbow.trajectory": 0.2}, "constraints.elbow.trajectory"),
        ({"goal_time": 0.5}, "constraints.goal_time"),  # the velocity tolerance is on by default
        ({"goal_time": 0.5, "stopped_velocity_tolerance": 0.0, "elbow.goal": 0.1}, "goal_time"),
        ({"goal_time": 0.5, "stopped_velocity_tolerance": 0.0, "elbow.goal": 0.0}, None),
        ({"goal_time": 0.0, "elbow.goal": 0.1, "elbow.trajectory": 0.0}, None),
    ],
)
def test_a_tolerance_that_would_drop_our_torque_is_named(constraints, named):
    arm = arm_named("planar2")
    parameters = {"joints": arm.joint_names, "command_interfaces": ["effort"]}
    parameters |= {f"constraints.{name}": value for name, value in constraints.items()}

    def problems(output):
        settings = ReachSettings(backend="ros2_control", output=output)
        controller = ControllerInfo("theirs", parameters=parameters)
        return list(controller_problems(controller, arm, settings, learns_torque=False))

    found = [f"{named} to 0" in each for each in problems("trajectory_effort")]
    assert found == ([True] if named else []) and not problems("trajectory")
