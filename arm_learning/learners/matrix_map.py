"""A Kohonen map whose units also learn a matrix, by trial (Ritter and Schulten, 1988).

At the place x, the action p = A(x) u should give the outcome u. It gives v instead, so p is the
right action for v, and the winner s and its neighbours r learn from that.

As published, A(x) = A_s, and every neighbour moves toward the winner's corrected matrix:

    A* = A_s + (p - A_s v) v' / |v|^2,    A_r += rate h_rs (A* - A_r)

In first-order form A(x) = A_s + sum_d D_sd (x - w_s)_d, and each neighbour corrects its own error:

    e = p - A(x) v,    k = rate h_rs / (|v|^2 (1 + G |x - w_r|^2))
    A_r += k e v',     D_rd += G k (x - w_r)_d e v'
"""

import dataclasses
from typing import Any

import numpy as np

from arm_learning.compiling import cached
from arm_learning.learners.checks import finite
from arm_learning.learners.som import (
    KohonenMap,
    Schedule,
    fill_neighbourhood,
    find_winner,
    pull_toward,
    scheduled,
)

# G, for places that spread over about -1 to 1. The offsets x - w_r are small, so without it the
# slopes D would learn far more slowly than A.
SLOPE_GAIN = 30.0
_NEGLIGIBLE_RATE = 1e-9  # units that would learn less than this are skipped, to save time


@dataclasses.dataclass(frozen=True)
class Schedules:
    """First and last learning rates and neighbourhood widths [lattice spacings].

    Each decays geometrically and then stays at its last value, so the map keeps adapting.
    """

    place_rate: Schedule = (0.8, 0.02)
    place_width: Schedule = (5.0, 0.5)
    matrix_rate: Schedule = (1.0, 0.5)
    matrix_width: Schedule = (3.0, 0.5)


class MatrixMap:
    """A field of matrices A(x), held by the units of the Kohonen map `places`.

    `matrices` is (units, terms, actions, outcomes). Term 0 is A. The first-order form has one more
    term for each input d, the slope D_d.
    """

    def __init__(self, places: KohonenMap, matrices: Any, schedules: Schedules):
        inputs, units = places.columns.shape
        self.places, self._schedules = places, tuple(vars(schedules).values())
        self.matrices = np.array(finite("matrices", matrices, (units, None, None, None)), order="C")
        self.first_order = self.matrices.shape[1] > 1
        terms = 1 + inputs if self.first_order else 1
        finite("matrices", matrices, (units, terms, None, None))

    def actions(self, places: Any, wanted: Any) -> np.ndarray:
        """p = A(x) u, (n, actions), for places x (n, inputs) and outcomes u (n, outcomes)."""
        places = finite("places", places, (None, len(self.places.columns)))
        wanted = finite("wanted", wanted, (len(places), self.matrices.shape[3]))
        winners = self.places.winners(places)
        terms = np.ones((len(places), self.matrices.shape[1]))
        if self.first_order:
            terms[:, 1:] = places - self.places.columns.T[winners]
        return np.einsum("ntij,nt,nj->ni", self.matrices[winners], terms, wanted)

    def learn(self, place: Any, action: Any, outcome: Any, progress: float) -> None:
        """Learn that at `place` (inputs,), `action` (actions,) gave `outcome` (outcomes,).

        `progress` runs from 0 to 1 along the schedules; past 1 they keep their last values.
        """
        place = finite("place", place, self.places.columns.shape[:1])
        action = finite("action", action, self.matrices.shape[2:3])
        outcome = finite("outcome", outcome, self.matrices.shape[3:])
        values = [float(scheduled(each, min(progress, 1.0))) for each in self._schedules]
        place, action, outcome = map(np.ascontiguousarray, (place, action, outcome))
        columns, sides = self.places.columns, self.places.sides
        _learn(columns, sides, self.matrices, place, action, outcome, *values)


@cached()
def _learn(
    columns: np.ndarray,
    sides: np.ndarray,
    matrices: np.ndarray,
    place: np.ndarray,
    action: np.ndarray,
    outcome: np.ndarray,
    place_rate: float,
    place_width: float,
    matrix_rate: float,
    matrix_width: float,
) -> None:
    gains, square = np.empty(len(matrices)), 0.0
    winner = find_winner(columns, place, gains)
    for value in outcome:
        square += value * value
    if square > 1e-100:  # a trial in which nothing moved says nothing about the matrix
        fill_neighbourhood(sides, winner, matrix_rate, matrix_width, gains)
        if matrices.shape[1] == 1:
            _follow_winner(matrices, winner, action, outcome, square, gains)
        else:
            _correct_each(matrices, columns, place, action, outcome, square, gains)
    fill_neighbourhood(sides, winner, place_rate, place_width, gains)
    _move_origins(matrices, columns, place, gains)
    pull_toward(columns, place, gains)


@cached(fastmath=True)
def _follow_winner(
    matrices: np.ndarray,
    winner: int,
    action: np.ndarray,
    outcome: np.ndarray,
    square: float,
    gains: np.ndarray,
) -> None:
    """The published rule: A_r += gain_r (A* - A_r). `square` is |v|^2."""
    for i in range(len(action)):
        error = action[i]
        for j in range(len(outcome)):
            error -= matrices[winner, 0, i, j] * outcome[j]
        for j in range(len(outcome)):
            corrected = matrices[winner, 0, i, j] + error * outcome[j] / square
            for unit in range(len(matrices)):
                matrices[unit, 0, i, j] += gains[unit] * (corrected - matrices[unit, 0, i, j])


@cached(fastmath=True)
def _correct_each(
    matrices: np.ndarray,
    columns: np.ndarray,
    place: np.ndarray,
    action: np.ndarray,
    outcome: np.ndarray,
    square: float,
    gains: np.ndarray,
) -> None:
    """The first-order rule: a normalised LMS step on each unit's own error."""
    terms = np.ones(1 + len(place))
    for unit in range(len(matrices)):
        if gains[unit] < _NEGLIGIBLE_RATE:
            continue
        norm = 1.0
        for d in range(len(place)):
            terms[1 + d] = place[d] - columns[d, unit]
            norm += SLOPE_GAIN * terms[1 + d] ** 2
        for i in range(len(action)):
            error = action[i]
            for t in range(len(terms)):
                for j in range(len(outcome)):
                    error -= terms[t] * matrices[unit, t, i, j] * outcome[j]
            for t in range(len(terms)):
                step = gains[unit] * error / (square * norm) * (SLOPE_GAIN * terms[t] if t else 1.0)
                for j in range(len(outcome)):
                    matrices[unit, t, i, j] += step * outcome[j]


@cached(fastmath=True)
def _move_origins(
    matrices: np.ndarray, columns: np.ndarray, place: np.ndarray, gains: np.ndarray
) -> None:
    """A unit is about to move. Shift its A along D, so that its A(x) stays the same function."""
    units, terms, actions, outcomes = matrices.shape
    for unit in range(units):
        if not gains[unit]:
            continue
        for d in range(terms - 1):
            move = gains[unit] * (place[d] - columns[d, unit])
            for i in range(actions):
                for j in range(outcomes):
                    matrices[unit, 0, i, j] += move * matrices[unit, 1 + d, i, j]
