"""Noticing that learning has made things worse, and knowing what state to go back to."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arm_learning.arm.trajectory import at_rest
from arm_learning.control.learning.feedforward import Arrays, FeedForward, Moment
from arm_learning.control.learning.moves import MoveMemory
from arm_learning.control.learning.samples import SAMPLE_PERIOD, Sample

RECENT = 5  # repetitions whose median is the present error: single ones scatter
GROWN, LEAPT = 1.8, 5.0  # times the best error: for that median, and for two in a row
NEGLIGIBLE_ERROR = 1e-4  # [rad]
STRETCH = round(2.0 / SAMPLE_PERIOD)  # samples over which any motion is judged
NEGLIGIBLE_SHARE = 0.02  # of the torque limits
RESTING_SPEED = 0.1  # [rad/s]


class Rollback(NamedTuple):
    arrays: Arrays
    reason: str


@dataclass
class _History:
    best_arrays: Arrays
    best: float = math.inf  # [rad]
    errors: list[float] = field(default_factory=list)


class RepetitionGuard:
    """Compares a move's error with the best that the same move has had."""

    def __init__(self) -> None:
        self._histories: MoveMemory[_History] = MoveMemory()

    def judge(self, key: np.ndarray, error: float, learner: FeedForward) -> Rollback | None:
        """Call it before the learner has learned from the end of this move."""
        history = self._histories.get(key) or _History({})
        self._histories.put(key, history)
        if not history.errors and error > GROWN * history.best:
            history.best = math.inf  # the best state itself does badly now: the arm has changed
        history.errors = [*history.errors, error][-RECENT:]
        present = statistics.median(history.errors)
        settled = len(history.errors) == RECENT
        if present < history.best and (settled or math.isinf(history.best)):
            history.best, history.best_arrays = present, learner.arrays()
        best = max(history.best, NEGLIGIBLE_ERROR)
        if (settled and present > GROWN * best) or min(history.errors[-2:]) > LEAPT * best:
            history.errors = []
            reason = f"the error grew from {1e3 * history.best:.2f} to {1e3 * error:.2f} mrad"
            return Rollback(history.best_arrays, reason)
        return None


class EffortGuard:
    """Judges motion that never repeats. Without the learned torque, feedback would have to supply
    feedback + learned; if it now supplies twice that, it is fighting what was learned.
    """

    def __init__(self, learner: FeedForward, max_torque: np.ndarray):
        self._learner, self._max_torque = learner, max_torque
        self._blank = self._good = learner.arrays()
        self._with = self._without = 0.0
        self._count = self._bad_stretches = 0

    def judge(self, sample: Sample) -> Rollback | None:
        shares = sample.feedback / self._max_torque
        self._with += shares.dot(shares)
        shares += sample.learned / self._max_torque
        self._without += shares.dot(shares)
        self._count += 1
        if self._count < STRETCH:
            return None
        helped = self._with < self._without
        harmed = self._with > 4 * self._without + STRETCH * NEGLIGIBLE_SHARE**2
        self._with, self._without, self._count = 0.0, 0.0, 0
        self._bad_stretches = self._bad_stretches + 1 if harmed else 0
        if helped:
            self._good = self._learner.arrays()
        if self._bad_stretches < 2:
            return None
        # Should that state do harm as well, the arm has changed, and nothing learned still holds.
        good, self._good, self._bad_stretches = self._good, self._blank, 0
        return Rollback(good, "feedback was fighting the learned torque")


def disagreement(learner: FeedForward, sample: Sample) -> str | None:
    """How the learner's torque differs from what the resting arm needs: "" if it does not, and None
    if the arm is not resting. It may know only part of the load, and friction may hold any part of
    it, but it must not push where the arm needs no push.
    """
    if not learner.gives_torque:
        return ""
    if np.abs([sample.desired[1], sample.measured[1]]).max() > RESTING_SPEED:
        return None
    arm, position = learner.arm, sample.measured[0]
    learned = learner.torque(Moment(sample.time, at_rest(position), position))
    needed = sample.acting - learner.model(*sample.measured)
    slack = (
        1.5 * (learner.friction() + arm.friction) + 0.25 * np.abs(needed) + 0.01 * arm.max_torque
    )
    excess = np.abs(learned - np.clip(learned, np.minimum(needed, 0), np.maximum(needed, 0)))
    joint = int((excess / slack).argmax())
    if excess[joint] <= slack[joint]:
        return ""
    return (
        f"it gives {arm.joint_names[joint]} {learned[joint]:.2g} N m where the resting arm needs "
        f"{needed[joint]:.2g}"
    )
