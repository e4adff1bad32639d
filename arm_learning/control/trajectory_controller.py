"""The controller of an arm that takes trajectories: feedback is the servo's, so it outlives us."""

import abc
import math
from collections.abc import Callable

import numpy as np

from arm_learning.arm.command import Command, ServoReport
from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.authority import Mode
from arm_learning.control.commands import WINDOW, shifted
from arm_learning.control.controller import Controller
from arm_learning.control.feedback import ServoFeedback
from arm_learning.control.gate import LONGEST_LATENCY, MotionGate
from arm_learning.control.learning.feedforward import FeedForward, Servo
from arm_learning.control.learning.samples import Step
from arm_learning.control.reference import Reference, Stamp
from arm_learning.control.settings import ControllerSettings, LearningSettings

RENEWAL = 0.25  # [s] between commands while the reference moves, or the learned torque may
LEAD = 0.02  # [s] beyond the measured latency, for a command to arrive
LONGEST_GAP = 0.7  # [s] without states: the servo has a second of motion, so less is no fault
DISPLACED = 0.002  # [rad]: more than encoder noise


class TrajectoryController(Controller):
    """`command` is the reference plus any learned shift. It is a new object only when one is to be
    sent. The subclasses are in trajectory_outputs.py."""

    longest_blindness = 0.5  # some drivers read the arm only five times a second
    feedback: ServoFeedback

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        feedback: ServoFeedback,
        learner: Callable[[Servo], FeedForward],
        learning: LearningSettings | None,
        sends_torque: bool,
    ):
        reference = Reference(arm, LEAD, LONGEST_GAP)
        super().__init__(arm, settings, reference, feedback, learner, learning, sends_torque)
        self.gate = MotionGate(arm)
        self._driving = False  # whether the servo's trajectory is ours
        self._report: ServoReport | None = None
        self._sources: tuple[Trajectory | None, Trajectory | None] = (None, None)
        self._renew_now = False
        self._stalled_for = 0.0  # [s] that the arm has moved under one stamp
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
        is_idle = self.mode is Mode.ACTIVE and not self.reference.moving
        if is_idle and self._fresh_report() is not None:
            self.reference.lead = LEAD + round(self.gate.latency, 2)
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
            self._on_foreign_hold(report)

    def hear_age(self, age: float) -> None:
        self.gate.age = age if 0.0 <= age < LONGEST_LATENCY else 0.0

    def set_heard(self, heard: bool) -> None:
        """An inactive controller discards what it is sent, and starts with a hold of its own."""
        self._driving &= heard or not self.heard
        super().set_heard(heard)

    def _halt(self, reason: str, silence: float = 0.0) -> None:
        """The stop goes out at once, since no further state may come."""
        silence += self._stalled_for
        executing, arrival = self.gate.executing, self.reference.lead + silence
        arrival = self.reference.time + arrival * self.reference.clock.rate
        if silence > LONGEST_GAP and executing and arrival > executing.motion.start + WINDOW:
            self.authority.stop(reason)  # the servo has begun the stop that ends each command
            return
        super()._halt(reason, silence)
        if self._driving:
            self._renew_if_due()

    def _on_foreign_hold(self, report: ServoReport) -> None:
        self._let_go("the arm's controller has given our trajectory up for a hold")

    def _let_go(self, reason: str) -> None:
        self._undo_unconfirmed()
        self.authority.release(reason)
        self._driving = False

    def _control(self, state: ArmState) -> Step | None:
        reference, before = self.reference, self.reference.time
        stamp = reference.advance(state.time)
        if stamp is Stamp.STALLED:
            self._count_stall(state)
            return None
        self._stalled_for = 0.0
        if not self._driving:
            reference.hold(state.position)
            if self._may_take_over():
                self._rest_at(self._first_hold(state))
                self._driving = self._renew_now = True
        elif self._has_returned_elsewhere(state):
            self._let_go("the joint states have come back, far from where the arm was sent")
        elif stamp is Stamp.BREAK:
            self._find_place(state, before)
        elif self._yielding.left:
            self._yield(state)
        elif self.mode is Mode.CONNECTING and not self.heard:
            self._follow_idle_arm(state)
        if self._driving:
            self._renew_if_due()
        desired = reference.at(reference.time)
        self.error = desired[0] - state.position
        return self._account(state._replace(time=reference.time), desired)

    def _count_stall(self, state: ArmState) -> None:
        """If the arm stands still too, the clock is paused. Otherwise the servo's goes on."""
        if self.state is not None and (state.position != self.state.position).any():
            self._stalled_for += self.reference.period
            if self._stalled_for > self.longest_blindness and self.mode is Mode.ACTIVE:
                self._halt("the stamps of the joint states stand still, although the arm moves")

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
        is_idle = self._stillness.still and not (report is not None and report.moving)
        return self.mode is Mode.ACTIVE or (self.mode is Mode.CONNECTING and is_idle)

    def _follow_idle_arm(self, state: ArmState) -> None:
        """Until our hold takes effect, keep it on the arm."""
        if math.dist(self.reference.at(self.reference.time)[0], state.position) > DISPLACED / 10:
            self._rest_at(state.position)
            self._renew_now = True

    def _find_place(self, state: ArmState, before: float) -> None:
        """After a silence the servo has gone on along its command; after a jump of the clock it has
        not. The arm shows which. Brake from there. `before` [s] is the last state's path time."""
        reference, executing = self.reference, self.gate.executing
        assert executing is not None
        motion, now = executing.motion, reference.time
        reached = min((now, before), key=lambda t: math.dist(motion.at(t)[0], state.position))
        motion = motion.delayed(now - reached)
        self.gate.executing = executing._replace(motion=motion)
        reference.replace(motion.after(now))
        reference.brake()
        self._renew_now = True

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
            gate.send(self._make_command(gate.window(now)), reference.stamp, reference.clock)
            self._renew_now = False

    def _is_running_out(self, now: float) -> bool:
        executing, motion = self.gate.executing, self.gate.motion
        assert executing is not None and motion is not None
        if now - executing.motion.start < RENEWAL:
            return False
        is_short = executing.motion.end < motion.end - RENEWAL / 10
        if is_short or not np.array_equal(executing.motion.goal, motion.goal):
            return self._command_is_moving()
        return self._may_change_at_rest()

    def _may_change_at_rest(self) -> bool:
        """Whether a resting servo needs new commands all the same."""
        return False

    def _account(self, state: ArmState, desired: np.ndarray) -> Step:
        """What was done for this state, for the guards and learners."""
        zero = self._zero
        return Step(state, desired, self.error, zero, zero, zero, zero)

    @abc.abstractmethod
    def _first_hold(self, state: ArmState) -> np.ndarray:
        """The position [rad] to command so that the arm stays exactly where it is."""

    @abc.abstractmethod
    def _yield(self, state: ArmState) -> None:
        """Cease to push against what the arm has met."""

    @abc.abstractmethod
    def _make_command(self, window: Trajectory) -> Command:
        """The next command, for this motion."""
