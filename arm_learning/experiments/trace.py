"""A time series of bounded size, and `trace.csv`."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arm_learning.storage import write_text


def running_mean(values: np.ndarray, window: int) -> np.ndarray:
    """Of the latest `window` values, or at first of all so far."""
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


class Trace:
    """Rows whose first column is time. When it is full it drops every other row and from then on
    samples half as often, so a run of any length fits and stays evenly covered.
    """

    def __init__(self, columns: Sequence[str], period: float = 0.02, capacity: int = 20_000):
        self.columns = list(columns)
        self._period = period
        self._rows = np.empty((capacity, len(columns)))
        self._count = 0

    @property
    def rows(self) -> np.ndarray:
        """The rows so far, (count, columns)."""
        return self._rows[: self._count]

    def is_due(self, time: float) -> bool:
        """Whether a row at this time [s] would be a period from the last."""
        return not self._count or abs(time - self._rows[self._count - 1, 0]) >= 0.999 * self._period

    def append(self, row: Sequence[float] | np.ndarray) -> None:
        """Add one row, (columns,)."""
        if self._count == len(self._rows):
            kept = self._rows[::2].copy()
            self._rows[: len(kept)], self._count = kept, len(kept)
            self._period *= 2
        self._rows[self._count] = row
        self._count += 1

    def select(self, prefix: str) -> np.ndarray:
        """The columns whose names start so, (rows, columns)."""
        return self.rows[:, [name.startswith(prefix) for name in self.columns]]

    def write(self, folder: Path) -> None:
        """Write `trace.csv`. Each column's name must start with a word of ours, so that no
        spreadsheet reads a joint's name as a formula.
        """
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerow(self.columns)
        np.savetxt(text, self.rows, ["%.4f", *["%.7g"] * (len(self.columns) - 1)], ",")
        write_text(folder / "trace.csv", text.getvalue().replace(",nan", ","))
