"""What a worn drive adds to plain Coulomb and viscous friction."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.simulation.settings import PlantSettings

STRIBECK_SPEED = 0.15  # [rad/s] over which static friction falls to sliding friction
RIPPLE_FREQUENCIES = (15.0, 40.0)  # [rad of phase per rad of the joint]
REST_SPEED, REST_TIME = 0.02, 0.35  # [rad/s], [s]: such a rest parts one run from the next


class Wear:
    """With F and B the true arm's Coulomb and viscous friction, each joint feels

        -s F (1 + stribeck exp(-(v / 0.15)^2)) sign(v) - s B v + ripple F sin(w q + phase)

    where s ~ N(1, scatter^2) is drawn anew at each rest. The engine has F and B; this is the rest.
    """

    def __init__(self, true_arm: Arm, settings: PlantSettings, rng: np.random.Generator):
        self._coulomb, self._viscous = true_arm.friction, true_arm.damping
        self._stribeck = (settings.stribeck or 0.0) * self._coulomb
        self._ripple = (settings.ripple or 0.0) * self._coulomb
        self._scatter, self._rng = settings.friction_scatter or 0.0, rng
        self._frequency = rng.uniform(*RIPPLE_FREQUENCIES, true_arm.n_joints)
        self._phase = rng.uniform(0.0, 2 * np.pi, true_arm.n_joints)
        self._rested = REST_TIME
        self._draw_scatter()

    def torques(
        self, position: np.ndarray, velocity: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For one `step` [s]: the torque on each joint, and the rise of its Coulomb friction, both
        (n_joints,) [N m].
        """
        squared = velocity * velocity
        rested = self._rested + step if max(squared.tolist()) < REST_SPEED**2 else 0.0
        if self._rested < REST_TIME <= rested:
            self._draw_scatter()
        self._rested = rested
        torque = self._ripple * np.sin(self._frequency * position + self._phase)
        stribeck = self._scaled_stribeck * np.exp(squared * (-1 / STRIBECK_SPEED**2))
        return torque - self._more_viscous * velocity, self._more_coulomb + stribeck

    def _draw_scatter(self) -> None:
        change = self._rng.normal(0.0, self._scatter, len(self._coulomb))
        self._more_coulomb, self._more_viscous = change * self._coulomb, change * self._viscous
        self._scaled_stribeck = (1 + change) * self._stribeck
