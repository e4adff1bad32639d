"""Identifying payload, friction and delay on line, with a Kalman filter."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arm_learning.control.learning.features import PhysicalFeatures
from arm_learning.control.learning.samples import STILL_SPEED, Sample

DELAY_DOUBT, LONGEST_DELAY = 0.005, 0.03  # [s]
FRICTION_DRIFT = 0.003  # share by which friction may change in one sample
FRICTION_SCATTER, REST = 0.04, 20  # share by which it may change over a rest of so many samples
GENERAL_DRIFT = 1e-9  # share of the prior's variance that one sample adds
NOISE_MEMORY = 0.97
LEAST_NOISE = 0.03  # [rad/s^2], times a joint's inertia
MISFIT = 0.005  # share of a torque that averaging over a window gets wrong
SURPRISE = 60.0  # chi-square of a sample that may mean a new payload
OUTLIER = 4.0  # chi-square a joint beyond which a sample counts for less
STRADDLING, TRIAL = 3, 10  # samples after a surprise: that may span it; until it is believed


class Belief(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray


class _Fit:
    """How one sample fits a belief."""

    def __init__(self, belief: Belief, rows: np.ndarray, innovation: np.ndarray, noise: np.ndarray):
        self._belief, self._innovation = belief, innovation
        self._cross = rows.dot(belief.covariance)
        self._weights = np.linalg.inv(self._cross.dot(rows.T) + np.diag(noise))
        self.chi_square = float(innovation.dot(self._weights).dot(innovation))

    def posterior(self) -> Belief:
        discount = max(1.0, self.chi_square / (OUTLIER * len(self._innovation)))
        gain = self._weights.dot(self._cross) / discount
        covariance = self._belief.covariance - self._cross.T.dot(gain)
        return Belief(
            self._belief.mean + self._innovation.dot(gain), (covariance + covariance.T) / 2
        )

    def with_payload_moved(self) -> Belief:
        mean = self._belief.mean.copy()
        mean[:10] += self._innovation.dot(self._weights).dot(self._cross[:, :10])
        return self._belief._replace(mean=mean)


class Identifier:
    """sent torque - model(measured motion) = features(measured motion) @ parameters + delay tau'

    The last term holds because the torque that acts now was sent `delay` ago. This is recursive
    least squares in which each joint's noise is learned and friction drifts.

    A sample that only a new payload can explain starts a trial of that idea. The payload is first
    taken to be compact and in line with the tool, since a wild guess at the rest would spin a light
    wrist. If the old belief soon fits again, it was a knock, and the old belief comes back.
    """

    def __init__(self, features: PhysicalFeatures, max_torque: np.ndarray, known: np.ndarray):
        """`known` is the Coulomb friction that the model has already [N m]."""
        self._features, self._known_friction = features, known
        prior = np.pad(features.prior(), (0, 1))
        prior[-1, -1] = DELAY_DOUBT**2
        self._general_drift = GENERAL_DRIFT * prior
        self._any_payload, self._plain_payload = (
            np.pad(features.payload_prior(plain), (0, len(prior) - 10)) for plain in (False, True)
        )
        self._any_delay = np.diag(np.append(np.zeros(len(prior) - 1), LONGEST_DELAY**2))
        prior += self._plain_payload - self._any_payload
        self._least_noise = (LEAST_NOISE * features.inertia) ** 2
        self._coulomb = np.arange(features.coulomb.start, features.coulomb.stop)
        self._curves = np.zeros((len(known), len(prior)))  # which parameters are whose friction
        for joint, row in enumerate(self._curves):
            features.by_joint(row)[:4, joint] = 1.0
        self._rested = 0  # samples
        self._inertia = features.inertia  # [kg m^2] that the prior allows for
        self.belief = Belief(np.zeros(len(prior)), prior)
        self.noise = np.minimum(0.005 * max_torque, 5 * features.inertia) ** 2  # [N^2 m^2]
        self.mass_doubt = math.inf  # [kg], the least since the last surprise
        self._rival: Belief | None = None  # from before the surprise
        self._since_surprise = 0  # the first samples may be those of a pick-up too

    @property
    def delay(self) -> float:
        return min(max(float(self.belief.mean[-1]), 0.0), LONGEST_DELAY)

    def restore(self, belief: Belief, noise: np.ndarray, settled: bool) -> None:
        self.belief, self.noise, self._rival = belief, noise, None
        self._since_surprise, self._inertia = TRIAL * settled, self._features.inertia
        self.mass_doubt = abs(belief.covariance[0, 0]) ** 0.5

    def allow_for(self, inertia: np.ndarray) -> None:
        """Widen the prior of joints that turn out to have more inertia [kg m^2], and so gears."""
        if (inertia > 1.5 * self._inertia).any():
            features, before = self._features, self._inertia
            self._inertia = np.maximum(inertia, before)
            more = np.zeros(len(self.belief.mean))
            features.by_joint(more)[:] = features.joint_deviations(self._inertia) ** 2
            features.by_joint(more)[:] -= features.joint_deviations(before) ** 2
            self.belief = _widened(self.belief, np.diag(more))

    def variance_of(self, torque: np.ndarray) -> np.ndarray:
        """Of the noise on a sample with this torque, (n_joints,) [N^2 m^2]."""
        return self.noise + self._least_noise + (MISFIT * torque) ** 2

    def friction_curves(self) -> np.ndarray:
        """The parameters of each joint's whole friction, (n_joints, parameters)."""
        curves = self._curves * self.belief.mean
        curves[:, self._coulomb] += np.diag(self._known_friction)
        return curves

    def rows(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The regressor, and which joints slid one way throughout the sample."""
        position, velocity, acceleration = sample.measured
        sliding = np.abs(velocity) > STILL_SPEED + 0.5 * sample.span * np.abs(acceleration)
        matrix = self._features.matrix(position, velocity, acceleration)
        matrix[:, self._features.dry_friction] *= sliding[:, None]
        return np.concatenate([matrix, sample.acting_rate[:, None]], axis=1), sliding

    def update(
        self, rows: np.ndarray, sliding: np.ndarray, usable: np.ndarray, torque: np.ndarray
    ) -> bool:
        """Condition on the `usable` joints' torque. False while a new payload is on trial."""
        noise = self.variance_of(torque)
        # A joint at rest may be held by any friction up to its limit: only the excess is news.
        grip = None if sliding.all() else self._grip() * ~sliding

        def fit(belief: Belief, on_trial: bool) -> _Fit:
            innovation = torque - rows.dot(belief.mean)
            if grip is None:
                return _Fit(belief, rows, innovation, noise)
            innovation = usable * (innovation - np.minimum(np.maximum(innovation, -grip), grip))
            # A new payload must also explain why the joints at rest have not been moved by it.
            heard = usable if on_trial else innovation != 0
            return _Fit(belief, rows * heard[:, None], innovation, noise + grip**2)

        self._since_surprise += 1
        self.belief = self._next_belief(self._drifted(sliding), fit)
        if self._since_surprise <= STRADDLING:
            self.mass_doubt = math.inf
        else:
            self.mass_doubt = min(self.mass_doubt, abs(self.belief.covariance[0, 0]) ** 0.5)
            misfit = np.minimum((torque - rows.dot(self.belief.mean)) ** 2, 9 * noise)
            self.noise = self.noise + (1 - NOISE_MEMORY) * sliding * (misfit - self.noise)
        return self._since_surprise > TRIAL

    def _next_belief(self, belief: Belief, fit: Callable[[Belief, bool], _Fit]) -> Belief:
        rival = self._rival if self._since_surprise > STRADDLING else None
        if rival is not None and fit(rival, False).chi_square < OUTLIER * len(self.noise):
            belief, self._rival, self._since_surprise = rival, None, TRIAL + 1
        if self._since_surprise == TRIAL:
            belief, self._rival = _widened(belief, self._any_payload), None
        plain = fit(belief, self._since_surprise <= TRIAL)
        if plain.chi_square > SURPRISE and self._since_surprise > STRADDLING:
            wide = fit(_widened(belief, self._any_payload), True)
            if wide.chi_square < plain.chi_square / 4 and self._since_surprise < TRIAL:
                return wide.posterior()
            # After a burst of late states, the last commands have acted late as well.
            late = fit(_widened(belief, self._any_delay), False)
            if wide.chi_square < min(plain.chi_square, late.chi_square) / 4:
                self._rival, self._since_surprise = belief, 1
                plain = fit(_widened(belief, self._plain_payload), True)
        # Part old payload and part new: act on such a sample, but conclude nothing from it.
        return (
            plain.posterior() if self._since_surprise > STRADDLING else plain.with_payload_moved()
        )

    def _drifted(self, sliding: np.ndarray) -> Belief:
        """Only with motion: what is not excited must not be forgotten. A joint's whole friction
        curve rises and falls as one, a little as it slides and more over a rest."""
        if not sliding.any():
            self._rested += 1
            return self.belief
        drift = friction_drift(sliding, self._rested)
        self._rested = 0
        curves = self.friction_curves()
        return _widened(self.belief, self._general_drift + (curves.T * drift).dot(curves))

    def _grip(self) -> np.ndarray:
        """The most that friction could differ from the model's at rest [N m]."""
        breakaway = np.abs(self._features.friction(self.belief.mean, 0.0))
        doubt = np.sqrt(np.abs(self.belief.covariance[self._coulomb, self._coulomb]))
        return 1.5 * breakaway + 2 * (self._known_friction + doubt)


def friction_drift(sliding: np.ndarray, rested: int) -> np.ndarray:
    """The variance of the share by which each joint's friction changes in one sample, which
    follows `rested` samples of rest: (n_joints,)."""
    drift: np.ndarray = FRICTION_DRIFT**2 * sliding
    return drift + FRICTION_SCATTER**2 * min(rested / REST, 1) ** 2


def _widened(belief: Belief, covariance: np.ndarray) -> Belief:
    return Belief(belief.mean, belief.covariance + covariance)
