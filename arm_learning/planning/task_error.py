"""What a search tries to get the tool to: a point, or a point and an orientation."""

import math

import numpy as np

from arm_learning.arm.model import Arm

TURN_LENGTH = 0.2  # of the arm's reach: a radian of orientation counts as this much distance


def turn_length(arm: Arm) -> float:
    """[m/rad]"""
    return TURN_LENGTH * float(arm.levers.max())


def pose_vector(arm: Arm, position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """A full pose as (12,) [m]. Rotation matrices a small angle apart differ by sqrt(2) times it,
    so plain distance between these vectors weighs position against orientation."""
    return np.concatenate([position, rotation.ravel() * (turn_length(arm) / math.sqrt(2))])


class TaskError:
    """The distance [m] from the tool to `target`, which is a point (3,) or a `pose_vector`."""

    def __init__(self, arm: Arm, target: np.ndarray):
        self._arm, self.point, self._point = arm, target[:3], target[:3].tolist()
        self.has_orientation = len(target) > 3
        if self.has_orientation:
            self.turn_length = turn_length(arm)
            self.rotation = target[3:].reshape(3, 3) * (math.sqrt(2) / self.turn_length)
            self._rotation = self.rotation.ravel().tolist()

    @property
    def joints(self) -> np.ndarray:
        """Which joints have any effect on the distance."""
        return (self._arm.levers > 1e-6) | self.has_orientation

    def norm(self, pose: np.ndarray) -> float:
        tool = self._arm.tip_pose(pose)
        distance = math.dist(tool.translation.tolist(), self._point)
        if self.has_orientation:
            turn = math.dist(tool.rotation.ravel().tolist(), self._rotation)
            return math.hypot(distance, self.turn_length / math.sqrt(2) * turn)
        return distance
