"""A learner's torque as the control step gets it: bounded, faded, and ready in advance."""

import math

import numpy as np

from arm_learning.control.learning.feedforward import FeedForward, Moment, Servo
from arm_learning.control.learning.samples import Step

FADE_TIME = 0.3  # [s]
HORIZON = 0.006  # [s] between evaluations, or the states' period if that is longer


class Output:
    """The learner is asked between steps, about a moment just ahead. The step only interpolates,
    so it takes the same short time with any learner, and the torque never jumps.
    """

    def __init__(self, servo: Servo, learner: FeedForward, bound: np.ndarray):
        self._reference, self._feedback, self._learner = servo.reference, servo.feedback, learner
        self._lower, self._upper = -bound, bound
        self._zero = self._from = self._to = self._change = self._faded_out = np.zeros(len(bound))
        self._start, self._span = -math.inf, HORIZON
        self._fade = 1.0  # how much of the learner's torque is in use
        self.withheld = False  # until one move has shown the error without learning
        self.doubted = False  # until the learner is seen to agree with the resting arm

    @property
    def fading(self) -> bool:
        return self._fade < 1.0 and not (self.withheld or self.doubted)

    def torque(self) -> np.ndarray:
        """For the reference's present time [N m]. Do not write to the result."""
        share = (self._reference.time - self._start) / self._span
        if self._change is self._zero or not 0.0 <= share < 1.0:
            return self._to
        return self._from + share * self._change

    def ahead(self, moment: Moment) -> np.ndarray:
        """The learner's bounded torque for any later moment, without the fade."""
        if self.withheld or self.doubted or not self._learner.gives_torque:
            return self._zero
        return self._bounded(self._learner.torque(moment))

    def fade_in(self) -> None:
        """From the present torque to whatever the learner says from now on."""
        self._faded_out, self._fade = self._to, 0.0

    def doubt(self) -> None:
        """Give no torque from now on. The caller must carry the load in its place."""
        self.doubted = True
        self._from = self._to = self._change = self._zero

    def prepare(self, step: Step) -> bool:
        """Look ahead, if the next step would otherwise have nothing. Returns whether it did."""
        now, period = self._reference.time, self._reference.period
        if self.withheld or self.doubted or 0.0 <= now - self._start < self._span - period / 2:
            return False
        self._start, self._span = now, period * max(1, round(HORIZON / period))
        wanted = self._wanted(step)
        if wanted is self._zero and self._to is self._zero:
            self._fade = min(1.0, self._fade + self._span / FADE_TIME)
            self._change = self._zero
            return False
        if self._fade < 1.0:
            self._fade = min(1.0, self._fade + self._span / FADE_TIME)
            wanted = self._faded_out + self._fade * (wanted - self._faded_out)
        self._from, self._to, self._change = step.learned, wanted, wanted - step.learned
        return True

    def _wanted(self, step: Step) -> np.ndarray:
        learner, time = self._learner, self._start + self._span
        shift = learner.shift()
        if shift is None and not learner.gives_torque:
            return self._zero
        desired = self._reference.at(time)
        moment = Moment(time, desired, desired[0] - step.error)
        torque = learner.torque(moment) if learner.gives_torque else self._zero
        if shift is not None:
            offset, period = shift.at(time), self._reference.period
            torque = torque + self._feedback.torque(moment.position, offset[0], offset[1], period)
        return self._bounded(torque)

    def _bounded(self, torque: np.ndarray) -> np.ndarray:
        if not math.isfinite(sum(torque.tolist())):
            return self._zero
        return np.minimum(np.maximum(torque, self._lower), self._upper)
