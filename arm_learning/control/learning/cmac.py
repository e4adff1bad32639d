"""Inverse dynamics in a CMAC (Miller, 1987). It needs no model: with none, it learns it all."""

from collections.abc import Iterator

import numpy as np

from arm_learning.control.learning.feedforward import Arrays, FeedForward, Moment, Servo
from arm_learning.control.learning.samples import STILL_SPEED, Sample
from arm_learning.learners.cmac import CMAC, Table

POSE_TILE, SPEED_TILE, ACCELERATION_TILE = 1.2, 1.0, 10.0  # [rad], [rad/s], [rad/s^2]
FINE_TILE = 0.1  # [rad]
REVERSAL_SPEED = 0.03  # [rad/s]
LEAD = 0.006  # [s]: friction must be met a little before the joint reverses
RATE, FIRST_RATE = 0.03, 0.3
REPLAYS, MEMORY = 2, 1000  # old samples trained on for each new one, and how many are kept
PUBLISHED_RATE = 0.3
_GOLDEN = 0.6180339887498949


class _Miller(FeedForward):
    """Recall at the desired state; train at the measured state, with the torque that was sent."""

    gives_torque = True
    table: CMAC

    def arrays(self) -> Arrays:
        return {"cmac_weights": self.table.weights.copy(), "cmac_visits": self.table.visits.copy()}

    def restore(self, arrays: Arrays) -> None:
        self.table.weights[:], self.table.visits[:] = arrays["cmac_weights"], arrays["cmac_visits"]

    def _unexplained(self, sample: Sample) -> np.ndarray:
        return sample.acting - self.model(*sample.measured)


class AdditiveCMAC(_Miller):
    """A joint's torque is the sum of four tables, one for each kind of term in an arm's dynamics:
    the pose (gravity), pose and accelerations (inertia), its speed (friction), its angle (ripple).

    Successive samples are nearly alike, so earlier ones are replayed among them.
    """

    def __init__(self, servo: Servo):
        super().__init__(servo)
        n = self.arm.n_joints
        pose, speed, acceleration, angle = np.arange(4 * n).reshape(4, n).tolist()
        outputs: list[list[Table]] = [
            [pose, pose + acceleration, [speed[j]], [angle[j]]] for j in range(n)
        ]
        self.table = CMAC(4 * n, outputs)
        self._scale = 1 / np.array([[POSE_TILE], [SPEED_TILE], [ACCELERATION_TILE], [FINE_TILE]])
        self._memory: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._seen = self._replayed = 0

    def torque(self, moment: Moment) -> np.ndarray:
        return self.table.predict(self._inputs(self.reference.at(moment.time + LEAD)))

    def observe(self, sample: Sample) -> Iterator[None]:
        if np.abs(sample.desired[1]).max() < STILL_SPEED / 10:
            return  # a long rest would crowd all else out, and friction at rest is no function
        example = (
            self._inputs(sample.measured),
            self._unexplained(sample),
            RATE * sample.responding,
        )
        slot = self._seen % MEMORY
        self._memory[slot : slot + 1], self._seen = [example], self._seen + 1
        self.table.train(*example, FIRST_RATE)
        for _ in range(REPLAYS):
            yield
            self._replayed += 1  # the golden ratio spreads the picks more evenly than chance
            if self._memory:
                pick = int(self._replayed * _GOLDEN % 1 * len(self._memory))
                self.table.train(*self._memory[pick], FIRST_RATE)

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._memory, self._seen = [], 0

    def _inputs(self, motion: np.ndarray) -> np.ndarray:
        inputs = motion.take((0, 1, 2, 0), axis=0) * self._scale
        inputs[1] += np.tanh(motion[1] / REVERSAL_SPEED)  # so that few tiles span a reversal
        return inputs.ravel()


class PublishedCMAC(_Miller):
    """One table on every position, velocity and acceleration, trained once on each sample."""

    guarded = False

    def __init__(self, servo: Servo):
        super().__init__(servo)
        n = self.arm.n_joints
        self.table = CMAC(3 * n, [[range(3 * n)]] * n, layers=64, bits=17)
        self._scale = 1 / np.array([[POSE_TILE], [SPEED_TILE], [ACCELERATION_TILE]])

    def torque(self, moment: Moment) -> np.ndarray:
        return self.table.predict((moment.desired * self._scale).ravel())

    def observe(self, sample: Sample) -> Iterator[None]:
        inputs = (sample.measured * self._scale).ravel()
        self.table.train(inputs, self._unexplained(sample), PUBLISHED_RATE)
        yield from ()
