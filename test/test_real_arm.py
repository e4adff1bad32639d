"""The controller node before an arm that runs on by itself, over real DDS.

The arm is this test's own node, which stands still, reports nonsense as its effort, and has a
controller's parameters.
"""

import contextlib
import itertools
import signal
import time

import numpy as np
from ros_support import Peer, needs_ros, new_namespace, run_command, run_node, words
from support import arm_named

from arm_learning.arm.description import find_description

pytestmark = needs_ros
POSE = np.array([0.3, -0.9, 1.1, 0.2, 0.5, 0.1])


class StillArm(Peer):
    """six_axis, under the prefix `left_`. Its controller is named `peer`, and takes the joints
    in reverse."""

    def __init__(self, output, backend="ros2_control"):
        from diagnostic_msgs.msg import DiagnosticArray
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Float64MultiArray, String
        from trajectory_msgs.msg import JointTrajectory

        from arm_learning.nodes.common.base import LATCHED, NEWEST, STATUS_HISTORY
        from arm_learning.nodes.common.messages import to_stamp

        super().__init__(namespace := new_namespace())
        node, self.names = self.node, [f"left_{n}" for n in arm_named("six_axis").joint_names]
        node.declare_parameter("joints", self.names[::-1])
        if output == "effort":
            node.declare_parameter("interface_name", "effort")
            self.topic = Float64MultiArray, "peer/commands"
        else:
            node.declare_parameter("command_interfaces", ["position"])
            self.topic = JointTrajectory, "peer/joint_trajectory"
        self.commands = self.collect(*self.topic)
        self.statuses = self.collect(DiagnosticArray, "status", STATUS_HISTORY)
        description = String(data=find_description("six_axis").read_text())
        node.create_publisher(String, "robot_description", LATCHED).publish(description)
        states = node.create_publisher(JointState, "fast/states", NEWEST)
        state = JointState(name=self.names, position=POSE.tolist(), effort=[500.0] * 6)

        def publish():
            state.header.stamp = to_stamp(time.time())
            states.publish(state)

        node.create_timer(0.02, publish)
        self.words = words(backend=backend, controller_manager="none", output=output)
        self.words += words(effort_controller="peer", trajectory_controller="peer")
        self.words += words(namespace=namespace, joint_states="fast/states", joint_prefix="left_")

    def status(self):
        if not self.statuses:
            return {}
        last = self.statuses[-1].status[0]
        return {each.key: each.value for each in last.values} | {"phase": last.message}

    def reach_phase(self, phase):
        """Returns the controller's reason for it."""
        self.spin_until(lambda: self.status().get("phase") == phase)
        return self.status().get("reason", "")

    def outlast(self, process):
        self.spin_until(lambda: process.popen.poll() is not None)
        return process.wait()


def test_torque_comes_in_the_controllers_order_from_one_sender_only(tmp_path):
    with contextlib.ExitStack() as stack:
        arm = stack.enter_context(StillArm("effort"))
        settings = [*arm.words, *words(arm_compensates_gravity=False, out=tmp_path)]
        first = stack.enter_context(run_node("controller", *settings))
        arm.reach_phase("active")
        gravity = arm_named("six_axis").gravity_torque(POSE)
        np.testing.assert_allclose(arm.commands[0].data, gravity[::-1], atol=1e-6)

        twin = stack.enter_context(run_node("controller", *settings[:-1], f"out:={tmp_path}/twin"))
        assert arm.outlast(twin) == 2 and "also publishes on" in twin.output
        assert "stopped" not in first.output

        first.popen.send_signal(signal.SIGKILL)
        arm.outlast(first)
        again = stack.enter_context(run_node("controller", *settings))
        killed = arm.status()["instance"]
        arm.spin_until(lambda: arm.status()["instance"] != killed)
        arm.reach_phase("active")

        rival = arm.node.create_publisher(*arm.topic, 1)
        assert "also publishes on" in arm.reach_phase("stopped")
        assert not arm.call("resume").success
        arm.node.destroy_publisher(rival)
        arm.spin_until(lambda: arm.call("resume").success)
        arm.reach_phase("active")
        again.interrupt()
        assert arm.outlast(again) == 0 and "the last torque repeats" in again.output


def test_states_are_merged_by_name_and_a_grippers_message_evicts_none(tmp_path):
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    from arm_learning.nodes.common.messages import to_stamp

    arm, namespace = arm_named("six_axis"), new_namespace()
    settings = words(backend="external", arm_compensates_gravity=False, namespace=namespace)
    with Peer(namespace) as peer, run_node("controller", *settings, f"out:={tmp_path}") as node:
        commands = peer.collect(Float64MultiArray, "effort_controller/commands")
        drivers = [peer.node.create_publisher(JointState, "joint_states", 10) for _ in range(3)]
        parts = [
            (arm.joint_names[:2], POSE[:2]),
            (arm.joint_names[2:], POSE[2:]),
            (["finger"], [0]),
        ]
        stamps = itertools.count(1.0, 0.01)

        def publish():
            stamp = to_stamp(next(stamps))
            for driver, (names, positions) in zip(drivers, parts, strict=True):
                state = JointState(name=names, position=np.array(positions, float).tolist())
                state.header.stamp = stamp
                driver.publish(state)

        np.testing.assert_allclose(peer.ask(publish, commands).data, arm.gravity_torque(POSE))

        def publish_while_it_is_busy():
            node.popen.send_signal(signal.SIGSTOP)
            publish()
            node.popen.send_signal(signal.SIGCONT)

        for _ in range(5):  # all three wait in the queue, with the gripper's last
            peer.ask(publish_while_it_is_busy, commands)


def test_release_under_raw_torque_with_no_other_controller_goes_on_holding(tmp_path):
    with StillArm("effort", "external") as arm:
        settings = [*arm.words, *words(arm_compensates_gravity=False, out=tmp_path)]
        with run_node("controller", *settings):
            arm.reach_phase("active")
            answer = arm.call("release")
            assert not answer.success and "we go on holding it" in answer.message
            arm.reach_phase("stopped")
            arm.commands.clear()
            arm.spin_until(lambda: arm.commands)
            gravity = arm_named("six_axis").gravity_torque(POSE)
            np.testing.assert_allclose(arm.commands[-1].data, gravity, atol=1e-6)


def test_a_later_rival_stops_an_external_arm_too(tmp_path):
    with StillArm("effort", "external") as arm:
        settings = [*arm.words, *words(arm_compensates_gravity=False, out=tmp_path)]
        with run_node("controller", *settings):
            arm.reach_phase("active")
            arm.node.create_publisher(*arm.topic, 1)
            assert "peer also publishes on" in arm.reach_phase("stopped")
            assert not arm.call("resume").success


def test_the_planner_hears_that_its_trajectory_was_refused(tmp_path):
    from geometry_msgs.msg import PointStamped

    from arm_learning.nodes.common.messages import to_point

    with StillArm("trajectory", "external") as arm:
        camera = arm.node.create_publisher(PointStamped, "target/observed", 1)
        seen = PointStamped(point=to_point(arm_named("six_axis").tip_position(POSE - 0.5)))
        arm.node.create_timer(0.03, lambda: camera.publish(seen))
        with (
            run_node("controller", *arm.words, *words(speed_scale=0.01, out=tmp_path)),
            run_node("planner", *arm.words, "speed_scale:=1") as planner,
        ):
            arm.spin_until(lambda: "the controller dropped the trajectory" in planner.output)
            assert "would break its speed limit" in planner.output


def test_the_services_steer_a_position_only_arm_and_a_blocked_one_is_stopped(tmp_path):
    from builtin_interfaces.msg import Duration
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    with StillArm("trajectory") as arm, run_node("controller", *arm.words, f"out:={tmp_path}"):
        reference = arm.node.create_publisher(JointTrajectory, "reference", 1)
        arm.reach_phase("active")
        assert arm.call("stop").success and "service stop" in arm.reach_phase("stopped")
        assert arm.call("resume").success and arm.reach_phase("active") == ""
        assert arm.call("save").message == "nothing has been learned"
        assert arm.call("forget").success
        arm.spin_until(lambda: arm.commands)  # a hold, and nothing else
        assert all(np.allclose(p.positions, POSE) for each in arm.commands for p in each.points)
        arm.commands.clear()

        goal = JointTrajectoryPoint(
            positions=(POSE + 0.6).tolist(), time_from_start=Duration(sec=2)
        )
        arm.ask(
            lambda: reference.publish(JointTrajectory(joint_names=arm.names, points=[goal])),
            arm.commands,
        )
        assert arm.commands[0].joint_names == arm.names and not arm.commands[0].points[0].effort
        assert "max_following_error" in arm.reach_phase("stopped")
        arm.spin_until(lambda: np.allclose(arm.commands[-1].points[-1].positions, POSE))


def test_check_reports_a_live_arm_and_its_faults_and_sends_nothing():
    with StillArm("trajectory") as arm:
        with run_command("check", *arm.words) as check:
            assert arm.outlast(check) == 0
            assert "Hz (best_effort)" in check.output and "no velocities" in check.output
        arm.node.create_publisher(*arm.topic, 1)
        with run_command("check", *arm.words, "tip:=forearm_link") as check:
            assert arm.outlast(check) == 1
            assert "already publishes" in check.output and "but the chain is" in check.output
        assert not arm.commands


def test_a_simulated_servo_runs_in_lock_step(tmp_path):
    settings = words(
        robot="planar2", output="trajectory_effort", rate=200, targets=1, observations=40
    )
    with run_command("run", "reach", *settings, f"out:={tmp_path}") as run:
        assert run.wait() == 0 and "Traceback" not in run.output
