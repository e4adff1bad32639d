"""Shapes for RViz."""

from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from arm_learning.nodes.common.messages import to_point

Colour = tuple[float, float, float, float]
BLUE: Colour = (0.2, 0.55, 0.9, 1.0)
GREEN: Colour = (0.2, 0.8, 0.3, 1.0)
ORANGE: Colour = (1.0, 0.6, 0.1, 0.8)
RED: Colour = (0.9, 0.15, 0.15, 0.45)
WHITE: Colour = (0.95, 0.95, 0.95, 1.0)


def points_marker(
    name: str, frame: str, kind: int, points: Iterable[np.ndarray], size: float, colour: Colour
) -> Marker:
    """A line or list marker; `size` [m] is its width or each point's diameter."""
    marker = new_marker(name, frame, kind, colour)
    is_line = kind in (Marker.LINE_STRIP, Marker.LINE_LIST)
    marker.scale = Vector3(x=size) if is_line else Vector3(x=size, y=size, z=size)
    marker.points = [to_point(point) for point in points if np.abs(point).max() < 1e6]
    if len(marker.points) < (2 if is_line else 1):  # RViz reports an empty one as an error
        marker.action = Marker.DELETE
    return marker


def new_marker(name: str, frame: str, kind: int, colour: Colour) -> Marker:
    """A marker with no shape yet. Its stamp stays zero, so RViz draws it on any clock."""
    red, green, blue, alpha = colour
    marker = Marker(ns=name, type=kind, color=ColorRGBA(r=red, g=green, b=blue, a=alpha))
    marker.header.frame_id = frame
    return marker
