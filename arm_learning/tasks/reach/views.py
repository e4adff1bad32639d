"""The features of Reach-v0 for the actor and the critic. Saved policies rely on every number.

Lengths are in arm sizes (the workspace's radius) and joint motions in full steps, so that one set
of learning settings serves a desktop arm and an industrial one. Points are in the frame of the
first moving link, so that what is learned on one side of the base holds all around it. Joints that
cannot move the tool are left out.
"""

import math
from typing import NamedTuple

import numpy as np

from arm_learning.arm.kinematics import BatchKinematics, carry
from arm_learning.arm.model import Arm
from arm_learning.arm.state import TURN
from arm_learning.compiling import cached, each
from arm_learning.settings import InputError

STEP_TIME = 0.1  # [s], unless the slowest joint would cross its range in too few or many steps
STEPS_TO_CROSS = (16, 30)  # fewer make the steps coarse, and more outlast a training episode
LARGEST_STEP = 0.1  # of a joint's range, so that a fast joint cannot cross it in a few steps
LINEAR_BELOW = 0.002  # [arm sizes] where `log_distance` turns linear, to stay finite at the target
LOG_SCALE = 1 / math.log1p(1 / LINEAR_BELOW)
TYPICAL_STEP = 0.25  # [arm sizes] that a full step of the first joint moves the tool; scales J
SHARED_INPUTS, JOINT_INPUTS, TERMS = 12, 6, 3


class ReachGeometry(NamedTuple):
    """n configurations and their targets, in the frame that moves with the first joint."""

    q: np.ndarray  # (n, n_joints) [rad]
    tips: np.ndarray  # (n, 3) [m]
    columns: np.ndarray  # (n, n_joints, 3): the Jacobian
    targets: np.ndarray  # (n, 3) [m]
    target_columns: np.ndarray  # (n, 1, 3): the first joint's column, at the target


class Views:
    """One arm's scales, and the features that are normalised by them.

    `size` [m] is the radius of the workspace. `steps` (n_joints,) [rad] is the motion of a full
    action, which takes `step_time` [s].
    """

    def __init__(self, arm: Arm):
        self.kinematics = BatchKinematics(arm)
        lower = np.where(arm.continuous, -np.pi, arm.lower)
        width = np.where(arm.continuous, TURN, arm.upper - arm.lower)
        self.lowest, self.width = lower, width  # [rad] bounds of random configurations
        # A Kronecker sequence covers the joint space evenly, and no release of NumPy can change it.
        fractions = np.outer(
            np.arange(1024), 2 ** (np.arange(1, arm.n_joints + 1) / (arm.n_joints + 1))
        )
        tips, columns = self.kinematics(lower + width * (fractions % 1))
        self.joints = np.flatnonzero(np.abs(columns).max(axis=(0, 2)) > 1e-6)
        if not len(self.joints):
            raise InputError(f"no joint moves the origin of tip {arm.chain.tip!r}; set tool_offset")
        middle = (tips.min(axis=0) + tips.max(axis=0)) / 2
        self.size = float(np.linalg.norm(tips - middle, axis=1).max())  # [m]
        self._centre = self.geometry(lower + width * (fractions % 1), tips).tips.mean(axis=0)

        span = np.where(arm.prismatic, width, np.minimum(width, TURN))[self.joints]
        speed = np.array([each.speed for each in arm.limits])[self.joints]
        crossing = (span / speed).max()  # [s] for the slowest joint to cross its range
        fewest, most = STEPS_TO_CROSS
        self.step_time = float(np.clip(STEP_TIME, crossing / most, crossing / fewest))  # [s]
        self.steps = np.zeros(arm.n_joints)  # [rad] of a full action
        self.steps[self.joints] = np.minimum(self.step_time * speed, LARGEST_STEP * span)

        self._middle = (lower + width / 2)[self.joints]
        self._spread = (3 / width * ~arm.continuous)[self.joints]  # maps the limits to +-1.5
        # 1 for each revolute joint but the first, whose angle the moving frame has removed.
        self._turns = 1.0 * (~arm.prismatic[self.joints] & (self.joints > 0))
        self._column_scale = self.steps[self.joints] / (TYPICAL_STEP * self.size)

    @staticmethod
    def log_distance(distance: np.ndarray) -> np.ndarray:
        """c = log(1 + d / LINEAR_BELOW), scaled to be 1 at a distance d of one arm size."""
        return LOG_SCALE * np.log1p(distance / LINEAR_BELOW)

    def geometry(self, q: np.ndarray, targets: np.ndarray) -> ReachGeometry:
        """Forward kinematics of `q` (n, n_joints) [rad], beside `targets` (n, 3) [m]."""
        unturned = q.copy()
        unturned[:, 0] = 0.0
        seen = carry(self.kinematics.generators[:1], -q[:, :1], targets)
        return ReachGeometry(q, *self.kinematics(unturned), *seen)

    def actor(self, geometry: ReachGeometry) -> tuple[np.ndarray, np.ndarray]:
        """The actor's inputs (n, f) and basis terms (n, 3, n_joints), as `_fill_actor` has them."""
        count, joints = geometry.q.shape
        inputs = np.empty((count, SHARED_INPUTS + JOINT_INPUTS * len(self.joints)), np.float32)
        terms = np.zeros((count, TERMS, joints), np.float32)
        per_joint = (self.joints, self._middle, self._spread, self._turns, self._column_scale)
        # One layout for any count, with the samples last, or Numba would compile one for each.
        q, tips, targets = geometry.q.T.copy(), geometry.tips.T.copy(), geometry.targets.T.copy()
        columns = geometry.columns.transpose(1, 2, 0).copy()
        _fill_actor(q, tips, columns, targets, self._centre, self.size, *per_joint, inputs, terms)
        return inputs, terms

    def critic(self, geometry: ReachGeometry) -> np.ndarray:
        """The critic's inputs (n, 8 + 3 joints), with lengths in arm sizes.

        Columns: c, the distance, twice the task error, twice the tool point; then each joint's
        scaled position, half its sine, and half its cosine.
        """
        errors, own = (geometry.targets - geometry.tips) / self.size, geometry.q[:, self.joints]
        distances = np.sqrt(np.einsum("ij,ij->i", errors, errors))[:, None]
        tips = (geometry.tips - self._centre) / self.size
        angles = (own * self._turns).astype(np.float32)  # whose sines NumPy takes ten times faster
        joints = (self._spread * (own - self._middle), np.sin(angles) / 2, np.cos(angles) / 2)
        return np.hstack([self.log_distance(distances), distances, 2 * errors, 2 * tips, *joints])

    def joint_gradient(
        self, geometry: ReachGeometry, states: np.ndarray, slopes: np.ndarray
    ) -> np.ndarray:
        """The chain rule: from dV / d `states`, the critic's inputs, to dV/dq (n, n_joints)."""
        distances = states[:, 1:2]
        by_distance = slopes[:, 1:2] + slopes[:, :1] * LOG_SCALE / (LINEAR_BELOW + distances)
        by_error = 2 * slopes[:, 2:5] + by_distance * states[:, 2:5] / (2 * distances + 1e-12)
        by_q = np.einsum("ijk,ik->ij", geometry.columns, 2 * slopes[:, 5:8] - by_error)
        by_q[:, 0] = -np.einsum("ik,ik->i", geometry.target_columns[:, 0], by_error)
        by_q /= self.size
        by_position, by_sine, by_cosine = slopes[:, 8:].reshape(len(states), 3, -1).swapaxes(0, 1)
        _, sines, cosines = states[:, 8:].reshape(len(states), 3, -1).swapaxes(0, 1)
        turning = self._turns * (by_sine * cosines - by_cosine * sines)
        by_q[:, self.joints] += self._spread * by_position + turning
        return by_q


@cached(fastmath=True)
def _fill_actor(
    q: np.ndarray,
    tips: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    centre: np.ndarray,
    size: float,
    joints: np.ndarray,
    middle: np.ndarray,
    spread: np.ndarray,
    turns: np.ndarray,
    column_scale: np.ndarray,
    inputs: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Fill `inputs` and `terms`, from a `ReachGeometry` with the samples on its last axis.

    The three terms of joint j are g, g s_j and g k_j:

        g = 2 d / (d + 0.4)
        s_j = 2 J_j.n / (|J_j| + 0.05)
        k_j = J_j.(sum_i J_i s_i) / (|J_j| + 0.05)

    Here d and n are the target's distance and direction, and J_j is the joint's Jacobian column. So
    s is a normalised Jacobian-transpose step, and k is J'J s, its coupling with the other joints.
    Both are then scaled by 2 / (|s| + 0.05), or they would fade near a singularity, which needs
    long steps. Each 0.05 keeps a quotient bounded there.
    """
    for i in each(len(inputs)):
        ex = (targets[0, i] - tips[0, i]) / size
        ey = (targets[1, i] - tips[1, i]) / size
        ez = (targets[2, i] - tips[2, i]) / size
        distance = np.sqrt(ex * ex + ey * ey + ez * ez + 1e-24)
        nx, ny, nz = ex / distance, ey / distance, ez / distance
        inputs[i, 0], inputs[i, 1] = LOG_SCALE * np.log1p(distance / LINEAR_BELOW), distance
        inputs[i, 2], inputs[i, 3], inputs[i, 4] = nx, ny, nz
        inputs[i, 5], inputs[i, 6], inputs[i, 7] = 2 * ex, 2 * ey, 2 * ez
        for axis in range(3):
            inputs[i, 8 + axis] = (tips[axis, i] - centre[axis]) * (2 / size)

        square = sum_x = sum_y = sum_z = 0.0
        for k in range(len(joints)):
            j, at, scale = joints[k], SHARED_INPUTS + JOINT_INPUTS * k, column_scale[k]
            x, y, z = columns[j, 0, i], columns[j, 1, i], columns[j, 2, i]
            lever, angle = scale * np.sqrt(x * x + y * y + z * z), turns[k] * q[j, i]
            s = 2 * scale * (x * nx + y * ny + z * nz) / (lever + 0.05)
            step = scale * s
            sum_x, sum_y, sum_z = sum_x + step * x, sum_y + step * y, sum_z + step * z
            square = square + s * s
            inputs[i, at], inputs[i, at + 1] = spread[k] * (q[j, i] - middle[k]), 3 * lever
            inputs[i, at + 2], inputs[i, at + 3] = np.sin(angle), np.cos(angle)
            inputs[i, at + 4] = s

        gain, boost = 2 * distance / (distance + 0.4), 2 / (np.sqrt(square) + 0.05)
        inputs[i, 11] = np.log(boost)
        for k in range(len(joints)):
            j, at = joints[k], SHARED_INPUTS + JOINT_INPUTS * k
            along = columns[j, 0, i] * sum_x + columns[j, 1, i] * sum_y + columns[j, 2, i] * sum_z
            coupling = 3 * column_scale[k] * along / (inputs[i, at + 1] + 0.15) * boost
            s = inputs[i, at + 4] * boost
            inputs[i, at + 4], inputs[i, at + 5] = s, coupling
            terms[i, 0, j], terms[i, 1, j], terms[i, 2, j] = gain, gain * s, gain * coupling
