"""Rigid-body physics on Pinocchio, with friction that sticks and stops that stop."""

import numpy as np

from arm_learning.arm.model import Arm

_HELD = 1e12  # [kg m^2] added to a stuck joint, so that one solve also gives its holding torque


class BuiltinEngine:
    """Semi-implicit Euler. Friction is implicit, so it is stable on the lightest wrist:

        (M + h D) v+ = M v + h (tau - C v - g - f),    q+ = q + h v+

    where f is the Coulomb torque of a sliding joint, and whatever holds a stuck one still.
    A mechanical stop is friction without bound, on one side.
    """

    def __init__(self, arm: Arm, start: np.ndarray, step: float):
        self.arm, self._step = arm, step
        self.position, self.velocity = start.copy(), np.zeros(arm.n_joints)
        self._viscous = np.diag(step * arm.damping)
        self._no_acceleration = np.zeros(arm.n_joints)
        self._has_friction = bool(arm.friction.any())
        self._at_a_stop = True  # until the first step has looked

    def step(self, torque: np.ndarray) -> None:
        arm = self.arm
        mass = arm.mass_matrix(self.position)
        bias = arm.inverse_dynamics(self.position, self.velocity, self._no_acceleration)
        momentum = mass @ self.velocity + self._step * (torque - bias)
        if self._has_friction or self._at_a_stop:
            self.velocity = self._stick_or_slip(mass + self._viscous, momentum)
        else:
            self.velocity = np.linalg.solve(mass + self._viscous, momentum)
        free = self.position + self._step * self.velocity
        self.position = np.minimum(np.maximum(free, arm.hard_lower), arm.hard_upper)
        self._at_a_stop = bool(((free <= arm.hard_lower) | (free >= arm.hard_upper)).any())

    def _stick_or_slip(self, mass: np.ndarray, momentum: np.ndarray) -> np.ndarray:
        """Guess each joint's direction (0 if stuck), solve, and correct until it holds."""
        arm = self.arm
        coulomb = self._step * arm.friction  # [N m s]
        may_rise, may_fall = self.position < arm.hard_upper, self.position > arm.hard_lower
        direction = np.sign(self.velocity) * (may_rise & may_fall)
        for _ in range(2 * arm.n_joints + 1):
            stuck = direction == 0
            velocity = np.linalg.solve(
                mass + np.diag(_HELD * stuck), momentum - coulomb * direction
            )
            wanted = np.sign(velocity)
            breaks_free = (_HELD * np.abs(velocity) > coulomb) & np.where(
                wanted > 0, may_rise, may_fall
            )
            corrected = np.where(stuck, wanted * breaks_free, direction * (wanted == direction))
            if (corrected == direction).all():
                break
            direction = corrected
        return velocity * ~stuck

    def close(self) -> None:
        """There is nothing to release."""
