"""Obstacles as RViz markers: read from the topic `obstacles`, and drawn."""

import functools

import pinocchio as pin
from geometry_msgs.msg import Vector3
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.arm.settings import SceneSettings
from arm_learning.arm.shapes import MOST_OBSTACLES, Obstacle
from arm_learning.nodes.common import markers
from arm_learning.nodes.common.base import EVERY, STATUS_HISTORY, ScenarioNode
from arm_learning.nodes.common.frames import Frames, to_placement, to_pose
from arm_learning.settings import InputError

KINDS = {Marker.SPHERE: "sphere", Marker.CUBE: "box", Marker.CYLINDER: "cylinder"}
BROWN: markers.Colour = (0.75, 0.6, 0.4, 0.8)


class ObstacleTopic:
    """Markers are added, replaced and deleted by namespace and id, as in RViz. They have no
    lifetime here: an obstacle does not go away because its sensor has gone quiet."""

    def __init__(self, node: ScenarioNode, frames: Frames):
        self._frames = frames
        self._known: dict[str, Obstacle] = {}
        self._taken: list[Obstacle] = []
        for qos in (EVERY, STATUS_HISTORY):  # one hears all publishers, the other latched history
            node.create_subscription(MarkerArray, "obstacles", self._on_markers, qos)

    def take_if_changed(self) -> list[Obstacle] | None:
        """All obstacles from the topic, in the base frame; None if they are as last taken."""
        present = list(self._known.values())
        if present == self._taken:
            return None
        self._taken = present
        return present

    def _on_markers(self, message: MarkerArray) -> None:
        for marker in message.markers:
            if marker.action != Marker.ADD:
                marker.header.frame_id = ""  # it needs no transform, but must keep its turn
            self._frames.resolve(
                marker.header, "an obstacle", functools.partial(self._apply, marker)
            )

    def _apply(self, marker: Marker, frame: pin.SE3) -> None:
        name = f"{marker.ns}/{marker.id}"
        if marker.action == Marker.DELETEALL:
            self._known.clear()
        elif marker.action == Marker.DELETE:
            self._known.pop(name, None)
        elif marker.type not in KINDS:
            raise InputError(f"{name} is no SPHERE, CUBE or CYLINDER")
        elif name not in self._known and len(self._known) >= MOST_OBSTACLES:
            raise InputError(f"there are {MOST_OBSTACLES} already, which is the limit")
        else:
            x, y, z = marker.scale.x, marker.scale.y, marker.scale.z
            sizes = {
                "sphere": (max(x, y, z) / 2,),
                "box": (x, y, z),
                "cylinder": (max(x, y) / 2, z),
            }
            kind = KINDS[marker.type]
            placement = frame * to_placement(marker.pose.position, marker.pose.orientation)
            self._known[name] = Obstacle(name, kind, placement, sizes[kind]).checked()


def obstacle_markers(settings: SceneSettings, frame: str) -> list[Marker]:
    """The obstacles of the setting `obstacles`, for RViz."""
    return [_marker(Obstacle.parse(text), frame) for text in settings.obstacles]


def _marker(obstacle: Obstacle, frame: str) -> Marker:
    kind = next(code for code, name in KINDS.items() if name == obstacle.kind)
    marker = markers.new_marker(obstacle.name, frame, kind, BROWN)
    marker.pose = to_pose(obstacle.placement.translation, obstacle.placement.rotation)
    if obstacle.kind == "box":
        x, y, z = obstacle.size
    else:
        x = y = 2 * obstacle.size[0]
        z = obstacle.size[1] if obstacle.kind == "cylinder" else x
    marker.scale = Vector3(x=x, y=y, z=z)
    return marker
