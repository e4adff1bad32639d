"""The feedback torque, with gains that suit any arm, state rate and delay."""

from collections.abc import Sequence

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.settings import ControllerSettings

MAX_BANDWIDTH = 30.0  # [rad/s]
BANDWIDTH_PER_HZ = 0.1  # a critically damped loop then survives 6 periods of unmeasured delay
LEAST_BANDWIDTH = 5.0  # [rad/s]: softer feedback loses against a link's own swing under gravity
DELAY_MARGIN = 0.25  # bandwidth x delay; the loop is unstable from 0.65, or 0.45 on a light arm
SHORT_DELAY = 0.01  # [s]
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
        self.delay = 0.0  # [s] from a state's measurement until its command acts
        self.more_inertia = np.zeros(arm.n_joints)  # [kg m^2] beyond the description's
        self.rotor_inertia = np.zeros(arm.n_joints)  # [kg m^2] of that, which is the gears'

    @property
    def is_automatic(self) -> bool:
        """Whether the gains are ours to choose."""
        return self._kp is None

    @property
    def lead(self) -> float:
        """[s] by which the model's torque is made early: the delay, but for its first SHORT_DELAY,
        which `auto` finds more finely."""
        return max(self.delay - SHORT_DELAY, 0.0)

    def bandwidth(self, period: float) -> np.ndarray:
        """Each joint's natural frequency in the home configuration [rad/s]."""
        if self._kp is None:
            return np.full(self._arm.n_joints, self.automatic_bandwidth(period))
        return np.sqrt(self._kp / self._arm.mass_matrix(self._arm.home).diagonal())

    def automatic_bandwidth(self, period: float) -> float:
        """w [rad/s] for states this far apart [s]. A held command is half a period late."""
        for_rate = min(max(BANDWIDTH_PER_HZ / period, LEAST_BANDWIDTH), MAX_BANDWIDTH)
        return min(for_rate, DELAY_MARGIN / max(self.delay + period / 2, period))

    def mass_matrix(self, position: np.ndarray) -> np.ndarray:
        """The description's, with what the arm is known to have beyond it: (n_joints, n_joints)."""
        mass = self._arm.mass_matrix(position)
        return mass + np.diag(self.more_inertia) if any(self.more_inertia.tolist()) else mass

    def implied_inertia(self, described: np.ndarray) -> np.ndarray:
        """The least inertia [kg m^2] of each joint without a payload. Given gains are taken to be
        no more than critically damped."""
        if self._kp is None or self._kd is None:
            return described + self.rotor_inertia
        return np.maximum(described, self._kd**2 / (4 * self._kp))

    def torque(
        self, position: np.ndarray, error: np.ndarray, error_rate: np.ndarray, period: float
    ) -> np.ndarray:
        """(n_joints,) [N m], for errors in [rad] and [rad/s]."""
        if self._kp is None:
            mass, bandwidth = self.mass_matrix(position), self.automatic_bandwidth(period)
            pull, damping = bandwidth * bandwidth * error, 2 * bandwidth * error_rate
            if pull.dot(pull) + damping.dot(damping) < self._modest:
                return mass.dot(pull + damping)
            # Ask no joint for more acceleration than its drive has. Otherwise the others push
            # against a motion that never comes, and one saturated joint sets them all flailing.
            most = self._arm.max_torque / mass.diagonal()
            return mass.dot(np.clip(np.clip(pull, -most, most) + damping, -most, most))
        kd = self._kd
        if kd is None:
            kd = OVERRIDE_DAMPING * np.sqrt(self._kp * self._arm.mass_matrix(position).diagonal())
        return self._kp * error + kd * error_rate


class ServoFeedback(Feedback):
    """What we know of a servo's own feedback: its torque law, or else only its bandwidth."""

    def __init__(self, arm: Arm, settings: ControllerSettings, known: bool):
        super().__init__(arm, settings)
        self.known = known
        self._assumed = np.full(arm.n_joints, settings.servo_bandwidth)

    def use_gains(self, kp: Sequence[float], kd: Sequence[float]) -> None:
        """The servo has told its gains, in chain order."""
        self._kp, self._kd, self.known = np.array(kp), np.array(kd), True

    def bandwidth(self, period: float) -> np.ndarray:
        return super().bandwidth(period) if self.known else self._assumed

    def torque(
        self, position: np.ndarray, error: np.ndarray, error_rate: np.ndarray, period: float
    ) -> np.ndarray:
        return super().torque(position, error, error_rate, period) if self.known else 0 * error
