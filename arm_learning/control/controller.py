"""What the controller does under every output: who may move the arm, and what stops it."""

import abc
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from arm_learning.arm.command import ReferenceStatus
from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState, Stillness
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.authority import Authority, Mode
from arm_learning.control.bias import Bias
from arm_learning.control.contact import ContactDetector, Touch
from arm_learning.control.feedback import Feedback
from arm_learning.control.following import FollowingGuard
from arm_learning.control.learning.feedforward import FeedForward, Servo
from arm_learning.control.learning.samples import Sample, Sampler, Step
from arm_learning.control.learning.supervisor import Supervisor
from arm_learning.control.model_torque import ModelTorque
from arm_learning.control.mounting import mounting_problem
from arm_learning.control.reference import Reference
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.control.yielding import Yielding
from arm_learning.settings import InputError

QUIET = 0.25  # [s] of connecting at least, for references from before a stop to die out
CONFIRM_PERIOD = 0.5  # [s]: longer than a node takes to notice that its commands are ignored
MOUNT_HINT = "; if the arm is on a wall or a ceiling, set gravity_direction"


class Stopped(RuntimeError):
    """A seeded loop has ended early, since nobody is there to resume its controller."""


class Controller(abc.ABC):
    """Call `step` for each state, send `command`, and then call `digest`.

    A simulated arm is ours from its first state. For any other, call `await_link` first, and tell
    what becomes of the link to it through `connected`, `disturbed` and `set_heard`.
    """

    longest_blindness: float  # [s] of states that are no data, after which the arm is stopped

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        reference: Reference,
        feedback: Feedback,
        learner: Callable[[Servo], FeedForward],
        learning: LearningSettings | None,
        sends_torque: bool,
    ):
        self._arm, self.reference, self.feedback = arm, reference, feedback
        self._model = ModelTorque(arm, settings)
        servo = Servo(arm, reference, self._model, feedback)
        self.learning = Supervisor(servo, learner(servo), learning or LearningSettings())
        self.authority = Authority(Mode.ACTIVE)
        self.contact: ContactDetector | None = None
        if sends_torque:
            arm.require_dynamics()
            compensates = self._model.arm_compensates_gravity
            self.contact = ContactDetector(arm, compensates, settings.max_force)
        self._checks_mounting = not self._model.arm_compensates_gravity
        self._following = FollowingGuard(arm, settings.max_following_error)
        self._bias, self._sampler, self._stillness = Bias(arm.n_joints), Sampler(), Stillness()
        self.state: ArmState | None = None  # the last that was data
        self.error = np.zeros(arm.n_joints)  # [rad], reference - measured
        self.torque = np.full(arm.n_joints, np.nan)  # [N m] that the arm gets, if we can tell
        self.heard = True  # whether our commands reach the arm
        self._undigested: Step | None = None
        self._has_link, self._link_is_checked = False, True
        self._connecting_for = self._blind_for = self._unconfirmed_for = 0.0  # [s]
        self._blindness = ""  # why the latest states are no data
        self._yielding = Yielding(arm, reference, self._following.limit)
        self._in_contact = self._has_moved = self._braked_blind = False

    @property
    @abc.abstractmethod
    def command(self) -> Any:
        """What goes to the arm."""

    @property
    @abc.abstractmethod
    def holds_the_arm(self) -> bool:
        """Whether our commands would keep the arm where it is, if its controller were activated."""

    @property
    def mode(self) -> Mode:
        """Who may move the arm."""
        return self.authority.mode

    @property
    def is_resting(self) -> bool:
        """Whether both the reference and the arm have come to rest, as far as states tell."""
        return not self.reference.moving and self._stillness.still and not self._blindness

    @property
    def is_touched(self) -> bool:
        """Whether a force acts on the arm that is not known to be a payload's."""
        return self.contact is not None and self.contact.touch is not Touch.FREE

    def require_active(self) -> None:
        """Raises Stopped if the arm waits for `resume`."""
        if self.mode in (Mode.STOPPED, Mode.RELEASED):
            raise Stopped(f"the controller is {self.mode.value}: {self.authority.reason}")

    def reference_status(self) -> ReferenceStatus:
        """For whoever sends the references."""
        reference, is_active = self.reference, self.mode is Mode.ACTIVE
        dropped = reference.dropped, reference.drop_reason
        return ReferenceStatus(is_active, self.authority.interruptions, *dropped, reference.clock)

    def step(self, state: ArmState) -> np.ndarray:
        """Make the command for this state. Returns `torque`."""
        if self._undigested is not None:  # no caller may skip the guards
            self.digest()
        # If the clock was paused, a stop is due sooner than it seemed.
        if self._braked_blind and state.time != self.reference.stamp:
            self._braked_blind = False
            self.reference.brake(max(state.time - self.reference.stamp, 0.0))
        self._undigested = self._control(state)
        self.state, self._blindness, self._blind_for = state, "", 0.0
        return self.torque

    def miss(self, stamp: float, problem: str) -> None:
        """A state came that is no data. Go on without it, and stop if that lasts."""
        reference = self.reference
        if self.state is None:
            return
        elapsed = stamp - reference.stamp
        if not 0.0 < elapsed < 5 * reference.period:  # its stamp may be as wrong as the rest
            elapsed = reference.period
        self._blindness, self._blind_for = problem, self._blind_for + elapsed
        if self._blind_for > self.longest_blindness and self.mode is Mode.ACTIVE:
            self._halt(f"the joint states are no data: {problem}")
        self._coast(reference.stamp + elapsed)

    def digest(self) -> None:
        """Run the guards on the last step, and learn from it. None of this delays the command."""
        step, self._undigested = self._undigested, None
        if step is None:
            return
        period = self.reference.period
        self._stillness.update(step.state)
        self._has_moved |= self.reference.moving
        self._yielding.advance()
        sample, is_ours = None, self.heard and self.holds_the_arm
        if is_ours:
            step = self._adapt(step)
            sample = self._sampler.add(step, period)
            self._guard(step, sample)
        if self.mode is Mode.CONNECTING:
            self._connecting_for += period
            is_ready = self._link_is_checked and is_ours and not self._yielding.left
            if is_ready and self._connecting_for >= QUIET and self.is_resting:
                self.authority.activate()
                self._bias.offer(self.reference.time, step.learned)
        is_pushed = self.contact is not None and self.contact.is_pushed
        on_time = self.reference.clock.rate == 1.0
        may_learn = self.mode is Mode.ACTIVE and is_ours and on_time and not is_pushed
        # A weight may yet turn out to be an obstacle, so it is learned only once it is carried.
        self.learning.learn(step, None if self.is_touched else sample, may_learn)

    def follow(self, trajectory: Trajectory) -> None:
        """Raises InputError, and keeps to the present reference, if this one is refused."""
        if self.mode is not Mode.ACTIVE:
            raise InputError(f"the controller is {self.mode.value}")
        self.reference.follow(trajectory)

    def stop(self, reason: str, silence: float = 0.0) -> None:
        """Brake along the path, and hold. The newest state is `silence` [s] old.

        Raises InputError if the arm is not ours to stop.
        """
        if self.mode is Mode.RELEASED:
            raise InputError(
                f"the arm is released, and gets no command from us: {self.authority.reason}"
            )
        self._halt(reason, max(silence - self._blind_for, 0.0))  # `miss` has counted that part

    @abc.abstractmethod
    def release(self, reason: str) -> None:
        """Brake, and leave the arm to others as soon as that cannot drop it."""

    def resume(self) -> None:
        """Go on from where the arm comes to rest. Raises InputError while states are no data."""
        if self.mode in (Mode.STOPPED, Mode.RELEASED):
            if self._blind_for > self.longest_blindness:
                raise InputError(f"the joint states are no data: {self._blindness}")
            self.authority.resume()
            self._yielding.has_begun = self._in_contact = False
            self._connecting_for, self._link_is_checked = 0.0, not self._has_link

    def await_link(self) -> None:
        """Stay connecting, now and after each `resume`, until `connected`. Call it first."""
        self.authority = Authority(Mode.CONNECTING)
        self._has_link, self._link_is_checked = True, False

    def connected(self) -> None:
        """The arm's controller has been checked, and is active."""
        self._link_is_checked = True

    def disturbed(self, reason: str) -> None:
        """For a short while, the arm has not been getting our commands alone."""
        self._undo_unconfirmed()
        self._halt(reason)

    @abc.abstractmethod
    def hear_age(self, age: float) -> None:
        """The state for the next `step` has arrived this long [s] after its stamp."""

    def set_heard(self, heard: bool) -> None:
        """Whether the arm's controller is active, and so passes our commands on."""
        self.heard = heard

    def _halt(self, reason: str, silence: float = 0.0) -> None:
        if self.mode is not Mode.STOPPED:
            self.reference.brake(silence)
            self._braked_blind = silence > 5 * self.reference.period
        self.authority.stop(reason)

    def _guard(self, step: Step, sample: Sample | None) -> None:
        """Stop an arm that has met something, or that has been left behind."""
        reference, contact = self.reference, self.contact
        if sample is not None and contact is not None and self.feedback.known:
            was_touched = self.is_touched
            touch = contact.update(sample, may_learn=not self._yielding.has_begun)
            if was_touched and touch is Touch.FREE:  # the learner may now find a new payload
                self._bias.offer(reference.time, step.learned)
            if touch is Touch.CONTACT and not self._in_contact:
                self._give_way(f"contact: {math.hypot(*contact.force):.0f} N, beyond max_force")
            # Once for each contact, or a load that is too heavy would sink the arm bit by bit.
            self._in_contact = touch is Touch.CONTACT or (self._in_contact and self.is_touched)
            if self._checks_mounting and self.mode is not Mode.STOPPED and not self._has_moved:
                problem = mounting_problem(self._arm, sample)
                if problem:
                    self._halt(problem)
        if sample is not None and not self._yielding.left and self.learning.verify(sample):
            self._bias.offer(reference.time, step.learned)
        if self._watches_following():
            problem = self._following.problem(
                reference.time, step.error, step.desired[1], self._patience()
            )
            if problem:
                self._give_way(f"contact: {problem}" if self.is_touched else problem)
        self._unconfirmed_for += reference.period
        if self.is_touched:
            self._unconfirmed_for = 0.0
        elif self._unconfirmed_for >= CONFIRM_PERIOD:
            self._unconfirmed_for = 0.0
            self.learning.confirm()

    def _watches_following(self) -> bool:
        """A stopped arm gives way once at most, and not at all if it would feel a force. Otherwise
        a load, or a wrong reading, would lead it on step by step."""
        feels_force = self.contact is not None and self.feedback.known
        return self.mode is not Mode.STOPPED or not (feels_force or self._yielding.has_begun)

    def _give_way(self, reason: str) -> None:
        """Stop, and cease to push toward where the arm cannot go."""
        assert self.state is not None
        self._undo_unconfirmed()
        may_be_mounted = self.contact is not None and not self._has_moved
        self.authority.stop(reason + MOUNT_HINT * may_be_mounted)
        position = self.state.position
        way_out = 0 * position if self.contact is None else self.contact.way_out(position)
        self._yielding.begin(position, way_out)

    def _float(self, position: np.ndarray) -> None:
        """Let the feed-forward just carry the arm here, and push no more."""
        if self.contact is not None and self.feedback.known:
            holding = self.contact.observer.holding_torque(position)
            self._bias.set(holding + self._model.left_out(position))
            self.learning.output.doubt()

    def _undo_unconfirmed(self) -> None:
        if self.mode is Mode.ACTIVE:
            self.learning.undo_unconfirmed()
        if self.contact is not None:
            self.contact.forget_the_latest()

    def _adapt(self, step: Step) -> Step:
        """Let feedback take in a step of our own. Returns it with the torque that acted."""
        return step

    @abc.abstractmethod
    def _control(self, state: ArmState) -> Step | None:
        """Make the command. Returns what was done, unless the state was no news."""

    @abc.abstractmethod
    def _coast(self, stamp: float) -> None:
        """Make the command for this time [s] without a state."""

    @abc.abstractmethod
    def _patience(self) -> float:
        """How long [s] a joint may stay beyond max_following_error."""
