"""The cerebellar model articulation controller (Albus, 1975): hashed, overlapping tiles."""

import zlib
from collections.abc import Sequence

import numpy as np

Table = Sequence[int]  # the inputs that it tiles


class CMAC:
    """Each output is the sum of one weight from each of the `layers` grids of each of its tables.

        cell of input k in layer c = floor(x_k + (c (2k + 1) mod layers) / layers)

    Inputs are in tile widths, so training at x reaches no further than 1 from it. `outputs` lists
    each output's tables, the same number for all. One table on every input is the classic CMAC;
    several small ones add up, and generalise where one large one would only memorise.
    Each output has 2^bits weights of its own, so that a large output cannot leak into a small one.
    """

    def __init__(
        self, n_inputs: int, outputs: Sequence[Sequence[Table]], layers: int = 16, bits: int = 16
    ):
        tables = [table for group in zip(*outputs, strict=True) for table in group]
        self._shape, self._mask = (-1, len(outputs)), 2**bits - 1
        self._offsets = np.outer(np.arange(layers), 2 * np.arange(n_inputs) + 1) % layers / layers
        # Whole numbers held as floats: BLAS multiplies them exactly, and faster.
        self._multipliers = np.zeros((n_inputs, len(tables)))
        for column, table in enumerate(tables):
            for row in table:
                self._multipliers[row, column] = _hash(f"input {row} of {column}") | 1
        self._salts = np.array(
            [[_hash(f"layer {c} of {t}") for t in range(len(tables))] for c in range(layers)],
            dtype=float,
        )
        self._table_starts = np.arange(len(outputs)) << bits
        self.weights = np.zeros(len(outputs) << bits, np.float32)
        self.visits = np.zeros_like(self.weights)  # how often each weight has been trained
        self._ones = np.ones(layers * len(outputs[0]))

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The outputs (n_outputs,) at the input x (n_inputs,) [tile widths]."""
        return self._ones.dot(self.weights.take(self._active(x)))

    def train(
        self, x: np.ndarray, target: np.ndarray, rate: float | np.ndarray, first_rate: float = 0.0
    ) -> None:
        """w += r (target - output) / K over the K active weights, with r = `rate`.

        A weight that is new learns faster, as a running mean does: r gains `first_rate`, fading as
        1 / visits. `rate` may be one for each output; at 0 that output is left alone.
        """
        active = self._active(x)
        weights, visits = self.weights.take(active), self.visits.take(active)
        trained = np.greater(rate, 0)
        rates = trained * (rate + first_rate / (1 + first_rate * visits))
        self.weights[active] = weights + rates * (target - self._ones.dot(weights)) / len(active)
        self.visits[active] = visits + trained

    def _active(self, x: np.ndarray) -> np.ndarray:
        hashes = np.floor(x + self._offsets).dot(self._multipliers) + self._salts
        return (hashes.astype(np.int64) & self._mask).reshape(self._shape) + self._table_starts


def _hash(text: str) -> int:
    """The same 24 bits in every release, as saved weights depend on them."""
    return (zlib.crc32(text.encode()) * 0x9E3779B1 >> 16) & 0xFFFFFF
