"""The task error: how far the tool is from a target point, or from a target pose."""

import math

import numpy as np

from arm_learning.arm.model import Arm

# A radian of orientation counts as this share of the arm's reach, so that one error in metres
# weighs the two alike on a desktop arm and on an industrial one.
CHARACTERISTIC_LENGTH = 0.2


def characteristic_length(arm: Arm) -> float:
    """The length L [m/rad] that turns an error of orientation into one of position."""
    return CHARACTERISTIC_LENGTH * float(arm.levers.max())


def pose_vector(arm: Arm, position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The pose (p, R) as the vector (p, L vec(R) / sqrt(2)), (12,) [m].

    Rotation matrices a small angle apart differ by sqrt(2) times it, so the Euclidean distance
    between two such vectors is the task error between their poses.
    """
    scale = characteristic_length(arm) / math.sqrt(2)
    return np.concatenate([position, rotation.ravel() * scale])


class TaskError:
    """The error [m] of the tool's pose (p(q), R(q)) from a target (p*, R*):

        |e(q)|^2 = |p(q) - p*|^2 + L^2 |R(q) - R*|_F^2 / 2

    `target` is a `pose_vector`, or a point (3,) [m], which has the first term alone.
    """

    def __init__(self, arm: Arm, target: np.ndarray):
        self._arm = arm
        self.point = target[:3]
        self._point = self.point.tolist()  # math.dist is several times faster on lists
        self.has_orientation = len(target) > 3
        if self.has_orientation:
            self.length = characteristic_length(arm)
            self.rotation = target[3:].reshape(3, 3) * (math.sqrt(2) / self.length)
            self._rotation = self.rotation.ravel().tolist()

    @property
    def joints(self) -> np.ndarray:
        """Which joints have any effect on the error, (n_joints,) of bool."""
        return (self._arm.levers > 1e-6) | self.has_orientation

    def norm(self, q: np.ndarray) -> float:
        """|e(q)| [m] in the configuration `q`, (n_joints,) [rad]."""
        tool = self._arm.tip_pose(q)
        distance = math.dist(tool.translation.tolist(), self._point)
        if not self.has_orientation:
            return distance
        chord = math.dist(tool.rotation.ravel().tolist(), self._rotation)
        return math.hypot(distance, self.length / math.sqrt(2) * chord)
