"""The two outputs that send trajectories: positions alone, and positions with torque."""

from collections.abc import Callable

import numpy as np

from arm_learning.arm.command import Command, ServoReport
from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.authority import Mode
from arm_learning.control.commands import SPACING, densely
from arm_learning.control.feedback import ServoFeedback
from arm_learning.control.following import RestingServo
from arm_learning.control.gate import TorqueGate
from arm_learning.control.learning.feedforward import FeedForward, Moment, Servo
from arm_learning.control.learning.output import FADE_TIME
from arm_learning.control.learning.samples import Step
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.control.trajectory_controller import DISPLACED, TrajectoryController

SETTLING = 0.5  # [s] that a servo in effort mode gets to bring back a joint which a load has swung


class PositionTrajectoryController(TrajectoryController):
    """`output:=trajectory`. The servo is stiff and tells nothing of its torque."""

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        learner: Callable[[Servo], FeedForward] = FeedForward,
        learning: LearningSettings | None = None,
    ):
        feedback = ServoFeedback(arm, settings, known=False)
        super().__init__(arm, settings, feedback, learner, learning, sends_torque=False)
        self._resting = RestingServo(arm, self._following.limit)

    def follow(self, trajectory: Trajectory) -> None:
        """Without reports, the arm may have been jogged by less than releases it."""
        is_idle = self.mode is Mode.ACTIVE and not self.reference.moving and self._resting.settled
        if is_idle and self.state is not None and self._fresh_report() is None:
            assert self.gate.motion is not None
            position = self._resting.command_for(self.state.position)
            if np.abs(position - self.gate.motion.goal).max() > DISPLACED:
                self._rest_at(position)
        super().follow(trajectory)

    def _on_foreign_hold(self, report: ServoReport) -> None:
        if self._command_is_moving():
            super()._on_foreign_hold(report)
        else:  # as after its cmd_timeout
            self._rest_at(report.position)

    def _may_take_over(self) -> bool:
        """Not while the servo's report shows the state to be wrong."""
        report = self._fresh_report()
        if report is not None and self.state is not None and self.mode is not Mode.ACTIVE:
            gap = np.abs(report.position - self.state.position)
            if (gap >= self._following.limit).any():
                return False
        return super()._may_take_over()

    def _first_hold(self, state: ArmState) -> np.ndarray:
        report, position = self._fresh_report(), self._resting.command_for(state.position)
        if report is not None and np.abs(report.position - position).max() < 10 * DISPLACED:
            return report.position
        return position

    def _yield(self, state: ArmState) -> None:
        """The command is led back to the arm, through the gate."""
        self.reference.hold(self._yielding.origin)
        self._yielding.left = 0.0

    def _make_command(self, window: Trajectory) -> Command:
        return Command(window)

    def _adapt(self, step: Step) -> Step:
        assert self.gate.motion is not None
        if self._command_is_moving():
            self._resting.restart()
        elif problem := self._resting.problem(step.state, self.gate.motion.goal):
            self._let_go(problem)
        return step

    def _watches_following(self) -> bool:
        """If a resting servo is not where it was, something else has moved it."""
        is_there = (np.abs(self._resting.offset) < self._following.limit).all()
        return not (self._resting.settled and is_there) and super()._watches_following()

    def _patience(self) -> float:
        return 0.0


class EffortTrajectoryController(TrajectoryController):
    """`output:=trajectory_effort`. The servo adds a PD law to our model's and learned torque."""

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        learner: Callable[[Servo], FeedForward] = FeedForward,
        learning: LearningSettings | None = None,
        *,
        gains_known: bool = False,
    ):
        feedback = ServoFeedback(arm, settings, gains_known)
        super().__init__(arm, settings, feedback, learner, learning, sends_torque=True)
        self._torque_gate = TorqueGate(arm, settings)
        self._learned: Command | None = None  # the last command, with the learned torque alone

    def _first_hold(self, state: ArmState) -> np.ndarray:
        """The torque that holds the arm now goes from the servo's spring into our feed-forward."""
        report, executing, position = self._fresh_report(), self.gate.executing, state.position
        if report is not None and self.feedback.known:
            stretch, period = report.position - position, self.reference.period
            holding = self.feedback.torque(position, stretch, self._zero, period)
            if executing is not None and executing.effort is not None and self.gate.is_ours(report):
                holding += executing.effort[-1]
            self._bias.set(holding - self._model(position, self._zero, self._zero))
            self.learning.output.doubt()
        elif executing is not None:
            self._float(position)
        self._learned = None
        return position

    def _find_place(self, state: ArmState, before: float) -> None:
        super()._find_place(state, before)
        if self._learned is not None and self.gate.executing is not None:
            self._learned = self._learned._replace(motion=self.gate.executing.motion)

    def _yield(self, state: ArmState) -> None:
        """The position is a spring's anchor, and moving it onto the arm takes the force off."""
        assert self.gate.executing is not None
        age = self.reference.time - self.gate.executing.motion.start
        if self.reference.moving or age >= SPACING:
            self._rest_at(self._yielding.anchor(state.position))
            self._float(state.position)
            self._learned, self._renew_now = None, True

    def _may_change_at_rest(self) -> bool:
        in_use = self._learned is not None and bool(np.any(self._learned.effort))
        return self.mode is Mode.ACTIVE and (in_use or self.learning.learner.gives_torque)

    def _make_command(self, window: Trajectory) -> Command:
        motion, output, executing = densely(window), self.learning.output, self.gate.executing
        times = (motion.start + motion.offsets).tolist()
        learned = np.array(
            [
                output.ahead(Moment(time, knot, knot[0]))
                for time, knot in zip(times, motion.knots, strict=True)
            ]
        )
        self._bias.hand_over(motion.start, learned[0])
        added = learned + self._bias.torque
        effort = added + [self._model(*knot) for knot in motion.knots]
        before = learned[0] if self._learned is None else self._learned.effort_at(motion.start)
        if executing is not None and executing.effort is not None:
            fading = np.maximum(1 - motion.offsets / FADE_TIME, 0)[:, None]
            effort += fading * (executing.effort_at(motion.start) - effort[0])
            learned += fading * (before - learned[0])
        self._learned = Command(motion, learned)
        return Command(motion, self._torque_gate.admit_profile(effort, motion.offsets))

    def _account(self, state: ArmState, desired: np.ndarray) -> Step:
        """The torque that the servo makes of our command, which is what learners train on."""
        executing = self.gate.executing
        if not self._driving or executing is None or self._learned is None:
            return super()._account(state, desired)
        ahead, learned = executing.effort_at(state.time), self._learned.effort_at(state.time)
        sent = executing.motion.at(state.time)
        errors = sent[0] - state.position, sent[1] - state.velocity
        torque = ahead + self.feedback.torque(state.position, *errors, self.reference.period)
        torque = np.clip(torque, -self._arm.max_torque, self._arm.max_torque)
        if self.feedback.known:
            self.torque = torque
        model = ahead - learned - self._bias.torque
        return Step(state, desired, self.error, torque, model, learned, torque)

    def _adapt(self, step: Step) -> Step:
        if self._command_is_moving():
            self._bias.leak(self.reference.period)
        return step

    def _patience(self) -> float:
        return SETTLING if self.feedback.known else 0.0
