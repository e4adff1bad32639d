"""The Gaussian posterior over the weights w of V(x) = z(x)'w, and how rewards condition it.

The prior is N(0, I). Both GPTD models have r = H v + noise, where row t of H takes v(x_t) -
discount v(x_t+1). The deterministic model's noise is white. The stochastic model's is H times white
noise: it treats the return from each state as its value plus an independent error (Engel, Mannor
and Meir 2003, 2005).
"""

import dataclasses

import numpy as np
from scipy.linalg import blas, lapack

from arm_learning.compiling import each
from arm_learning.learners.gptd.dictionary import padded
from arm_learning.learners.gptd.loops import condition
from arm_learning.learners.gptd.products import compiled, subtract_outer, symmetric_times


class Posterior:
    """N(mean, P) over `size` weights. Only P's lower triangle is kept, so it stays symmetric."""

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


# Each model turns one episode, in place, into a regression: targets = rows w + white noise.
# There is a row of features for each of the T rewards, and after a time-out one more, for x_T.


@compiled
def deterministic(
    rows: np.ndarray, targets: np.ndarray, rewards: np.ndarray, discount: float
) -> None:
    """Regression on rewards: row t becomes z_t - discount z_t+1, and its target r_t."""
    for t in range(len(rows)):
        targets[t] = rewards[t] if t < len(rewards) else 0.0
        for j in each(rows.shape[1]):
            if t + 1 < len(rows):
                rows[t, j] -= discount * rows[t + 1, j]
            elif t == len(rewards):
                rows[t, j] = 0.0


@compiled
def stochastic(rows: np.ndarray, targets: np.ndarray, rewards: np.ndarray, discount: float) -> None:
    """Regression on returns. After a time-out they lack discount^(T - t) v(x_T): project it out."""
    earned = 0.0
    for t in range(len(rows) - 1, -1, -1):
        if t < len(rewards):
            earned = rewards[t] + discount * earned
        targets[t] = earned
    if len(rows) == len(rewards):
        return
    row_sum, target_sum, norm = np.zeros(rows.shape[1]), 0.0, 0.0
    for t in range(len(rows)):
        target_sum, norm = discount * target_sum + targets[t], discount**2 * norm + 1
        for j in each(len(row_sum)):
            row_sum[j] = discount * row_sum[j] + rows[t, j]
    share = 1 / norm
    for t in range(len(rows) - 1, -1, -1):
        targets[t] -= share * target_sum
        for j in each(len(row_sum)):
            rows[t, j] -= share * row_sum[j]
        share *= discount


MODELS = {"deterministic": deterministic, "stochastic": stochastic}


@dataclasses.dataclass
class OpenEpisode:
    """An episode that is being learned step by step.

    In the stochastic model successive noises overlap, so each step needs the c, d and s of the
    one before: the covariance with w of its innovation, that innovation, and its variance.
    """

    state: np.ndarray
    features: np.ndarray
    c: np.ndarray
    d: float = 0.0
    s: float = np.inf

    def advance(
        self,
        posterior: Posterior,
        reward: float,
        next_features: np.ndarray,
        discount: float,
        noise: tuple[float, float],
    ) -> None:
        """Condition on one step. `noise` is its variance, and its overlap with the last step's."""
        if len(self.c) < len(next_features):  # the dictionary has grown
            extra = (0, len(next_features) - len(self.c))
            self.c, self.features = np.pad(self.c, extra), np.pad(self.features, extra)
        variance, overlap = noise
        q, h = overlap / self.s, self.features - discount * next_features
        w, P = posterior.mean, posterior.covariance
        self.d, self.s = _step(w, P, h, self.c, q, q * self.d + reward, variance - q * overlap)
        self.features = next_features


@compiled
def _step(
    w: np.ndarray, P: np.ndarray, h: np.ndarray, c: np.ndarray, q: float, d: float, s: float
) -> tuple[float, float]:
    """c = q c + P h; d -= h'w; s += h'(c + q old c); then w += c d / s and P -= c c' / s."""
    Ph = symmetric_times(P, h)
    d -= h @ w
    s += 2 * q * (h @ c) + h @ Ph
    for i in each(len(w)):
        c[i] = q * c[i] + Ph[i]
        w[i] += c[i] * (d / s)
    subtract_outer(P, c, 1 / s)
    return d, s
