"""The planner: observations and arm states in, whole smooth trajectories out."""

import math
from typing import Protocol

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.smoothing import Smoother
from arm_learning.arm.state import ArmState, Stillness
from arm_learning.arm.trajectory import Trajectory
from arm_learning.planning.estimator import FARTHEST, Estimate, TargetEstimator

RESEND_PERIOD = 1.0  # [s]: a controller that starts late, or lost a message, catches up
ASTRAY = 0.3  # [rad] between a resting arm and its plan, beyond which the plan is void
SETTLING = 1.0  # [s] that an arm may take to catch up with its plan
CLOCK_JUMP = 1.0  # [s]


class GoalSource(Protocol):
    unreachable: bool

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """The pose to head for; `goal` itself means no change."""


class Planner:
    """`observe` does the slow work. `plan` then joins the new goal to the motion under way, at the
    time of the freshest state, so a long search does not make the trajectory late.
    """

    def __init__(self, arm: Arm, goals: GoalSource):
        self._arm, self.goals = arm, goals
        self.estimator = TargetEstimator()
        self._stillness = Stillness()
        self._smoother: Smoother | None = None
        self._goal = np.zeros(arm.n_joints)
        self._goal_is_new = False
        self._now: float | None = None
        self._sent = self._on_plan = 0.0  # [s] when a trajectory last went out; the arm was on it

    @property
    def phase(self) -> str:
        if self._smoother is None or self._now is None:
            return "waiting for the arm to rest"
        if self.goals.unreachable:
            return "target out of reach: taking the nearest pose"
        return "moving" if self._now < self._smoother.trajectory.end else "holding"

    def observe(self, stamp: float, point: np.ndarray) -> Estimate | None:
        """Take an observation [m, base frame]. Returns the estimate if that changed."""
        if self._now is not None and abs(stamp - self._now) > CLOCK_JUMP:
            stamp = self._now  # the sensor runs on another clock
        estimate = self.estimator.observe(stamp, point)
        if self._smoother is not None and math.hypot(*point.tolist()) < FARTHEST:
            goal = self.goals.next_goal(self._goal, point, estimate, self._smoother.lag)
            self._goal_is_new |= goal is not self._goal
            self._goal = goal
        return estimate

    def plan(self, state: ArmState) -> Trajectory | None:
        """The trajectory to send now, if there is one."""
        if self._now is not None and state.time < self._now - CLOCK_JUMP:
            self.estimator, self._smoother = TargetEstimator(), None
        self._now = state.time
        still = self._stillness.update(state)
        if self._smoother is None:
            if still:
                self._start_from(state)
            return None
        if self._goal_is_new:
            self._goal_is_new, self._sent = False, state.time
            trajectory = self._smoother.move_to(self._goal, state.time)
        elif state.time - self._sent >= RESEND_PERIOD:
            self._sent = state.time
            trajectory = self._smoother.trajectory.after(state.time)
        else:
            return None
        if not still or np.abs(trajectory.knots[0, 0] - state.position).max() < ASTRAY:
            self._on_plan = state.time
        elif state.time - self._on_plan > SETTLING:
            self._start_from(state)
            return None
        return trajectory

    def _start_from(self, state: ArmState) -> None:
        self._goal, self._goal_is_new = state.position.copy(), False
        self._smoother = Smoother(self._arm, state.time, state.position)
        self._sent, self._on_plan = np.inf, state.time  # nothing to send again yet
