"""The torque that the description says a motion needs."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.settings import ControllerSettings

FRICTION_SPEED = 0.02  # [rad/s] over which the URDF's Coulomb friction changes sign


class ModelTorque:
    """M(q) a + C(q, v) v + g(q) + friction(v), less g(q) where the arm adds that itself."""

    def __init__(self, arm: Arm, settings: ControllerSettings):
        self._arm = arm
        self.in_use = settings.use_model
        self.arm_compensates_gravity = bool(settings.arm_compensates_gravity)
        self._has_friction = bool(arm.damping.any() or arm.friction.any())

    def __call__(
        self, position: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray
    ) -> np.ndarray:
        arm = self._arm
        if not self.in_use:
            return np.zeros(arm.n_joints)
        torque = arm.inverse_dynamics(position, velocity, acceleration)
        if self.arm_compensates_gravity:
            torque -= arm.gravity_torque(position)
        if self._has_friction:
            torque += arm.damping * velocity + arm.friction * np.tanh(velocity / FRICTION_SPEED)
        return torque

    def left_out(self, position: np.ndarray) -> np.ndarray:
        """The gravity torque that neither this model nor the arm itself supplies [N m]."""
        if self.in_use or self.arm_compensates_gravity:
            return np.zeros(self._arm.n_joints)
        return self._arm.gravity_torque(position)
