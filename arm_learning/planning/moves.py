"""The moves of a track run. Each starts at time 0, and ends at rest where it began."""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.trajectory import Trajectory, at_rest
from arm_learning.experiments.benchmark_plant import with_plant_filled_in
from arm_learning.experiments.parts import random_stream
from arm_learning.experiments.track.collisions import require_clear
from arm_learning.experiments.track.scenario import TrackSettings
from arm_learning.planning.backing_out import find_way_out, slow_share
from arm_learning.runtime.move_file import read_move
from arm_learning.simulation.plant import start_pose

LEGS, LEG_TIME, REACH = 4, 1.0, 0.6  # [s], [rad] from the start pose
# A minimum-jerk leg of length d and duration T peaks at these times d / T and d / T^2.
PEAK_SPEED, PEAK_ACCELERATION = 1.875, 5.7735
GENTLE = 0.5  # share of the limits for the legs that we add to a move


def make_moves(arm: Arm, settings: TrackSettings, scene: Scene | None = None) -> list[Trajectory]:
    """Refuses a move that is not clear in `scene`."""
    if settings.move:
        move = read_move(settings.move, arm, scene)
        if np.abs(arm.difference(move.knots[0, 0], move.goal)).max() < 1e-6:
            return [move]
        back = gentle_leg(arm, move.goal, move.knots[0, 0])
        require_clear(scene, back, f"move {settings.move}: on the straight way back to its start")
        offsets = np.append(move.offsets, move.end + back.end)
        return [Trajectory(0.0, offsets, np.concatenate([move.knots, back.knots[1:]]))]
    centre = start_pose(arm, with_plant_filled_in(settings))
    moves = generate_moves(arm, centre, settings.moves, random_stream(settings, "moves"))
    for count, move in enumerate(moves, 1):
        require_clear(scene, move, f"generated move {count} (another seed gives another)")
    return moves


def generate_moves(
    arm: Arm, centre: np.ndarray, count: int, rng: np.random.Generator
) -> list[Trajectory]:
    """Rounds of minimum-jerk legs between random poses, all from the same first one."""
    reach = REACH * np.where(arm.prismatic, 0.1, 1.0)
    lower = np.clip(centre - reach, arm.lower, arm.upper)
    upper = np.clip(centre + reach, arm.lower, arm.upper)
    offsets = max(LEG_TIME, leg_time(arm, upper - lower)) * np.arange(LEGS + 1)
    first = rng.uniform(lower, upper)
    rounds = rng.uniform(lower, upper, (count, LEGS - 1, arm.n_joints))
    return [
        Trajectory(0.0, offsets, np.array([at_rest(pose) for pose in (first, *poses, first)]))
        for poses in rounds
    ]


def leg_time(arm: Arm, way: np.ndarray, share: float = 1.0) -> float:
    """The shortest minimum-jerk leg within this share of the limits, in whole tenths [s]."""
    by_speed = PEAK_SPEED * np.abs(way) / (share * arm.max_speed)
    by_acceleration = np.sqrt(PEAK_ACCELERATION * np.abs(way) / (share * arm.max_acceleration))
    return math.ceil(10 * max(by_speed.max(), by_acceleration.max(), 0.5)) / 10


def gentle_leg(arm: Arm, start: np.ndarray, end: np.ndarray, share: float = GENTLE) -> Trajectory:
    """Straight from rest to rest, within this share of the limits; a continuous joint goes the
    short way round."""
    way = arm.difference(end, start)
    offsets = np.array([0.0, leg_time(arm, way, share)])
    return Trajectory(0.0, offsets, np.array([at_rest(start), at_rest(start + way)]))


def leg_out(arm: Arm, scene: Scene, start: np.ndarray) -> Trajectory | None:
    """The next slow leg for an arm that is nearer to something than a move may come, if it is
    and has a way out."""
    if scene.is_motion_clear(Trajectory.holding(0.0, start)):
        return None
    if not (way_out := find_way_out(arm, scene, start)):
        return None
    return gentle_leg(arm, start, way_out[0], min(GENTLE, slow_share(arm, way_out[0] - start)))
