"""Identifying payload, friction and delay on line, with a Kalman filter."""

import numpy as np

from arm_learning.control.learning.features import PhysicalFeatures
from arm_learning.control.learning.samples import STILL_SPEED, Sample

DELAY_DOUBT, LONGEST_DELAY = 0.005, 0.03  # [s]
FRICTION_DRIFT = 0.003  # share by which Coulomb friction may change in one sample
GENERAL_DRIFT = 1e-9  # share of the prior's variance that one sample adds
NOISE_MEMORY = 0.97
LEAST_NOISE = 0.03  # [rad/s^2], times a joint's inertia
MISFIT = 0.005  # share of a torque that averaging over a window gets wrong
SURPRISE = 60.0  # chi-square of a sample that means the payload has changed
OUTLIER = 4.0  # chi-square a joint beyond which a sample counts for less


class Identifier:
    """sent torque - model(measured motion) = features(measured motion) @ parameters + delay tau'

    The last term holds because the torque that acts now was sent `delay` ago. This is recursive
    least squares in which each joint's noise is learned, friction drifts, and a sample that only a
    new payload can explain makes the payload unknown again.
    """

    def __init__(self, features: PhysicalFeatures, max_torque: np.ndarray, known: np.ndarray):
        """`known` is the Coulomb friction that the model has already [N m]."""
        self._features, self._known_friction = features, known
        self._prior = np.pad(features.prior(), (0, 1))
        self._prior[-1, -1] = DELAY_DOUBT**2
        self._payload_prior = np.zeros_like(self._prior)
        self._payload_prior[:10, :10] = self._prior[:10, :10]
        self._least_noise = (LEAST_NOISE * features.inertia) ** 2
        self._coulomb = np.arange(features.coulomb.start, features.coulomb.stop)
        self.mean, self.covariance = np.zeros(features.size + 1), self._prior.copy()
        self.noise = np.minimum(0.005 * max_torque, 5 * features.inertia) ** 2  # [N^2 m^2]

    @property
    def delay(self) -> float:
        return min(max(float(self.mean[-1]), 0.0), LONGEST_DELAY)

    def rows(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The regressor, and which joints slid one way throughout the sample."""
        position, velocity, acceleration = sample.measured
        sliding = np.abs(velocity) > STILL_SPEED + 0.5 * sample.span * np.abs(acceleration)
        matrix = self._features.matrix(position, velocity, acceleration)
        matrix[:, self._coulomb[0] : self._coulomb[0] + 3 * len(velocity)] *= sliding[:, None]
        return np.concatenate([matrix, sample.sent_rate[:, None]], axis=1), sliding

    def update(
        self, rows: np.ndarray, sliding: np.ndarray, usable: np.ndarray, torque: np.ndarray
    ) -> bool:
        """Condition on the `usable` joints' unexplained torque. False if it was a surprise."""
        self._drift(sliding)
        innovation = torque - rows.dot(self.mean)
        noise = self.noise + self._least_noise + (MISFIT * torque) ** 2
        if not sliding.all():  # a joint at rest may be held by any friction up to its limit
            grip = self._grip() * ~sliding
            innovation -= np.minimum(np.maximum(innovation, -grip), grip)
            usable = usable & (innovation != 0)
            rows, innovation, noise = rows * usable[:, None], innovation * usable, noise + grip**2
        expected = self._condition(rows, innovation, noise)
        misfit = np.minimum((torque - rows.dot(self.mean)) ** 2, 9 * noise)
        self.noise = self.noise + (1 - NOISE_MEMORY) * sliding * (misfit - self.noise)
        return expected

    def _condition(self, rows: np.ndarray, innovation: np.ndarray, noise: np.ndarray) -> bool:
        cross, weights, surprise = _innovate(self.covariance, rows, innovation, noise)
        expected = surprise < SURPRISE
        if not expected:
            reopened = self.covariance + self._payload_prior
            if _innovate(reopened, rows, innovation, noise)[2] < surprise / 4:
                self.covariance = reopened
                cross, weights, surprise = _innovate(reopened, rows, innovation, noise)
        gain = weights.dot(cross) / max(1.0, surprise / (OUTLIER * len(rows)))
        self.mean = self.mean + innovation.dot(gain)
        covariance = self.covariance - cross.T.dot(gain)
        self.covariance = 0.5 * (covariance + covariance.T)
        return expected

    def _drift(self, sliding: np.ndarray) -> None:
        """Only with motion: what is not excited must not be forgotten."""
        if sliding.any():
            coulomb = self._coulomb
            friction = self.mean[coulomb] + self._known_friction
            self.covariance = self.covariance + GENERAL_DRIFT * self._prior
            self.covariance[coulomb, coulomb] += (FRICTION_DRIFT * friction * sliding) ** 2

    def _grip(self) -> np.ndarray:
        """The most that friction could differ from the model's at rest [N m]."""
        breakaway = np.abs(self._features.friction(self.mean, 0.0))
        doubt = np.sqrt(self.covariance[self._coulomb, self._coulomb])
        return 1.5 * breakaway + 2 * (self._known_friction + doubt)


def _innovate(
    covariance: np.ndarray, rows: np.ndarray, innovation: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """H P, the inverse of S = H P H' + R, and the chi-square of the innovation."""
    cross = rows.dot(covariance)
    weights = np.linalg.inv(cross.dot(rows.T) + np.diag(noise))
    return cross, weights, float(innovation.dot(weights).dot(innovation))
