"""The feedback torque, with gains that suit any arm and state rate."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.settings import ControllerSettings

MAX_BANDWIDTH = 30.0  # [rad/s]
BANDWIDTH_PER_HZ = 0.1  # a critically damped loop then survives 6 periods of delay
OVERRIDE_DAMPING = 1.6


class Feedback:
    """tau = M(q) (w^2 e + 2 w e'), with e = reference - measured.

    Scaling by the mass matrix gives every joint the same critically damped response of bandwidth
    w, from a 3 kg m^2 shoulder to a 1e-4 kg m^2 wrist. With `kp` set it is tau = Kp e + Kd e'.
    """

    known = True  # false for a servo that keeps its torque to itself

    def __init__(self, arm: Arm, settings: ControllerSettings):
        self._arm = arm
        self._kp = arm.per_joint("kp", settings.kp) if settings.kp else None
        self._kd = arm.per_joint("kd", settings.kd) if settings.kd else None
        inertia = np.maximum(arm.mass_matrix(arm.home).diagonal(), 1e-12)
        self._modest = (0.25 * np.min(arm.max_torque / inertia)) ** 2  # [rad^2/s^4]

    def bandwidth(self, period: float) -> np.ndarray:
        """Each joint's natural frequency in the home pose [rad/s]."""
        if self._kp is None:
            return np.full(self._arm.n_joints, _automatic_bandwidth(period))
        return np.sqrt(self._kp / self._arm.mass_matrix(self._arm.home).diagonal())

    def torque(
        self, position: np.ndarray, error: np.ndarray, error_rate: np.ndarray, period: float
    ) -> np.ndarray:
        mass = self._arm.mass_matrix(position)
        if self._kp is None:
            bandwidth = _automatic_bandwidth(period)
            pull, damping = bandwidth * bandwidth * error, 2 * bandwidth * error_rate
            if pull.dot(pull) + damping.dot(damping) < self._modest:
                return mass.dot(pull + damping)
            # Ask no joint for more acceleration than its drive has. Otherwise the others push
            # against a motion that never comes, and one saturated joint sets them all flailing.
            most = self._arm.max_torque / mass.diagonal()
            return mass.dot(np.clip(np.clip(pull, -most, most) + damping, -most, most))
        kd = self._kd
        if kd is None:
            kd = OVERRIDE_DAMPING * np.sqrt(self._kp * mass.diagonal())
        return self._kp * error + kd * error_rate


def _automatic_bandwidth(period: float) -> float:
    return min(MAX_BANDWIDTH, BANDWIDTH_PER_HZ / period)
