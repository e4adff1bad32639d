"""The gates through which every command leaves. Each knows the last one, and the arm's limits."""

import collections
import math
from typing import NamedTuple

import numpy as np

from arm_learning.arm.command import Command, PathClock, ServoReport
from arm_learning.arm.model import Arm
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.commands import next_window
from arm_learning.control.settings import ControllerSettings
from arm_learning.control.splicing import fade_into, prepend

FULL_TORQUE_TIME = 0.1  # [s]: on a Franka this gives 870 N m/s, under its reflex at 1000
SAME_STAMP = 1e-5  # [s]: a float holds a stamp of the system clock to a quarter microsecond
CLOCK_TOLERANCE = 1e-3  # [s] by which the servo may be from where the path clock puts it
LONGEST_LATENCY = 0.15  # [s] for a command to show in the servo's reports
REMEMBERED = 64  # commands that may still show in a report


class TorqueGate:
    """Torque is finite, within each joint's limit, and changes no faster than `max_torque_rate`."""

    def __init__(self, arm: Arm, settings: ControllerSettings):
        self._lower, self._upper = -arm.max_torque, arm.max_torque
        self._max_rate = arm.max_torque / FULL_TORQUE_TIME  # [N m/s]
        if settings.max_torque_rate:
            self._max_rate = arm.per_joint("max_torque_rate", settings.max_torque_rate)
        self.torque = np.zeros(arm.n_joints)  # [N m], the last that passed
        self._is_first = True

    def admit(self, torque: np.ndarray, elapsed: float) -> np.ndarray:
        """What may follow the last torque after `elapsed` [s]. The first passes whole."""
        if math.isfinite(sum(torque.tolist())):
            if not self._is_first:
                change = self._max_rate * elapsed
                torque = np.minimum(np.maximum(torque, self.torque - change), self.torque + change)
            self.torque = np.minimum(np.maximum(torque, self._lower), self._upper)
            self._is_first = False
        return self.torque

    def admit_profile(self, effort: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The same for a trajectory's feed-forward, (knots, n_joints). The last row stays in force,
        and so is exact."""
        effort = np.clip(np.nan_to_num(effort), self._lower, self._upper)
        steps = np.diff(offsets)[:, None] * self._max_rate
        if (np.abs(np.diff(effort, axis=0)) > steps).any():
            for row, step in enumerate(steps[:-1]):
                effort[row + 1] = np.clip(effort[row + 1], effort[row] - step, effort[row] + step)
        return effort


class _Sent(NamedTuple):
    stamp: float  # [s] in the message
    start: float  # [s] of path time
    time: float  # [s] on the arm's clock of the state that it answered
    age: float  # [s] of that state


class MotionGate:
    """A trajectory controller does not blend: it drops its trajectory for the new one, and samples
    that at the present time. So each command repeats what the servo is executing until the command
    can have arrived, and only then fades into what is wanted, within the limits.

    The servo's reports tell whose trajectory it is executing, and how far along it is.
    """

    def __init__(self, arm: Arm):
        self._arm = arm
        self.executing: Command | None = None  # in path time
        self.outgoing: Command | None = None  # the same, stamped for the servo
        self.motion: Trajectory | None = None  # all that is to come; commands are windows on it
        self.age = 0.0  # [s] of the newest state on its arrival, as far as its stamp shows
        self._transit: float | None = None  # [s] from then until the servo has our answer
        self._sent: collections.deque[_Sent] = collections.deque(maxlen=REMEMBERED)
        self._unconfirmed: collections.deque[_Sent] = collections.deque(maxlen=REMEMBERED)

    @property
    def latency(self) -> float:
        """[s] from a state's stamp until the servo has our answer."""
        return max(self.age + (self._transit or 0.0), 0.0)

    @property
    def awaits_report(self) -> bool:
        """Whether a command has yet to show in a report."""
        return bool(self._unconfirmed)

    def start_from(self, now: float, position: np.ndarray) -> None:
        """The servo rests here, and not where our last command left it."""
        self.motion = Trajectory.holding(now, position)
        self.executing = Command(self.motion)

    def admit(self, wanted: Trajectory, now: float, lead: float) -> None:
        """Head for this motion from `lead` [s] ahead."""
        assert self.executing is not None
        executing, join = self.executing.motion, now + lead
        joined = fade_into(self._arm, executing.at(join), wanted.after(join))
        self.motion = prepend(executing.after(now), joined)

    def window(self, now: float) -> Trajectory:
        """The motion of the next command."""
        assert self.motion is not None
        return next_window(self._arm, self.motion, now)

    def send(self, command: Command, time: float, clock: PathClock) -> None:
        """Stamp a window, at `time` [s] on the arm's clock. A new message restarts the servo's
        scaled clock from the arm's, so the stamp makes up the lag that it has on arrival."""
        stamped = command.motion.delayed(clock.lag_at(time + self.latency))
        self.executing, self.outgoing = command, Command(stamped, command.effort)
        sent = _Sent(stamped.start, command.motion.start, time, self.age)
        self._sent.appendleft(sent)
        self._unconfirmed.append(sent)

    def is_ours(self, report: ServoReport) -> bool:
        """Whether the servo is executing one of our commands."""
        return self._find(report) is not None

    def is_on_its_way(self, report: ServoReport) -> bool:
        """Whether a command of ours may have reached the servo only after this report."""
        if self._unconfirmed and report.time - self._unconfirmed[0].time < LONGEST_LATENCY:
            return True
        self._unconfirmed.clear()
        return False

    def synchronise(self, report: ServoReport, clock: PathClock) -> PathClock:
        """The path clock that a report of our own command shows: `clock`, if that still holds."""
        sent = self._find(report)
        assert sent is not None
        if sent in self._unconfirmed:
            while self._unconfirmed.popleft() != sent:
                pass
            self._measure_latency(sent, report, clock)
        lag = report.time - (sent.start + report.offset)
        if report.scaling == clock.rate and abs(lag - clock.lag_at(report.time)) < CLOCK_TOLERANCE:
            return clock
        return PathClock(report.time, lag, report.scaling)

    def _measure_latency(self, sent: _Sent, report: ServoReport, clock: PathClock) -> None:
        """On a scaled clock, offset = (arrival - stamp) + scaling (time - arrival)."""
        arrival = report.time
        if report.scaling == clock.rate and report.scaling < 0.9:
            lost = report.time - sent.stamp - report.offset
            arrival -= lost / (1.0 - report.scaling)
        transit = min(max(arrival - sent.time, 0.0), LONGEST_LATENCY) - sent.age
        self._transit = transit if self._transit is None else (self._transit + transit) / 2

    def _find(self, report: ServoReport) -> _Sent | None:
        return next((e for e in self._sent if abs(e.stamp - report.stamp) < SAME_STAMP), None)
