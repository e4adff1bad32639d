"""The way out for an arm that starts too near itself, the floor or an obstacle."""

import itertools

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene

SPEED = 0.2  # [rad/s] of the fastest joint: slow, since the arm may already be touching
LENGTHS = 0.025 * 2 ** np.arange(0, 6.5, 0.5)  # [rad] of the legs that are tried, up to 1.6
SLIDING = 0.1  # [m/rad]: a prismatic joint has this much of each of those
MOST_LEGS = 5  # an arm that needs more is trapped, and the search must end
# The joints on which the intrusion depends most are also tried two at a time. The number of pairs
# grows with the square of this.
MOST_PAIRED = 6
PROGRESS = 0.97  # a leg that does not get clear must leave less than this share of the intrusion


def find_way_out(arm: Arm, scene: Scene, start: np.ndarray) -> list[np.ndarray] | None:
    """The configurations to pass, on straight legs from `start` to a clear one close by.

    Empty if `start` is clear, and None if no way was found. Each is within the limits of plans,
    and each leg is clear under `scene.leaving(its start, unfolding=True)`.
    A way on which nothing gets deeper goes before one on which overlapping links do.
    """
    for unfolding in (False, True):
        way = [start]
        while not scene.is_clear(way[-1]):
            end = _best_leg(arm, scene, way[-1], unfolding) if len(way) <= MOST_LEGS else None
            if end is None:
                break
            way.append(end)
        else:
            return way[1:]
    return None


def slow_share(arm: Arm, leg: np.ndarray) -> float:
    """The share of the speed limits at which no joint passes `SPEED` on this leg [rad]."""
    fastest = np.max(np.abs(leg) / arm.max_speed)
    slow = np.max(np.abs(leg) / (SPEED * _units(arm)))
    return float(fastest / slow) if slow > fastest else 1.0


def _best_leg(arm: Arm, scene: Scene, start: np.ndarray, unfolding: bool) -> np.ndarray | None:
    """The end of the shortest leg that gets clear; failing that, of the one that gains most."""
    directions, intrusion = _directions(arm, scene, start), scene.intrusion(start)
    blocked: list[np.ndarray] = []
    for length in LENGTHS:
        clear: list[np.ndarray] = []
        for end in arm.within_limits(start + length * directions):
            if scene.is_clear(end):
                clear.append(end)
            else:
                blocked.append(end)
        if clear and (found := _first_in_sight(scene, start, clear, unfolding)) is not None:
            return found
    left = np.array([scene.intrusion(end) for end in blocked])
    gaining = [blocked[each] for each in left.argsort() if left[each] < PROGRESS * intrusion]
    return _first_in_sight(scene, start, gaining, unfolding)


def _first_in_sight(
    scene: Scene, start: np.ndarray, ends: list[np.ndarray], unfolding: bool
) -> np.ndarray | None:
    with scene.leaving(start, unfolding):
        return next((end for end in ends if scene.is_line_clear(start, end)), None)


def _directions(arm: Arm, scene: Scene, start: np.ndarray) -> np.ndarray:
    """Down the gradient of the intrusion, each joint alone, toward `arm.home`, and each two
    joints together, as when an elbow can unfold only while the shoulder lifts it from the floor.
    They are (count, n_joints), and in each the joint that moves most has one unit."""
    units, axes = _units(arm), np.eye(arm.n_joints)
    probes = LENGTHS[0] * units * axes
    downhill = [scene.intrusion(start - each) - scene.intrusion(start + each) for each in probes]
    homeward = arm.difference(arm.home, start) / units
    steepest = axes[np.argsort(-np.abs(downhill))[:MOST_PAIRED]]
    pairs = [a + b for a, b in itertools.combinations([*steepest, *-steepest], 2)]
    directions = np.vstack([downhill, axes, -axes, homeward, *pairs])
    sizes = np.abs(directions).max(axis=1)
    return units * directions[sizes > 1e-9] / sizes[sizes > 1e-9, None]


def _units(arm: Arm) -> np.ndarray:
    return np.where(arm.prismatic, SLIDING, 1.0)
