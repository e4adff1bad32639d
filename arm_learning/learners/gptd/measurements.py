"""What rewards say about values, in the two GPTD models.

Both have r = H v + noise, where row t of H takes v(x_t) - discount v(x_t+1). The deterministic
model's noise is white. The stochastic model's is H times white noise: it treats the return from
each state as its value plus an independent error (Engel, Mannor and Meir 2003, 2005).
"""

import dataclasses

import numpy as np
from scipy.linalg import blas

from arm_learning.learners.gptd.posterior import Posterior

Regression = tuple[np.ndarray, np.ndarray]
"""Columns F (m, n) and targets y (n,) for which y = F'w + white noise."""


def differences(values: np.ndarray, steps: int, discount: float) -> np.ndarray:
    """H applied along the last axis, which has `steps` entries, or one more after a time-out."""
    result = values[..., :steps].copy(order="K")
    result[..., : values.shape[-1] - 1] -= discount * values[..., 1:]
    return result


def deterministic(features: np.ndarray, rewards: np.ndarray, discount: float) -> Regression:
    return differences(features, len(rewards), discount), rewards


def stochastic(features: np.ndarray, rewards: np.ndarray, discount: float) -> Regression:
    """Regression on returns. After a time-out they lack discount^(T - t) v(x_T): project it out."""
    count = features.shape[1]
    returns = np.zeros(count)
    returns[: len(rewards)] = rewards
    returns = blas.dtbsv(1, np.full((2, count), -discount, order="F"), returns, diag=1)  # H^-1 r
    if count == len(rewards):
        return features, returns
    unknown = discount ** np.arange(count - 1.0, -1.0, -1.0)
    unknown /= blas.dnrm2(unknown)
    columns = blas.dger(-1.0, features @ unknown, unknown, a=features)
    return columns, returns - (returns @ unknown) * unknown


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
        variance, overlap = noise
        h = -discount * next_features
        h[: len(self.features)] += self.features
        q = overlap / self.s
        carried = np.zeros(len(h))
        carried[: len(self.c)] = q * self.c
        self.c = carried + posterior.covariance_with(h)
        self.d = q * self.d + reward - h @ posterior.mean
        self.s = variance + h @ (self.c + carried) - q * overlap
        self.features = next_features
        posterior.correct(self.c, self.d, self.s)
