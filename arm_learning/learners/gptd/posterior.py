"""The Gaussian over the weights w of V(x) = z(x)'w. The prior is N(0, I)."""

import numpy as np
from scipy.linalg import blas, lapack

from arm_learning.learners.gptd.dictionary import padded
from arm_learning.learners.gptd.loops import condition


class Posterior:
    """Only the lower triangle of the covariance P is kept, so P is exactly symmetric."""

    def __init__(self, size: int):
        self.mean = np.zeros(size)
        self.covariance = np.eye(size)

    def grow(self, size: int) -> None:
        """New weights join with their prior."""
        if size > len(self.mean):
            self.mean = np.pad(self.mean, (0, size - len(self.mean)))
            self.covariance = padded(self.covariance, size)

    def variance(self, features: np.ndarray) -> np.ndarray:
        """z'P z for each column z."""
        return np.einsum("ij,ij->j", features, blas.dsymm(1.0, self.covariance.T, features))

    def condition(self, columns: np.ndarray, targets: np.ndarray, noise_std: float) -> None:
        """Condition on targets = columns'w + white noise; `columns` is (size, n)."""
        self.grow(len(columns))  # the compiled loop checks no bounds
        condition(self.mean, self.covariance, columns.T, targets, noise_std**2)

    def forget(self, keep: float) -> None:
        """Weigh all the data so far by `keep`, and the prior as before.

        The precision becomes keep P^-1 + (1 - keep) I, whose inverse is M^-1 P, where
        M = keep I + (1 - keep) P is well conditioned however small P has become.
        """
        mixed = (1 - keep) * self.covariance
        mixed.flat[:: len(mixed) + 1] += keep
        factor, _ = lapack.dpotrf(mixed.T, overwrite_a=1)
        whole = np.tril(self.covariance) + np.tril(self.covariance, -1).T
        self.covariance = lapack.dpotrs(factor, whole.T, overwrite_b=1)[0].T
        self.mean = lapack.dpotrs(factor, keep * self.mean)[0]
