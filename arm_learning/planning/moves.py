"""The moves of a track run. Each starts at time 0, and ends at rest where it began.

A move that would hit something is refused: nothing here finds a way round.
"""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.trajectory import Trajectory, at_rest
from arm_learning.planning.backing_out import SLIDING, find_way_out, slow_share
from arm_learning.settings import InputError

# A generated move. These are fixed, so that results stay comparable.
LEGS = 4
LEG_TIME = 1.0  # [s], or longer if the limits demand it
AMPLITUDE = 0.6  # [rad] on each side of the start configuration
# A minimum-jerk leg of length d and duration T peaks at these times d / T and d / T^2.
PEAK_SPEED, PEAK_ACCELERATION = 1.875, 5.7735
GENTLE = 0.5  # share of the limits for legs that we add, which the user has not asked for
WAY_OUT = "if it is in fact clear, lower clearance, or set avoid_collisions:=false"
DEFAULT_FLOOR = "on a real arm the mounting plane is a floor, unless you set floor"


def generate_moves(
    arm: Arm, centre: np.ndarray, count: int, rng: np.random.Generator
) -> list[Trajectory]:
    """`count` closed rounds of minimum-jerk legs between random configurations about `centre`,
    (n_joints,) [rad]. All begin at the same one.
    """
    amplitude = AMPLITUDE * np.where(arm.prismatic, SLIDING, 1.0)
    lower = arm.within_limits(centre - amplitude)
    upper = arm.within_limits(centre + amplitude)
    offsets = max(LEG_TIME, leg_time(arm, upper - lower)) * np.arange(LEGS + 1)
    first = rng.uniform(lower, upper)
    rounds = rng.uniform(lower, upper, (count, LEGS - 1, arm.n_joints))
    return [
        Trajectory(0.0, offsets, np.array([at_rest(q) for q in (first, *corners, first)]))
        for corners in rounds
    ]


def leg_time(arm: Arm, way: np.ndarray, share: float = 1.0) -> float:
    """The duration [s] of the shortest minimum-jerk leg over `way`, (n_joints,) [rad], within this
    share of the limits: at least half a second, in whole tenths.
    """
    by_speed = PEAK_SPEED * np.abs(way) / (share * arm.max_speed)
    by_acceleration = np.sqrt(PEAK_ACCELERATION * np.abs(way) / (share * arm.max_acceleration))
    return math.ceil(10 * max(by_speed.max(), by_acceleration.max(), 0.5)) / 10


def gentle_leg(arm: Arm, start: np.ndarray, end: np.ndarray, share: float = GENTLE) -> Trajectory:
    """Straight from rest to rest, within this share of the limits; a continuous joint goes the
    short way round."""
    way = arm.difference(end, start)
    offsets = np.array([0.0, leg_time(arm, way, share)])
    return Trajectory(0.0, offsets, np.array([at_rest(start), at_rest(start + way)]))


def with_way_back(arm: Arm, move: Trajectory, scene: Scene | None, place: str) -> Trajectory:
    """The move, and then a straight leg back to its start unless it ends there.

    Raises InputError, which begins with `place`, if that leg is not clear in `scene`.
    """
    if np.abs(arm.difference(move.knots[0, 0], move.goal)).max() < 1e-6:
        return move
    back = gentle_leg(arm, move.goal, move.knots[0, 0])
    require_clear(scene, back, f"{place}: on the straight way back to its start")
    offsets = np.append(move.offsets, move.end + back.end)
    return Trajectory(0.0, offsets, np.concatenate([move.knots, back.knots[1:]]))


def leg_out(arm: Arm, scene: Scene, start: np.ndarray) -> Trajectory | None:
    """The next slow leg for an arm that is nearer to something than a move may come, if it is
    and has a way out."""
    if scene.is_motion_clear(Trajectory.holding(0.0, start)):
        return None
    if not (way_out := find_way_out(arm, scene, start)):
        return None
    return gentle_leg(arm, start, way_out[0], min(GENTLE, slow_share(arm, way_out[0] - start)))


def first_collision(scene: Scene | None, motion: Trajectory) -> tuple[float, str]:
    """The time [s] at which the motion first comes too near something, and a message that says
    what. The message is "" if the motion is clear.
    """
    if scene is None or (offset := scene.first_contact(motion)) is None:
        return 0.0, ""
    return offset, f"{scene.contact} at {offset:.2f} s; {WAY_OUT}"


def require_clear(scene: Scene | None, motion: Trajectory, place: str) -> None:
    """Raise InputError, which begins with `place`, if the motion comes too near something."""
    if problem := first_collision(scene, motion)[1]:
        raise InputError(f"{place}: {problem}")


def require_above_default_floor(scene: Scene, q: np.ndarray, moves: list[Trajectory]) -> None:
    """Moves are checked when they are read, but the default floor depends on the configuration
    `q` in which the arm starts."""
    scene.start_from(q)
    if scene.has_default_floor:
        for move in moves:
            require_clear(scene, move, f"the move ({DEFAULT_FLOOR})")
