"""Following how much friction there is today, beside a model that is only replayed."""

import numpy as np

from arm_learning.control.learning.identification import FRICTION_SCATTER, friction_drift

LARGEST_CHANGE = 0.3  # share of the model's friction


class FrictionLevel:
    """A Kalman filter for each joint, on the share x by which its friction exceeds the model's:

        torque that the model misses = x * the model's friction + noise

    Friction differs by a few percent from one move to the next, and along each. `Identifier`
    follows that as it learns, so a saved model holds only the level of its last moment.
    """

    def __init__(self, n_joints: int):
        self.excess = np.zeros(n_joints)  # x
        self._variance = np.full(n_joints, FRICTION_SCATTER**2)
        self._rested = 0  # samples

    def update(
        self, friction: np.ndarray, missed: np.ndarray, noise: np.ndarray, sliding: np.ndarray
    ) -> None:
        """One sample: torques [N m] and the noise's variance, each (n_joints,). Only a joint that
        is `sliding` shows its friction."""
        if not sliding.any():
            self._rested += 1
            return
        self._variance += friction_drift(sliding, self._rested)
        self._rested = 0
        gain = sliding * self._variance * friction / (self._variance * friction**2 + noise)
        excess = self.excess + gain * (missed - self.excess * friction)
        self.excess = np.clip(excess, -LARGEST_CHANGE, LARGEST_CHANGE)
        self._variance *= 1 - gain * friction
