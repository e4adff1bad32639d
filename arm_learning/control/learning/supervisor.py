"""Running any learner safely: fading in, bounds, pauses, rollback, and fitting in slices."""

import collections
from collections.abc import Iterator

from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.learning.feedforward import Arrays, FeedForward, Servo
from arm_learning.control.learning.guard import EffortGuard, RepetitionGuard, Rollback, disagreement
from arm_learning.control.learning.moves import TAIL, Attempt, MoveResult, signature
from arm_learning.control.learning.output import Output
from arm_learning.control.learning.pauses import Pauses
from arm_learning.control.learning.samples import Sample, Step
from arm_learning.control.settings import LearningSettings
from arm_learning.settings import InputError

SHARE_WITH_MODEL, SHARE_WITHOUT = 0.6, 0.9  # of the torque limits
SLICES_NEEDED_BELOW = 0.0022  # [s] between states; with more, a whole job fits between two


class Supervisor:
    """Decides when a learner learns, and when its torque is applied."""

    def __init__(self, servo: Servo, learner: FeedForward, settings: LearningSettings):
        if learner.needs_model and not servo.model.in_use:
            raise InputError("use_model:=false needs feedforward cmac, ilc or none")
        self._reference, self.learner = servo.reference, learner
        share = SHARE_WITH_MODEL if servo.model.in_use else SHARE_WITHOUT
        bound = (settings.max_learned_share or share) * servo.arm.max_torque
        self.output = Output(servo, learner, bound)
        self.learns = settings.learn and type(learner) is not FeedForward
        self._pauses = Pauses(servo)
        # What was known at the last two calls of `confirm`.
        self.confirmed = self._candidate = learner.arrays()
        self.disagreement = ""  # why a doubted learner's torque is not applied
        self._repetitions = RepetitionGuard()
        self._servo, self._effort = servo, EffortGuard(learner, servo.arm.max_torque)
        self._move: Trajectory | None = None
        self._attempt: Attempt | None = None
        self._reviewing = 0  # moves that are still being learned from
        self._work: collections.deque[Iterator[None]] = collections.deque()
        self.moves, self.last_move = 0, MoveResult(0.0, 0.0)
        self.rollbacks, self.rollback_reason = 0, ""

    @property
    def paused(self) -> str:
        """Why learning is paused, or ""."""
        return self._pauses.reason

    @property
    def idle_since(self) -> float | None:
        """When the reference came to rest [s], once its last move has been learned from."""
        reference = self._reference
        pending = self._attempt or self._reviewing or self._move is not reference.move
        if pending or self.output.fading or reference.trajectory is None or reference.moving:
            return None
        return reference.trajectory.end

    def withhold(self) -> None:
        """Learn, but add nothing until one move has been made: that shows the error before."""
        self.output.withheld = True
        self.output.fade_in()

    def restore(self, arrays: Arrays) -> None:
        """Change what the learner knows, without a jump in torque."""
        self.learner.restore(arrays)
        self.output.fade_in()

    def go_back_to(self, arrays: Arrays) -> None:
        """Restore these arrays, beyond the reach of any rollback."""
        self.restore(arrays)
        self._work.clear()
        self.confirmed = self._candidate = arrays
        self._reviewing, self._repetitions = 0, RepetitionGuard()
        self._effort = EffortGuard(self.learner, self._servo.arm.max_torque)
        self._disturb()

    def confirm(self) -> None:
        """Only our torque moves the arm, so all that was learned until the last call is sound."""
        if self.learns:
            self.confirmed, self._candidate = self._candidate, self.learner.arrays()

    def undo_unconfirmed(self) -> None:
        """Some time before now, something else began to act on the arm."""
        if self.learns:
            self.go_back_to(self.confirmed)

    def verify(self, sample: Sample) -> bool:
        """Whether a doubted learner has now agreed with the resting arm, and so fades in."""
        if not self.output.doubted:
            return False
        found = disagreement(self.learner, sample) if self.learner.guarded else ""
        if found is None:
            return False
        if found:
            self.disagreement = self.disagreement or found
            return False
        self.output.doubted, self.disagreement = False, ""
        self.output.fade_in()
        return True

    def learn(self, step: Step, sample: Sample | None, may_learn: bool) -> None:
        """Keep the learned torque current and, if allowed, do one short slice of any fitting.

        Slices are counted in states and not in seconds, so a busy machine learns the same.
        """
        self._follow_moves(step)
        busy = self.output.prepare(step)
        if not may_learn:
            self._disturb()
            return
        if sample is not None and (self.learns or self.learner.gives_torque):
            self._work.append(self._digest(sample))
        whole = self._reference.period > SLICES_NEEDED_BELOW or len(self._work) > 3
        if self._work and (whole or not (busy or sample)):
            self._do_work(whole)

    def _do_work(self, whole: bool) -> None:
        """One slice of the oldest job, which then goes to the back; or all of that job."""
        job = self._work.popleft()
        for _ in job:
            if not whole:
                self._work.append(job)
                return

    def _digest(self, sample: Sample) -> Iterator[None]:
        self._pauses.update(sample)
        judged = self.learner.guarded and self._servo.feedback.known
        if self.paused:
            self._disturb()
        elif not self.learns:
            self.learner.replay(sample)
        elif not (judged and self._roll_back(self._effort.judge(sample))):
            yield from self.learner.observe(sample)

    def _follow_moves(self, step: Step) -> None:
        reference, attempt = self._reference, self._attempt
        changed = reference.move is not self._move
        if attempt is not None and (changed or reference.time > attempt.move.end + TAIL):
            self._attempt = None
            self._conclude(attempt)
        if changed:
            self._move = reference.move
            lag = reference.clock.lag_at(reference.stamp)
            self._attempt = None if self._move is None else Attempt(self._move, lag)
            self.learner.begin_move(self._move)
        if self._attempt is not None:
            self._attempt.add(reference.time, step.error)

    def _conclude(self, attempt: Attempt) -> None:
        result = attempt.result(self._reference.period)
        if result is not None:
            self.moves, self.last_move, self.output.withheld = self.moves + 1, result, False
            if self.learns and attempt.undisturbed:
                self._reviewing += 1
                self._work.append(self._review(attempt.move, result.rms_error))

    def _review(self, move: Trajectory, error: float) -> Iterator[None]:
        guarded, judge = self.learner.guarded, self._repetitions.judge
        if not (guarded and self._roll_back(judge(signature(move), error, self.learner))):
            yield
            yield from self.learner.end_move(move)
        self._reviewing -= 1

    def _roll_back(self, rollback: Rollback | None) -> bool:
        if rollback is not None:
            self.rollbacks, self.rollback_reason = self.rollbacks + 1, rollback.reason
            self.restore(rollback.arrays)
            self._disturb()
        return rollback is not None

    def _disturb(self) -> None:
        if self._attempt is not None:
            self._attempt.undisturbed = False
