"""The planner: observations and arm states in, whole smooth trajectories out."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from arm_learning.arm.command import ReferenceStatus
from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.shapes import Obstacle
from arm_learning.arm.state import ArmState, Stillness
from arm_learning.arm.trajectory import Trajectory
from arm_learning.estimation.orientation import OrientationEstimator
from arm_learning.estimation.target import FARTHEST, Estimate, TargetEstimator
from arm_learning.planning.goals import NEW_TARGET
from arm_learning.planning.routing import NoPath, Router

RESEND_PERIOD = 1.0  # [s]: a controller that starts late, or lost a message, catches up
LARGEST_DEVIATION = 0.3  # [rad] between a resting arm and its plan, beyond which the plan is void
MOST_ATTEMPTS = 2  # at one target with an arm that does not follow; more would keep pushing it
CLOCK_JUMP = 1.0  # [s]: stamps further apart than this are from another clock, or a reset one
RETRY_DELAY = 0.5  # [s] after a dropped trajectory, so that a lasting refusal is not flooded


class GoalSource(Protocol):
    """What turns observations into goal configurations."""

    unreachable: bool  # whether the last goal falls short of the target

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """The configuration to head for, (n_joints,) [rad]; `goal` itself means no change.

        `observation` (3,) [m] is the newest. The arm trails a moving goal by `lag` [s].
        """

    def reject_goal(self) -> None:
        """No clear path leads to the last goal."""

    def reconsider(self) -> None:
        """Forget what has been tried: the scene has changed, or the arm is somewhere else."""


class _Dropped(NamedTuple):
    """The controller refused a trajectory, or gave one up. It stands until the next is sent."""

    reason: str
    time: float  # [s] on the arm's clock


class _NotFollowed(NamedTuple):
    """The arm came to rest far from its trajectory. It stands until the target moves."""

    attempts: int
    target: np.ndarray | None  # (3,) [m], if one was known

    def applies_to(self, target: np.ndarray) -> bool:
        return self.target is not None and math.dist(target, self.target) <= NEW_TARGET


class Planner:
    """Estimates the target, has `goals` choose a configuration for it, and routes the arm there.

    `observe` does the slow work. `plan` then joins the new goal to the motion under way, at the
    time of the freshest state, so a long search does not make the trajectory late.
    """

    def __init__(
        self, arm: Arm, goals: GoalSource, rng: np.random.Generator, scene: Scene | None = None
    ):
        self._arm, self.goals, self._rng, self.scene = arm, goals, rng, scene
        self.estimator, self._orientations = TargetEstimator(), OrientationEstimator()
        self._stillness = Stillness()
        self._router: Router | None = None
        self._controller = ReferenceStatus()
        self._now: float | None = None  # [s] on the arm's clock
        self._sent = math.inf  # [s] when a trajectory last went out
        self._dropped: _Dropped | None = None
        self._not_followed: _NotFollowed | None = None

    @property
    def problem(self) -> str:
        """Why the tool will not get to the target, or ""."""
        if self._has_given_up:
            return (
                "holding: the arm does not follow its trajectory; is it blocked, or switched off?"
            )
        if self._router is not None and self._router.failure is not None:
            return f"holding: no clear path was found, as {self._router.failure.reason}"
        if self._dropped is not None:
            return f"holding: the controller dropped the trajectory: {self._dropped.reason}"
        if self.goals.unreachable:
            return "target out of reach: taking the nearest clear configuration"
        return ""

    @property
    def _has_given_up(self) -> bool:
        return self._not_followed is not None and self._not_followed.attempts >= MOST_ATTEMPTS

    @property
    def is_moving(self) -> bool:
        """Whether the plan has motion left."""
        if self._router is None or self._now is None:
            return False
        path_time = self._now - self._controller.clock.lag_at(self._now)
        return self._router.is_busy or path_time < self._router.smoother.trajectory.end

    @property
    def phase(self) -> str:
        """What the planner is doing, in words, for `status`."""
        if self._router is None:
            return self.problem or "waiting for the arm to rest"
        return self.problem or ("moving" if self.is_moving else "holding")

    def observe(
        self, stamp: float, point: np.ndarray, rotation: np.ndarray | None = None
    ) -> Estimate | None:
        """Take an observation in the base frame: `point` (3,) [m], and `rotation` (3, 3) if a full
        pose was seen at `stamp` [s]. Returns the estimate if that changed.
        """
        if not math.hypot(*point.tolist()) < FARTHEST:
            return None
        if self._now is not None and abs(stamp - self._now) > CLOCK_JUMP:
            stamp = self._now  # the sensor runs on another clock
        estimate = self.estimator.observe(stamp, point)
        if rotation is not None:
            self._orientations.observe(stamp, rotation)
            orientation = self._orientations.estimate
            if estimate is not None and orientation is not None:
                estimate = dataclasses.replace(estimate, orientation=orientation)
            else:
                estimate = None
        failure = self._not_followed
        if failure and estimate is not None and not failure.applies_to(estimate.position):
            self._not_followed = None
        if (router := self._router) is not None and not self._has_given_up:
            goal = self.goals.next_goal(router.goal, point, estimate, router.smoother.lag)
            if goal is not router.goal:
                router.head_for(goal)
        return estimate

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace all obstacles. A motion that they are in the way of is stopped."""
        if self.scene is not None:
            self.scene.set_obstacles(obstacles)
            self.goals.reconsider()
            if self._router is not None:
                self._router.scene_changed()

    def hear(self, controller: ReferenceStatus) -> None:
        """Take the controller's status. A stop or a release voids the goal, and all that was seen
        before the arm was ours again."""
        before, self._controller = self._controller, controller
        was_interrupted = controller.interruptions != before.interruptions
        if was_interrupted or controller.accepting != before.accepting:
            self.forget()
        elif controller.dropped > before.dropped:
            self._on_dropped(controller.drop_reason)

    def _restart(self) -> None:
        """Drop the plan, and start again from wherever the arm next rests."""
        self._router = None
        self._sent = math.inf
        self._not_followed = None
        self.goals.reconsider()

    def _on_dropped(self, reason: str) -> None:
        """The controller refused a trajectory, or gave one up. A later one would go on from where
        the arm never was, and the way there has not been checked."""
        self._restart()
        self._dropped = _Dropped(reason, self._now or 0.0)

    def forget(self) -> None:
        """Drop the plan and the estimate."""
        self.estimator, self._orientations = TargetEstimator(), OrientationEstimator()
        self._now = self._dropped = None
        self._restart()

    def plan(self, state: ArmState) -> Trajectory | None:
        """The trajectory to send now, if there is one."""
        if self._now is not None and state.time < self._now - CLOCK_JUMP:
            self.forget()
        self._now = state.time
        still = self._stillness.update(state)
        if not self._controller.accepting:
            return None
        lag = self._controller.clock.lag_at(state.time)
        trajectory = self._plan_in_path_time(state._replace(time=state.time - lag), still)
        return None if trajectory is None else trajectory.delayed(lag)

    def _plan_in_path_time(self, state: ArmState, still: bool) -> Trajectory | None:
        router = self._router
        if router is None:
            if still and self._may_retry():
                self._router = Router(self._arm, self.scene, state, self._rng)
            return None
        trajectory = router.take_deferred(state.time)
        if trajectory is None:
            planned, _, _ = router.smoother.trajectory.at(state.time)
            if np.abs(planned - state.position).max() > LARGEST_DEVIATION:
                return self._hold_where_it_is(state) if still else None
            trajectory = self._route(router, state.time)
        if trajectory is not None:
            self._sent, self._dropped = state.time, None
        return trajectory

    def _may_retry(self) -> bool:
        if self._dropped is None or self._now is None:
            return True
        return abs(self._now - self._dropped.time) >= RETRY_DELAY

    def _route(self, router: Router, now: float) -> Trajectory | None:
        """A new trajectory, or else what is left of the last one if that is due again."""
        result = router.update(now)
        if isinstance(result, Trajectory):
            return result
        if isinstance(result, NoPath):
            self.goals.reject_goal()
        if now - self._sent >= RESEND_PERIOD and not router.has_deferred:
            return router.smoother.trajectory.after(now)
        return None

    def _hold_where_it_is(self, state: ArmState) -> Trajectory:
        """The arm is blocked, or its controller has restarted. Ask it to stay where it is."""
        attempts = 1 if self._not_followed is None else self._not_followed.attempts + 1
        estimate = self.estimator.estimate
        self._restart()
        self._not_followed = _NotFollowed(attempts, None if estimate is None else estimate.position)
        return Trajectory.holding(state.time, state.position)
