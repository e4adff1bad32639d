"""Choosing the goal configuration: when to search again, and how to leave a local minimum."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.state import TURN
from arm_learning.estimation.target import Estimate
from arm_learning.planning.backing_out import find_way_out
from arm_learning.planning.task_error import TaskError, characteristic_length, pose_vector

# These four are in standard errors of the estimate. Errors add in squares, so the first two cost
# about 4% of accuracy.
DEAD_BAND = 0.35  # the estimate must move this far for a new search, or the arm would never rest
TOLERANCE = 0.12  # a search stops here, since a finer one would only fit the noise
WORTH_A_DETOUR = 0.7  # what another branch must gain; less, and noise would flip the arm about
OUT_OF_REACH = 4.0  # a task error beyond this is not explained by noise

LEAST_STANDARD_ERROR = 1e-4  # [m] given to a noiseless sensor, whose searches would never end
UNREACHABLE_MARGIN = 1e-3  # [m], so that such a sensor's targets are not called out of reach
RESTARTS = 6  # random starts, if the target is within reach and only the accuracy is in question
MOST_RESTARTS = 30  # while it seems out of reach; this bounds the time spent on one that is
AGREEMENT = 3  # searches that end equally well, after which more are unlikely to do better
MOST_DRAWS = 50  # for a clear random start; this bounds the time spent in a crowded scene
MOST_REJECTIONS = 8  # goals without a path, for one target; each has cost a whole path search
SAME_BRANCH = 0.5  # [rad]: a goal this near one without a path would have none either
NEW_TARGET = 0.05  # [m] that the estimate must move before past failures cease to count


class PoseSearch(Protocol):
    """Inverse kinematics by local search: all that a new kind of planner must supply."""

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        """Search from the configuration `start`, (n_joints,) [rad], toward `target`, (3,) [m].

        Returns a configuration within the limits whose tool is within `tolerance` [m] of the
        target, or else the one where the search came to a stop.
        """


class _Solution(NamedTuple):
    error: float  # [m] task error; infinite if the search ended in a collision or a rejected goal
    q: np.ndarray


class _FailedRestart(NamedTuple):
    """What was known when random restarts last failed to reach the target."""

    target: np.ndarray
    standard_error: float  # [m]


class GoalChooser:
    """Keeps the goal configuration on the estimate, with as little motion as its accuracy needs.

    `search` need know only points. `fallback` is a search that also knows orientation and the
    scene; it takes over for a full pose, and where the answer of `search` collides.
    """

    def __init__(
        self,
        arm: Arm,
        search: PoseSearch,
        rng: np.random.Generator,
        scene: Scene | None = None,
        fallback: PoseSearch | None = None,
    ):
        self._arm, self.search, self._rng = arm, search, rng
        self._scene, self._fallback = scene, fallback or search
        self.unreachable = False
        self.reconsider()

    def reconsider(self) -> None:
        """See `GoalSource.reconsider`."""
        self._goal: np.ndarray | None = None
        self._goal_has_no_path = False
        self._target = np.zeros(0)  # that the goal was found for
        self._failed_restart: _FailedRestart | None = None
        self._rejected: list[np.ndarray] = []  # goals for this target to which no path was found
        self._trapped = np.zeros(0)  # a configuration with no way out, which is slow to find out

    def reject_goal(self) -> None:
        """No path leads to the last goal, so the next one is sought on another branch."""
        self._goal_has_no_path = True

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """See `GoalSource.next_goal`. It aims at the estimate, `lag` [s] ahead."""
        if estimate is None:
            return goal
        target, off_plane, standard_error = self._target_of(estimate, lag)
        if len(target) != len(self._target):
            self.reconsider()
        moved = math.inf if self._goal is None else math.dist(target, self._target)
        if moved > NEW_TARGET + 2 * OUT_OF_REACH * standard_error:
            self._rejected.clear()
        elif len(self._rejected) >= MOST_REJECTIONS:
            return goal
        elif self._goal is not None and self._goal_has_no_path:
            self._rejected.append(self._goal)
            self._failed_restart = None
        elif moved < DEAD_BAND * standard_error:
            return goal
        error, best = self._search(goal, target, standard_error)
        if self._rejected and error > OUT_OF_REACH * standard_error:
            best = goal  # no branch is left, and the arm is better off where it is
        explained = OUT_OF_REACH * estimate.standard_error + UNREACHABLE_MARGIN
        self.unreachable = math.hypot(error, off_plane) > explained
        self._goal, self._target, self._goal_has_no_path = best, target, False
        return best

    def _target_of(self, estimate: Estimate, lag: float) -> tuple[np.ndarray, float, float]:
        """The target to search for, the part of the gap that no search can close, and the
        standard error that sets the search's tolerances [m]."""
        arm = self._arm
        wanted = estimate.position + lag * estimate.velocity
        target = arm.onto_workspace_plane(wanted)
        off_plane = math.dist(wanted, target)
        standard_error = estimate.standard_error * math.sqrt(arm.dimensions / 3)
        if estimate.orientation is not None:
            target = pose_vector(arm, target, estimate.orientation.rotation)
            of_angle = characteristic_length(arm) * estimate.orientation.standard_error
            finer, coarser = sorted([standard_error, of_angle])
            # The finer one decides, unless the coarser one's noise would keep the arm searching.
            standard_error = max(1.3 * finer, coarser / 20)
        return target, off_plane, max(standard_error, LEAST_STANDARD_ERROR)

    def _search(self, present: np.ndarray, target: np.ndarray, standard_error: float) -> _Solution:
        start = self._after_backing_out(present)
        found = self._descend(start, target, standard_error)
        acceptable = WORTH_A_DETOUR * standard_error
        if found.error > acceptable and self._may_restart(target, standard_error, found.error):
            found = self._restart(start, found, target, standard_error)
            failed = found.error > acceptable
            self._failed_restart = _FailedRestart(target, standard_error) if failed else None
        return found if math.isfinite(found.error) else _Solution(found.error, present)

    def _after_backing_out(self, present: np.ndarray) -> np.ndarray:
        """Where to search from: inside a collision, no step of a search would be clear."""
        if self._scene is None or np.array_equal(present, self._trapped):
            return present
        way_out = find_way_out(self._arm, self._scene, present)
        if way_out is None:
            self._trapped = present
        return way_out[-1] if way_out else present

    def _descend(self, start: np.ndarray, target: np.ndarray, standard_error: float) -> _Solution:
        start = self._arm.within_limits(start)
        searches = [self.search, self._fallback] if len(target) == 3 else [self._fallback]
        for search in searches:
            q = search.descend(start, target, TOLERANCE * standard_error)
            if any(_on_same_branch(q, rejected) for rejected in self._rejected):
                break
            if self._scene is None or self._scene.is_clear(q):
                return _Solution(TaskError(self._arm, target).norm(q), q)
        return _Solution(math.inf, start)

    def _may_restart(self, target: np.ndarray, standard_error: float, error: float) -> bool:
        """Whether the estimate is much finer, or the target has moved, since restarts last failed.
        Otherwise a target out of reach would cost them all with each observation."""
        failed = self._failed_restart
        if failed is None or standard_error < 0.6 * failed.standard_error:
            return True
        return math.dist(target, failed.target) > max(2 * standard_error, min(error, 1.0) / 4)

    def _restart(
        self, present: np.ndarray, stuck: _Solution, target: np.ndarray, standard_error: float
    ) -> _Solution:
        """Search from random starts. Of those that do clearly best, take the soonest reached."""
        arm, joints = self._arm, TaskError(self._arm, target).joints
        out_of_reach = OUT_OF_REACH * standard_error
        found, least = [stuck], stuck.error
        while len(found) <= (MOST_RESTARTS if least > out_of_reach else RESTARTS):
            found.append(self._descend(self._random_start(present, joints), target, standard_error))
            least = min(least, found[-1].error)
            free = [each for each in found if not self._at_limit(each.q)]
            agreeing = sum(each.error < least + TOLERANCE * standard_error for each in free)
            if least < out_of_reach and agreeing >= AGREEMENT:
                break
        # Searches stall within about 2% of a target out of reach; that is no reason to move.
        good_enough = least + 0.02 * min(least, arm.levers.max()) + WORTH_A_DETOUR * standard_error
        if stuck.error <= good_enough:
            return stuck
        best = [
            _Solution(error, self._nearest_turns(q, present))
            for error, q in found
            if error <= (least + good_enough) / 2
        ]
        return min(best, key=lambda each: np.max(np.abs(each.q - present) / arm.max_speed))

    def _random_start(self, present: np.ndarray, joints: np.ndarray) -> np.ndarray:
        for _ in range(MOST_DRAWS):
            start = np.where(joints, self._arm.random_configuration(self._rng), present)
            if self._scene is None or self._scene.is_clear(start):
                break
            joints = np.ones_like(joints)  # an idle wrist may be what collides
        return start

    def _at_limit(self, q: np.ndarray) -> bool:
        return bool(((q <= self._arm.lower) | (q >= self._arm.upper)).any())

    def _nearest_turns(self, q: np.ndarray, present: np.ndarray) -> np.ndarray:
        """`q`, with each joint that can make whole turns on the turn nearest `present`."""
        arm = self._arm
        turns = np.rint((present - q) / TURN) * ~arm.prismatic
        fewest = np.ceil((arm.lower - q) / TURN)
        most = np.floor((arm.upper - q) / TURN)
        return arm.within_limits(q + TURN * np.clip(turns, fewest, most))


def _on_same_branch(q: np.ndarray, other: np.ndarray) -> bool:
    """Whether no joint differs by more than about `SAME_BRANCH`, whole turns aside."""
    return bool(np.abs(np.sin((q - other) / 2)).max() < SAME_BRANCH / 2)
