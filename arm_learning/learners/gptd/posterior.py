"""The Gaussian over the weights w of V(x) = z(x)'w. The prior is N(0, I)."""

import numpy as np
from scipy.linalg import blas, lapack

from arm_learning.learners.gptd.dictionary import padded
from arm_learning.settings import InputError

_CHUNK = 96  # measurements conditioned on at once; the cost has a term cubic in this


class Posterior:
    """Only the lower triangle of the covariance P is kept, so P is exactly symmetric."""

    def __init__(self, size: int):
        self.mean = np.zeros(size)
        self.covariance = np.eye(size, order="F")

    def grow(self, size: int) -> None:
        """New weights join with their prior."""
        if size > len(self.mean):
            self.mean = np.pad(self.mean, (0, size - len(self.mean)))
            self.covariance = padded(self.covariance, size)

    def variance(self, features: np.ndarray) -> np.ndarray:
        """z'P z for each column z."""
        return np.einsum("ij,ij->j", features, blas.dsymm(1.0, self.covariance, features, lower=1))

    def covariance_with(self, features: np.ndarray) -> np.ndarray:
        """P z for one vector z."""
        return blas.dsymv(1.0, self.covariance, features, lower=1)

    def correct(self, covariance: np.ndarray, surprise: float, variance: float) -> None:
        """Condition on one number, given its covariance with w, its error and its variance."""
        self.mean += covariance * (surprise / variance)
        blas.dsyr(-1 / variance, covariance, a=self.covariance, lower=1, overwrite_a=1)

    def condition(self, columns: np.ndarray, targets: np.ndarray, noise_std: float) -> None:
        """Condition on targets = columns'w + white noise; `columns` is (size, n)."""
        for start in range(0, len(targets), _CHUNK):
            F, y = columns[:, start : start + _CHUNK], targets[start : start + _CHUNK]
            G = blas.dsymm(1.0, self.covariance, F, lower=1)
            S = F.T @ G
            S.flat[:: len(S) + 1] += noise_std**2
            R, failed = lapack.dpotrf(S)
            if failed:
                raise InputError(f"noise_std {noise_std} is too small for this kernel's variance")
            G = blas.dtrsm(1.0, R, G, side=1, overwrite_b=1)
            self.mean += G @ blas.dtrsv(R, y - self.mean @ F, trans=1)
            blas.dsyrk(-1.0, G, beta=1.0, c=self.covariance, lower=1, overwrite_c=1)

    def forget(self, keep: float) -> None:
        """Weigh all the data so far by `keep`, and the prior as before.

        The precision becomes keep P^-1 + (1 - keep) I, whose inverse is M^-1 P, where
        M = keep I + (1 - keep) P is well conditioned however small P has become.
        """
        mixed = (1 - keep) * self.covariance
        mixed.flat[:: len(mixed) + 1] += keep
        factor, _ = lapack.dpotrf(mixed, lower=1, overwrite_a=1)
        whole = np.tril(self.covariance) + np.tril(self.covariance, -1).T
        self.covariance, _ = lapack.dpotrs(factor, whole, lower=1)
        self.mean, _ = lapack.dpotrs(factor, keep * self.mean, lower=1)
