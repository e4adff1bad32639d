"""The nodes as separate processes, over real DDS."""

import contextlib
import json
import os
import signal

import numpy as np
import pytest
from ros_support import Peer, needs_ros, new_namespace, run_command, run_node, until, words
from support import BACKENDS, MujocoArm, arm_named, write_urdf

pytestmark = needs_ros


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_run_reaches_its_targets_and_ends_by_itself(tmp_path, backend):
    with run_command(
        "run", "reach", *words(backend=backend, targets=2, observations=60, out=tmp_path)
    ) as run:
        assert run.wait() == 0
        assert f"report: {tmp_path}/report.html" in run.output
        assert "Traceback" not in run.output and not run.family()
    errors, floors = (np.array(summary(tmp_path)[name]) for name in ("error_m", "floor_m"))
    assert len(errors) == 2 and (errors < 3 * floors).all()
    assert {"settings.yaml", "trace.csv", "report.html"} <= set(os.listdir(tmp_path))


def test_an_unreachable_target_is_named_and_exits_1(tmp_path):
    settings = words(robot="planar2", target=(2, 0, 0), targets=1, observations=40, out=tmp_path)
    with run_command("run", "reach", *settings) as run:
        assert run.wait() == 1 and "out of reach" in run.output
    assert summary(tmp_path)["error_m"] == [pytest.approx(1.1, abs=0.01)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_the_arm_and_writes_the_run_folder(tmp_path, number):
    from sensor_msgs.msg import JointState

    namespace = new_namespace()
    settings = words(robot="planar2", target=(-0.7, -0.3, 0), start=(1, 0.5), speed_scale=0.5)
    settings += words(observations=1_000_000)  # the target stays, however late the signal comes
    with (
        Peer(namespace) as peer,
        run_command("run", "reach", *settings, *words(out=tmp_path, namespace=namespace)) as run,
    ):
        states = peer.collect(JointState, "joint_states", 1)
        peer.spin_until(lambda: states and np.abs(states[-1].velocity).max() > 0.9)
        os.killpg(run.popen.pid, number)
        assert run.wait() == (-number if number == signal.SIGKILL else 0)
        until(lambda: not run.family())
        assert "Traceback" not in run.output
        peer.spin_until(lambda: np.abs(states[-1].velocity).max() < 0.1)
    assert (tmp_path / "report.html").exists() and summary(tmp_path)["error_m"] == []


def test_a_dead_controller_ends_a_simulated_run(tmp_path):
    with run_command("run", "reach", *words(robot="planar2", targets=0, out=tmp_path)) as run:
        run.wait_for("from target 1")
        os.kill(run.member("controller"), signal.SIGKILL)
        assert run.wait() == 3 and "controller failed" in run.output and not run.family()
    assert (tmp_path / "report.html").exists()


def test_two_default_runs_keep_apart(tmp_path):
    settings = words(robot="planar2", targets=1, observations=40)
    with (
        run_command("run", "reach", *settings, "seed:=1", cwd=tmp_path) as first,
        run_command("run", "reach", *settings, "seed:=2", cwd=tmp_path) as second,
    ):
        assert (first.wait(), second.wait()) == (0, 0)
    assert [summary(each)["reached"] for each in (tmp_path / "runs").iterdir()] == [[True]] * 2


def test_a_clicked_point_becomes_the_target_and_rviz_gets_its_markers(tmp_path):
    from geometry_msgs.msg import Point, PointStamped
    from visualization_msgs.msg import Marker, MarkerArray

    namespace = new_namespace()
    settings = words(robot="planar2", targets=0, noise=0.005, out=tmp_path, namespace=namespace)
    with Peer(namespace) as peer, run_command("run", "reach", *settings):
        clicks = peer.node.create_publisher(PointStamped, "clicked_point", 1)
        arrays = peer.collect(MarkerArray, "markers", 1)
        peer.spin_until(lambda: arrays and clicks.get_subscription_count())
        clicks.publish(PointStamped(point=Point(x=0.3, y=0.6)))

        def drawn():
            return {each.ns: each for each in arrays[-1].markers if each.action == Marker.ADD}

        def near(point):
            return np.hypot(point.x - 0.3, point.y - 0.6) < 0.003

        peer.spin_until(
            lambda: near(drawn()["arm"].points[-1]) and near(drawn()["estimate"].pose.position)
        )
        assert {"arm", "trail", "observations", "estimate", "true target"} <= set(drawn())


def test_a_lone_node_takes_ros_parameters_and_says_what_it_waits_for():
    namespace = new_namespace()
    ros = ["--ros-args", "-p", "noise:=1", "-p", "robot:=planar2", "-r", f"__ns:={namespace}"]
    with run_node("planner", *ros) as node, run_node("planner", *ros, "-p", "nosie:=1") as misspelt:
        node.wait_for(f"waiting for {namespace}/joint_states")
        node.wait_for(f"waiting for {namespace}/target/observed")
        node.interrupt()
        assert node.wait() == 0
        assert misspelt.wait() == 2 and misspelt.output.count("\n") == 1
        assert "did you mean noise" in misspelt.output


FINGER = """<link name="finger"><inertial><mass value="0.3"/>
  <inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="a_finger" type="prismatic"><parent link="link_7"/><child link="finger"/>
  <origin xyz="0.03 0 0.08"/><limit lower="0" upper="0.0001" effort="9" velocity="1"/>
  <dynamics damping="50"/></joint></robot>"""


def test_the_nodes_drive_an_external_mujoco_arm_with_shuffled_and_extra_joints(tmp_path):
    from builtin_interfaces.msg import Time
    from geometry_msgs.msg import Point, PointStamped
    from rclpy.qos import qos_profile_sensor_data as best_effort
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray, Header

    robot = write_urdf(tmp_path, {"</robot>": FINGER}, "seven_axis")
    arm, world, rng = arm_named("seven_axis"), MujocoArm(robot), np.random.default_rng(0)
    world.place(arm.joint_names, arm.home)
    target, noise, namespace = np.array([0.1, -0.3, 0.9]), 0.01, new_namespace()
    settings = words(robot=robot, tip="tool0", backend="external", sensor="external", out=tmp_path)
    settings += words(arm_compensates_gravity=False, speed_scale=1, namespace=namespace)
    floor = noise * np.sqrt(3 / 100)

    def has_arrived():
        error = np.linalg.norm(world.link_position("tool0", "base_link") - target)
        return error < 3 * floor and np.abs(world.data.qvel).max() < 0.05

    with contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(run_node(each, *settings))
            for each in ("monitor", "planner", "controller")
        ]
        peer = stack.enter_context(Peer(namespace))
        states = peer.node.create_publisher(JointState, "joint_states", best_effort)
        camera = peer.node.create_publisher(PointStamped, "target/observed", best_effort)
        commands = peer.collect(Float64MultiArray, "effort_controller/commands", 1)
        peer.spin_until(
            lambda: states.get_subscription_count() == 3 and camera.get_subscription_count() == 2
        )
        for step in range(30_000):
            if (
                step >= 2000 and has_arrived()
            ):  # a slow planner takes longer, on this flat-out clock
                break
            header = Header(stamp=Time(sec=50 + step // 500, nanosec=step % 500 * 2_000_000))
            order = rng.permutation(len(world.joint_names))
            state = JointState(
                header=header,
                name=[world.joint_names[each] for each in order],
                position=world.data.qpos[order].tolist(),
                velocity=world.data.qvel[order].tolist(),
                effort=[np.nan] * len(order),
            )
            if step % 20 == 0 and step < 2000:
                x, y, z = rng.normal(target, noise).tolist()
                camera.publish(PointStamped(header=header, point=Point(x=x, y=y, z=z)))
            command = peer.ask(lambda: states.publish(state), commands)  # noqa: B023
            world.step(arm.joint_names, command.data)
        for node in nodes:
            node.interrupt()
        assert [node.wait() for node in nodes] == [0, 0, 0]
    assert has_arrived()
    assert summary(tmp_path)["floor_m"][-1] == pytest.approx(floor, rel=0.2)
    assert summary(tmp_path)["error_measured_to"] == "estimate"
