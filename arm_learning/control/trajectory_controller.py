"""The controller of an arm that takes trajectories: feedback is the servo's, so it outlives us."""

import math
from collections.abc import Callable

import numpy as np

from arm_learning.arm.command import Command, ServoReport
from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.authority import Mode
from arm_learning.control.commands import SPACING, WINDOW, densely, shifted
from arm_learning.control.controller import Controller
from arm_learning.control.feedback import ServoFeedback
from arm_learning.control.following import RestingServo
from arm_learning.control.gate import LONGEST_LATENCY, MotionGate, TorqueGate
from arm_learning.control.learning.feedforward import FeedForward, Moment, Servo
from arm_learning.control.learning.output import FADE_TIME
from arm_learning.control.learning.samples import Step
from arm_learning.control.reference import Reference, Stamp
from arm_learning.control.settings import ControllerSettings, LearningSettings

RENEWAL = 0.25  # [s] between commands while the reference moves, or the learned torque may
LEAD = 0.02  # [s] beyond the measured latency, for a command to arrive
LONGEST_GAP = 0.7  # [s] without states: the servo has a second of motion, so less is no fault
DISPLACED = 0.002  # [rad]: more than encoder noise
SETTLING = 0.5  # [s] that a servo in effort mode gets to bring back a joint which a load has swung


class TrajectoryController(Controller):
    """`command` is the reference plus any learned shift; `with_effort`, also the model's and the
    learned torque along it. It is a new object only when one is to be sent.
    """

    longest_blindness = 0.5  # some drivers read the arm only five times a second
    feedback: ServoFeedback

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        learner: Callable[[Servo], FeedForward] = FeedForward,
        learning: LearningSettings | None = None,
        *,
        with_effort: bool = False,
        gains_known: bool = False,
    ):
        feedback = ServoFeedback(arm, settings, with_effort and gains_known)
        parts = Reference(arm, LEAD, LONGEST_GAP), feedback, learner, learning
        super().__init__(arm, settings, *parts, sends_torque=with_effort)
        self._with_effort = with_effort
        self.gate, self._torque_gate = MotionGate(arm), TorqueGate(arm, settings)
        self._resting = RestingServo(arm, self._following.limit)
        self._driving = False  # whether the servo's trajectory is ours
        self._report: ServoReport | None = None
        self._sources: tuple[Trajectory | None, Trajectory | None] = (None, None)
        self._learned: Command | None = None  # the last command, with the learned torque alone
        self._renew_now = False
        self._zero = np.zeros(arm.n_joints)

    @property
    def command(self) -> Command | None:
        """The last that was made. Send each one once."""
        return self.gate.outgoing

    @property
    def holds_the_arm(self) -> bool:
        return self._driving

    def renew(self) -> None:
        """Make a new command at the next state, for a servo that may have missed the last."""
        self._renew_now = True

    def follow(self, trajectory: Trajectory) -> None:
        if self.mode is Mode.ACTIVE and not self.reference.moving:
            self._start_where_the_arm_is()
        super().follow(trajectory)

    def release(self, reason: str) -> None:
        """The servo finishes our stop, and holds the arm until it is given something else."""
        self._halt(reason)
        self.authority.release(reason)
        self._driving = False

    def hear_servo(self, report: ServoReport) -> None:
        """Keep in step with the servo's clock, and let go if its trajectory is someone else's."""
        self._report, reference = report, self.reference
        if self.gate.is_ours(report):
            reference.clock = self.gate.synchronise(report, reference.clock)
            return
        is_connecting = self.mode is Mode.CONNECTING
        if report.moving:
            if self._driving or self.mode is Mode.STOPPED:
                self._let_go("another client has sent the arm's controller a trajectory")
        elif self._driving and not is_connecting and not self.gate.is_on_its_way(report):
            if self._with_effort or self._command_is_moving():
                self._let_go("the arm's controller has given our trajectory up for a hold")
            else:  # as after its cmd_timeout
                self._rest_at(report.position)

    def hear_age(self, age: float) -> None:
        self.gate.age = age if 0.0 <= age < LONGEST_LATENCY else 0.0

    def set_heard(self, heard: bool) -> None:
        """An inactive controller discards what it is sent, and starts with a hold of its own."""
        self._driving &= heard or not self.heard
        super().set_heard(heard)

    def _halt(self, reason: str, silence: float = 0.0) -> None:
        """The stop goes out at once, since no further state may come."""
        executing, arrival = self.gate.executing, self.reference.lead + silence
        arrival = self.reference.time + arrival * self.reference.clock.rate
        if silence > LONGEST_GAP and executing and arrival > executing.motion.start + WINDOW:
            self.authority.stop(reason)  # the servo has begun the stop that ends each command
            return
        super()._halt(reason, silence)
        if self._driving:
            self._renew_if_due()

    def _let_go(self, reason: str) -> None:
        self._undo_unconfirmed()
        self.authority.release(reason)
        self._driving = False

    def _control(self, state: ArmState) -> Step | None:
        reference, before = self.reference, self.reference.time
        stamp = reference.advance(state.time)
        if stamp is Stamp.STALLED:
            if self.state is None or (state.position == self.state.position).all():
                return None  # the servo runs on the same clock, and has not moved on either
            reference.run_on()
        if not self._driving:
            reference.hold(state.position)
            if self._may_take_over():
                self._take_over(state)
        elif self._has_returned_elsewhere(state):
            self._let_go("the joint states have come back, far from where the arm was sent")
        elif stamp is Stamp.BREAK:
            self._find_place(state, before)
        elif self._yield_for:
            self._yield(state)
        elif self.mode is Mode.CONNECTING and not self.heard:
            self._follow_idle_arm(state)
        if self._driving:
            self._renew_if_due()
        desired = reference.at(reference.time)
        self.error = desired[0] - state.position
        return self._account(state._replace(time=reference.time), desired)

    def _coast(self, stamp: float) -> None:
        self.reference.advance(stamp)
        if self._driving:
            self._renew_if_due()

    def _has_returned_elsewhere(self, state: ArmState) -> bool:
        """Then it is unknown whether they or the servo are right, and the servo holds by itself."""
        if self._blind_for <= self.longest_blindness or self.reference.moving:
            return False
        error = self.reference.at(self.reference.time)[0] - state.position
        return bool((np.abs(error) > self._following.limit).any())

    def _may_take_over(self) -> bool:
        report = self._fresh_report()
        is_idle = self._stillness.still
        if report is not None and self.state is not None:  # which may show a state to be wrong
            is_near = np.abs(report.position - self.state.position) < self._following.limit
            is_idle &= not report.moving and (self._with_effort or bool(is_near.all()))
        return self.mode is Mode.ACTIVE or (self.mode is Mode.CONNECTING and is_idle)

    def _take_over(self, state: ArmState) -> None:
        """Begin with a hold under which the arm stays exactly where it is."""
        report, executing = self._fresh_report(), self.gate.executing
        position = self._resting.command_for(state.position)
        if not self._with_effort:
            if report is not None and np.abs(report.position - position).max() < 10 * DISPLACED:
                position = report.position
        elif report is not None and self.feedback.known:
            position, period = state.position, self.reference.period
            holding = self.feedback.torque(position, report.position - position, self._zero, period)
            if executing is not None and executing.effort is not None and self.gate.is_ours(report):
                holding += executing.effort[-1]
            self._bias.set(holding - self._model(position, self._zero, self._zero))
            self.learning.output.doubt()
        elif executing is not None:
            position = state.position
            self._float(position)
        self._rest_at(position)
        self._driving = self._renew_now = True
        self._learned = None

    def _follow_idle_arm(self, state: ArmState) -> None:
        """Until our hold takes effect, keep it on the arm."""
        if math.dist(self.reference.at(self.reference.time)[0], state.position) > DISPLACED / 10:
            self._rest_at(state.position)
            self._renew_now = True

    def _start_where_the_arm_is(self) -> None:
        """A position servo without reports may have been jogged by less than releases it."""
        if self._fresh_report() is not None:
            self.reference.lead = LEAD + round(self.gate.latency, 2)
        elif self.state is not None and self._resting.settled and not self._with_effort:
            assert self.gate.motion is not None
            position = self._resting.command_for(self.state.position)
            if np.abs(position - self.gate.motion.goal).max() > DISPLACED:
                self._rest_at(position)

    def _find_place(self, state: ArmState, before: float) -> None:
        """After a silence the servo has gone on along its command; after a jump of the clock it has
        not. The arm shows which. Brake from there. `before` [s] is the last state's path time."""
        reference, executing = self.reference, self.gate.executing
        assert executing is not None
        motion, now = executing.motion, reference.time
        reached = min((now, before), key=lambda t: math.dist(motion.at(t)[0], state.position))
        motion = motion.delayed(now - reached)
        self.gate.executing = executing._replace(motion=motion)
        self._learned = self._learned and self._learned._replace(motion=motion)
        reference.replace(motion.after(now))
        reference.brake()
        self._renew_now = True

    def _yield(self, state: ArmState) -> None:
        """In effort mode the position is a spring's anchor, and moving it onto the arm takes the
        force off at once. A position servo is led back through the gate."""
        assert self.gate.executing is not None
        if not self._with_effort:
            self.reference.hold(self._yield_from)
            self._yield_for = 0.0
        elif (
            self.reference.moving
            or self.reference.time - self.gate.executing.motion.start >= SPACING
        ):
            self._rest_at(self._yield_position(state))
            self._float(state.position)
            self._learned, self._renew_now = None, True

    def _rest_at(self, position: np.ndarray) -> None:
        self.reference.hold(position)
        self.gate.start_from(self.reference.time, position)

    def _fresh_report(self) -> ServoReport | None:
        report = self._report
        is_fresh = report is not None and abs(self.reference.stamp - report.time) < LONGEST_LATENCY
        return report if is_fresh else None

    def _command_is_moving(self) -> bool:
        motion, now = self.gate.motion, self.reference.time
        if motion is None or now >= motion.end:
            return False
        return bool(np.ptp(motion.after(now).knots[:, 0], axis=0).max() > 1e-5)

    def _renew_if_due(self) -> None:
        """A resting servo is sent nothing: each command replaces whatever else it was given."""
        reference, gate, now = self.reference, self.gate, self.reference.time
        assert reference.trajectory is not None
        sources = reference.trajectory, self.learning.learner.shift()
        if sources != self._sources:
            was_moving, self._sources = self._command_is_moving(), sources
            gate.admit(
                shifted(self._arm, *sources, now), now, reference.lead * reference.clock.rate
            )
            self._renew_now |= was_moving or self._command_is_moving()
        if self._renew_now or self._is_running_out(now):
            window = gate.window(now)
            command = self._with_torque(window) if self._with_effort else Command(window)
            gate.send(command, reference.stamp, reference.clock)
            self._renew_now = False

    def _is_running_out(self, now: float) -> bool:
        executing, motion = self.gate.executing, self.gate.motion
        assert executing is not None and motion is not None
        if now - executing.motion.start < RENEWAL:
            return False
        is_short = executing.motion.end < motion.end - RENEWAL / 10
        if is_short or not np.array_equal(executing.motion.goal, motion.goal):
            return self._command_is_moving()
        if not self._with_effort or self.mode is not Mode.ACTIVE:
            return False
        in_use = self._learned is not None and bool(np.any(self._learned.effort))
        return in_use or self.learning.learner.gives_torque

    def _with_torque(self, window: Trajectory) -> Command:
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
        executing, zero = self.gate.executing, self._zero
        if not self._driving or executing is None or self._learned is None:
            return Step(state, desired, self.error, zero, zero, zero, zero)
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
        assert self.gate.motion is not None
        if self._command_is_moving():
            self._resting.restart()
            self._bias.leak(self.reference.period)
        elif not self._with_effort:
            problem = self._resting.problem(step.state, self.gate.motion.goal)
            if problem:
                self._let_go(problem)
        return step

    def _watches_following(self) -> bool:
        """If a resting position servo is not where it was, something else has moved it."""
        return not self._resting.settled and super()._watches_following()

    def _patience(self) -> float:
        return SETTLING if self._with_effort and self.feedback.known else 0.0
