"""Smoothing sampled positions by as much as their own noise allows, and no more."""

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded

ORDER = 6  # of the differences that leave a smooth motion out, and its noise in
FEWEST_WINDOWS = 10  # of ORDER + 1 rows, to tell noise from motion
LARGEST_NOISE = 5e-3  # [rad]: a larger standard deviation is motion, not jitter
RMS_MISFIT, WORST_MISFIT = 1.15, 5.0  # that a fit may have, in standard deviations of the noise
LOG_WEIGHTS = (-9.0, 7.0)  # the range of the penalty's weight, as powers of ten
BISECTIONS = 7
DEGREE = 5


def smooth(
    times: np.ndarray, positions: np.ndarray, knot_times: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each joint's samples (T, n_joints) with the smoothest spline that stays within its noise.

    Returns position, velocity and acceleration at `knot_times`, (k, 3, n_joints), and each joint's
    standard deviation of noise, (n_joints,). `scale` is what counts as a radian for each joint.
    """
    spline = _PenalisedSpline(times, knot_times)
    knots, noise = [], []
    for samples, unit in zip(positions.T, scale, strict=True):
        coefficients, deviation = _fit_within_noise(spline, times, samples - samples[0], unit)
        curve = BSpline(spline.knots, coefficients + samples[0], DEGREE)
        knots.append([curve(knot_times, derivative) for derivative in range(3)])
        noise.append(deviation)
    return np.transpose(knots), np.array(noise)


def noise_level(times: np.ndarray, samples: np.ndarray) -> float:
    """The standard deviation of white noise on a smooth signal (T,), or 0 if rows are too few.

    A divided difference of order 6 is blind to any quintic. With its weights scaled to unit length,
    it has the noise's variance (after Gasser, Sroka and Jennen-Steinmetz, 1986). Windows in which
    the signal is constant say nothing of it, since rounding hides the noise there.
    """
    count = len(times) - ORDER
    if count < FEWEST_WINDOWS:
        return 0.0
    difference, length, is_changing = np.zeros(count), np.zeros(count), np.zeros(count, dtype=bool)
    width = times[ORDER:] - times[:count]
    for i in range(ORDER + 1):
        weight = np.ones(count)
        for j in range(ORDER + 1):
            if j != i:
                weight /= np.maximum(abs(times[i : i + count] - times[j : j + count]) / width, 1e-9)
        change = samples[i : i + count] - samples[:count]
        difference += (-1) ** i * weight * change
        length += weight**2
        is_changing |= change != 0
    if is_changing.sum() < FEWEST_WINDOWS:
        return 0.0
    return _robust_deviation((difference / np.sqrt(length))[is_changing])


def _robust_deviation(values: np.ndarray) -> float:
    """From the upper quartile of their size, which for a normal distribution is 1.15 deviations."""
    return float(np.quantile(np.abs(values), 0.75)) / 1.15


class _PenalisedSpline:
    """Coefficients c that minimise |B c - q|^2 + w |D c|^2 (Eilers and Marx, 1996), where B holds
    the B-splines at the samples' times, and D c are the coefficients of the third derivative."""

    def __init__(self, times: np.ndarray, knot_times: np.ndarray):
        self.knots = np.pad(knot_times, DEGREE, mode="edge")
        self.basis = BSpline.design_matrix(times, self.knots, DEGREE)
        size = self.basis.shape[1]
        jerk = sparse.identity(size, format="csr")
        for order in range(1, 4):
            widths = self.knots[DEGREE + 1 : size + DEGREE + 1 - order] - self.knots[order:size]
            jerk = sparse.diags(1 / widths) @ (jerk[1:] - jerk[:-1])
        jerk = sparse.diags(np.sqrt(widths)) @ jerk  # so that it sums to an integral
        self._normal, self._penalty = _bands(self.basis.T @ self.basis), _bands(jerk.T @ jerk)
        self._penalty *= np.median(self._normal[-1]) / np.median(self._penalty[-1])

    def fit(self, samples: np.ndarray, log_weight: float) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients, and the residuals (T,)."""
        matrix = self._normal + 10**log_weight * self._penalty
        matrix[-1] *= 1 + 1e-14  # against rounding, where knots are very uneven
        coefficients = solveh_banded(matrix, self.basis.T @ samples)
        return coefficients, samples - self.basis @ coefficients


def _bands(matrix: sparse.spmatrix) -> np.ndarray:
    """The upper bands of a symmetric matrix, as LAPACK stores them."""
    return np.array([np.pad(matrix.diagonal(k), (k, 0)) for k in range(DEGREE, -1, -1)])


def _fit_within_noise(
    spline: _PenalisedSpline, times: np.ndarray, samples: np.ndarray, unit: float
) -> tuple[np.ndarray, float]:
    """The fit of the largest weight whose residuals are no larger than the noise (Morozov's
    discrepancy principle), and that noise. What is too quick for the knots counts as noise too."""
    low, high = LOG_WEIGHTS
    best, residuals = spline.fit(samples, low)
    noise = max(noise_level(times, samples), _robust_deviation(residuals))
    if not 0 < noise <= LARGEST_NOISE * unit:
        return best, 0.0
    rms_limit = RMS_MISFIT * max(noise, float(np.sqrt(np.mean(residuals**2))))
    worst_limit = max(WORST_MISFIT * noise, RMS_MISFIT * np.abs(residuals).max())
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        coefficients, residuals = spline.fit(samples, middle)
        if np.sqrt(np.mean(residuals**2)) <= rms_limit and np.abs(residuals).max() <= worst_limit:
            low, best = middle, coefficients
        else:
            high = middle
    return best, noise
