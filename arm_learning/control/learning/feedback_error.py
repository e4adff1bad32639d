"""Feedback-error learning (Miyamoto, Kawato, Setoyama and Suzuki, 1988)."""

from collections.abc import Iterator

import numpy as np

from arm_learning.control.learning.features import PhysicalFeatures
from arm_learning.control.learning.feedforward import Arrays, FeedForward, Moment, Servo
from arm_learning.control.learning.samples import STILL_SPEED, Sample

RATE = 0.1  # a higher one chases the present move, and carries over to others less well
LEAD = 0.006  # [s]
PUBLISHED_RATE = 0.01
PAYLOAD_WEIGHT = 0.1  # its prior is so wide that it would drown the other terms


class FeedbackError(FeedForward):
    """An inverse model phi(desired motion) @ w, whose error signal is the feedback torque:

        w += rate phi' tau_fb / (1 + |phi_j|^2)

    Each joint's torque is in units of its stiffness, and phi's columns are scaled to what they
    could plausibly contribute. Normalising keeps the step stable however fast the move is.
    """

    gives_torque = needs_model = True
    _lead = LEAD

    def __init__(self, servo: Servo):
        super().__init__(servo)
        self._features = features = PhysicalFeatures(self.arm)
        self._parameters = np.zeros(features.size)
        self._prior = features.prior()
        self._prior[features.payload, features.payload] *= PAYLOAD_WEIGHT
        rng, pace = np.random.default_rng(0), self.arm.max_speed / 3  # fixed: it is a quadrature
        surveyed = [
            features.matrix(
                self.arm.random_configuration(rng), rng.normal(0, pace), rng.normal(0, 2 * pace)
            )
            for _ in range(32)
        ]
        self._typical = np.mean([(each @ self._prior * each).sum(1) for each in surveyed], axis=0)

    def torque(self, moment: Moment) -> np.ndarray:
        return self._features.torque(self._parameters, *self.reference.at(moment.time + self._lead))

    def observe(self, sample: Sample) -> Iterator[None]:
        position, velocity, acceleration = sample.desired
        phi = self._features.matrix(
            position + self._lead * velocity, velocity + self._lead * acceleration, acceleration
        )
        # The feedback torque, plus whatever part of our own was faded or cut off.
        error = sample.feedback + sample.learned - phi.dot(self._parameters)
        yield
        self._parameters = self._parameters + self._change(sample, phi, error)

    def arrays(self) -> Arrays:
        return {"parameters": self._parameters.copy()}

    def restore(self, arrays: Arrays) -> None:
        self._parameters = arrays["parameters"].copy()

    def _change(self, sample: Sample, phi: np.ndarray, error: np.ndarray) -> np.ndarray:
        direction = phi.dot(self._prior)
        # Near a reversal, friction is not the function of desired speed that phi takes it for.
        steady = np.abs(sample.desired[1]) > STILL_SPEED + sample.span * np.abs(sample.desired[2])
        norm = direction.dot(phi.T) + np.diag(self._typical)
        return RATE * np.linalg.solve(norm, error * steady * sample.responding).dot(direction)


class PublishedFeedbackError(FeedbackError):
    """Plain gradient descent on the feedback torque: no normalising, no lead, on every sample."""

    guarded = False
    _lead = 0.0

    def _change(self, sample: Sample, phi: np.ndarray, error: np.ndarray) -> np.ndarray:
        return PUBLISHED_RATE * (error / self._typical).dot(phi.dot(self._prior))
