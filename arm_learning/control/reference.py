"""Where the arm should be at each state, whatever its clock and its planner do."""

import enum

import numpy as np

from arm_learning.arm.command import PathClock
from arm_learning.arm.model import Arm
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.splicing import is_whole_move, prepend, splice, stop_along
from arm_learning.settings import InputError

ASSUMED_PERIOD = 0.02  # [s] until two states have come; too long only makes the gains soft
LONGEST_STALL = 0.045  # [s], or 2 periods: under Gazebo, stamps repeat whenever /clock is late
SAME_TIME = 1e-6  # [s]: stamps that are nearer differ only by rounding
MOST_HASTE = 4.0  # bounds the jolt if a scaled clock returns to full speed during a stop


class Stamp(enum.Enum):
    """What a state's stamp says of the arm's clock."""

    NEXT = enum.auto()
    STALLED = enum.auto()  # repeated or backward
    BREAK = enum.auto()  # the first, or after a silence, a long stall or a jump of the clock


class Reference:
    """The trajectory that the arm is to follow, and the time along it.

    A servo goes on with its last command while the next is on its way, so every change takes
    effect `lead` [s] ahead. After `longest_gap` [s] without a state the arm may be anywhere.
    """

    def __init__(self, arm: Arm, lead: float = 0.0, longest_gap: float = 0.1):
        self._arm, self.lead, self._longest_gap = arm, lead, longest_gap
        self.trajectory: Trajectory | None = None  # in path time
        self.move: Trajectory | None = None  # as it was sent, while it is followed whole from rest
        self.clock = PathClock()
        self.stamp = -np.inf  # [s] on the arm's clock: the newest
        self.time = 0.0  # [s] of path time
        self.period = ASSUMED_PERIOD  # [s] between states, averaged
        self.clock_faults = 0
        self.dropped, self.drop_reason = 0, ""  # motions refused or given up
        self.stamp_lag = 0.0  # [s] that states have come for, and their stamps have yet to show
        self._periods_seen = 0
        self._stalls, self._halted = 0, False  # states without a newer stamp; too many of them

    @property
    def moving(self) -> bool:
        """Whether the trajectory has yet to end."""
        return self.trajectory is not None and self.time < self.trajectory.end

    def at(self, time: float) -> np.ndarray:
        """Position, velocity and acceleration at this path time, (3, n_joints)."""
        assert self.trajectory is not None
        return self.trajectory.at(time)

    def follow(self, trajectory: Trajectory) -> None:
        """Join on a trajectory that is stamped on the arm's clock.

        Raises InputError, and keeps to the present trajectory, if this one is not safe.
        """
        old, join = self.trajectory, self.time + self.lead
        try:
            if old is None or self._halted:
                raise InputError("the arm's state is late")
            trajectory = trajectory.delayed(self.lead - self.clock.lag_at(self.stamp))
            self._change_to(splice(self._arm, old, trajectory, join))
        except InputError as error:
            self.drop(str(error))
            raise
        self.move = trajectory if is_whole_move(self._arm, old, trajectory, join) else None

    def brake(self, silence: float = 0.0) -> None:
        """Come to rest along the path. The newest state is `silence` [s] old."""
        self.move = None
        start = self.time + (self.lead + silence) * self.clock.rate
        if self.trajectory is not None and start < self.trajectory.end:
            haste = 1 / min(max(self.clock.rate, 1 / MOST_HASTE), 1.0)
            self._change_to(stop_along(self._arm, self.trajectory, start, haste))

    def replace(self, trajectory: Trajectory) -> None:
        """Give up the present trajectory for one that need not join it."""
        self.trajectory, self.move = trajectory, None

    def hold(self, position: np.ndarray) -> None:
        """Give up the present trajectory, and rest here."""
        self.replace(Trajectory.holding(self.time, position))

    def drop(self, reason: str) -> None:
        """Count a motion as refused or given up, so that its sender starts again from rest."""
        self.dropped, self.drop_reason = self.dropped + 1, reason

    def advance(self, stamp: float) -> Stamp:
        """Move on to a state's stamp [s]. After a BREAK, the caller must place the trajectory."""
        elapsed = stamp - self.stamp
        has_jumped = abs(elapsed) > max(self._longest_gap, 5 * self.period)
        if elapsed < SAME_TIME and not has_jumped:
            return Stamp.STALLED
        # Time that a clock has lost for good is given up slowly, so that the reference never steps.
        self.stamp_lag = max(self.stamp_lag - max(elapsed - self.period, self.period / 10), 0.0)
        kind = Stamp.BREAK if has_jumped or self._halted else Stamp.NEXT
        if has_jumped:
            self.clock_faults += self.trajectory is not None
            if self.moving:
                self.drop("the arm's states were away, or their clock jumped")
            if self.trajectory is not None:  # a scaled clock does not lose time over a jump
                self.clock = PathClock(stamp, self.clock.lag_at(self.stamp), self.clock.rate)
        else:
            self._periods_seen = min(self._periods_seen + 1, 50)
            if not self._halted:
                elapsed /= 1 + self._stalls
            # The assumed period counts as a sample, so that a first burst cannot raise the gains.
            self.period += (elapsed - self.period) / min(1 + self._periods_seen / 4, 10)
        if kind is Stamp.BREAK:
            self.stamp_lag = 0.0
        self.stamp, self.time = stamp, stamp + self.stamp_lag - self.clock.lag_at(stamp)
        self._stalls, self._halted = 0, False
        return kind

    def run_on(self) -> None:
        """Count a stalled stamp as one period, for an arm that moves whatever its clock says.
        If that goes on, brake."""
        self.time += self.period
        self.stamp_lag = min(self.stamp_lag + self.period, 2 * LONGEST_STALL)
        self._stalls += 1
        if not self._halted and self._stalls > max(2, LONGEST_STALL / self.period):
            self._halted = True
            self.clock_faults += 1
            if self.moving:
                self.drop("the stamps of the arm's states stood still")
            self.brake()

    def _change_to(self, later: Trajectory) -> None:
        assert self.trajectory is not None
        is_later = later.start > self.time + 1e-6
        self.trajectory = prepend(self.trajectory.after(self.time), later) if is_later else later
