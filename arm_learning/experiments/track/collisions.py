"""Refusing a move of `track` that would hit something. Nothing here finds a way round."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.parts import make_scene
from arm_learning.experiments.track.scenario import TrackSettings
from arm_learning.settings import InputError

WAY_OUT = "if it is in fact clear, lower clearance, or set avoid_collisions:=false"
DEFAULT_FLOOR = "on a real arm the mounting plane is a floor, unless you set floor"


def track_scene(arm: Arm, settings: TrackSettings) -> Scene | None:
    """A generated move is only ever simulated, without contacts, so in an empty room any serves."""
    matters = settings.move or settings.obstacles or settings.floor is not None
    return make_scene(arm, settings) if matters else None


def first_collision(scene: Scene | None, motion: Trajectory) -> tuple[float, str]:
    """When [s] the motion first comes too near something, and that in words; else "" for them."""
    if scene is None or (offset := scene.first_contact(motion)) is None:
        return 0.0, ""
    return offset, f"{scene.contact} at {offset:.2f} s; {WAY_OUT}"


def require_clear(scene: Scene | None, motion: Trajectory, place: str) -> None:
    if problem := first_collision(scene, motion)[1]:
        raise InputError(f"{place}: {problem}")


def require_above_default_floor(scene: Scene, q: np.ndarray, moves: list[Trajectory]) -> None:
    """Moves are checked when they are read, but the default floor depends on the configuration
    `q` in which the arm starts."""
    scene.start_from(q)
    if scene.has_default_floor:
        for move in moves:
            require_clear(scene, move, f"the move ({DEFAULT_FLOOR})")
