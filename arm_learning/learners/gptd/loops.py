"""The engine's inner loops. Square matrices are lower triangles, padded to whole tiles."""

import numpy as np

from arm_learning.learners.gptd.products import WIDTH, add_product, compiled


@compiled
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
    """L^-1 k for each row k of `covariances` (n, m), as rows (n, capacity)."""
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


@compiled
def _symmetric_product(P: np.ndarray, F: np.ndarray) -> np.ndarray:
    """P F, for a symmetric P given by its lower triangle. Fills in P's diagonal blocks."""
    G = np.zeros(F.shape)
    for start in range(0, len(P), WIDTH):
        end = start + WIDTH
        for i in range(start, end):
            for j in range(start, i):
                P[j, i] = P[i, j]
        add_product(G[start:end], P[start:end, :end], F[:end], 1.0)
        add_product(G[:start], P[start:end, :start].T, F[start:end], 1.0)
    return G


@compiled
def _inverse_factor(S: np.ndarray, noise: float) -> np.ndarray:
    """R^-1, for the lower R with R R' = S + noise I. Overwrites S."""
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

    This is a Kalman update for each WIDTH rows F', with R R' = F'P F + noise I:

        gains = R^-1 F'P,    w += gains' R^-1 (targets - F'w),    P -= gains' gains
    """
    size = len(w)
    for start in range(0, len(rows), WIDTH):
        F = _as_columns(rows[start : start + WIDTH], size)
        G, S = _symmetric_product(P, F), np.zeros((WIDTH, WIDTH))
        add_product(S, F[:, :].T, G, 1.0)
        whitener = _inverse_factor(S, noise)
        gains, errors = np.zeros((WIDTH, size)), np.zeros(WIDTH)
        add_product(gains, whitener, _transposed(G), 1.0)
        for t in range(min(WIDTH, len(rows) - start)):
            errors[t] = targets[start + t]
            for j in range(size):
                errors[t] -= F[j, t] * w[j]
        for t in range(WIDTH):
            innovation = 0.0
            for k in range(t + 1):
                innovation += whitener[t, k] * errors[k]
            for j in range(size):
                w[j] += innovation * gains[t, j]
        for i in range(0, size, WIDTH):
            end = i + WIDTH
            add_product(P[i:end, :end], gains[:, i:end].T, gains[:, :end], -1.0)


@compiled
def _transposed(matrix: np.ndarray) -> np.ndarray:
    transposed = np.empty(matrix.shape[::-1])
    for j in range(len(matrix)):
        for t in range(WIDTH):
            transposed[t, j] = matrix[j, t]
    return transposed
