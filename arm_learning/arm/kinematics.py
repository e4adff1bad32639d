"""The tool point and its Jacobian for thousands of configurations in one call. Imports Numba."""

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.compiling import cached, each


class BatchKinematics:
    """A product of exponentials: each joint is a line in the base frame, at q = 0.

    `twists` (n_joints, 6) holds each joint's (v, w) there; w is zero if the joint slides.
    `generators` (n_joints, 4, 4) holds the same twists as matrices of se(3).
    """

    def __init__(self, arm: Arm):
        zero, model = np.zeros(arm.n_joints), arm.model
        twists = pin.computeFrameJacobian(
            model, model.createData(), zero, arm.tool_frame, pin.WORLD
        )
        self.twists = np.array(twists.reshape(6, -1).T, order="C")
        self.generators = np.zeros((arm.n_joints, 4, 4))
        for generator, twist in zip(self.generators, self.twists, strict=True):
            generator[:3, :3], generator[:3, 3] = pin.skew(twist[3:]), twist[:3]
        self.zero_tip = arm.tip_position(zero)

    def __call__(self, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For q (n, n_joints): tool points (n, 3) [m] and Jacobian columns (n, n_joints, 3)."""
        return carry(self.generators, q, self.zero_tip[None])


def carry(
    generators: np.ndarray, q: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the joints at `q`, (n, n_joints) [rad], take points that are given at q = 0.

    `points` is (n, 3) [m], or (1, 3) for all. Returns the moved points (n, 3) [m], and their
    derivatives by joint, (n, n_joints, 3) [m/rad].
    """
    count, joints = q.shape
    if joints != len(generators) or points.shape not in ((1, 3), (count, 3)):
        raise ValueError(f"{len(generators)} joints cannot take {q.shape} and {points.shape}")
    vectors = np.empty((joints + 1, 4, count))
    vectors[-1, :3], vectors[-1, 3] = points.T, 1.0
    _carry(generators, np.ascontiguousarray(q, float), vectors)
    return vectors[-1, :3].T, vectors[:-1, :3].transpose(2, 0, 1)


@cached(fastmath=True)
def _carry(generators: np.ndarray, q: np.ndarray, vectors: np.ndarray) -> None:
    """From the last joint to the first, find its column of the Jacobian, and then move the point
    and the columns found so far by exp(q G).

    `vectors` (n_joints + 1, 4, n) is homogeneous: each joint's column, and then the point.
    By Rodrigues' formula exp(q G) = I + sin(q) G + (1 - cos(q)) G^2, or I + q G if G slides.
    """
    first, second = np.empty(len(q)), np.empty(len(q))
    for j in range(len(generators) - 1, -1, -1):
        G = generators[j]
        turns = G[0, 1] ** 2 + G[0, 2] ** 2 + G[1, 2] ** 2 > 0.5
        for i in each(len(q)):
            if turns:
                first[i], second[i] = np.sin(q[i, j]), 1 - np.cos(q[i, j])
            else:
                first[i], second[i] = q[i, j], 0.0
        np.dot(G, vectors[-1], vectors[j])
        _add_products(vectors[j:], G, first, second)


def _by_blas(vectors: np.ndarray, G: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    once = G @ vectors
    vectors += first * once + second * (G @ once)


@cached(_by_blas, fastmath=True)
def _add_products(
    vectors: np.ndarray, G: np.ndarray, first: np.ndarray, second: np.ndarray
) -> None:
    """vectors += first G vectors + second G^2 vectors, for vectors (k, 4, n) and weights (n,)."""
    wx, wy, wz, vx, vy, vz = G[2, 1], G[0, 2], G[1, 0], G[0, 3], G[1, 3], G[2, 3]
    for k in range(len(vectors)):
        x, y, z, h = vectors[k, 0], vectors[k, 1], vectors[k, 2], vectors[k, 3]
        for i in range(len(first)):
            a = wy * z[i] - wz * y[i] + vx * h[i]
            b = wz * x[i] - wx * z[i] + vy * h[i]
            c = wx * y[i] - wy * x[i] + vz * h[i]
            x[i] += first[i] * a + second[i] * (wy * c - wz * b)
            y[i] += first[i] * b + second[i] * (wz * a - wx * c)
            z[i] += first[i] * c + second[i] * (wx * b - wy * a)
