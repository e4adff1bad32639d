"""What the arm has beyond its description, as far as feedback and contact detection need it."""

from typing import NamedTuple

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.learning.features import PhysicalFeatures
from arm_learning.control.learning.identification import Belief
from arm_learning.control.learning.samples import Sample
from arm_learning.control.model_torque import FRICTION_SPEED

LINK_STD = 0.25  # of each link's mass, as a share of it
# Of a joint's own terms (friction, two Stribeck terms, viscous, rotor), per N m of its limit.
JOINT_STD = (0.05, 0.015, 0.015, 0.04, 0.01)
DRIFT = 0.003  # share by which friction may change in one sample of sliding, as it warms up
LEAST_NOISE, FIRST_NOISE = 0.1, 2.0  # [rad/s^2], times a joint's inertia
MISFIT = 0.03  # share of the torque beyond the description's that these terms get wrong
TIMING_STD = 0.004  # [s] of the measured delay
NOISE_MEMORY = 0.95
OUTLIER = 4.0  # chi-square a joint beyond which a sample counts for less
SLIDING_SPEED = 0.03  # [rad/s]; slower, friction may be anywhere within its limit
STICTION = 1.2  # friction at rest, over that of slow sliding
CONTACT_RADIUS = 0.06  # share of the arm's reach by which a force may miss the tool point
TRUST_SAMPLES = 20  # undisturbed ones, after which a belief is trusted: 0.4 s
CONFIDENCE = 3.0  # standard deviations by which an inertia is understated, for stable gains


class Residual(NamedTuple):
    """What one sample leaves unexplained."""

    force: np.ndarray  # (3,) [N] on the tool, in the base frame
    force_std: float  # [N] along that force
    rows: np.ndarray  # (n_joints, parameters): the regressor
    beyond: np.ndarray  # (n_joints,) [N m] that the description does not explain
    noise: np.ndarray  # (n_joints,) [N^2 m^2]
    sliding: np.ndarray  # (n_joints,) bool


class _Knowledge(NamedTuple):
    belief: Belief
    missed: np.ndarray  # (n_joints,) [N m] that it left unexplained in its last sample


class DynamicsObserver:
    """A Kalman filter on payload, link masses, friction and rotor inertia, with a wide prior:

        acting torque - description(q, v, a) = features(q, v, a) @ parameters - J(q)' force

    The force is measured against a trusted belief, that of a moment ago. The latest would take
    up a force that grows slowly, bit by bit.

    It is part of the feedback, like an integrator: it always runs, is never saved, and adds no
    feed-forward. It gives the gains their inertia, and tells a force from an error of the model.
    """

    def __init__(self, arm: Arm, arm_compensates_gravity: bool, max_force: float):
        self._arm, self._arm_compensates_gravity = arm, arm_compensates_gravity
        self._features = features = PhysicalFeatures(arm)
        deviations = np.zeros(features.size)
        deviations[features.links] = LINK_STD
        features.by_joint(deviations)[:] = np.outer(JOINT_STD, arm.max_torque)
        self._any_payload = np.pad(features.payload_prior(), (0, features.size - 10))
        prior = Belief(np.zeros(features.size), np.diag(deviations**2) + self._any_payload)
        self._least_noise = (LEAST_NOISE * features.inertia) ** 2
        self._noise = np.minimum(FIRST_NOISE * features.inertia, 0.005 * arm.max_torque) ** 2
        self._force_precision = np.eye(3) / (3 * max_force) ** 2
        self._moment_variance = (CONTACT_RADIUS * arm.levers.max() * max_force) ** 2
        unit = np.eye(features.size)  # friction is linear in the parameters
        self._slow_friction = np.array(
            [features.friction(each, 3 * SLIDING_SPEED) for each in unit]
        ).T
        self._stuck_for = np.zeros(arm.n_joints)  # samples
        first = _Knowledge(prior, np.zeros(arm.n_joints))
        self._latest = self._candidate = self._trusted = first
        self._since_candidate = 0  # samples

    @property
    def payload(self) -> tuple[float, float]:
        """The mass at the tool [kg], and its standard deviation."""
        mean, covariance = self._latest.belief
        return float(mean[0]), abs(float(covariance[0, 0])) ** 0.5

    def compare(self, sample: Sample) -> Residual:
        """The force on the tool that best explains what the belief does not."""
        arm, (position, velocity, acceleration) = self._arm, sample.measured
        sliding = np.abs(velocity) > SLIDING_SPEED + 0.5 * sample.span * np.abs(acceleration)
        rows = self._features.matrix(position, velocity, acceleration)
        rows[:, self._features.dry_friction] *= sliding[:, None]
        beyond = sample.acting - arm.inverse_dynamics(position, velocity, acceleration)
        beyond -= arm.damping * velocity + sliding * arm.friction * np.tanh(
            velocity / FRICTION_SPEED
        )
        if self._arm_compensates_gravity:
            beyond += arm.gravity_torque(position)
        predicted = rows.dot(self._trusted.belief.mean)
        noise = self._noise + self._least_noise + MISFIT**2 * np.maximum(predicted**2, beyond**2)
        noise += (TIMING_STD * sample.acting_rate) ** 2
        # Friction holds a resting joint against anything up to its grip: only more is a force's.
        grip, unexplained = ~sliding * self._breakaway(), beyond - predicted
        excess = unexplained - np.clip(unexplained, -grip, grip)
        jacobian = arm.pose_jacobian(position)
        spread = rows.dot(self._trusted.belief.covariance).dot(rows.T)
        spread += np.diag(noise + np.where(excess == 0.0, grip, grip / 4) ** 2)
        spread += self._moment_variance * jacobian[3:].T.dot(jacobian[3:])
        weighted = np.linalg.solve(spread, jacobian[:3].T).T
        covariance = np.linalg.inv(weighted.dot(jacobian[:3].T) + self._force_precision)
        force = covariance.dot(weighted.dot(-excess))
        variance = force.dot(covariance).dot(force) / (force.dot(force) + 1e-12)
        noise += grip**2 / 3
        return Residual(force, abs(variance) ** 0.5, rows, beyond, noise, sliding)

    def absorb(self, residual: Residual) -> None:
        """Condition on a sample in which nothing touched the arm."""
        rows, sliding, (mean, covariance) = residual.rows, residual.sliding, self._latest.belief
        # A resting joint is held by the same friction in each sample, so repeats tell ever less.
        self._stuck_for = ~sliding * (self._stuck_for + 1)
        noise = residual.noise * np.maximum(self._stuck_for, 1.0) ** 2
        drift = np.zeros(len(mean))
        self._features.by_joint(drift)[:-1] = DRIFT * sliding * self._features.by_joint(mean)[:-1]
        covariance = covariance + np.diag(drift**2)
        cross = rows.dot(covariance)
        weights = np.linalg.inv(cross.dot(rows.T) + np.diag(noise))
        innovation = residual.beyond - rows.dot(mean)
        chi_square = innovation.dot(weights).dot(innovation)
        gain = weights.dot(cross) / max(1.0, chi_square / (OUTLIER * len(noise)))
        change, covariance = innovation.dot(gain), covariance - cross.T.dot(gain)
        belief = Belief(mean + change, (covariance + covariance.T) / 2)
        self._latest = _Knowledge(belief, innovation - rows.dot(change))
        left = np.minimum(self._latest.missed**2, 9 * noise)
        self._noise = self._noise + (1 - NOISE_MEMORY) * sliding * (left - self._noise)
        self._since_candidate += 1
        if self._since_candidate >= TRUST_SAMPLES:
            self._trusted, self._candidate, self._since_candidate = self._candidate, self._latest, 0

    def doubt_the_latest(self) -> None:
        """Go back to the trusted belief: the latest samples were not of our torque alone."""
        self._latest = self._candidate = self._trusted
        self._since_candidate = 0

    def trust_the_latest(self) -> None:
        """The latest belief is right, although it is new."""
        self._trusted = self._candidate = self._latest
        self._since_candidate = 0

    def expect_new_payload(self) -> None:
        """The tool may hold anything now."""
        mean, covariance = self._latest.belief
        self._latest = self._latest._replace(belief=Belief(mean, covariance + self._any_payload))
        self._stuck_for[:] = 0

    def holding_torque(self, position: np.ndarray) -> np.ndarray:
        """What the arm needs to rest here, beyond the description's gravity torque [N m]. As far as
        the belief is uncertain, it is corrected by what it missed in its last sample."""
        rest, (mean, covariance) = np.zeros(len(position)), self._trusted.belief
        rows = self._features.matrix(position, rest, rest)
        margin = CONFIDENCE * _deviations(rows, covariance)
        return rows.dot(mean) + np.clip(self._trusted.missed, -margin, margin)

    def rotor_inertia(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each joint's rotor can add to the description [kg m^2]."""
        mean, deviation = (self._features.by_joint(each)[-1] for each in self._mean_and_std())
        least = np.maximum(mean - CONFIDENCE * deviation, 0.0)
        return least, np.maximum(mean + CONFIDENCE * deviation, 0.0)

    def more_inertia(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least, and the most that is likely, that each joint has beyond the description's
        inertia, from its rotor and the payload together [kg m^2]."""
        rows = self._features.inertia_rows(position)
        estimate = rows.dot(self._latest.belief.mean)
        deviation = _deviations(rows, self._latest.belief.covariance)
        least = np.maximum(estimate - CONFIDENCE * deviation, 0.0)
        return least, np.maximum(estimate + deviation, 0.0)

    def _mean_and_std(self) -> tuple[np.ndarray, np.ndarray]:
        return self._latest.belief.mean, np.sqrt(np.abs(self._latest.belief.covariance.diagonal()))

    def _breakaway(self) -> np.ndarray:
        """The most friction that can hold a resting joint [N m]."""
        mean, covariance = self._trusted.belief
        likely = np.abs(self._slow_friction.dot(mean) + self._arm.friction)
        return STICTION * likely + 2 * _deviations(self._slow_friction, covariance)


def _deviations(rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The standard deviation of each element of rows @ parameters."""
    return np.sqrt(np.abs((rows.dot(covariance) * rows).sum(axis=1)))
