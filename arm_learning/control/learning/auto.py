"""`auto`: identify what physics can explain, tabulate what is left, and iterate on what repeats."""

from collections.abc import Iterator

import numpy as np

from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.learning.features import REVERSAL_SPEED, PhysicalFeatures
from arm_learning.control.learning.feedforward import Arrays, FeedForward, Moment, Servo
from arm_learning.control.learning.friction_level import FrictionLevel
from arm_learning.control.learning.identification import Belief, Identifier
from arm_learning.control.learning.ilc import ILC
from arm_learning.control.learning.moves import MoveMemory, signature
from arm_learning.control.learning.samples import Sample
from arm_learning.learners.cmac import CMAC

NOTICEABLE = 0.5  # [rad/s^2], times a joint's inertia: the least torque that is worth learning
RESIDUAL_TILE = 0.07  # [rad]; a tenth of that for a sliding joint, in metres
RESIDUAL_RATE, RESIDUAL_FIRST_RATE = 0.02, 0.3
UNSTICKING_GAIN, UNSTICKING_SHARE = 4.0, 0.8  # times the stiffness; of the friction at rest
TRUST = 3.0  # times the largest torque that a joint has been seen to lack
HARMLESS_SPEED = 1 / 3  # [rad/s] at which a wrong torque may drive a joint against its damping
REPORTED_SPEED = 0.3  # [rad/s] at which friction is reported


class Auto(FeedForward):
    """Three layers, each learning what the ones before it leave:

    1. payload, link masses, friction and delay, by `Identifier`: these hold for any move;
    2. a CMAC on each joint's own angle, for ripple and cable forces;
    3. ILC, from the second pass along a move.

    It adds nothing at all until the model is seen to be wrong.
    """

    needs_model = True

    def __init__(self, servo: Servo):
        super().__init__(servo)
        arm = self.arm
        self._features = PhysicalFeatures(arm)
        self._identifier = Identifier(self._features, arm.max_torque, arm.friction)
        self._residual = CMAC(arm.n_joints, [[[j]] for j in range(arm.n_joints)], bits=14)
        self._tiles = 1 / (RESIDUAL_TILE * np.where(arm.prismatic, 0.1, 1.0))
        self._missing = np.zeros(arm.n_joints)  # [N m], the most that the model has been off
        self._ilc = ILC(servo)
        self._level = FrictionLevel(arm.n_joints)  # only while it does not learn
        self._seen: MoveMemory[bool] = MoveMemory()

    def torque(self, moment: Moment) -> np.ndarray:
        mean, (desired, velocity, _) = self._identifier.belief.mean, moment.desired
        if self._level.excess.any():
            mean = mean + self._level.excess.dot(self._identifier.friction_curves())
        # The whole model is evaluated for the time at which the command will act.
        lead = self.feedback.lead
        delay = self._identifier.delay + lead
        ahead = self.reference.at(moment.time + delay)
        motion = (moment.position + delay * velocity, ahead[1], ahead[2])
        torque = self._features.torque(mean, *motion) + self.model(*motion)
        given = self.reference.at(moment.time + lead) if lead else moment.desired
        torque -= self.model(moment.position + lead * velocity, given[1], given[2])
        if min(np.abs(ahead[1]).tolist()) < 4 * REVERSAL_SPEED:
            resting = 1.0 - np.abs(np.tanh(ahead[1] / REVERSAL_SPEED))
            torque += resting * self._unsticking(moment.position, desired - moment.position)
        torque += self._residual.predict(ahead[0] * self._tiles)
        # A wrong guess at a payload would spin a light wrist within one step, so each joint gets
        # no more than its own record supports.
        damping = 2 * self.feedback.automatic_bandwidth(self.reference.period)
        bound = TRUST * self._missing + HARMLESS_SPEED * damping * self._features.inertia
        return np.minimum(np.maximum(torque, -bound), bound)

    def _unsticking(self, position: np.ndarray, error: np.ndarray) -> np.ndarray:
        """At rest, friction would hold a joint short of its goal. Push toward that with most of the
        friction, and never all: what is left of it then stops the joint from hunting."""
        limit = UNSTICKING_SHARE * self.friction()
        push = self.feedback.torque(position, error, 0 * error, self.reference.period)
        return np.minimum(np.maximum(UNSTICKING_GAIN * push, -limit), limit)

    def friction(self) -> np.ndarray:
        return np.maximum(self._features.friction(self._identifier.belief.mean, 0.0), 0.0)

    def shift(self) -> Trajectory | None:
        return self._ilc.shift()

    def observe(self, sample: Sample) -> Iterator[None]:
        yield from self._ilc.observe(sample)
        unexplained = sample.acting - self.model(*sample.measured)
        self._missing = np.maximum(self._missing, np.abs(unexplained))
        self.gives_torque |= bool((np.abs(unexplained) > NOTICEABLE * self._features.inertia).any())
        if not self.gives_torque:
            return
        identifier, place = self._identifier, sample.measured[0] * self._tiles
        unexplained += self._change_over_delay(sample)
        identifier.allow_for(self.feedback.implied_inertia(self._features.inertia))
        rows, sliding = identifier.rows(sample)
        yield
        torque = unexplained - self._residual.predict(place)
        if identifier.update(rows, sliding, sample.responding, torque) and sliding.any():
            yield
            left = unexplained - rows.dot(identifier.belief.mean)
            self._residual.train(place, left, RESIDUAL_RATE * sliding, RESIDUAL_FIRST_RATE)

    def replay(self, sample: Sample) -> None:
        if not self.gives_torque:
            return
        identifier = self._identifier
        rows, sliding = identifier.rows(sample)
        torque = sample.acting - self.model(*sample.measured) + self._change_over_delay(sample)
        torque -= self._residual.predict(sample.measured[0] * self._tiles)
        friction = (rows * identifier.friction_curves()).sum(axis=1)
        missed = torque - rows.dot(identifier.belief.mean)
        noise = identifier.variance_of(torque)
        self._level.update(friction, missed, noise, sliding & sample.responding)

    def _change_over_delay(self, sample: Sample) -> np.ndarray:
        """The change of torque [N m] over the part of the delay that `Identifier` finds."""
        return (self.feedback.delay - self.feedback.lead) * sample.acting_rate

    def begin_move(self, move: Trajectory | None) -> None:
        self._ilc.begin_move(move)

    def end_move(self, move: Trajectory) -> Iterator[None]:
        """The first pass's error is mostly what the other layers have just learned."""
        key = signature(move)
        if self._seen.get(key) or self._ilc.tables.get(key) is not None:
            yield from self._ilc.end_move(move)
        self._seen.put(key, True)

    def arrays(self) -> Arrays:
        return self._ilc.arrays() | {
            "awake": np.array(self.gives_torque),
            "missing": self._missing * self.gives_torque,
            "parameters": self._identifier.belief.mean.copy(),
            "covariance": self._identifier.belief.covariance.copy(),
            "noise": self._identifier.noise.copy(),
            "residual_weights": self._residual.weights.copy(),
            "residual_visits": self._residual.visits.copy(),
        }

    def restore(self, arrays: Arrays) -> None:
        self._ilc.restore(arrays)
        self._level = FrictionLevel(self.arm.n_joints)
        self.gives_torque = bool(arrays["awake"])
        self._missing = arrays["missing"].copy()
        belief = Belief(arrays["parameters"].copy(), arrays["covariance"].copy())
        self._identifier.restore(belief, arrays["noise"].copy(), settled=self.gives_torque)
        self._residual.weights[:] = arrays["residual_weights"]
        self._residual.visits[:] = arrays["residual_visits"]

    def findings(self) -> dict[str, float | list[float]]:
        """Only what stands clear of its uncertainty."""
        identifier, features = self._identifier, self._features
        mean, doubt = (
            identifier.belief.mean,
            np.sqrt(np.abs(identifier.belief.covariance.diagonal())),
        )
        found: dict[str, float | list[float]] = {}
        if abs(mean[0]) > max(3 * identifier.mass_doubt, 0.003 * features.capacity):
            found["payload_kg"] = round(float(mean[0]), 2 + (abs(mean[0]) < 1))
        friction = features.friction(mean, REPORTED_SPEED)
        if (friction > np.maximum(3 * doubt[features.coulomb], 0.003 * self.arm.max_torque)).any():
            found["friction_nm"] = [round(each, 2) + 0.0 for each in friction.tolist()]
        if identifier.delay > max(3 * doubt[-1], 5e-4):
            found["delay_s"] = round(identifier.delay + self.feedback.lead, 4)
        return found
