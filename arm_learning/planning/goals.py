"""Choosing the pose to head for: when to search again, and how to leave a dead end."""

import math
from typing import Protocol

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import TURN
from arm_learning.planning.estimator import Estimate

# In standard errors of the estimate. Errors add in squares, so these cost about 4% of accuracy.
DEAD_BAND, TOLERANCE = 0.35, 0.12
WORTH_A_DETOUR = 0.7  # what another branch must gain; less, and noise would flip the arm about
OUT_OF_REACH = 4.0
FINEST = 1e-4  # [m]: the standard error that a noiseless sensor is given
RESTARTS, MOST_RESTARTS = 6, 30
AGREEMENT = 3  # searches that end equally well, after which more are unlikely to do better


class PoseSearch(Protocol):
    """All that a new kind of planner must supply."""

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        """From `start`, a pose within the limits whose tool is within `tolerance` [m] of `target`,
        or where the search came to a stop."""


class GoalChooser:
    """Keeps the goal pose on the estimate, with as little motion as its accuracy needs."""

    def __init__(self, arm: Arm, search: PoseSearch, rng: np.random.Generator):
        self._arm, self.search, self._rng = arm, search, rng
        self._goal: np.ndarray | None = None
        self._target = np.zeros(3)  # that the goal was found for
        self._dead_end: tuple[np.ndarray, float] | None = None  # target and error of a vain restart
        self.unreachable = False

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """A new goal pose, or `goal` itself while it serves. The arm trails by `lag` [s]."""
        if estimate is None:
            return goal
        wanted = estimate.position + lag * estimate.velocity
        target = self._arm.onto_workspace_plane(wanted)  # no search can close the gap to that
        error = max(estimate.standard_error * math.sqrt(self._arm.dimensions / 3), FINEST)
        if goal is self._goal and math.dist(target, self._target) < DEAD_BAND * error:
            return goal
        best = self._descend(goal, target, error)
        miss = self._miss(best, target)
        if miss > WORTH_A_DETOUR * error and self._is_news(target, error, miss):
            best = self._restart(goal, best, target, error)
            miss = self._miss(best, target)
            self._dead_end = (target, error) if miss > WORTH_A_DETOUR * error else None
        self.unreachable = (
            math.hypot(miss, math.dist(wanted, target))
            > OUT_OF_REACH * estimate.standard_error + 1e-3
        )
        self._goal, self._target = best, target
        return best

    def _miss(self, pose: np.ndarray, target: np.ndarray) -> float:
        return math.dist(self._arm.tip_position(pose), target)

    def _descend(self, start: np.ndarray, target: np.ndarray, error: float) -> np.ndarray:
        start = np.minimum(np.maximum(start, self._arm.lower), self._arm.upper)
        return self.search.descend(start, target, TOLERANCE * error)

    def _is_news(self, target: np.ndarray, error: float, miss: float) -> bool:
        """Whether enough has changed since the last vain restart to try another."""
        if self._dead_end is None:
            return True
        old_target, old_error = self._dead_end
        return error < 0.6 * old_error or math.dist(target, old_target) > max(2 * error, miss / 4)

    def _restart(
        self, present: np.ndarray, stuck: np.ndarray, target: np.ndarray, error: float
    ) -> np.ndarray:
        """Search from random poses. Of those that do clearly best, take the soonest reached."""
        stuck_miss = self._miss(stuck, target)
        found: list[tuple[float, np.ndarray]] = []
        least = stuck_miss
        while len(found) < (MOST_RESTARTS if least > OUT_OF_REACH * error else RESTARTS):
            start = np.where(self._arm.levers > 1e-6, self._arm.random_pose(self._rng), present)
            pose = self._nearest_turns(self._descend(start, target, error), present)
            found.append((self._miss(pose, target), pose))
            least = min(least, found[-1][0])
            free = [
                miss for miss, pose in [(stuck_miss, stuck), *found] if not self._at_limit(pose)
            ]
            agreeing = sum(miss < least + TOLERANCE * error for miss in free)
            if agreeing >= AGREEMENT and least < OUT_OF_REACH * error:
                break
        good_enough = 1.02 * least + WORTH_A_DETOUR * error
        if stuck_miss <= good_enough:
            return stuck
        poses = [pose for miss, pose in found if miss <= (least + good_enough) / 2]
        return min(poses, key=lambda pose: np.max(np.abs(pose - present) / self._arm.max_speed))

    def _at_limit(self, pose: np.ndarray) -> bool:
        return bool(((pose <= self._arm.lower) | (pose >= self._arm.upper)).any())

    def _nearest_turns(self, pose: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The same pose, each joint that can make whole turns on the turn nearest `present`."""
        arm = self._arm
        turns = np.rint((present - pose) / TURN) * ~arm.prismatic
        fewest, most = np.ceil((arm.lower - pose) / TURN), np.floor((arm.upper - pose) / TURN)
        return np.clip(pose + TURN * np.clip(turns, fewest, most), arm.lower, arm.upper)
