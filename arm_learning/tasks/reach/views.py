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
from arm_learning.learners.compiling import cached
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
        seen = carry(self.kinematics.twists[:1], -q[:, :1], targets)
        return ReachGeometry(np.ascontiguousarray(q), *self.kinematics(unturned), *seen)

    def actor(self, geometry: ReachGeometry) -> tuple[np.ndarray, np.ndarray]:
        """The actor's inputs (n, f) and basis terms (n, 3, n_joints), as `_fill_actor` has them."""
        count, joints = geometry.q.shape
        inputs = np.empty((count, SHARED_INPUTS + JOINT_INPUTS * len(self.joints)), np.float32)
        terms = np.zeros((count, TERMS, joints), np.float32)
        per_joint = (self.joints, self._middle, self._spread, self._turns, self._column_scale)
        _fill_actor(*geometry[:4], self._centre, self.size, *per_joint, inputs, terms)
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
    """Fill `inputs` and `terms`. The three terms of joint j are g, g s_j and g k_j:

        g = 2 d / (d + 0.4)
        s_j = 2 J_j.n / (|J_j| + 0.05)
        k_j = J_j.(sum_i J_i s_i) / (|J_j| + 0.05)

    Here d and n are the target's distance and direction, and J_j is the joint's Jacobian column. So
    s is a normalised Jacobian-transpose step, and k is J'J s, its coupling with the other joints.
    Both are then scaled by 2 / (|s| + 0.05), or they would fade near a singularity, which needs
    long steps. Each 0.05 keeps a quotient bounded there.
    """
    for i in range(len(q)):
        row, distance = inputs[i], 1e-24
        for axis in range(3):
            distance += ((targets[i, axis] - tips[i, axis]) / size) ** 2
        distance = math.sqrt(distance)
        row[0], row[1] = LOG_SCALE * math.log1p(distance / LINEAR_BELOW), distance
        for axis in range(3):
            error = (targets[i, axis] - tips[i, axis]) / size
            row[2 + axis], row[5 + axis] = error / distance, 2 * error
            row[8 + axis] = 2 * (tips[i, axis] - centre[axis]) / size
        gain = 2 * distance / (distance + 0.4)
        square = sum_x = sum_y = sum_z = 0.0
        for k in range(len(joints)):
            j, at, scale = joints[k], SHARED_INPUTS + JOINT_INPUTS * k, column_scale[k]
            x, y, z = scale * columns[i, j, 0], scale * columns[i, j, 1], scale * columns[i, j, 2]
            lever, angle = math.sqrt(x * x + y * y + z * z), turns[k] * q[i, j]
            alignment = 2 * (x * row[2] + y * row[3] + z * row[4]) / (lever + 0.05)
            sum_x, sum_y, sum_z = (
                sum_x + alignment * x,
                sum_y + alignment * y,
                sum_z + alignment * z,
            )
            row[at], row[at + 1] = spread[k] * (q[i, j] - middle[k]), 3 * lever
            row[at + 2], row[at + 3], row[at + 4] = math.sin(angle), math.cos(angle), alignment
            square += alignment * alignment
        scale = 2 / (math.sqrt(square) + 0.05)
        row[11] = math.log(scale)
        for k in range(len(joints)):
            j, at = joints[k], SHARED_INPUTS + JOINT_INPUTS * k
            along = columns[i, j, 0] * sum_x + columns[i, j, 1] * sum_y + columns[i, j, 2] * sum_z
            row[at + 5] = column_scale[k] * along / (row[at + 1] / 3 + 0.05) * scale
            row[at + 4] *= scale
            terms[i, 0, j] = gain
            terms[i, 1, j], terms[i, 2, j] = gain * row[at + 4], gain * row[at + 5]
