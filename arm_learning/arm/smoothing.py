"""Turning a stream of goal configurations into smooth trajectories within the arm's limits."""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.trajectory import Trajectory, at_rest

TICK = 0.02  # [s] between the input's samples; finer ones only make longer messages
JERK_TICKS = 5  # acceleration builds up over this many ticks, T2, so that the torque does not step
LEAD = 0.02  # [s] before a new trajectory parts from the last one, so that it arrives in time


class Smoother:
    """A prefilter: its input r runs straight at the newest goal, through two moving averages.

        q = r * box(T1) * box(T2),    T1 = max(speed limit / acceleration limit)

    An average of positions and speeds within the limits is within them. The acceleration is at most
    |r'(t) - r'(t - T1)| / T1, which the input keeps within its limit by slowing when it turns. So
    each trajectory continues the last one with continuous acceleration, ends at rest, and takes
    only T2 longer than the fastest move if it is long enough to reach full speed.
    """

    def __init__(self, arm: Arm, time: float, position: np.ndarray):
        self._max_step = arm.max_speed * TICK
        self._ramp = math.ceil(np.max(arm.max_speed / arm.max_acceleration) / TICK - 1e-9)
        self._max_step_change = arm.max_acceleration * self._ramp * TICK**2
        self._memory = self._ramp + JERK_TICKS
        self._input = position[None].copy()  # (ticks, n_joints) [rad]; it stays at the last row
        self._input_start = time  # [s] of the first row
        self.trajectory = Trajectory.holding(time, position)

    @property
    def lag(self) -> float:
        """How long the arm trails a goal that moves steadily [s]."""
        return LEAD + (self._memory / 2 + 1.5) * TICK

    @property
    def input_arrival(self) -> float:
        """Until this time [s], a new goal finds the input still running."""
        return self.trajectory.end - (self._memory + 1) * TICK - LEAD

    def stopping_goal(self, now: float) -> np.ndarray:
        """The goal, (n_joints,) [rad], that stops the arm soonest from the time `now` [s]."""
        return self._input.take(self._tick_after(now), axis=0, mode="clip")

    def _tick_after(self, now: float) -> int:
        return math.ceil((now + LEAD - self._input_start) / TICK)

    def move_to(self, goal: np.ndarray, now: float, speed_share: float = 1.0) -> Trajectory:
        """Head for `goal` from the time `now` [s], within that share of the speed limits."""
        tick = self._tick_after(now)
        ticks = np.arange(tick - self._memory, tick + 1)
        past = self._input.take(ticks, axis=0, mode="clip")
        self._input = np.concatenate([past, self._run_toward(past, goal, speed_share)])
        self._input_start += (tick - self._memory) * TICK
        self.trajectory = self._average(self._input_start + self._memory * TICK, goal)
        return self.trajectory

    def postpone(self, delay: float) -> Trajectory:
        """The same motion, that much later [s]. Only for one that has not begun."""
        old = self.trajectory
        self._input_start += delay
        self.trajectory = Trajectory(old.start + delay, old.offsets, old.knots)
        return self.trajectory

    def _run_toward(self, past: np.ndarray, goal: np.ndarray, speed_share: float) -> np.ndarray:
        """The input at each tick from now until the goal, then at rest until the arm is."""
        way = goal - past[-1]
        distance = np.maximum(np.abs(way), 1e-12)
        cruise = speed_share * (self._max_step / distance).min()  # share of the way in one tick
        earlier_steps = past[-self._ramp :] - past[-self._ramp - 1 : -1]
        turning = ((self._max_step_change + np.sign(way) * earlier_steps) / distance).min(axis=1)
        shares = np.full(self._ramp + math.ceil(1 / cruise) + self._memory, cruise)
        shares[: self._ramp] = np.minimum(np.maximum(turning, 0.0), cruise)
        done = np.minimum(shares.cumsum(), 1.0)
        arrival = int(np.searchsorted(done, 1.0 - 1e-12))
        return past[-1] + done[: arrival + 1 + self._memory, None] * way

    def _average(self, start: float, goal: np.ndarray) -> Trajectory:
        """Both boxes in closed form: differences of the input's first and second integrals."""
        series = np.zeros((len(self._input), 3, len(goal)))
        second, first, signal = series[:, 0], series[:, 1], series[:, 2]
        signal[:] = self._input - goal
        first[1:] = ((signal[:-1] + signal[1:]) * (TICK / 2)).cumsum(axis=0)
        mean_of_first = first[:-1] + (2 * signal[:-1] + signal[1:]) * (TICK / 6)  # over each tick
        second[1:] = (mean_of_first * TICK).cumsum(axis=0)
        for width in (self._ramp, JERK_TICKS):
            series = (series[width:] - series[:-width]) / (width * TICK)
        series[:, 0] += goal
        series[-1] = at_rest(goal)
        # The motion is cubic wherever the jerk is constant, so only its changes need a knot.
        jerk = series[1:, 2] - series[:-1, 2]
        needed = np.ones(len(series), dtype=bool)
        needed[1:-1] = np.abs(jerk[1:] - jerk[:-1]).max(axis=1) > 1e-9
        return Trajectory(start, np.flatnonzero(needed) * TICK, series[needed])
