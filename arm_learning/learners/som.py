"""Kohonen's self-organising map, on a lattice of any dimension and for inputs of any dimension.

    w_r += rate h_rs (x - w_r),    h_rs = exp(-|r - s|^2 / (2 width^2))

where s is the unit whose weights w are nearest the input x, and |r - s| is measured on the lattice.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from arm_learning.compiling import cached, require_numba
from arm_learning.learners.checks import finite, fraction, positive
from arm_learning.settings import InputError

MOST_WEIGHTS = 10_000_000  # 80 MB; a mistyped lattice must not exhaust memory
_NEGLIGIBLE = 30.0  # exp(-30) moves nothing, and products of such would be slow denormal numbers

Schedule = tuple[float, float]
"""A first and a last value, between which a quantity falls geometrically."""


def scheduled(schedule: Schedule, progress: Any) -> Any:
    """first (last / first)^progress, for `progress` from 0 to 1."""
    first, last = schedule
    return first * (last / first) ** progress


class KohonenMap:
    """A lattice of units whose weights spread over the inputs, keeping neighbours close.

    Units are numbered as NumPy flattens the lattice. A refused call leaves the map as it was.
    """

    def __init__(self, weights: Any):
        require_numba("a Kohonen map")
        """`weights` is (*lattice shape, inputs)."""
        array = finite("weights", weights)
        if array.ndim < 2 or not array.size:
            raise InputError(f"weights must have shape (*lattice, inputs), got {array.shape}")
        self.shape = array.shape[:-1]
        self.sides = np.array(self.shape, np.int64)
        # (inputs, units), so that the inner loops run along the units and vectorise.
        self.columns = np.array(array.reshape(-1, array.shape[-1]).T, order="C")

    @classmethod
    def random(
        cls, shape: Sequence[int], low: Any, high: Any, rng: np.random.Generator
    ) -> "KohonenMap":
        """Weights uniform between the corners `low` and `high`, each (inputs,)."""
        low = finite("low", low, (None,))
        high = finite("high", high, low.shape)
        if min(shape, default=0) < 1 or math.prod(shape) * len(low) > MOST_WEIGHTS:
            raise InputError(f"a lattice needs from 1 to {MOST_WEIGHTS} weights, got shape {shape}")
        return cls(rng.uniform(low, high, (*shape, len(low))))

    @property
    def weights(self) -> np.ndarray:
        """A copy, (*lattice shape, inputs)."""
        return self.columns.T.reshape(*self.shape, -1).copy()

    def winners(self, samples: Any) -> np.ndarray:
        """The index (n,) of the nearest unit to each of `samples` (n, inputs)."""
        return _winners(self.columns, self._checked(samples))

    def update(self, sample: Any, rate: float, width: float) -> None:
        """Learn from one input. `width` is in lattice spacings."""
        self.fit([sample], (rate, rate), (width, width))

    def fit(
        self, samples: Any, rate: Schedule = (0.8, 0.02), width: Schedule | None = None
    ) -> None:
        """Learn from each of `samples` (n, inputs) in turn, as the rate and the width decay.

        By default the width falls from a third of the lattice's longest side to half a spacing.
        """
        rows = self._checked(samples)
        if not width:
            width = (max(max(self.shape) / 3, 0.5), 0.5)
        positive("rate and width", finite("rate and width", [rate, width], (2, 2)))
        fraction("rate", max(rate))
        progress = np.arange(len(rows)) / max(len(rows) - 1, 1)
        _fit(self.columns, self.sides, rows, scheduled(rate, progress), scheduled(width, progress))

    def quantisation_error(self, samples: Any) -> float:
        """The mean distance from a sample to its winner."""
        rows = self._checked(samples)
        return float(np.linalg.norm(rows - self.columns.T[self.winners(rows)], axis=1).mean())

    def _checked(self, samples: Any) -> np.ndarray:
        return np.ascontiguousarray(finite("samples", samples, (None, len(self.columns))))


def lattice_edges(weights: np.ndarray) -> np.ndarray:
    """The two ends of each link between neighbours, (links, 2, inputs), for drawing a lattice."""
    lines = [np.moveaxis(weights, axis, 0) for axis in range(weights.ndim - 1)]
    pairs = [np.stack([line[:-1], line[1:]], axis=-2) for line in lines]
    return np.concatenate([each.reshape(-1, 2, weights.shape[-1]) for each in pairs])


@cached(fastmath=True)
def find_winner(columns: np.ndarray, sample: np.ndarray, squares: np.ndarray) -> int:
    """The index of the column (inputs, units) nearest `sample`. `squares` (units,) is scratch."""
    squares[:] = 0.0
    for axis in range(len(columns)):
        row, value = columns[axis], sample[axis]
        for unit in range(len(row)):
            squares[unit] += (row[unit] - value) ** 2
    # Floats that are not negative sort as their bits do, and a minimum of integers vectorises.
    bits = squares.view(np.int64)
    least = bits[0]
    for unit in range(len(bits)):
        least = min(least, bits[unit])
    winner = 0
    while bits[winner] != least:
        winner += 1
    return winner


@cached(fastmath=True)
def fill_neighbourhood(
    sides: np.ndarray, winner: int, rate: float, width: float, gains: np.ndarray
) -> None:
    """Set `gains` (units,) to rate h. h is a product over the axes, from the last to the first."""
    gains[0], filled = rate, 1
    for axis in range(len(sides) - 1, -1, -1):
        winner, centre = divmod(winner, sides[axis])
        for index in range(sides[axis] - 1, -1, -1):
            exponent = 0.5 * ((index - centre) / width) ** 2
            factor = math.exp(-exponent) if exponent < _NEGLIGIBLE else 0.0
            block = gains[index * filled : (index + 1) * filled]
            for unit in range(filled):
                block[unit] = factor * gains[unit]
        filled *= sides[axis]


@cached(fastmath=True)
def pull_toward(columns: np.ndarray, sample: np.ndarray, gains: np.ndarray) -> None:
    """w_r += gains_r (sample - w_r) for every unit r, in place."""
    for axis in range(len(columns)):
        row, value = columns[axis], sample[axis]
        for unit in range(len(row)):
            row[unit] += gains[unit] * (value - row[unit])


@cached()
def _winners(columns: np.ndarray, samples: np.ndarray) -> np.ndarray:
    workspace, winners = np.empty(columns.shape[1]), np.empty(len(samples), np.int64)
    for i in range(len(samples)):
        winners[i] = find_winner(columns, samples[i], workspace)
    return winners


@cached()
def _fit(
    columns: np.ndarray,
    sides: np.ndarray,
    samples: np.ndarray,
    rates: np.ndarray,
    widths: np.ndarray,
) -> None:
    workspace = np.empty(columns.shape[1])
    for i in range(len(samples)):
        winner = find_winner(columns, samples[i], workspace)
        fill_neighbourhood(sides, winner, rates[i], widths[i], workspace)
        pull_toward(columns, samples[i], workspace)
