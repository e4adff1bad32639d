"""The planner: observations and arm states in, whole smooth trajectories out."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Protocol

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
from arm_learning.planning.routing import CORRECTION, Router

RESEND_PERIOD = 1.0  # [s]: a controller that starts late, or lost a message, catches up
ASTRAY = 0.3  # [rad] between a resting arm and its plan, beyond which the plan is void
MOST_STRAYS = 2
CLOCK_JUMP = 1.0  # [s]
RETRY = 0.5  # [s] at least, from a trajectory that the controller dropped to the next


class GoalSource(Protocol):
    unreachable: bool

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """The pose to head for; `goal` itself means no change."""

    def reconsider(self) -> None:
        """Forget what has been tried: the scene has changed, or the arm is somewhere else."""


class Planner:
    """`observe` does the slow work. `plan` then joins the new goal to the motion under way, at the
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
        self._strays, self._strayed_for = 0, np.zeros(3)  # failed tries, and at which target
        self._dropped, self._dropped_at = "", -math.inf  # why, and when [s]
        self._unsent: float | None = None  # [s] when a trajectory was made that has yet to go out

    @property
    def problem(self) -> str:
        """Why the tool will not get to the target, or ""."""
        if self._strays >= MOST_STRAYS:
            return (
                "holding: the arm does not follow its trajectory; is it blocked, or switched off?"
            )
        if self._router is not None and self._router.refusal:
            return f"holding: no clear path was found, as {self._router.refusal}"
        if self._dropped:
            return f"holding: the controller dropped the trajectory: {self._dropped}"
        return (
            "target out of reach: taking the nearest clear pose" if self.goals.unreachable else ""
        )

    @property
    def is_moving(self) -> bool:
        if self._router is None or self._now is None:
            return False
        path_time = self._now - self._controller.clock.lag_at(self._now)
        return self._router.is_busy or path_time < self._router.smoother.trajectory.end

    @property
    def phase(self) -> str:
        if self._router is None:
            return self.problem or "waiting for the arm to rest"
        return self.problem or ("moving" if self.is_moving else "holding")

    def observe(
        self, stamp: float, point: np.ndarray, rotation: np.ndarray | None = None
    ) -> Estimate | None:
        """Take an observation [m], in the base frame. Returns the estimate if that changed."""
        if not math.hypot(*point.tolist()) < FARTHEST:
            return None
        if self._now is not None and abs(stamp - self._now) > CLOCK_JUMP:
            stamp = self._now  # the sensor runs on another clock
        estimate = self.estimator.observe(stamp, point)
        if rotation is not None:
            self._orientations.observe(stamp, rotation)
            orientation = self._orientations.estimate
            estimate = (
                estimate and orientation and dataclasses.replace(estimate, orientation=orientation)
            )
        if estimate is not None and math.dist(estimate.position, self._strayed_for) > NEW_TARGET:
            self._strays = 0
        if (router := self._router) is not None and self._strays < MOST_STRAYS:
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
            self.dropped(controller.drop_reason)

    def restart(self) -> None:
        """Drop the plan, and start again from wherever the arm next rests."""
        self._router, self._sent, self._strays, self._unsent = None, math.inf, 0, None
        self.goals.reconsider()

    def dropped(self, reason: str) -> None:
        """The controller refused a trajectory, or gave one up. A later one would go on from where
        the arm never was, and the way there has not been checked."""
        self.restart()
        self._dropped, self._dropped_at = reason, self._now or 0.0

    def forget(self) -> None:
        """Drop the estimate as well."""
        self.estimator, self._orientations = TargetEstimator(), OrientationEstimator()
        self._now = None
        self.restart()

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
        return trajectory and trajectory.delayed(lag)

    def _plan_in_path_time(self, state: ArmState, still: bool) -> Trajectory | None:
        if self._router is None:
            if still and abs((self._now or 0.0) - self._dropped_at) >= RETRY:
                self._router = Router(self._arm, self.scene, state, self._rng)
            return None
        if self._unsent is not None:
            delay, self._unsent = state.time - self._unsent, None
            self._sent, self._dropped = state.time, ""
            return self._router.postpone(delay)
        planned = self._router.smoother.trajectory
        if np.abs(planned.at(state.time)[0] - state.position).max() > ASTRAY:
            return self._give_up(state) if still else None
        trajectory = self._router.update(state.time)
        if trajectory is not None and self._sets_off(planned, trajectory, state.time):
            # Checking it has taken time, and an arm cannot catch up with a move at its limits.
            self._unsent = state.time
            return None
        if trajectory is None and state.time - self._sent >= RESEND_PERIOD:
            trajectory = planned.after(state.time)
        if trajectory is not None:
            self._sent, self._dropped = state.time, ""
        return trajectory

    def _sets_off(self, old: Trajectory, new: Trajectory, now: float) -> bool:
        """Whether `new` is a long move from rest, which can as well start with the next state."""
        far = np.abs(new.goal - old.goal).max() > CORRECTION
        return self.scene is not None and now >= old.end and bool(far)

    def _give_up(self, state: ArmState) -> Trajectory:
        """The arm is blocked, or its controller has restarted. Ask it to stay where it is."""
        strays = self._strays + 1
        self.restart()
        self._strays = strays
        if self.estimator.estimate is not None:
            self._strayed_for = self.estimator.estimate.position
        return Trajectory.holding(state.time, state.position)
