"""Iterative learning control (Arimoto, Kawamura and Miyazaki, 1984): a table for each move."""

from collections.abc import Iterator

import numpy as np

from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.learning.feedforward import Arrays, FeedForward, Moment, Servo
from arm_learning.control.learning.moves import SIGNATURE_POSES, TAIL, MoveMemory, signature
from arm_learning.control.learning.samples import SAMPLE_PERIOD, Sample

GAIN = 0.5
CUTOFF, LEAD = 2.0, 0.75  # in units of the feedback's bandwidth, and of its inverse
HIGHEST_BANDWIDTH = 35.0  # [rad/s] that a table with rows SAMPLE_PERIOD apart can serve
LARGEST_SHIFT = 0.2  # [rad]; a tenth of that for a sliding joint, in metres
BLEND = 0.1  # [s] over which one shift gives way to another
LONGEST_MOVE = 600.0  # [s]
PADDING = 50  # rows at each end, so that the filter does not wrap around


class TableLearner(FeedForward):
    """Keeps a table (rows, 3, n_joints) for each move, and the errors of the pass under way."""

    def __init__(self, servo: Servo):
        super().__init__(servo)
        self.tables: MoveMemory[np.ndarray] = MoveMemory()
        self._move: Trajectory | None = None
        self._errors = self._earlier_errors = _Errors(None, self.arm.n_joints)

    def begin_move(self, move: Trajectory | None) -> None:
        self._move = move if move is None or move.offsets[-1] <= LONGEST_MOVE else None
        self._earlier_errors, self._errors = self._errors, _Errors(self._move, self.arm.n_joints)
        self._recall()

    def observe(self, sample: Sample) -> Iterator[None]:
        self._errors.add(sample.time, self._error_in(sample))
        yield from ()

    def end_move(self, move: Trajectory) -> Iterator[None]:
        errors = self._errors if self._errors.move is move else self._earlier_errors
        if errors.move is not move or errors.count < 2:
            return
        key, times = signature(move), _row_times(move.offsets[-1])
        old = self.tables.get(key)
        table = np.zeros((len(times), 3, self.arm.n_joints))
        for joint in range(self.arm.n_joints):
            yield
            before = 0 * times if old is None else old[:, 0, joint]
            table[:, :, joint] = self._improve(joint, before, times, errors)
        self.tables.put(key, table)
        yield
        self._recall()

    def arrays(self) -> Arrays:
        entries, joints = self.tables.entries, self.arm.n_joints
        return {
            "ilc_moves": np.reshape(
                [key for key, _ in entries], (-1, 1 + SIGNATURE_POSES * joints)
            ),
            "ilc_tables": np.concatenate(
                [np.zeros((0, 3, joints)), *(each for _, each in entries)]
            ),
        }

    def restore(self, arrays: Arrays) -> None:
        keys = arrays["ilc_moves"].copy()
        ends = np.cumsum([len(_row_times(key[0])) for key in keys], dtype=int)
        if len(arrays["ilc_tables"]) != max(ends, default=0):
            raise ValueError("ilc_tables does not match ilc_moves")
        *tables, _ = np.split(arrays["ilc_tables"].copy(), ends)
        self.tables.entries = list(zip(keys, tables, strict=True))
        self._recall()

    def _recall(self) -> None:
        table = None
        if self._move is not None and self.tables.entries:
            table = self.tables.get(signature(self._move))
        if table is None or self._move is None:
            self._apply(None)
        else:
            self._apply(Trajectory(self._move.start, SAMPLE_PERIOD * np.arange(len(table)), table))

    def _error_in(self, sample: Sample) -> np.ndarray:
        raise NotImplementedError

    def _improve(
        self, joint: int, before: np.ndarray, times: np.ndarray, errors: "_Errors"
    ) -> np.ndarray:
        """One joint's new column and its first two derivatives, (rows, 3)."""
        raise NotImplementedError

    def _apply(self, table: Trajectory | None) -> None:
        raise NotImplementedError


class ILC(TableLearner):
    """s <- Q[s + 0.5 e(t + lead)], where s shifts the reference and Q is a zero-phase low-pass.

    Through the feedback gains this is the PD-type rule u <- Q[u + 0.5 (Kp e + Kd e')(t + lead)].
    The lead offsets the loop's lag, and Q stops learning above the frequency where it no longer
    does. Both follow from the feedback's bandwidth.
    """

    def __init__(self, servo: Servo):
        super().__init__(servo)
        self._shift: Trajectory | None = None
        self._largest = LARGEST_SHIFT * np.where(self.arm.prismatic, 0.1, 1.0)

    def shift(self) -> Trajectory | None:
        shift = self._shift
        if shift is not None and shift.end < self.reference.time and not shift.goal.any():
            self._shift = None
        return self._shift

    def _error_in(self, sample: Sample) -> np.ndarray:
        return sample.error

    def _improve(
        self, joint: int, before: np.ndarray, times: np.ndarray, errors: "_Errors"
    ) -> np.ndarray:
        bandwidth = min(self.feedback.bandwidth(self.reference.period)[joint], HIGHEST_BANDWIDTH)
        shift = before + GAIN * errors.at(times + LEAD / bandwidth, joint)
        shift = np.clip(shift, -self._largest[joint], self._largest[joint])
        knots = _low_pass(shift, CUTOFF * bandwidth)
        knots[-1, 1:] = 0.0  # it is held from there on
        return knots

    def _apply(self, table: Trajectory | None) -> None:
        """Lead from the present shift into the table, or to no shift."""
        now, nothing = self.reference.time, np.zeros((1, 3, self.arm.n_joints))
        if table is None and (self._shift is None or not self._shift.goal.any()):
            return
        rest = Trajectory(now + BLEND, np.zeros(1), nothing)
        if table is not None:
            rest = table.after(now + BLEND)
        here = nothing if self._shift is None else self._shift.at(now)[None]
        offsets = np.append(0.0, BLEND + rest.offsets)
        self._shift = Trajectory(now, offsets, np.concatenate([here, rest.knots]))


class PublishedILC(TableLearner):
    """u <- u + G d/dt (y_d - y), with y the joint's velocity and G half its inertia. No filter."""

    gives_torque, guarded = True, False

    def __init__(self, servo: Servo):
        super().__init__(servo)
        self._gain = GAIN * self.arm.mass_matrix(self.arm.home).diagonal()
        self._table: Trajectory | None = None

    def torque(self, moment: Moment) -> np.ndarray:
        return 0 * moment.position if self._table is None else self._table.at(moment.time)[0]

    def _error_in(self, sample: Sample) -> np.ndarray:
        return sample.desired[2] - sample.measured[2]

    def _improve(
        self, joint: int, before: np.ndarray, times: np.ndarray, errors: "_Errors"
    ) -> np.ndarray:
        torque = before + self._gain[joint] * errors.at(times, joint)
        return np.transpose([torque, np.gradient(torque, times), 0 * torque])

    def _apply(self, table: Trajectory | None) -> None:
        self._table = table


class _Errors:
    """The errors of one pass along a move."""

    def __init__(self, move: Trajectory | None, n_joints: int):
        self.move, self.count = move, 0
        capacity = 0 if move is None else 2 * len(_row_times(move.offsets[-1]))
        self._rows = np.empty((capacity, 1 + n_joints))

    def add(self, time: float, error: np.ndarray) -> None:
        if self.move is not None and time >= self.move.start and self.count < len(self._rows):
            self._rows[self.count, 0], self._rows[self.count, 1:] = time - self.move.start, error
            self.count += 1

    def at(self, times: np.ndarray, joint: int) -> np.ndarray:
        return np.interp(times, self._rows[: self.count, 0], self._rows[: self.count, 1 + joint])


def _row_times(duration: float) -> np.ndarray:
    return SAMPLE_PERIOD * np.arange(int((duration + TAIL) / SAMPLE_PERIOD + 0.123) + 1)


def _low_pass(values: np.ndarray, cutoff: float) -> np.ndarray:
    """A second-order Butterworth filter run both ways, and two derivatives: (len(values), 3)."""
    count = len(values) + 2 * PADDING
    padded = np.interp(np.arange(count) - PADDING, np.arange(len(values)), values)
    trend = np.linspace(padded[0], padded[-1], count)  # without it, the ends would meet in a step
    frequency = 2 * np.pi * np.fft.rfftfreq(count, SAMPLE_PERIOD)
    spectrum = np.fft.rfft(padded - trend) / (1 + (frequency / cutoff) ** 4)
    orders = np.fft.irfft(spectrum * (1j * frequency) ** np.arange(3)[:, None], count)
    orders[0] += trend
    orders[1] += (trend[1] - trend[0]) / SAMPLE_PERIOD
    return orders.T[PADDING:-PADDING]
