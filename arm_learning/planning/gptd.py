"""A `PoseSearch` that follows a trained actor on the arm's model. It inverts no Jacobian."""

import math
from collections.abc import Callable

import numpy as np

from arm_learning.arm.kinematics import BatchKinematics
from arm_learning.arm.model import Arm
from arm_learning.arm.state import TURN

Actor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From configurations (n, n_joints) and targets (n, 3) to those one step on, within the limits."""

# Lengths are in arm sizes: radii of the workspace.
ROLLOUT_STEPS = 50  # the horizon that the actor was trained with
LINE_SEARCHES = 60  # bounds the time spent on a target that is out of reach
MULTI_START_DISTANCE = 0.25  # nearer targets get one start, so that a correction stays small
STARTS = 16  # in one batch, which costs little more than a single one
START_SCATTER = 0.25  # share of each joint's range; starts further off would give longer moves
FARTHEST = 2.0  # the actor has seen no target beyond this, so such a one is shown at this distance
# A configuration whose error is this share above the best is as good, or noise on a target out of
# reach could throw the arm about. It is a share of the best error, or of the arm's size if less.
AS_NEAR = 0.05
FARTHEST_SUB_GOAL = 0.1  # keeps sub-goals near the workspace, where the actor was trained
SUB_GOALS = np.array([1.0, 1 / 4, 1 / 16, 1 / 64])  # shares of the way that is left
STEP_SCALES = np.array([1 / 4, 1.0, 3.0, 10.0, 30.0])  # the actor's steps shrink at a singularity
STALL_GAIN = 1e-4  # share of the distance that a line search must gain, or it would crawl
DESCENT_STEPS = 0.4 * 0.5 ** np.arange(10)  # [rad] of the joint that moves most, down the gradient


class ActorSearch:
    """First the actor is rolled out freely, as it may have to move away to get around a limit.

    If that misses, the target is at the rim of the workspace or past it, where the actor has seen
    few or none. It is then given sub-goals on the way there, and only steps that gain are kept.
    Near the stretched, singular configuration the actor's steps stop gaining up to centimetres
    short, so a step along J^T e, down the gradient of the distance, competes with them.
    """

    def __init__(self, arm: Arm, actor: Actor, size: float, rng: np.random.Generator):
        """`size` [m] is the radius of the arm's workspace."""
        self._arm, self._actor, self._size = arm, actor, size
        self._rng = rng
        self._kinematics = BatchKinematics(arm)
        moves_tool = arm.levers > 1e-6
        self._scatter = START_SCATTER * np.minimum(arm.upper - arm.lower, TURN) * moves_tool

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        """See `PoseSearch.descend`. It knows neither orientation nor obstacles."""
        q, distance = self._roll_out(start, target, tolerance)
        earlier = [q, q]
        for _ in range(LINE_SEARCHES):
            if distance <= tolerance:
                break
            nearer, left = self._line_search(q, target, trend=q - earlier[0])
            if not left < distance - STALL_GAIN * min(distance, self._size):
                break
            earlier, q, distance = [earlier[1], q], nearer, left
        return q

    def _roll_out(
        self, start: np.ndarray, target: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, float]:
        """The soonest reached configuration of those that hit, or else come as near as any; and
        its distance from the target [m]."""
        tip = self._arm.tip_position(start)
        distance = math.dist(tip, target)
        is_far = distance > MULTI_START_DISTANCE * self._size
        batch = self._multi_start(start) if is_far else start[None]
        shown = tip + (target - tip) * min(1.0, FARTHEST * self._size / (distance + 1e-12))
        shown = np.tile(shown, (len(batch), 1))
        path, errors = [start[None]], [np.array([distance])]
        while errors[-1][0] > tolerance and len(path) <= ROLLOUT_STEPS:
            batch = self._actor(batch, shown)
            path.append(batch)
            errors.append(self._distances(batch, target))
        visited, distances = np.concatenate(path), np.concatenate(errors)
        times = (np.abs(visited - start) / self._arm.max_speed).max(axis=1)
        least = distances.min()
        slack = 0.0 if least <= tolerance else least + AS_NEAR * min(least, self._size)
        good = distances <= slack + tolerance
        best = np.where(good, times, np.inf).argmin()
        return visited[best], float(distances[best])

    def _multi_start(self, start: np.ndarray) -> np.ndarray:
        """`start`, and configurations around it from which the actor may find a shorter move."""
        offsets = self._scatter * self._rng.uniform(-1.0, 1.0, (STARTS, len(start)))
        offsets[0] = 0.0
        return self._arm.within_limits(start + offsets)

    def _line_search(
        self, q: np.ndarray, target: np.ndarray, trend: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The best configuration along the actor's steps, the gradient and the `trend` of the last
        two steps, and its distance [m]. Near a singularity the others zigzag along that trend."""
        tip = self._arm.tip_position(q)
        way = (target - tip) * min(1.0, FARTHEST_SUB_GOAL * self._size / math.dist(tip, target))
        sub_goals = tip + SUB_GOALS[:, None] * way
        actor_steps = self._actor(np.tile(q, (len(sub_goals), 1)), sub_goals) - q
        scaled_steps = [scale * actor_steps for scale in STEP_SCALES]
        steps = np.concatenate(
            [*scaled_steps, self._descents(q, way), np.outer(STEP_SCALES, trend)]
        )
        tried = self._arm.within_limits(q + steps)
        distances = self._distances(tried, target)
        return tried[distances.argmin()], float(distances.min())

    def _descents(self, q: np.ndarray, way: np.ndarray) -> np.ndarray:
        """Steps along J^T way, (len(DESCENT_STEPS), n_joints) [rad], none of them into a limit."""
        direction = way @ self._arm.tip_jacobian(q)
        direction *= np.where(direction > 0, q < self._arm.upper, q > self._arm.lower)
        return np.outer(DESCENT_STEPS, direction / (np.abs(direction).max() + 1e-12))

    def _distances(self, batch: np.ndarray, target: np.ndarray) -> np.ndarray:
        tips, _ = self._kinematics(batch)
        errors = tips - target
        return np.sqrt(np.einsum("ij,ij->i", errors, errors))
