"""What happened in a track run, put together from what the topics carry."""

import collections
from typing import Any, NamedTuple

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.trace import Trace
from arm_learning.runtime.status import LearningStatus

STATE_PERIOD = 0.01  # [s] between the states that are kept, which bounds the memory
LONGEST_STATUS_DELAY = 30.0  # [s] after its end by which a move's result has arrived


class Repetition(NamedTuple):
    """One repetition, at the states that were heard: (states,) and (states, n_joints)."""

    number: int
    times: np.ndarray  # [s] from the move's start
    desired: np.ndarray  # [rad]
    measured: np.ndarray  # [rad]


class TrackRecord:
    """The trace of a track run, its first and last repetition, and the error of each.

    The RMS errors are the controller's own, as only that hears every state.
    """

    def __init__(self, arm: Arm, moves: list[Trajectory]):
        self.arm, self.moves = arm, moves
        names = arm.joint_names
        self.trace = Trace(
            [
                *("time_s", "repetition"),
                *(f"{kind}_{name}" for kind in ("desired", "position", "torque") for name in names),
            ]
        )
        self.torque = np.full(arm.n_joints, np.nan)
        self.state: ArmState | None = None
        self.learning = LearningStatus()
        self.errors: list[float] = []  # [rad] RMS, of each repetition
        self.first: Repetition | None = None
        self.last: Repetition | None = None
        longest = max(move.offsets[-1] for move in moves)
        self.recent: collections.deque[tuple[float, np.ndarray, np.ndarray]] = collections.deque(
            maxlen=round((longest + LONGEST_STATUS_DELAY) / STATE_PERIOD)
        )
        self._start = 0.0

    @property
    def move(self) -> Trajectory:
        """The one that is under way, or next."""
        return self.moves[len(self.errors) % len(self.moves)]

    def add_state(self, state: ArmState) -> None:
        """Take a joint state, and keep it if one is due."""
        if self.state is None:
            self._start = state.time
        self.state = state
        if not self.recent or abs(state.time - self.recent[-1][0]) >= 0.999 * STATE_PERIOD:
            self.recent.append((state.time, state.position, self.torque))

    def add_status(self, status: LearningStatus) -> None:
        """Take the controller's status, which tells when a repetition has been completed."""
        is_new = status.moves > 0 and status.move_start_s != self.learning.move_start_s
        self.learning = status
        if is_new:
            self._add_repetition(status.move_start_s)
            self.errors.append(status.rms_error_rad)

    def _add_repetition(self, start: float) -> None:
        heard = [each for each in self.recent if 0 <= each[0] - start <= self.move.offsets[-1]]
        if not heard:
            return
        times, measured, torques = map(np.array, zip(*heard, strict=True))
        number = len(self.errors) + 1
        desired = self.move.sample(times - start)[:, 0]
        desired = measured + self.arm.difference(desired, measured)
        self.last = Repetition(number, times - start, desired, measured)
        self.first = self.first or self.last
        numbers = np.full(len(times), number)
        for row in np.column_stack([times - self._start, numbers, desired, measured, torques]):
            if self.trace.is_due(row[0]):
                self.trace.append(row)

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "scenario": "track",
            "robot": self.arm.name,
            "rms_error_rad": self.errors,
            **self.learning.summary(),
        }
