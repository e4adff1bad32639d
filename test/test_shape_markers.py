"""A run names its guessed shapes, and shows all that are in use."""

import os

import numpy as np
from mesh_files import write_meshed_arm
from ros_support import Peer, needs_ros, new_namespace, run_command, words
from scipy.spatial.transform import Rotation


@needs_ros
def test_a_run_names_a_guess_and_shows_each_shape_on_its_link(tmp_path):
    from visualization_msgs.msg import Marker, MarkerArray

    from arm_learning.nodes.common.base import LATCHED

    robot, namespace = write_meshed_arm(tmp_path / "checkout", source="planar2"), new_namespace()
    os.remove(tmp_path / "checkout/meshes/0.stl")
    arguments = words(robot=robot, namespace=namespace, targets=1000, out=tmp_path / "run")
    with run_command("run", "reach", *arguments) as run, Peer(namespace) as peer:
        messages = peer.collect(MarkerArray, "collision_shapes", LATCHED)
        peer.spin_until(lambda: messages)
        run.wait_for("the shape of base_link is a guess, because file")
    markers = messages[0].markers
    assert all(each.frame_locked and each.header.frame_id == each.ns for each in markers)
    assert len({each.id for each in markers}) == len(markers)
    assert {each.ns for each in markers if each.color.r > each.color.g} == {"base_link"}

    # The forearm ends in a rod of 0.4 m along x, with a radius of 0.02 m.
    rod = markers[-1]
    assert (rod.ns, rod.type) == ("forearm", Marker.TRIANGLE_LIST)
    turn, shift = rod.pose.orientation, rod.pose.position
    points = np.array([(each.x, each.y, each.z) for each in rod.points])
    points = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply(points)
    points += (shift.x, shift.y, shift.z)
    np.testing.assert_allclose(points.min(axis=0), [0, -0.02, -0.02], atol=1e-4)
    np.testing.assert_allclose(points.max(axis=0), [0.4, 0.02, 0.02], atol=1e-4)
