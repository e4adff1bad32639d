"""The tool point and its Jacobian for thousands of configurations in one call. Imports Numba."""

import math

import numba
import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm


class BatchKinematics:
    """A product of exponentials: each joint is a line in the base frame, at q = 0.

    `twists` (n_joints, 6) holds each joint's (v, w) there; w is zero if the joint slides.
    """

    def __init__(self, arm: Arm):
        zero, model = np.zeros(arm.n_joints), arm.model
        twists = pin.computeFrameJacobian(
            model, model.createData(), zero, arm.tool_frame, pin.WORLD
        )
        self.twists = np.array(twists.reshape(6, -1).T, order="C")
        self.zero_tip = arm.tip_position(zero)

    def __call__(self, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For q (n, n_joints): tool points (n, 3) [m] and Jacobian columns (n, n_joints, 3)."""
        return carry(self.twists, q, self.zero_tip[None])


def carry(twists: np.ndarray, q: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the joints at `q`, (n, n_joints) [rad], take points that are given at q = 0.

    `points` is (n, 3) [m], or (1, 3) for all. Returns the moved points (n, 3) [m], and their
    derivatives by joint, (n, n_joints, 3) [m/rad].
    """
    count, joints = q.shape
    if joints != len(twists) or points.shape not in ((1, 3), (count, 3)):
        raise ValueError(f"{len(twists)} joints cannot take {q.shape} and {points.shape}")
    moved, columns = np.empty((count, 3)), np.empty((count, joints, 3))
    moved[:] = points
    _carry(twists, np.ascontiguousarray(q, float), moved, columns)
    return moved, columns


@numba.njit(cache=True, fastmath=True)
def _carry(twists: np.ndarray, q: np.ndarray, points: np.ndarray, columns: np.ndarray) -> None:
    """From the last joint to the first, move the point and turn the columns found so far.

    By Rodrigues' formula, what has the velocity u moves by sin(q) u + (1 - cos(q)) w x u.
    """
    for i in range(len(q)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for j in range(len(twists) - 1, -1, -1):
            wx, wy, wz = twists[j, 3], twists[j, 4], twists[j, 5]
            sine, versine = q[i, j], 0.0
            if wx * wx + wy * wy + wz * wz > 0.5:
                sine, versine = math.sin(q[i, j]), 1 - math.cos(q[i, j])
            a, b, c = wy * z - wz * y, wz * x - wx * z, wx * y - wy * x
            a, b, c = a + twists[j, 0], b + twists[j, 1], c + twists[j, 2]
            columns[i, j, 0], columns[i, j, 1], columns[i, j, 2] = a, b, c
            x += sine * a + versine * (wy * c - wz * b)
            y += sine * b + versine * (wz * a - wx * c)
            z += sine * c + versine * (wx * b - wy * a)
            for k in range(j, len(twists)):
                ux, uy, uz = columns[i, k, 0], columns[i, k, 1], columns[i, k, 2]
                a, b, c = wy * uz - wz * uy, wz * ux - wx * uz, wx * uy - wy * ux
                columns[i, k, 0] = ux + sine * a + versine * (wy * c - wz * b)
                columns[i, k, 1] = uy + sine * b + versine * (wz * a - wx * c)
                columns[i, k, 2] = uz + sine * c + versine * (wx * b - wy * a)
        points[i, 0], points[i, 1], points[i, 2] = x, y, z
