"""The torque law: one step for each joint state."""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.control.feedback import Feedback
from arm_learning.control.reference import Reference
from arm_learning.control.settings import ControllerSettings

FULL_TORQUE_TIME = 0.1  # [s]: on a Franka this gives 870 N m/s, under its reflex at 1000
FRICTION_SPEED = 0.02  # [rad/s] over which the URDF's Coulomb friction changes sign


class Controller:
    """tau = M(q) a + C(q, v) v + g(q) + friction(v) + feedback, within limits on it and its rate.

    q is measured; v and a are the reference's. The result is always finite.
    """

    def __init__(self, arm: Arm, settings: ControllerSettings):
        arm.require_dynamics()
        self._arm = arm
        self.reference = Reference(arm)
        self._feedback = Feedback(arm, settings)
        self._arm_compensates_gravity = bool(settings.arm_compensates_gravity)
        self._has_friction = bool(arm.damping.any() or arm.friction.any())
        self._max_rate = arm.max_torque / FULL_TORQUE_TIME
        if settings.max_torque_rate:
            self._max_rate = arm.per_joint("max_torque_rate", settings.max_torque_rate)
        self._min_torque = -arm.max_torque
        self._state: ArmState | None = None
        self.torque = np.zeros(arm.n_joints)  # [N m], the last command
        self.error = np.zeros(arm.n_joints)  # [rad], reference - measured

    def step(self, state: ArmState) -> np.ndarray:
        last = self._state
        if last is not None and state.time == last.time and (state.position == last.position).all():
            return self.torque  # the same state sent again gets the same answer
        desired = self.reference.advance(state)
        self.error = desired[0] - state.position
        torque = self._model_torque(state.position, desired[1], desired[2])
        torque += self._feedback.torque(
            state.position, self.error, desired[1] - state.velocity, self.reference.period
        )
        if not math.isfinite(sum(torque.tolist())):
            return self.torque
        if last is not None:  # the first command must carry the arm at once
            change = self._max_rate * self.reference.period
            torque = np.minimum(np.maximum(torque, self.torque - change), self.torque + change)
        self.torque = np.minimum(np.maximum(torque, self._min_torque), self._arm.max_torque)
        self._state = state
        return self.torque

    def _model_torque(
        self, position: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray
    ) -> np.ndarray:
        arm = self._arm
        torque = arm.inverse_dynamics(position, velocity, acceleration)
        if self._arm_compensates_gravity:
            torque -= arm.gravity_torque(position)
        if self._has_friction:
            torque += arm.damping * velocity + arm.friction * np.tanh(velocity / FRICTION_SPEED)
        return torque
