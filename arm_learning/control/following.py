"""Noticing that the arm no longer follows: it is blocked, braked, or driven by something else."""

import math

import numpy as np

from arm_learning.arm.model import Arm

LONGEST_LAG = 0.2  # [s] by which a sound servo may trail its reference


class FollowingGuard:
    """|error| <= limit + LONGEST_LAG x the reference's recent speed, for each joint."""

    def __init__(self, arm: Arm, limit: float):
        self._names = arm.joint_names
        self._limit = limit * np.where(arm.prismatic, 0.1, 1.0)
        self._speed, self._time = np.zeros(arm.n_joints), 0.0

    def problem(self, time: float, error: np.ndarray, desired_velocity: np.ndarray) -> str:
        """Which joint has been left behind, in words, or ""."""
        fading = math.exp(-abs(time - self._time) / LONGEST_LAG)
        self._speed, self._time = np.maximum(np.abs(desired_velocity), fading * self._speed), time
        excess = np.abs(error) - self._limit - LONGEST_LAG * self._speed
        joint = int(excess.argmax())
        if excess[joint] <= 0:
            return ""
        return (
            f"{self._names[joint]} is {abs(error[joint]):.3f} from its reference, beyond "
            "max_following_error: it may be blocked, or the arm in a protective stop"
        )
