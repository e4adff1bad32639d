"""Choosing the pose to head for: when to search again, and how to leave a dead end."""

import math
from typing import Protocol

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.state import TURN
from arm_learning.estimation.target import Estimate
from arm_learning.planning.backing_out import find_way_out
from arm_learning.planning.task_error import TaskError, pose_vector, turn_length

# In standard errors of the estimate. Errors add in squares, so these cost about 4% of accuracy.
DEAD_BAND, TOLERANCE = 0.35, 0.12
WORTH_A_DETOUR = 0.7  # what another branch must gain; less, and noise would flip the arm about
OUT_OF_REACH = 4.0
FINEST = 1e-4  # [m]: the standard error that a noiseless sensor is given
RESTARTS, MOST_RESTARTS = 6, 30
AGREEMENT = 3  # searches that end equally well, after which more are unlikely to do better
MOST_REFUSALS = 8
SAME_BRANCH = 0.5  # [rad]
NEW_TARGET = 0.05  # [m]


class PoseSearch(Protocol):
    """All that a new kind of planner must supply."""

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        """From `start`, a pose within the limits whose tool is within `tolerance` [m] of `target`,
        or where the search came to a stop."""


class GoalChooser:
    """Keeps the goal pose on the estimate, with as little motion as its accuracy needs.

    `search` need know only points. `careful` is a search that also knows orientation and the
    scene; it takes over for a full pose, and where the answer of `search` collides.
    """

    def __init__(
        self,
        arm: Arm,
        search: PoseSearch,
        rng: np.random.Generator,
        scene: Scene | None = None,
        careful: PoseSearch | None = None,
    ):
        self._arm, self.search, self._rng = arm, search, rng
        self._scene, self._careful = scene, careful or search
        self.unreachable = False
        self.reconsider()

    def reconsider(self) -> None:
        """Forget what has been tried, because the scene has changed."""
        self._goal: np.ndarray | None = None
        self._target = np.zeros(0)  # that the goal was found for
        self._dead_end: tuple[np.ndarray, float] | None = None  # target and error of a vain restart
        self._refused: list[np.ndarray] = []  # poses for this target to which no path was found
        self._trapped = np.zeros(0)  # a configuration with no way out, which is slow to find out

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """A new goal pose, or `goal` itself while it serves. The arm trails by `lag` [s].

        If `goal` is not the pose last given, no path led to that, and another branch is tried.
        """
        if estimate is None:
            return goal
        target, off_plane, error = self._target_of(estimate, lag)
        if len(target) != len(self._target):
            self.reconsider()
        moved = math.inf if self._goal is None else math.dist(target, self._target)
        if moved > NEW_TARGET + 2 * OUT_OF_REACH * error:
            self._refused.clear()
        elif len(self._refused) >= MOST_REFUSALS:
            return goal
        elif self._goal is not None and not _is_near(goal, self._goal, 1e-9):
            self._refused.append(self._goal)
            self._dead_end = None
        elif moved < DEAD_BAND * error:
            return goal
        best, miss = self._search(goal, target, error)
        if self._refused and miss > OUT_OF_REACH * error:
            best = goal  # no branch is left, and the arm is better off where it is
        self.unreachable = (
            math.hypot(miss, off_plane) > OUT_OF_REACH * estimate.standard_error + 1e-3
        )
        self._goal, self._target = best, target
        return best

    def _target_of(self, estimate: Estimate, lag: float) -> tuple[np.ndarray, float, float]:
        """The target to search for, the part of the gap that no search can close, and the
        standard error that sets the search's tolerances [m]."""
        arm = self._arm
        wanted = estimate.position + lag * estimate.velocity
        target = arm.onto_workspace_plane(wanted)
        off_plane = math.dist(wanted, target)
        error = estimate.standard_error * math.sqrt(arm.dimensions / 3)
        if estimate.orientation is not None:
            target = pose_vector(arm, target, estimate.orientation.rotation)
            errors = sorted([error, turn_length(arm) * estimate.orientation.standard_error])
            error = max(1.3 * errors[0], errors[1] / 20)  # the finer one decides
        return target, off_plane, max(error, FINEST)

    def _search(
        self, present: np.ndarray, target: np.ndarray, error: float
    ) -> tuple[np.ndarray, float]:
        start = self._after_backing_out(present)
        found = self._descend(start, target, error)
        if found[0] > WORTH_A_DETOUR * error and self._is_news(target, error, found[0]):
            found = self._restart(start, found, target, error)
            self._dead_end = (target, error) if found[0] > WORTH_A_DETOUR * error else None
        miss, pose = found
        return (pose if math.isfinite(miss) else present), miss

    def _after_backing_out(self, present: np.ndarray) -> np.ndarray:
        """Where to search from: inside a collision, no step of a search would be clear."""
        if self._scene is None or np.array_equal(present, self._trapped):
            return present
        way_out = find_way_out(self._arm, self._scene, present)
        if way_out is None:
            self._trapped = present
        return way_out[-1] if way_out else present

    def _descend(
        self, start: np.ndarray, target: np.ndarray, error: float
    ) -> tuple[float, np.ndarray]:
        """The miss [m], which is infinite if the pose collides or was refused, and the pose."""
        start = np.minimum(np.maximum(start, self._arm.lower), self._arm.upper)
        searches = [self.search, self._careful] if len(target) == 3 else [self._careful]
        for search in searches:
            pose = search.descend(start, target, TOLERANCE * error)
            if any(_is_near(pose, each, SAME_BRANCH) for each in self._refused):
                break
            if self._scene is None or self._scene.is_clear(pose):
                return TaskError(self._arm, target).norm(pose), pose
        return math.inf, start

    def _is_news(self, target: np.ndarray, error: float, miss: float) -> bool:
        """Whether enough has changed since the last vain restart to try another."""
        if self._dead_end is None:
            return True
        old_target, old_error = self._dead_end
        far = max(2 * error, min(miss, 1.0) / 4)
        return error < 0.6 * old_error or math.dist(target, old_target) > far

    def _restart(
        self,
        present: np.ndarray,
        stuck: tuple[float, np.ndarray],
        target: np.ndarray,
        error: float,
    ) -> tuple[float, np.ndarray]:
        """Search from random poses. Of those that do clearly best, take the soonest reached."""
        found, least, joints = [stuck], stuck[0], TaskError(self._arm, target).joints
        while len(found) <= (MOST_RESTARTS if least > OUT_OF_REACH * error else RESTARTS):
            found.append(self._descend(self._random_start(present, joints), target, error))
            least = min(least, found[-1][0])
            free = [miss for miss, pose in found if not self._at_limit(pose)]
            agreeing = sum(miss < least + TOLERANCE * error for miss in free)
            if least < OUT_OF_REACH * error and agreeing >= AGREEMENT:
                break
        good_enough = least + 0.02 * min(least, self._arm.levers.max()) + WORTH_A_DETOUR * error
        if stuck[0] <= good_enough:
            return stuck
        best = [
            (miss, self._nearest_turns(pose, present))
            for miss, pose in found
            if miss <= (least + good_enough) / 2
        ]
        return min(best, key=lambda each: np.max(np.abs(each[1] - present) / self._arm.max_speed))

    def _random_start(self, present: np.ndarray, joints: np.ndarray) -> np.ndarray:
        for _ in range(50):
            start = np.where(joints, self._arm.random_configuration(self._rng), present)
            if self._scene is None or self._scene.is_clear(start):
                break
            joints = np.ones_like(joints)  # an idle wrist may be what collides
        return start

    def _at_limit(self, pose: np.ndarray) -> bool:
        return bool(((pose <= self._arm.lower) | (pose >= self._arm.upper)).any())

    def _nearest_turns(self, pose: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The same pose, each joint that can make whole turns on the turn nearest `present`."""
        arm = self._arm
        turns = np.rint((present - pose) / TURN) * ~arm.prismatic
        fewest, most = np.ceil((arm.lower - pose) / TURN), np.floor((arm.upper - pose) / TURN)
        return np.clip(pose + TURN * np.clip(turns, fewest, most), arm.lower, arm.upper)


def _is_near(pose: np.ndarray, other: np.ndarray, tolerance: float) -> bool:
    """Whole turns aside."""
    return pose is other or bool(np.abs(np.sin((pose - other) / 2)).max() < tolerance / 2)
