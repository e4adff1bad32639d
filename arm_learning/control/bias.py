"""The torque that carries what neither the model nor a learner knows: the integral term."""

import math

import numpy as np

LEAK_TIME = 0.15  # [s]
HANDOVER_TIME = 0.6  # [s] for a learner to take up a new load, or to fade in


class Bias:
    """A slowly changing torque, (n_joints,) [N m], which hands over to a learner without a bump."""

    def __init__(self, n_joints: int):
        self.torque = self._zero = np.zeros(n_joints)
        self._handover_until = -math.inf  # [s]
        self._learned_before = self._offered = self._taken = self._zero

    def offer(self, now: float, learned: np.ndarray) -> None:
        """For a while, what a learner adds in the bias's direction comes off the bias. Otherwise a
        load that both know of would be carried twice, and thrown up."""
        self._handover_until, self._learned_before = now + HANDOVER_TIME, learned
        self._offered, self._taken = self.torque, self._zero

    def hand_over(self, now: float, learned: np.ndarray) -> None:
        """Call it with each new learned torque."""
        if 0.0 < self._handover_until - now <= HANDOVER_TIME:
            lower, upper = np.minimum(self._offered, 0.0), np.maximum(self._offered, 0.0)
            taken = np.minimum(np.maximum(learned - self._learned_before, lower), upper)
            self.torque, self._taken = self.torque - (taken - self._taken), taken

    def set(self, torque: np.ndarray) -> None:
        """Start again from this torque."""
        self.torque, self._handover_until = torque, -math.inf

    def leak(self, elapsed: float) -> None:
        """Let feedback take the load over, for a controller without an integral term."""
        if self.torque is not self._zero:
            self.torque = self.torque * math.exp(-elapsed / LEAK_TIME)
            if max(np.abs(self.torque).tolist()) < 1e-9:
                self.torque = self._zero
