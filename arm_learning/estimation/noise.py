"""The sensor's noise, read from its own observations."""

import numpy as np

HISTORY = 512  # observations; older ones are left out, so that a change of noise is followed
SMALLEST_STD = 1e-7  # [m], so that a noiseless sensor still has an invertible covariance
GATE = 18.0  # squared Mahalanobis distance: a good 3-D observation exceeds it once in 2,300
_MEDIAN_SQUARE = 2.366  # of a 3-D standard normal's length
_ISOTROPIC_PRIOR = 8.0  # observations' worth; keeps the covariance of a few from being singular


def median(values: np.ndarray) -> np.ndarray:
    """Along the first axis. On a few dozen values this is five times faster than np.median."""
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def squared_lengths(vectors: np.ndarray) -> np.ndarray:
    """|v|^2 of each row: (n, 3) -> (n,)."""
    return np.einsum("ij,ij->i", vectors, vectors)


class NoiseModel:
    """The covariance R of one observation, (3, 3) [m^2], from the `points` (n, 3) [m].

        R = cov(z_k - z_(k-1)) / 2,    over the differences inside the gate

    Differences cancel the target. A jump spoils one of them, an outlier two, and a drift shifts
    them all alike, so the bulk of them shows the noise whatever the target does.
    """

    def __init__(self, points: np.ndarray):
        steps = np.diff(points[-HISTORY:], axis=0)
        steps = (steps - median(steps)) / np.sqrt(2)
        variance = float(median(squared_lengths(steps))) / _MEDIAN_SQUARE
        self._adopt(variance * np.eye(3))
        for _ in range(3):  # each pass widens the gate along a direction that is noisier
            good = steps[squared_lengths(steps @ self.whitener) < GATE]
            scatter = good.T @ good
            prior = _ISOTROPIC_PRIOR * scatter.trace() / (3 * len(good)) * np.eye(3)
            self._adopt((scatter + prior) / (len(good) - 1 + _ISOTROPIC_PRIOR))

    def _adopt(self, covariance: np.ndarray) -> None:
        self.covariance = covariance + SMALLEST_STD**2 * np.eye(3)
        variances, axes = np.linalg.eigh(self.covariance)
        self.whitener = axes / np.sqrt(variances)  # residuals @ whitener have unit covariance
