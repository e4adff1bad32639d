"""The octopus for RViz, in the plane z = 0, with each muscle coloured by its activation."""

import numpy as np
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.experiments.octopus.settings import FRAME
from arm_learning.experiments.octopus.world import TrialState
from arm_learning.nodes.common.markers import WHITE, points_marker
from arm_learning.nodes.common.messages import to_point
from arm_learning.simulation.octopus import body
from arm_learning.simulation.octopus.body import FOOD_RADIUS
from arm_learning.tasks.octopus import picture
from arm_learning.tasks.octopus.base import OctopusTask

_BEHIND = -0.025  # [m] so that what the arm touches never hides it


def draw_octopus(task: OctopusTask, state: TrialState, success_rate: float) -> MarkerArray:
    """The arm, its target, the water and a caption."""
    arm, contact = state.observation[: task.arm_size], task.contact
    target = task.targets(state.observation[None])[0, :2]
    size = 2 * (FOOD_RADIUS if contact.sticky else contact.radius)
    shapes = [
        _muscles(arm, state.inputs[:-1]),
        _ball("base", np.zeros(2), 1.2 * body.BASE_WIDTH, picture.FLESH),
        _ball("target", target, size, picture.GOAL, 0.0 if contact.sticky else _BEHIND),
        _caption(state.trial, success_rate, task.length),
        _water(task.length),
    ]
    if contact.sticky:
        mouth = np.array([contact.mouth_x, contact.mouth_y])
        shapes.append(_ball("mouth", mouth, 2 * contact.radius, picture.MOUTH))
    return MarkerArray(markers=shapes)


def _muscles(arm: np.ndarray, activations: np.ndarray) -> Marker:
    ends = np.pad(body.muscle_ends(arm).reshape(-1, 2), ((0, 0), (0, 1)))
    marker = points_marker("muscles", FRAME, Marker.LINE_LIST, ends, 0.0025, WHITE)
    colours = np.repeat(picture.muscle_colours(activations) / 255, 2, axis=0).tolist()
    marker.colors = [ColorRGBA(r=red, g=green, b=blue, a=1.0) for red, green, blue in colours]
    return marker


def _ball(
    name: str, place: np.ndarray, size: float, colour: tuple[int, int, int], z: float = _BEHIND
) -> Marker:
    red, green, blue = (channel / 255 for channel in colour)
    centre = np.append(place, z)
    return points_marker(name, FRAME, Marker.SPHERE_LIST, [centre], size, (red, green, blue, 1.0))


def _water(length: float) -> Marker:
    """RViz publishes a clicked point only where something is drawn."""
    marker = _ball("water", np.zeros(2), 8 * length, picture.WATER, 2 * _BEHIND)
    marker.type, marker.scale.z = Marker.CUBE_LIST, 0.001
    return marker


def _caption(trial: int, success_rate: float, length: float) -> Marker:
    text = f"trial:{trial}\nhits:{success_rate:.0%}"  # RViz draws a space a metre wide
    marker = Marker(ns="caption", type=Marker.TEXT_VIEW_FACING, text=text)
    marker.header.frame_id, marker.color = FRAME, ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    marker.pose.position = to_point(np.array([-1.15, 1.25, 0]) * length)
    marker.scale.z = 0.07 * length
    return marker
