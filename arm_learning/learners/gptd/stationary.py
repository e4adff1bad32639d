"""The inner loops of the stationary kernels."""

import math

import numpy as np

from arm_learning.compiling import each
from arm_learning.learners.gptd.products import compiled, compiled_or

_TAYLOR = tuple(1 / math.factorial(order) for order in range(13, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's last bits
_CACHED_POINTS = 256  # so many stay in the cache while all the states pass


def _by_scipy(states: np.ndarray, scales: np.ndarray, points: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist  # slow to load, and of no use with Numba

    return cdist(states * scales, np.ascontiguousarray(points.T), "sqeuclidean")


@compiled_or(_by_scipy)
def squared_distances(states: np.ndarray, scales: np.ndarray, points: np.ndarray) -> np.ndarray:
    """|states_i scales - points_j|^2, (n, m), for points (d, m).

    Unlike |x|^2 + |y|^2 - 2 x.y, a sum of squared differences cannot cancel.
    """
    inputs, count = points.shape
    squares = np.zeros((len(states), count))
    for start in range(0, count, _CACHED_POINTS):
        end = min(start + _CACHED_POINTS, count)
        for i in range(len(states)):
            x, out = states[i], squares[i, start:end]
            for k in range(0, inputs - 3, 4):
                a, b = x[k] * scales[k], x[k + 1] * scales[k + 1]
                c, d = x[k + 2] * scales[k + 2], x[k + 3] * scales[k + 3]
                p, q = points[k, start:end], points[k + 1, start:end]
                r, s = points[k + 2, start:end], points[k + 3, start:end]
                for j in range(len(out)):
                    e, f, g, h = a - p[j], b - q[j], c - r[j], d - s[j]
                    out[j] = out[j] + e * e + f * f + g * g + h * h
            for k in range(inputs - inputs % 4, inputs):
                a, p = x[k] * scales[k], points[k, start:end]
                for j in range(len(out)):
                    out[j] += (a - p[j]) ** 2
    return squares


@compiled_or(lambda u: np.exp(-u))
def _decay(u: float) -> float:
    """exp(-u) for u from 0 to 100, within 1e-14 of itself.

    NumPy's exp is scalar without AVX-512, and then costs more than all else. This one vectorises.
    """
    shifted = _ROUNDER - u * (1 / math.log(2))
    rest = (_ROUNDER - shifted) * math.log(2) - u
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    power_of_two = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return series * float(power_of_two)


# Both work in place. exp(-100) is as good as 0, and keeps later products clear of slow denormals.


@compiled
def gaussian(squares: np.ndarray, factor: float) -> np.ndarray:
    """factor exp(-squares / 2)."""
    flat = squares.reshape(-1)
    for i in each(len(flat)):
        flat[i] = factor * _decay(np.minimum(0.5 * flat[i], 100.0))
    return squares


@compiled
def matern(squares: np.ndarray, smoothness: float, a: float, b: float, c: float) -> np.ndarray:
    """(a + b u + c u^2) exp(-u), with u = sqrt(2 smoothness squares)."""
    flat = squares.reshape(-1)
    for i in each(len(flat)):
        u = np.minimum(np.sqrt(2 * smoothness * flat[i]), 100.0)
        flat[i] = (a + u * (b + u * c)) * _decay(u)
    return squares
