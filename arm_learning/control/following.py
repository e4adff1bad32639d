"""Noticing that the arm no longer follows: it is blocked, braked, or driven by something else."""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState, Stillness

LONGEST_LAG = 0.2  # [s] by which a sound servo may trail its reference
HOPELESS = 3.0  # times the limit: a joint that is so much further behind is not waited for
MOVED_SHARE = 0.2  # of the limit: more than a servo sags under a new load, less than a jog
MOVED_STATES = 3  # in a row, so that one stray reading is no motion


class FollowingGuard:
    """|error| <= limit + LONGEST_LAG x the reference's recent speed, for each joint."""

    def __init__(self, arm: Arm, limit: float):
        self._names = arm.joint_names
        self.limit = limit * np.where(arm.prismatic, 0.1, 1.0)  # (n_joints,) [rad]
        self._least = float(self.limit.min())
        self._speed, self._time = np.zeros(arm.n_joints), 0.0
        self._since = math.inf  # [s] when the error went beyond the bound

    def problem(
        self, time: float, error: np.ndarray, desired_velocity: np.ndarray, patience: float
    ) -> str:
        """Which joint has been left behind for `patience` [s], in words, or ""."""
        if math.hypot(*error.tolist()) < self._least / 4:  # most steps end here
            self._since = math.inf
            return ""
        fading = math.exp(-abs(time - self._time) / LONGEST_LAG)
        self._speed, self._time = np.maximum(np.abs(desired_velocity), fading * self._speed), time
        excess = np.abs(error) - self.limit - LONGEST_LAG * self._speed
        joint = int(excess.argmax())
        self._since = min(self._since, time) if excess[joint] > 0 else math.inf
        if time - self._since < patience and (excess < HOPELESS * self.limit).all():
            return ""
        self._since = math.inf
        return (
            f"{self._names[joint]} is {abs(error[joint]):.3f} from its reference, beyond "
            "max_following_error: it may be blocked, or the arm in a protective stop"
        )


class RestingServo:
    """Where a position servo settles under a resting command, and whether it is moved from there.

    `offset` is command - measured when it was nearest [rad]. A command of measured + offset keeps
    the arm where it is, while one of the measured position would let it sag by the offset again.
    """

    def __init__(self, arm: Arm, following_limit: np.ndarray):
        self._names, self._tolerance = arm.joint_names, MOVED_SHARE * following_limit
        self._stillness, self._moved = Stillness(), 0
        self.settled = False
        self.offset = np.zeros(arm.n_joints)

    def restart(self) -> None:
        """The command is moving."""
        self._stillness, self.settled, self._moved = Stillness(), False, 0

    def problem(self, state: ArmState, command: np.ndarray) -> str:
        """Which joint has been moved away from the resting command, in words, or ""."""
        error = command - state.position
        if not self.settled:
            self.settled = self._stillness.update(state)
            self.offset = error if self.settled else self.offset
            return ""
        self.offset = np.where(np.abs(error) < np.abs(self.offset), error, self.offset)
        moved = np.abs(error) - np.abs(self.offset)
        self._moved = self._moved + 1 if (moved > self._tolerance).any() else 0
        if self._moved < MOVED_STATES:
            return ""
        return f"something else has moved {self._names[(moved / self._tolerance).argmax()]}"

    def command_for(self, position: np.ndarray) -> np.ndarray:
        """The command under which the arm stays at this measured position [rad]."""
        return position + np.clip(self.offset, -self._tolerance, self._tolerance)
