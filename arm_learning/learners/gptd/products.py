"""The matrix products of the engine. Square matrices are lower triangles, padded to whole tiles.

An episode gives about a dozen columns. At that width BLAS spends more time copying the large matrix
into its own layout than multiplying, so the compiled products read the matrix where it lies.
"""

import functools

import numpy as np
from scipy.linalg import blas

from arm_learning.compiling import HAS_NUMBA, cached

ROWS, WIDTH = 4, 12  # of a tile

if HAS_NUMBA:
    from arm_learning.learners.gptd.tiles import tile_adder

    _add_tile = tile_adder(ROWS, WIDTH)

compiled = cached(error_model="numpy", fastmath={"contract"})
compiled_or = functools.partial(cached, error_model="numpy", fastmath={"contract"})


def whole_tiles(size: int) -> int:
    """`size`, rounded up to a multiple of WIDTH."""
    return (size + WIDTH - 1) // WIDTH * WIDTH


def _add_product(out: np.ndarray, left: np.ndarray, right: np.ndarray, sign: float) -> None:
    out += sign * (left @ right)


@compiled_or(_add_product)
def add_product(out: np.ndarray, left: np.ndarray, right: np.ndarray, sign: float) -> None:
    """out += sign left @ right, for `out` of whole tiles. Its rows and `right`'s are contiguous."""
    for column in range(0, out.shape[1], WIDTH):
        for row in range(0, out.shape[0], ROWS):
            _add_tile(out, left, right, sign, row, column)


@compiled_or(lambda P, F: blas.dsymm(1.0, P.T, F))
def symmetric_product(P: np.ndarray, F: np.ndarray) -> np.ndarray:
    """P F, for a symmetric P (m, m) and F (m, WIDTH). It may write above P's diagonal."""
    G = np.zeros(F.shape)
    for start in range(0, len(P), WIDTH):
        end = start + WIDTH
        for i in range(start, end):
            for j in range(start, i):
                P[j, i] = P[i, j]
        add_product(G[start:end], P[start:end, :end], F[:end], 1.0)
        add_product(G[:start], P[start:end, :start].T, F[start:end], 1.0)
    return G


@compiled_or(lambda P, rows: blas.dsyrk(-1.0, rows.T, 1.0, P.T, overwrite_c=1))
def subtract_gram(P: np.ndarray, rows: np.ndarray) -> None:
    """P -= rows' rows, for a symmetric P (m, m) and rows (k, m)."""
    for i in range(0, len(P), WIDTH):
        end = i + WIDTH
        add_product(P[i:end, :end], rows[:, i:end].T, rows[:, :end], -1.0)


@cached(lambda P, h: blas.dsymv(1.0, P.T, h), fastmath={"contract", "reassoc"})
def symmetric_times(P: np.ndarray, h: np.ndarray) -> np.ndarray:
    """P h, for a symmetric P (m, m) and h (m,)."""
    product = np.zeros(len(h))
    for i in range(len(h)):
        row, own, total = P[i], h[i], 0.0
        for j in range(i):
            total += row[j] * h[j]
            product[j] += row[j] * own
        product[i] += total + row[i] * own
    return product


@compiled_or(lambda P, c, weight: blas.dsyr(-weight, c, a=P.T, overwrite_a=1))
def subtract_outer(P: np.ndarray, c: np.ndarray, weight: float) -> None:
    """P -= weight c c', for a symmetric P (m, m) and c (m,)."""
    for i in range(len(c)):
        row, gain = P[i], weight * c[i]
        for j in range(i + 1):
            row[j] -= gain * c[j]


@compiled_or(np.transpose)
def transposed(matrix: np.ndarray) -> np.ndarray:
    """The transpose of a matrix (m, WIDTH), laid out as `add_product` needs."""
    result = np.empty(matrix.shape[::-1])
    for j in range(len(matrix)):
        for t in range(WIDTH):
            result[t, j] = matrix[j, t]
    return result
