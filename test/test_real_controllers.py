"""Motion that nobody asked for, before ros2_control's own controllers. Slow: minutes.

A position servo is its mock hardware, which shows each command as it is. Torque needs Gazebo.
"""

import contextlib
import os
import subprocess
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import numpy as np
import pytest
import yaml
from ros_support import Process, new_namespace, run_node, words
from scipy.interpolate import CubicSpline
from support import arm_named
from test_gz_ros2_control import Watcher
from test_gz_ros2_control import pytestmark as pytestmark

from arm_learning.arm.display import displayable, to_xml
from arm_learning.control.settings import ControllerSettings
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.runtime.gz_stack import GazeboStack
from arm_learning.runtime.programs import Program
from arm_learning.runtime.settings import DriverSettings
from arm_learning.simulation.settings import PlantSettings
from arm_learning.storage import bundled_config

ARM = arm_named("six_axis")
START = np.array([0.0, -1.2, 1.4, -1.5, -1.2, 0.0])
WAY = np.array([0.5, -0.2, 0.3, 0.2, -0.3, 0.4])  # [rad]
STEP = 2e-3  # [rad]


class User(Watcher):
    """Sends references and action goals, and watches the trajectory controller's own reports."""

    def __init__(self, namespace):
        from control_msgs.action import FollowJointTrajectory
        from control_msgs.msg import JointTrajectoryControllerState
        from diagnostic_msgs.msg import DiagnosticArray
        from rclpy.action import ActionClient
        from trajectory_msgs.msg import JointTrajectory

        from arm_learning.nodes.common.base import STATUS_HISTORY

        super().__init__(namespace)
        topic = "trajectory_controller/controller_state"
        self.reports = self.collect(JointTrajectoryControllerState, topic)
        self._statuses = self.collect(DiagnosticArray, "status", STATUS_HISTORY)
        self._reference = self.node.create_publisher(JointTrajectory, "reference", 1)
        action = "trajectory_controller/follow_joint_trajectory"
        self._action = ActionClient(self.node, FollowJointTrajectory, action)

    def position(self):
        state = self.states[-1]
        return np.array([state.position[state.name.index(name)] for name in ARM.joint_names])

    def status(self):
        ours = [each for array in self._statuses for each in array.status]
        ours = [each for each in ours if each.name.endswith("controller")]
        if not ours:
            return {}
        return {each.key: each.value for each in ours[-1].values} | {"phase": ours[-1].message}

    def reach_phase(self, phase):
        self.spin_until(lambda: self.status().get("phase") == phase)
        return self.status().get("reason", "")

    def send_reference(self, offsets, positions):
        self.spin_until(self._reference.get_subscription_count)
        self._reference.publish(_trajectory(offsets, positions))

    def move_by_action(self, way, duration):
        """Returns the action's error code."""
        from control_msgs.action import FollowJointTrajectory

        goal = FollowJointTrajectory.Goal(
            trajectory=_trajectory([duration], [self.position() + way])
        )
        self.spin_until(self._action.server_is_ready)
        accepted = self._action.send_goal_async(goal)
        self.spin_until(accepted.done)
        result = accepted.result().get_result_async()
        self.spin_until(result.done)
        return result.result().result.error_code

    def largest_step(self, since=0):
        """The most that the commanded position has moved beyond what its velocity explains."""
        reports = [each for each in self.reports[since:] if each.reference.positions]
        times = [each.header.stamp.sec + 1e-9 * each.header.stamp.nanosec for each in reports]
        positions = np.array([each.reference.positions for each in reports])
        speeds = np.abs([each.reference.velocities for each in reports])
        explained = np.maximum(speeds[1:], speeds[:-1]) * np.diff(times)[:, None]
        return (np.abs(np.diff(positions, axis=0)) - explained).max()


def _trajectory(offsets, positions):
    from builtin_interfaces.msg import Duration
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    from arm_learning.nodes.common.messages import to_stamp

    if len(offsets) == 1:
        rates = np.zeros((2, 1, 6))
    else:
        spline = CubicSpline(offsets, positions, bc_type="clamped")
        rates = np.array([spline(offsets, 1), spline(offsets, 2)])
        rates[:, [0, -1]] = 0.0
    points = [
        JointTrajectoryPoint(
            positions=list(position),
            velocities=list(velocity),
            accelerations=list(acceleration),
            time_from_start=to_stamp(offset, Duration),
        )
        for offset, position, velocity, acceleration in zip(offsets, positions, *rates, strict=True)
    ]
    return JointTrajectory(joint_names=ARM.joint_names, points=points)


def _mock_stack_parameters(folder):
    robot = displayable(ARM)
    system = SubElement(robot, "ros2_control", name="arm", type="system")
    hardware = SubElement(system, "hardware")
    SubElement(hardware, "plugin").text = "mock_components/GenericSystem"
    SubElement(hardware, "param", name="calculate_dynamics").text = "true"
    for name, position in zip(ARM.joint_names, START, strict=True):
        joint = SubElement(system, "joint", name=name)
        SubElement(joint, "command_interface", name="position")
        state = SubElement(joint, "state_interface", name="position")
        SubElement(state, "param", name="initial_value").text = str(position)
        SubElement(joint, "state_interface", name="velocity")
    config = yaml.safe_load((bundled_config() / "gz_ros2_control.yaml").read_bytes())
    config["/**/controller_manager"]["ros__parameters"] |= {
        "update_rate": 100,
        "use_sim_time": False,
    }
    config["/**/trajectory_controller"]["ros__parameters"]["joints"] = list(ARM.joint_names)
    config["/**/robot_state_publisher"] = {"ros__parameters": {"robot_description": to_xml(robot)}}
    del config["/**/effort_controller"]
    (file := folder / "parameters.yaml").write_text(yaml.safe_dump(config))
    return str(file)


@pytest.fixture
def user(tmp_path):
    """Our controller is active, before a trajectory controller on mock hardware."""
    namespace, file = new_namespace(), _mock_stack_parameters(tmp_path)
    arguments = ["--ros-args", "-r", f"__ns:={namespace}", "--params-file", file]
    with contextlib.ExitStack() as stack:
        for program in (["robot_state_publisher"] * 2, ["controller_manager", "ros2_control_node"]):
            stack.enter_context(Process(["ros2", "run", *program, *arguments]))
        spawner = ["ros2", "run", "controller_manager", "spawner", "-p", file]
        names = ["joint_state_broadcaster", "trajectory_controller"]
        subprocess.run([*spawner, *names, "-c", f"{namespace}/controller_manager"], check=True)
        settings = words(backend="ros2_control", namespace=namespace, out=tmp_path)
        stack.enter_context(run_node("controller", *settings))
        user = stack.enter_context(User(namespace))
        user.reach_phase("active")
        user.spin_until(lambda: user.states and user.reports)
        yield user


def test_a_state_of_zeros_moves_nothing(user):
    from sensor_msgs.msg import JointState

    driver = user.node.create_publisher(JointState, "joint_states", 1)
    user.spin_until(lambda: driver.get_subscription_count() >= 2)
    for _ in range(20):
        stamped = {"header": user.reports[-1].header, "name": ARM.joint_names}
        driver.publish(JointState(**stamped, position=[0.0] * 6, velocity=[0.0] * 6))
        count = len(user.reports)
        user.spin_until(lambda: len(user.reports) > count + 5)  # noqa: B023
    assert max(np.abs(each.reference.positions - START).max() for each in user.reports) < 1e-6
    assert user.status()["phase"] == "active"


def test_another_clients_goal_is_carried_out_and_we_let_go(user):
    user.send_reference([1.0], [START - WAY / 2])
    user.wait(2.5)
    assert user.move_by_action(WAY, 1.5) == 0
    assert "another client" in user.reach_phase("released")
    user.wait(2.0)
    np.testing.assert_allclose(user.position(), START + WAY / 2, atol=1e-4)
    assert user.largest_step() < STEP and not user.call("stop").success


def test_a_move_after_a_jog_starts_where_the_arm_is(user):
    assert user.call("stop").success
    assert user.move_by_action(np.full(6, 0.04), 0.5) == 0
    assert user.call("resume").success
    user.reach_phase("active")
    assert user.travel_in(0.5) < 1e-4
    user.send_reference([2.0], [START + WAY])
    user.spin_until(lambda: np.allclose(user.position(), START + WAY, atol=1e-4))
    assert user.largest_step() < STEP
    assert user.call("release").success and "release" in user.reach_phase("released")


@pytest.mark.parametrize("factor", [0.8, 0.5])
def test_a_scaled_controller_arrives_later_with_no_step(user, factor):
    from control_msgs.msg import SpeedScalingFactor

    from arm_learning.nodes.common.base import LATCHED

    topic = "trajectory_controller/speed_scaling_input"
    user.node.create_publisher(SpeedScalingFactor, topic, LATCHED).publish(
        SpeedScalingFactor(factor=factor)
    )
    user.spin_until(lambda: user.reports[-1].speed_scaling_factor == factor)
    user.wait(0.3)
    began = user.now()
    user.send_reference([3.0], [START + 2 * WAY])
    user.spin_until(lambda: np.allclose(user.position(), START + 2 * WAY, atol=1e-5))
    print(f"step {user.largest_step():.5f} rad, after {user.now() - began:.2f} s")
    assert user.now() - began > 2.9 / factor
    assert user.largest_step() < STEP and user.status()["phase"] == "active"


def test_stop_stops_a_reference_that_is_beyond_the_acceleration_limit(user):
    offsets = np.linspace(0, 20, 1001)
    envelope = np.sin(np.pi / 2 * np.minimum(np.minimum(offsets, 20 - offsets) / 2, 1)) ** 2
    swing = 1.25 * 2.8158 / (2 * np.pi) ** 2 * envelope * np.sin(2 * np.pi * offsets)
    for after in (2.2, 2.35, 2.5):
        user.reach_phase("active")
        user.send_reference(offsets, user.position() + np.outer(swing, np.eye(6)[0]))
        assert user.travel_in(after) > 0.03
        assert user.call("stop").success
        user.wait(0.28 + 0.2)
        assert user.travel_in(0.5) < 1e-4
        assert user.call("resume").success
    assert user.largest_step() < STEP


TABLE = """<model name="table"><static>true</static><pose>{} {} {} 0 0 0</pose><link name="top">
<collision name="top"><geometry><box><size>0.6 0.6 0.1</size></box></geometry></collision>
</link></model></world>"""


def _gazebo_with_a_table(folder, namespace):
    """The rehearsal's programs. Its arm gets a ball on its tool, 15 cm above a table."""
    settings = ReachSettings(backend="gz_ros2_control", output="effort", start=tuple(START))
    groups = map(settings.group, (DriverSettings, PlantSettings, ControllerSettings))
    description, programs = GazeboStack(ARM, *groups, speed=0.3).write(folder, namespace)
    model, world = folder / "gazebo/arm.urdf", folder / "gazebo/world.sdf"
    robot = ElementTree.parse(model)
    shape = SubElement(SubElement(robot.find("link[@name='tool0']"), "collision"), "geometry")
    SubElement(shape, "sphere", radius="0.02")
    robot.write(model)
    table = TABLE.format(*ARM.tip_position(START) - [0, 0, 0.22])
    world.write_text(world.read_text().replace("</world>", table))
    parameters = {"/**": {"ros__parameters": {"robot_description": description}}}
    (file := folder / "description.yaml").write_text(yaml.safe_dump(parameters))
    arguments = ["--ros-args", "-r", f"__ns:={namespace}", "--params-file", str(file)]
    return [Program("robot_state_publisher", "robot_state_publisher", arguments), *programs]


@contextlib.contextmanager
def gazebo_arm(folder, output):
    """Yields the user, once our controller is active. It learns."""
    namespace = new_namespace()
    real = words(backend="ros2_control", arm_compensates_gravity=False, feedforward="auto")
    real += words(namespace=namespace, output=output, out=folder)
    with contextlib.ExitStack() as stack:
        for program in _gazebo_with_a_table(folder, namespace):
            command = ["ros2", "run", program.package] if program.package else []
            environment = os.environ | program.environment | {"GZ_PARTITION": namespace}
            command += [program.executable, *program.arguments]
            process = stack.enter_context(Process(command, env=environment))
            assert program.executable != "spawner" or process.wait() == 0
        stack.enter_context(run_node("controller", *real))
        user = stack.enter_context(User(namespace))
        user.reach_phase("active")
        user.spin_until(lambda: user.states)
        user.wait(0.5)
        yield user


def test_nothing_is_learned_from_an_action_goal_and_resume_moves_nothing(tmp_path):
    with gazebo_arm(tmp_path, "trajectory_effort") as user:
        assert user.call("stop").success
        user.move_by_action(WAY * [1, 1, 0, 1, 1, 1], 1.5)
        user.reach_phase("released")
        user.spin_until(lambda: user.travel_in(0.3) < 1e-4)
        since = len(user.states)
        assert user.call("resume").success
        user.reach_phase("active")
        user.wait(2.0)
        print(f"resume moved the tool {1000 * user.travel(since):.2f} mm")
        assert user.travel(since) < 0.002 and "payload_kg" not in user.status()


def test_an_arm_under_torque_yields_to_a_table_and_is_handed_over_on_release(tmp_path):
    from std_msgs.msg import Float64MultiArray

    with gazebo_arm(tmp_path, "effort") as user:
        torques = user.collect(Float64MultiArray, "effort_controller/commands")
        user.send_reference([2.0], [START + np.array([0, 0.5, 0, -0.5, 0, 0])])
        assert user.reach_phase("stopped").startswith("contact")
        user.wait(1.5)
        position = user.position()
        extra = torques[-1].data - ARM.gravity_torque(position)
        force = np.linalg.norm(np.linalg.lstsq(ARM.tip_jacobian(position).T, extra, rcond=None)[0])
        print(f"lasting force {force:.1f} N")
        assert force < 80 and "payload_kg" not in user.status()
        assert user.call("release").success
        user.reach_phase("released")
        assert user.travel_in(1.0) < 0.005
        since = len(user.states)
        assert user.call("resume").success
        user.reach_phase("active")
        user.wait(0.5)
        assert user.travel(since) < 0.005
