"""Kernel sparsification: a dictionary D of states whose kernel functions span the others'.

With L L' the dictionary's Gram matrix, a state's whitened features are z = L^-1 k(D, x). Its
novelty, k(x, x) - z'z, is the prior variance that D cannot explain: the residual of the approximate
linear dependence test.
"""

import numpy as np
from scipy.linalg import blas

from arm_learning.compiling import HAS_NUMBA
from arm_learning.learners.gptd.kernels import Kernel
from arm_learning.learners.gptd.loops import whiten
from arm_learning.learners.gptd.products import WIDTH, whole_tiles
from arm_learning.settings import InputError

_CHUNK = 240  # states scanned for admission at once; the scan is quadratic in their number
_CANDIDATES = 2000  # most states that `choose_among` considers, which bounds its time and memory

# Both are shares of k(x, x). States along a slow trajectory make L as good as singular even when
# each is novel enough; the jitter bounds its condition, at no cost in accuracy that can be seen.
_JITTER = 1e-12
SMALLEST_THRESHOLD = 1e-10


def padded(matrix: np.ndarray, size: int) -> np.ndarray:
    """A square matrix continued by the identity to `size`."""
    larger = np.eye(size)
    larger[: len(matrix), : len(matrix)] = matrix
    return larger


class Dictionary:
    """Up to `max_size` states. One joins if its novelty exceeds `threshold` [reward^2].

    Features come as columns, (capacity, n). Rows past `len(self)` are zero.
    """

    def __init__(self, kernel: Kernel, threshold: float, max_size: int):
        self.kernel, self.threshold, self.max_size = kernel, threshold, max_size
        self.points = np.empty((0, 0))  # (m, d)
        self.factor = np.eye(WIDTH)  # L, padded to whole tiles: (capacity, capacity)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def capacity(self) -> int:
        """The number of entries, rounded up to whole tiles for the compiled loops."""
        return len(self.factor)

    def extend(self, points: np.ndarray, rows: np.ndarray) -> None:
        """Append `points` (j, d), whose rows of L are `rows` (j, m + j)."""
        old, new = len(self), len(self) + len(points)
        self.points = np.concatenate([self.points, points]) if old else np.array(points)
        self.covariances = self.kernel.against(self.points)  # states to k(x, D), (n, m)
        if new > self.capacity:
            self.factor = padded(self.factor, whole_tiles(new))
        self.factor[old:new, :new] = rows

    def features(self, states: np.ndarray) -> np.ndarray:
        """z = L^-1 k(D, x) for states (n, d), as columns (capacity, n)."""
        size, count = len(self), len(states)
        if HAS_NUMBA and size and 1 < count <= 4 * WIDTH:
            return whiten(self.factor, self.covariances(states)).T
        columns = np.zeros((self.capacity, count), order="F")
        if not size or not count:
            return columns
        columns[:size] = self.covariances(states).T
        if count == 1:
            return blas.dtrsv(self.factor.T, columns[:, 0], trans=1, overwrite_x=1)[:, None]
        return blas.dtrsm(1.0, self.factor.T, columns, trans_a=1, overwrite_b=1)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """alpha = L^-T w, (m,), for which z'w = k(x, D) alpha."""
        return blas.dtrsv(self.factor.T, weights)[: len(self)]

    def observe(self, states: np.ndarray) -> np.ndarray:
        """Admit, in order, each state that is novel enough, while there is room.

        Returns each state's features on the dictionary as it stood once that state was seen.
        """
        if len(self) >= self.max_size:
            return self.features(states)
        prior = self.kernel.diagonal(states)
        if not np.isfinite(prior).all():
            raise InputError("the kernel overflows on these states; raise its length_scale")
        if len(states) <= _CHUNK:
            return self._observe_chunk(states, prior)
        chunks = [slice(start, start + _CHUNK) for start in range(0, len(states), _CHUNK)]
        parts = [self._observe_chunk(states[chunk], prior[chunk]) for chunk in chunks]
        features = np.zeros((self.capacity, len(states)), order="F")
        for chunk, part in zip(chunks, parts, strict=True):
            features[: len(part), chunk] = part
        return features

    def _observe_chunk(self, states: np.ndarray, prior: np.ndarray) -> np.ndarray:
        features, size = self.features(states), len(self)
        novelty = prior - np.einsum("ij,ij->j", features, features)
        thresholds = np.maximum(self.threshold, SMALLEST_THRESHOLD * prior)
        if not size:
            thresholds[0] = 0.0  # the first state joins whatever the threshold
        candidates = np.flatnonzero(novelty > thresholds)
        if not len(candidates) or size >= self.max_size:
            return features
        unexplained = self.kernel(states[candidates], states) - features.T[candidates] @ features
        unexplained[np.arange(len(candidates)), candidates] += _JITTER * prior[candidates]
        admitted, rows = _factor_in_order(unexplained, candidates, thresholds, self.max_size - size)
        whole = np.concatenate([features[:size], rows])
        if admitted:
            self.extend(states[admitted], whole[:, admitted].T)
        features = np.zeros((self.capacity, len(states)), order="F")
        features[: len(whole)] = whole
        return features

    def choose_among(self, states: np.ndarray, rng: np.random.Generator) -> None:
        """`choose_from` a random sample of the states, which bounds its cost."""
        self.choose_from(states[rng.permutation(len(states))[:_CANDIDATES]])

    def choose_from(self, states: np.ndarray) -> None:
        """Fill an empty dictionary from a batch, the most novel state first (pivoted Cholesky).

        For the same threshold this takes far fewer entries than admission in order.
        """
        prior, covariances = self.kernel.diagonal(states), self.kernel.against(states)
        threshold = max(self.threshold, SMALLEST_THRESHOLD * prior.max())
        rows = np.zeros((min(self.max_size, len(states)), len(states)))
        novelty = prior.copy()
        chosen: list[int] = []
        for count, row in enumerate(rows):
            best = int(novelty.argmax())
            if chosen and novelty[best] <= threshold:
                break
            row[:] = covariances(states[best : best + 1])[0] - rows[:count, best] @ rows[:count]
            row /= np.sqrt(novelty[best])
            novelty -= row * row
            chosen.append(best)
        self.extend(states[chosen], np.tril(rows[: len(chosen), chosen].T))


def _factor_in_order(
    covariance: np.ndarray, candidates: np.ndarray, thresholds: np.ndarray, room: int
) -> tuple[list[int], np.ndarray]:
    """Continue the Cholesky factor, skipping candidates that earlier ones have explained.

    `covariance` (c, n) is what the old dictionary leaves unexplained between the candidates and
    all n states. Returns the admitted states, and for each a row of features, zero before it.
    """
    rows = np.zeros((min(room, len(candidates)), covariance.shape[1]))
    explained = np.zeros(covariance.shape[1])
    admitted: list[int] = []
    for own, t in zip(covariance, candidates.tolist(), strict=True):
        count, novelty = len(admitted), own[t] - explained[t]
        if novelty > thresholds[t] and count < room:
            rows[count, t:] = (own[t:] - rows[:count, t] @ rows[:count, t:]) / np.sqrt(novelty)
            explained += rows[count] ** 2
            admitted.append(t)
    return admitted, rows[: len(admitted)]
