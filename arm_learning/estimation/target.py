"""A robust estimate of a target that rests, jumps or drifts."""

import collections
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arm_learning.estimation.noise import GATE, SMALLEST_STD, NoiseModel, median, squared_lengths

FIRST_ESTIMATE = 5  # observations: the fewest whose median survives two outliers
WINDOW = 2048  # observations kept, which bounds memory and time
FARTHEST = 1e4  # [m]: beyond this an observation is a driver's "no reading"
STEADY = 0.4  # [s] for which a sensor must repeat a value before it counts as exact
MOST_RECENT = 1000  # observations searched for repeats; bounds the cost if stamps stand still
JUMP_WINDOW = 6  # newest observations that must agree on a jump; outliers seldom do
NOISE_PERIOD = 60  # observations at most between two measurements of the noise, which are costly
REFIT_PERIOD = 12  # likewise, between two fits of the whole window
# Each test is a chi-squared with 3 degrees of freedom. It is made after every observation, and a
# false alarm throws a good estimate away, so the thresholds are far out in the tail.
JUMP_EVIDENCE = 56.0  # that the newest observations are somewhere else
STEP_EVIDENCE = 44.0  # that the mean changes within the window
DRIFT_EVIDENCE = 32.0  # that the target moves
DRIFT_KEPT = 12.0  # that it still moves; lower, so that the model does not flicker


class Orientation(NamedTuple):
    """An estimate of the target's orientation."""

    rotation: np.ndarray  # (3, 3) in the base frame
    covariance: np.ndarray  # (3, 3) [rad^2], about the base's axes

    @property
    def standard_error(self) -> float:
        """The RMS angle from the true orientation [rad]."""
        return math.sqrt(self.covariance.trace())


@dataclass(frozen=True)
class Estimate:
    """An estimate of the target, in the base frame."""

    time: float  # [s]
    position: np.ndarray  # (3,) [m] at `time`
    velocity: np.ndarray  # (3,) [m/s]; zero unless a drift is evident
    covariance: np.ndarray  # (3, 3) [m^2] of `position`
    count: int  # observations behind it
    orientation: Orientation | None = None  # where full poses are observed

    @property
    def standard_error(self) -> float:
        """The RMS distance from the true target [m]."""
        return math.sqrt(sum(self.covariance.diagonal().tolist()))


class _Line(NamedTuple):
    """position + velocity * age, where age <= 0 counts from the newest observation."""

    position: np.ndarray
    velocity: np.ndarray

    def at(self, ages: np.ndarray) -> np.ndarray:
        return self.position + ages[:, None] * self.velocity


class TargetEstimator:
    """The mean, or if they drift the line, of the good observations since the target last moved.

        z_k = p + v (t_k - t) + noise,    noise ~ N(0, R)

    p [m] and v [m/s] are fitted by least squares to the n observations inside a Mahalanobis gate; v
    = 0 unless a drift is evident, and then p has covariance R / n. R is measured, not given. Every
    few observations, and whenever they look suspect, it refits the whole window, so one that was
    misjudged while little was known is judged again.
    """

    def __init__(self) -> None:
        self._times = np.zeros(2 * WINDOW)
        self._points = np.zeros((2 * WINDOW, 3))
        self._first = self._end = 0  # the window is [first, end)
        self._recent: collections.deque[tuple[float, tuple[float, ...]]] = collections.deque()
        self._noise: NoiseModel
        self._noise_due = 0  # observations until the noise is measured again
        self._refit_due = 0  # observations until the window is fitted again
        self._last_suspect = 0  # where the last observation far from the estimate is stored
        self.estimate: Estimate | None = None

    def observe(self, time: float, point: np.ndarray) -> Estimate | None:
        """Take one observation, `point` (3,) [m] at `time` [s]. Returns the new estimate, or None
        if there is nothing new.
        """
        value = tuple(point.tolist())
        if not math.hypot(*value) < FARTHEST:  # also NaN
            return None
        repeats = self._count_repeats(time, value)
        if self._is_exact(repeats):
            self._first, self._refit_due = self._end, 0
            exact = SMALLEST_STD**2 * np.eye(3)
            self.estimate = Estimate(time, point.copy(), np.zeros(3), exact, repeats)
            return self.estimate
        if repeats > 1:  # a frame sent again adds no evidence
            return None
        self._append(time, point)
        if self._end - self._first < FIRST_ESTIMATE:
            return None
        self._measure_noise()
        self._refit_due -= 1
        if self.estimate is not None and self._refit_due > 0:
            residual = (point - self.estimate.position) @ self._noise.whitener
            misfit = residual @ residual
            suspect_again = misfit > GATE / 2 and self._end - self._last_suspect < JUMP_WINDOW / 2
            if misfit > GATE / 2:
                self._last_suspect = self._end
            if not suspect_again:
                return self._average_in(self.estimate, time, point) if misfit < GATE else None
        return self._refit(time)

    def _average_in(self, last: Estimate, time: float, point: np.ndarray) -> Estimate:
        count = last.count + 1
        position = last.position + (point - last.position) / count
        covariance = self._noise.covariance / count
        self.estimate = Estimate(time, position, last.velocity, covariance, count)
        return self.estimate

    def _count_repeats(self, time: float, value: tuple[float, ...]) -> int:
        recent = self._recent
        recent.append((time, value))
        while len(recent) > FIRST_ESTIMATE and (
            time - recent[1][0] >= STEADY or len(recent) > MOST_RECENT
        ):
            recent.popleft()
        return [earlier for _, earlier in recent].count(value)

    def _is_exact(self, repeats: int) -> bool:
        recent = self._recent
        long_enough = recent[-1][0] - recent[0][0] >= STEADY or len(recent) >= MOST_RECENT
        return long_enough and repeats >= max(FIRST_ESTIMATE - 1, 0.7 * len(recent))

    def _append(self, time: float, point: np.ndarray) -> None:
        if self._end == len(self._times):
            self._times[:WINDOW] = self._times[WINDOW:]
            self._points[:WINDOW] = self._points[WINDOW:]
            self._first = max(self._first - WINDOW, 0)
            self._end, self._last_suspect = WINDOW, 0
        self._times[self._end], self._points[self._end] = time, point
        self._end += 1
        self._first = max(self._first, self._end - WINDOW)

    def _measure_noise(self) -> None:
        self._noise_due -= 1
        if self._noise_due <= 0:
            self._noise = NoiseModel(self._points[: self._end])
            self._noise_due = min(self._end // 3, NOISE_PERIOD)

    def _refit(self, time: float) -> Estimate | None:
        ages = self._times[self._first : self._end] - time
        points = self._points[self._first : self._end]
        if self.estimate is None or len(ages) <= 2 * JUMP_WINDOW:
            line = self._robust_line(ages, points)
        else:
            last = self.estimate
            line = _Line(last.position + (time - last.time) * last.velocity, last.velocity)
        misfit = self._misfit(line, ages, points)
        if len(ages) > JUMP_WINDOW and (misfit[-JUMP_WINDOW:] > GATE / 2).sum() > JUMP_WINDOW / 2:
            line, misfit, since = self._after_jump(line, misfit, ages, points)
            self._first += since
            ages, points, misfit = ages[since:], points[since:], misfit[since:]
        good = np.flatnonzero(misfit < GATE)
        if len(good) < 3:
            self._first, self._refit_due = max(self._first, self._end - 2 * JUMP_WINDOW), 0
            return None
        ages, points = ages[good], points[good]
        estimate, since = self._fit(time, ages, points, drifting=bool(line.velocity.any()))
        if since:
            self._first += int(good[since])
            estimate, _ = self._fit(time, ages[since:], points[since:], drifting=False)
        self.estimate = estimate
        self._refit_due = 0 if estimate.velocity.any() else min(estimate.count // 6, REFIT_PERIOD)
        return estimate

    def _misfit(self, line: _Line, ages: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Each point's squared Mahalanobis distance from the line, (n,)."""
        return squared_lengths((points - line.at(ages)) @ self._noise.whitener)

    def _robust_line(self, ages: np.ndarray, points: np.ndarray) -> _Line:
        """The median, or a line of median slope if that explains the points far better."""
        rest = _Line(median(points), np.zeros(3))
        half = len(ages) // 2
        spans = np.maximum(ages[half:] - ages[:-half], 1e-9)
        velocity = median((points[half:] - points[:-half]) / spans[:, None])
        drift = _Line(median(points - ages[:, None] * velocity), velocity)
        rest_cost, drift_cost = (
            np.minimum(self._misfit(line, ages, points), GATE).sum() for line in (rest, drift)
        )
        return drift if rest_cost - drift_cost > DRIFT_EVIDENCE else rest

    def _after_jump(
        self, line: _Line, misfit: np.ndarray, ages: np.ndarray, points: np.ndarray
    ) -> tuple[_Line, np.ndarray, int]:
        """If the newest points agree on somewhere else: their line, its misfit, and since when."""
        newest = slice(-JUMP_WINDOW, None)
        other = self._robust_line(ages[newest], points[newest])
        other_misfit = self._misfit(other, ages, points)
        agreed = (other_misfit[newest] < 0.7 * GATE).sum() >= JUMP_WINDOW - 1
        apart = self._misfit(line, ages[newest], other.at(ages[newest])).sum()
        if not (agreed and apart > JUMP_EVIDENCE):
            return line, misfit, 0
        preference = np.minimum(misfit, GATE) - np.minimum(other_misfit, GATE)
        return other, other_misfit, len(ages) - 1 - int(preference[::-1].cumsum().argmax())

    def _fit(
        self, time: float, ages: np.ndarray, points: np.ndarray, drifting: bool
    ) -> tuple[Estimate, int]:
        """The best of mean and line for good points, and where they step if they do (else 0)."""
        count = len(ages)
        mean = np.ones(count) @ points / count
        mean_age = ages.sum() / count
        residuals = (points - mean) @ self._noise.whitener
        centred = ages - mean_age
        spread = max(centred @ centred, 1e-18)
        trend = centred @ residuals
        drift_gain = trend @ trend / spread - (DRIFT_KEPT if drifting else DRIFT_EVIDENCE)
        step_gain, since = _best_step(residuals)
        velocity, variance = np.zeros(3), 1 / count
        if drift_gain > max(step_gain, 0.0):
            velocity = centred @ (points - mean) / spread
            variance += mean_age**2 / spread
            step_gain, since = _best_step(residuals - np.outer(centred, trend / spread))
        position = mean - mean_age * velocity
        estimate = Estimate(time, position, velocity, variance * self._noise.covariance, count)
        return estimate, since if step_gain > 0 else 0


def _best_step(residuals: np.ndarray) -> tuple[float, int]:
    """The likeliest change of mean in whitened residuals that sum to zero: its margin and index.

    A change after k of n points lowers the sum of squares by |S_k|^2 n / (k (n - k)), where S_k
    sums the first k. At least 3 points must follow it.
    """
    count = len(residuals)
    if count < 4:
        return -math.inf, 0
    before = np.arange(1, count - 2)
    gains = squared_lengths(residuals[:-3].cumsum(axis=0)) / (before * (count - before))
    best = int(gains.argmax())
    return count * gains[best] - STEP_EVIDENCE, best + 1
