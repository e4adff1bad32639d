"""The shapes that collision checks use for the arm, as RViz markers on `collision_shapes`."""

from collections.abc import Iterator

import coal
import numpy as np
import pinocchio as pin
from geometry_msgs.msg import Vector3
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.arm.model import Arm
from arm_learning.arm.shapes import Shape, arm_shapes
from arm_learning.arm.urdf import linked
from arm_learning.nodes.common import markers
from arm_learning.nodes.common.base import LATCHED, ScenarioNode
from arm_learning.nodes.common.frames import to_pose
from arm_learning.nodes.common.messages import to_point
from arm_learning.settings import InputError

DESCRIBED: markers.Colour = (0.2, 0.8, 0.3, 0.5)
GUESSED: markers.Colour = (1.0, 0.6, 0.1, 0.5)


class ShapeMarkers:
    """Each marker is locked to a link of the chain, so one latched message serves a whole run."""

    def __init__(self, node: ScenarioNode, arm: Arm):
        self._node, self._arm, self._is_done = node, arm, False
        self._publisher = node.create_publisher(MarkerArray, "collision_shapes", LATCHED)

    def publish_once_wanted(self) -> None:
        """Reading meshes takes time, so wait for a subscriber."""
        if self._is_done or not self._publisher.get_subscription_count():
            return
        self._is_done = True
        try:
            self._publisher.publish(MarkerArray(markers=shape_markers(self._arm)))
        except InputError as error:  # a run that avoids no collisions has not checked the shapes
            self._node.get_logger().warning(str(error))


def shape_markers(arm: Arm) -> list[Marker]:
    """The namespace of each is its link. A described shape is green, and a guess is orange."""
    frames = [arm.chain.base, *(linked(joint, "child") for joint in arm.chain.joints)]
    shapes, _ = arm_shapes(arm)
    drawn: list[Marker] = []
    for shape in shapes:
        for kind, (x, y, z), offset in _solids(shape):
            colour = GUESSED if shape.is_guess else DESCRIBED
            marker = markers.new_marker(shape.name, frames[shape.body], kind, colour)
            placement = shape.placement * pin.SE3(np.eye(3), np.array([0.0, 0.0, offset]))
            marker.id, marker.frame_locked = len(drawn), True
            marker.pose = to_pose(placement.translation, placement.rotation)
            marker.scale = Vector3(x=float(x), y=float(y), z=float(z))
            if shape.hull:
                corners = [to_point(vertex) for vertex in shape.hull.vertices]
                marker.points = [corners[index] for index in shape.hull.triangles.flat]
            drawn.append(marker)
    return drawn


def _solids(shape: Shape) -> Iterator[tuple[int, tuple[float, ...], float]]:
    """Each marker's type, its scale [m], and its offset [m] along the shape's z axis."""
    geometry = shape.geometry
    if shape.hull:
        yield Marker.TRIANGLE_LIST, (1.0, 1.0, 1.0), 0.0
    elif isinstance(geometry, coal.Box):
        yield Marker.CUBE, tuple(2 * geometry.halfSide), 0.0
    elif isinstance(geometry, coal.Sphere):
        yield Marker.SPHERE, (2 * geometry.radius,) * 3, 0.0
    else:
        diameter, half_length = 2 * geometry.radius, geometry.halfLength
        yield Marker.CYLINDER, (diameter, diameter, 2 * half_length), 0.0
        if isinstance(geometry, coal.Capsule):
            yield Marker.SPHERE, (diameter,) * 3, half_length
            yield Marker.SPHERE, (diameter,) * 3, -half_length
