"""Advancing one arm or a batch of them."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from arm_learning.compiling import cached, require_numba
from arm_learning.settings import InputError

require_numba("the octopus arm")  # before the modules that import it
# ruff: noqa: E402

import numba

from arm_learning.simulation.octopus import body, dynamics, kernel
from arm_learning.simulation.octopus.body import CONTACT_PERIOD, MAX_RATE, Contact

STANDARD_STEP = 0.001  # [s] keeps areas within 1% under the standard activation set
SAFE_STEP = 0.005 / 15  # [s] does so under any input
_LINE_BYTES = 64  # a cache line, and the widest SIMD register
_WORK_PER_THREAD = 500_000  # [segment steps] about 5 ms: less does not repay a thread's start
_NO_CONTACT = Contact()


class Advanced(NamedTuple):
    """Arms and targets after `Simulator.advance`: new arrays, laid out as in `body`."""

    states: np.ndarray  # (n, size)
    targets: np.ndarray  # (n, 5)
    hit_times: np.ndarray  # (n,) [s] since the start of the call; NaN without a hit


class Simulator:
    """The arm's physics. It keeps no state, so one simulator serves any number of arms.

    `step` [s] must divide 5 ms. Large batches are shared among `threads`, by default one a core
    (or NUMBA_NUM_THREADS). With `precision` "float32" a batch runs twice as fast.
    """

    def __init__(
        self,
        segments: int = 10,
        gravity: float = 9.8,
        step: float = SAFE_STEP,
        precision: str = "float64",
        threads: int | None = None,
    ):
        if segments < 1:
            raise InputError(f"segments must be at least 1, got {segments}")
        if not 0 < step <= STANDARD_STEP or not _is_whole(CONTACT_PERIOD / step):
            raise InputError(f"the step must be at most 0.001 s and divide 0.005 s, got {step}")
        self.segments, self.step, self.precision = segments, step, precision
        self.state_size, self.input_size = 8 * (segments + 1), 3 * segments + 1
        self._threads = threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        fields = [(name, precision) for name in body.CONSTANTS.names or ()]
        self._body = body.constants(segments, gravity).astype(fields)

    def advance(
        self,
        states: np.ndarray,
        inputs: np.ndarray,
        duration: float,
        targets: np.ndarray | None = None,
        contact: Contact = _NO_CONTACT,
    ) -> Advanced:
        """Hold `inputs` (n, input_size) on `states` (n, state_size) for `duration` [s].

        An arm that reaches its row of `targets` (n, 5), as `contact` defines it, stops there.
        """
        count, periods = len(states), duration / CONTACT_PERIOD
        if periods < 0 or not _is_whole(periods):
            raise InputError(f"the duration must be a multiple of 0.005 s, got {duration}")
        targets = np.zeros((count, 5)) if targets is None else targets
        states = _checked_copy("states", states, (count, self.state_size))
        targets = _checked_copy("targets", targets, (count, 5))
        inputs = self.checked_inputs(inputs, count)
        hit_times = np.full(count, np.nan)
        self._run_on_threads((states, targets, inputs, hit_times), contact, round(periods))
        return Advanced(states, targets, hit_times)

    def checked_inputs(self, inputs: np.ndarray, count: int) -> np.ndarray:
        """A float copy of `inputs`, checked to be (count, input_size) and within range."""
        inputs = _checked_copy("inputs", inputs, (count, self.input_size))
        if not _inputs_in_range(inputs):
            raise InputError(
                f"activations must be from 0 to 1, and the base's rate within {MAX_RATE:g} rad/s"
            )
        return inputs

    def _run_on_threads(self, rows: tuple[np.ndarray, ...], contact: Contact, periods: int) -> None:
        count, steps_per_period = len(rows[0]), round(CONTACT_PERIOD / self.step)
        lanes = 1 if count <= 2 else _LINE_BYTES // np.dtype(self.precision).itemsize

        def run(part: slice) -> None:
            pair, outside = _records(lanes, self.precision)
            zeros = np.zeros if lanes == 1 else _aligned_zeros
            work = zeros(self.segments + 1, pair), zeros(1, outside)
            arrays = (array[part] for array in rows)
            kernel.advance_arms(*arrays, work, self._body, contact, periods, steps_per_period)

        work = count * self.segments * periods * steps_per_period
        threads = min(self._threads, work // _WORK_PER_THREAD)
        if threads <= 1:
            return run(slice(None))
        share = lanes * math.ceil(count / lanes / threads)
        with ThreadPoolExecutor(threads) as pool:  # none is kept, so the process may fork
            list(pool.map(run, (slice(i, i + share) for i in range(0, count, share))))


@functools.cache
def _records(lanes: int, precision: str) -> tuple[np.dtype, np.dtype]:
    return dynamics.pair_record(lanes, precision), dynamics.outside_record(lanes, precision)


def _aligned_zeros(count: int, record: np.dtype) -> np.ndarray:
    memory = np.zeros(count * record.itemsize + _LINE_BYTES, np.uint8)
    return np.frombuffer(memory.data, record, count, offset=-memory.ctypes.data % _LINE_BYTES)


def _checked_copy(name: str, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    values = np.array(values, float, order="C")
    if values.shape != shape:
        raise InputError(f"{name} must have shape {shape}, got {values.shape}")
    if not _all_finite(values):
        raise InputError(f"{name} must be finite")
    return values


# Compiled, because NumPy's reductions would take a sixth of one arm's decision.
@cached()
def _all_finite(values: np.ndarray) -> bool:
    finite = True
    for value in values.flat:
        finite &= math.isfinite(value)
    return finite


@cached()
def _inputs_in_range(inputs: np.ndarray) -> bool:
    valid = True
    for row in inputs:
        valid &= abs(row[-1]) <= MAX_RATE
        for activation in row[:-1]:
            valid &= 0 <= activation <= 1
    return valid


def _is_whole(number: float) -> bool:
    return math.isfinite(number) and abs(number - round(number)) < 1e-6
