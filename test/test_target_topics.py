"""Targets and obstacles as users publish them: in other frames, as poses, as markers."""

import contextlib
import importlib.util
import json

import numpy as np
import pytest
from ros_support import Peer, needs_ros, new_namespace, run_command, run_node, words
from support import arm_named

pytestmark = needs_ros
needs_tf = pytest.mark.skipif(not importlib.util.find_spec("tf2_ros"), reason="needs tf2_ros")


def test_full_poses_among_obstacles_are_reached_over_the_topics(tmp_path):
    settings = words(orientation=True, targets=1, observations=50, floor=0.0, out=tmp_path)
    with run_command("run", "reach", *settings, "obstacles:=[box 0.4 0 0.2 0.1 0.1 0.4]") as run:
        assert run.wait() == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["error_rad"][0] < 3 * summary["floor_rad"][0]


@contextlib.contextmanager
def planar_run(folder, **settings):
    """A simulated arm that waits for the test's own observations."""
    from geometry_msgs.msg import PointStamped
    from sensor_msgs.msg import JointState

    namespace = new_namespace()
    settings = words(
        robot="planar2", sensor="external", namespace=namespace, out=folder, **settings
    )
    with Peer(namespace) as peer, run_command("run", "reach", *settings) as run:
        states = peer.collect(JointState, "joint_states", 1)
        camera = peer.node.create_publisher(PointStamped, "target/observed", 10)
        peer.spin_until(lambda: states and camera.get_subscription_count() == 2)
        yield peer, run, states, camera


def next_frame(peer, states):
    """The state a thirtieth of a second on."""

    def seconds():
        return states[-1].header.stamp.sec + 1e-9 * states[-1].header.stamp.nanosec

    due = seconds() + 1 / 30
    peer.spin_until(lambda: seconds() >= due)
    return states[-1]


def test_an_unknown_frame_is_dropped_and_a_marker_blocks_the_way_until_deleted(tmp_path):
    from geometry_msgs.msg import Point, PointStamped, Vector3
    from std_msgs.msg import Header
    from visualization_msgs.msg import Marker, MarkerArray

    arm, target = arm_named("planar2"), Point(x=0.4, y=0.75)
    with planar_run(tmp_path, start=(-1, 0.3)) as (peer, run, states, camera):
        obstacles = peer.node.create_publisher(MarkerArray, "obstacles", 1)
        peer.spin_until(obstacles.get_subscription_count)
        post = Marker(type=Marker.CYLINDER, scale=Vector3(x=0.1, y=0.1, z=0.5))
        post.pose.position.x = 0.3

        def show(frame, markers, done):
            for _ in range(2000):
                obstacles.publish(MarkerArray(markers=markers))
                header = Header(stamp=next_frame(peer, states).header.stamp, frame_id=frame)
                camera.publish(PointStamped(header=header, point=target))
                if done():
                    return
            pytest.fail("it never happened")

        show(
            "moon",
            [post],
            lambda: "dropped an observation" in run.output and "'moon'" in run.output,
        )
        assert list(states[-1].position) == pytest.approx([-1, 0.3])
        show("base_link", [post], lambda: "no clear path" in run.output)
        assert max(state.position[0] for state in states) < -0.25

        def arrived():
            return (
                np.linalg.norm(arm.tip_position(np.array(states[-1].position)) - [0.4, 0.75, 0])
                < 1e-3
            )

        show("base_link", [Marker(action=Marker.DELETEALL)], arrived)


@needs_tf
def test_a_late_wrist_camera_is_transformed_at_its_own_stamp(tmp_path):
    """Each picture comes 0.2 s late. Read with the newest transform, it would be decimetres off."""
    from geometry_msgs.msg import Point, PointStamped, PoseWithCovarianceStamped, TransformStamped
    from std_msgs.msg import Header
    from tf2_ros import TransformBroadcaster

    arm, target, rng = arm_named("planar2"), np.array([0.4, 0.75, 0.0]), np.random.default_rng(0)
    with planar_run(tmp_path, start=(-1, 0.3)) as (peer, _, states, camera):
        estimates = peer.collect(PoseWithCovarianceStamped, "target/estimate")
        broadcaster, pictures = TransformBroadcaster(peer.node), []
        for _ in range(150):
            state = next_frame(peer, states)
            tool, angle = arm.tip_pose(np.array(state.position)).copy(), sum(state.position)
            mount = TransformStamped(
                header=Header(stamp=state.header.stamp, frame_id="base_link"),
                child_frame_id="camera",
            )
            mount.transform.translation.x, mount.transform.translation.y = tool.translation[
                :2
            ].tolist()
            mount.transform.rotation.z, mount.transform.rotation.w = (
                float(np.sin(angle / 2)),
                float(np.cos(angle / 2)),
            )
            broadcaster.sendTransform(mount)
            x, y, z = tool.actInv(rng.normal(target, 0.002)).tolist()
            pictures.append(
                PointStamped(
                    header=Header(stamp=state.header.stamp, frame_id="camera"),
                    point=Point(x=x, y=y, z=z),
                )
            )
            if len(pictures) > 6:
                camera.publish(pictures[-7])
    assert np.linalg.norm(tool.translation - target) < 0.002
    points = [each.pose.pose.position for each in estimates]
    assert max(np.hypot(each.x - 0.4, each.y - 0.75) for each in points) < 0.01


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)])
def test_nodes_start_in_any_order_and_outlive_each_others_deaths(tmp_path, order):
    from sensor_msgs.msg import JointState

    names, namespace = ["plant", "controller", "planner", "target_sensor"], new_namespace()
    target = (-0.7, -0.3, 0)
    settings = words(robot="planar2", start=(1, 0.5), target=target, targets=0, noise=0.002)
    settings += words(speed_scale=0.5, namespace=namespace, out=tmp_path)
    with contextlib.ExitStack() as stack:
        peer, nodes = stack.enter_context(Peer(namespace)), {}
        states = peer.collect(JointState, "joint_states", 1)
        for name in (names[index] for index in order):
            nodes[name] = stack.enter_context(run_node(name, *settings))
            peer.spin_until(lambda: name in peer.node.get_node_names())  # noqa: B023
        stack.enter_context(run_node("monitor", *settings))
        peer.spin_until(lambda: any(np.abs(each.velocity).max() > 0.5 for each in states[::-1]))
        for name in ["controller"] if order[0] else ["planner", "target_sensor"]:
            nodes[name].popen.kill()
            stack.enter_context(run_node(name, *settings))
        tip = arm_named("planar2").tip_position
        peer.spin_until(lambda: np.linalg.norm(tip(np.array(states[-1].position)) - target) < 0.002)
    assert max(np.abs(state.velocity).max() for state in states) < 1.2
