"""The engine's inner loops. Square matrices are lower triangles, padded to whole tiles."""

import numpy as np
from scipy.linalg import lapack

from arm_learning.compiling import HAS_NUMBA, each
from arm_learning.learners.gptd.products import (
    WIDTH,
    add_product,
    compiled,
    compiled_or,
    subtract_gram,
    symmetric_product,
    transposed,
)

BLOCK = WIDTH if HAS_NUMBA else 48  # rows in one update; each call of BLAS must be worth its cost


@compiled_or(lambda rows, size: rows.T)
def _as_columns(rows: np.ndarray, size: int) -> np.ndarray:
    """Up to WIDTH rows, transposed and padded with zeros to (size, WIDTH)."""
    columns = np.zeros((size, WIDTH))
    for j in range(rows.shape[1]):
        for t in range(len(rows)):
            columns[j, t] = rows[t, j]
    return columns


@compiled
def _substitute(factor: np.ndarray, columns: np.ndarray) -> None:
    """columns = factor^-1 columns, in place, for one (WIDTH, WIDTH) block."""
    for i in range(WIDTH):
        for j in range(i):
            weight = factor[i, j]
            for t in range(WIDTH):
                columns[i, t] -= weight * columns[j, t]
        weight = 1 / factor[i, i]
        for t in range(WIDTH):
            columns[i, t] *= weight


@compiled
def whiten(factor: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """L^-1 k for each row k of `covariances` (n, m), as rows (n, capacity). Needs Numba."""
    size = len(factor)
    features = np.empty((len(covariances), size))
    for start in range(0, len(features), WIDTH):
        Z = _as_columns(covariances[start : start + WIDTH], size)
        for i in range(0, size, WIDTH):
            add_product(Z[i : i + WIDTH], factor[i : i + WIDTH, :i], Z[:i], -1.0)
            _substitute(factor[i : i + WIDTH, i : i + WIDTH], Z[i : i + WIDTH])
        for t in range(min(WIDTH, len(features) - start)):
            for j in range(size):
                features[start + t, j] = Z[j, t]
    return features


def _inverse_factor_by_lapack(S: np.ndarray, noise: float) -> np.ndarray:
    factor, failed = lapack.dpotrf(S + noise * np.eye(len(S)), lower=1)
    if failed or factor.diagonal().min() ** 2 < noise / 2:  # rounding has made S indefinite
        variances, axes = np.linalg.eigh(S)
        return (axes / np.sqrt(np.maximum(variances, 0.0) + noise)).T
    return lapack.dtrtri(factor, lower=1)[0]


@compiled_or(_inverse_factor_by_lapack)
def _inverse_factor(S: np.ndarray, noise: float) -> np.ndarray:
    """R^-1, for an R with R R' = S + noise I. It may overwrite S."""
    inverse = np.zeros((WIDTH, WIDTH))
    for i in range(WIDTH):
        inverse[i, i] = 1.0
        for j in range(i + 1):
            rest = S[i, j]
            for k in range(j):
                rest -= S[i, k] * S[j, k]
            # A pivot is a measurement's variance, which only rounding can take below its noise.
            S[i, j] = rest / S[j, j] if j < i else np.sqrt(max(rest, 0.0) + noise)
    _substitute(S, inverse)
    return inverse


@compiled
def condition(
    w: np.ndarray, P: np.ndarray, rows: np.ndarray, targets: np.ndarray, noise: float
) -> None:
    """Condition N(w, P), in place, on targets = rows w + white noise of variance `noise`.

    This is a Kalman update for each BLOCK rows F', with R R' = F'P F + noise I:

        gains = R^-1 F'P,    w += gains' R^-1 (targets - F'w),    P -= gains' gains
    """
    size = len(w)
    for start in range(0, len(rows), BLOCK):
        F = _as_columns(rows[start : start + BLOCK], size)
        block_targets, width = targets[start : start + BLOCK], F.shape[1]
        G, S = symmetric_product(P, F), np.zeros((width, width))
        add_product(S, F[:, :].T, G, 1.0)
        whitener = _inverse_factor(S, noise)
        gains = np.zeros((width, size))
        add_product(gains, whitener, transposed(G), 1.0)
        errors = w @ F  # 0 for the columns that pad F
        for t in each(len(block_targets)):
            errors[t] = block_targets[t] - errors[t]
        change = (whitener @ errors) @ gains
        for j in each(size):
            w[j] += change[j]
        subtract_gram(P, gains)
