"""Rigid-body physics on Pinocchio, with friction that sticks and stops that stop."""

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm

_HELD = 1e9  # [kg m^2] added to a stuck joint, so that one solve also gives its holding torque


class BuiltinEngine:
    """Semi-implicit Euler. Friction is implicit, so it is stable on the lightest wrist:

        (M + h D) v+ = M v + h (tau - C v - g - f),    q+ = q + h v+

    where f is the Coulomb torque of a sliding joint, and whatever holds a stuck one still.
    A mechanical stop is friction without bound, on one side. What is added to M's diagonal goes in
    as rotor inertia, so that one pass of the articulated-body algorithm solves it.
    """

    def __init__(self, arm: Arm, start: np.ndarray, step: float):
        self.arm, self._step = arm, step
        self.position, self.velocity = start.copy(), np.zeros(arm.n_joints)
        self._sliding = arm.model.copy()
        self._sliding.armature = self._rotors = arm.model.armature + step * arm.damping
        self._sticking, self._data = self._sliding.copy(), self._sliding.createData()
        self._has_friction = bool(arm.friction.any())
        self._at_a_stop = True  # until the first step has looked

    def step(self, torque: np.ndarray, more_friction: np.ndarray | None = None) -> None:
        """See `Engine.step`."""
        arm = self.arm
        torque = torque - arm.damping * self.velocity
        if self._has_friction or self._at_a_stop:
            friction = arm.friction if more_friction is None else arm.friction + more_friction
            self.velocity = self._stick_or_slip(torque, friction)
        else:
            self.velocity = self._next_velocity(self._sliding, torque)
        self.position = free = self.position + self._step * self.velocity
        self._at_a_stop = any(((free <= arm.hard_lower) | (free >= arm.hard_upper)).tolist())
        if self._at_a_stop:
            self.position = np.clip(free, arm.hard_lower, arm.hard_upper)

    def _next_velocity(self, model: pin.Model, torque: np.ndarray) -> np.ndarray:
        acceleration = pin.aba(model, self._data, self.position, self.velocity, torque)
        return self.velocity + self._step * acceleration

    def _stick_or_slip(self, torque: np.ndarray, friction: np.ndarray) -> np.ndarray:
        """Guess each joint's direction (0 if stuck), solve, and correct until it holds."""
        arm, direction = self.arm, np.sign(self.velocity)
        if not self._at_a_stop and all(direction.tolist()):  # mostly, all just slide on
            velocity = self._next_velocity(self._sliding, torque - friction * direction)
            if min((velocity * direction).tolist()) > 0:
                return velocity
        may_rise, may_fall = self.position < arm.hard_upper, self.position > arm.hard_lower
        direction *= may_rise & may_fall
        for _ in range(2 * arm.n_joints + 1):
            stuck = direction == 0
            held = _HELD / self._step * stuck
            self._sticking.armature = self._rotors + _HELD * stuck
            drive = torque - friction * direction - held * self.velocity
            velocity = self._next_velocity(self._sticking, drive)
            wanted = np.sign(velocity)
            may_move = np.where(wanted > 0, may_rise, may_fall)
            breaks_free = (held * np.abs(velocity) > friction) & may_move
            corrected = np.where(stuck, wanted * breaks_free, direction * (wanted == direction))
            if corrected.tolist() == direction.tolist():
                break
            direction = corrected
        return velocity * ~stuck

    def close(self) -> None:
        """There is nothing to release."""
