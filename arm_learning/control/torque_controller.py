"""The controller of an arm that takes raw torque: one step of feedback for each joint state."""

import math
from collections.abc import Callable

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ENCODER_SLACK, ArmState
from arm_learning.control.authority import Mode
from arm_learning.control.contact import ContactDetector
from arm_learning.control.controller import Controller
from arm_learning.control.delay import DelayMeter
from arm_learning.control.feedback import Feedback
from arm_learning.control.gate import TorqueGate
from arm_learning.control.learning.feedforward import FeedForward, Servo
from arm_learning.control.learning.samples import Step
from arm_learning.control.reference import Reference, Stamp
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.control.splicing import stop_from
from arm_learning.control.tuning import HELD_SPEED, InertiaTuner

PROMPT = 0.0026  # [s]: a command that acts this soon needs no predicted configuration
RECOVERY = 15.0  # / w: the time that feedback gets to bring back a joint that a new load has swung
INTEGRAL_GAIN = 0.2  # of M w^3; at 4/27 the loop's poles are all real, and from 2 it is unstable
HELD_GAIN = 1.0  # the same for a joint that friction holds; more would overshoot as it breaks away
WINDUP_SPEED = 0.7  # [rad/s] from its reference: the error of a joint that swings is no steady load
SATURATED = 0.98  # share of the torque limit from which the integral term grows no further
REINS = 0.02  # [rad] in which feed-forward that drives a stopped joint falls by a factor of e
CATCHING_UP = 6.0  # / w: by then a critically damped loop has made up 98% of an error


class TorqueController(Controller):
    """tau = model(q, v, a) + feedback + bias + learned, through the gate.

    q is measured; v and a are the reference's. With automatic gains and `integrates`, the bias is
    an integral term. Otherwise it only catches a jolt or ends a yield, and fades in the next move.
    """

    longest_blindness = 0.1
    contact: ContactDetector

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        learner: Callable[[Servo], FeedForward] = FeedForward,
        learning: LearningSettings | None = None,
        *,
        integrates: bool = True,
    ):
        parts = Reference(arm), Feedback(arm, settings), learner, learning
        super().__init__(arm, settings, *parts, sends_torque=True)
        self._gate, self.delay_meter = TorqueGate(arm, settings), DelayMeter(arm)
        self._integrates = integrates and self.feedback.is_automatic
        self.tuner = InertiaTuner(arm, self.feedback, self.contact, self._following.limit)
        self.torque = self._gate.torque
        self._braking: np.ndarray | None = None  # the joints that a stop has yet to bring to rest
        self._saturation, self._unsaturated_for = SATURATED * arm.max_torque, math.inf  # [s]
        self._release_reason = ""

    @property
    def command(self) -> np.ndarray:
        """The torque, (n_joints,) [N m]. It also goes out while nothing listens, so that a
        controller that is activated finds one which holds the arm."""
        return self.torque

    @property
    def holds_the_arm(self) -> bool:
        return self.state is not None

    @property
    def awaits_holder(self) -> bool:
        """Whether `release` waits for another controller to take the arm."""
        return bool(self._release_reason) and self.mode is Mode.STOPPED

    def release(self, reason: str) -> None:
        """Raw torque cannot be left standing, so this stops. The arm is released once another
        controller has it, which `set_heard(False)` tells."""
        if self.mode is not Mode.RELEASED:
            self._halt(f"{reason}; holding until another controller has the arm")
            self._release_reason = reason
            self.set_heard(self.heard)

    def resume(self) -> None:
        if self.mode is Mode.STOPPED:
            self._braking = np.ones(self._arm.n_joints, dtype=bool)
        super().resume()
        self._release_reason = ""

    def hear_age(self, age: float) -> None:
        self.delay_meter.hear_age(age)

    def set_heard(self, heard: bool) -> None:
        if heard and not self.heard:
            self.authority.take_back("the effort controller has been activated again")
        elif not heard and self.awaits_holder:
            self.authority.release(self._release_reason)
            if not self.is_touched:  # the torque of this moment is what will hold it again
                self.contact.observer.trust_the_latest()
            self._release_reason = ""
        if not heard:  # brakes may have held the arm for a while
            self.tuner.forget_guesses()
        super().set_heard(heard)

    def _control(self, state: ArmState) -> Step | None:
        last, reference = self.state, self.reference
        if last is not None and state.time == last.time and (state.position == last.position).all():
            return None  # the same state sent again gets the same answer
        stamp = reference.advance(state.time)
        if stamp is Stamp.STALLED:
            reference.run_on()
        elif stamp is Stamp.BREAK or self._has_lost_track(state):
            reference.replace(stop_from(self._arm, state))
        if self._yielding.left or not self.heard:
            reference.hold(self._yielding.anchor(state.position) if self.heard else state.position)
            self._float(state.position)
        elif self._braking is not None and not reference.moving:
            self._stay_where_it_stops(state)
        if self._yielding.has_begun:
            self._yielding.let_slip(self.tuner.is_light, state.position)
        if reference.stamp_lag:  # guards and learners need the true time between states
            state = state._replace(time=reference.stamp + reference.stamp_lag)
        desired = reference.at(reference.time)
        self.error, excess = desired[0] - state.position, state.velocity - desired[1]
        if self.heard and self.feedback.is_automatic:
            self.tuner.catch(state, self.error, excess, self.feedback.delay + reference.period / 2)
        return self._send(state, desired, excess)

    def _has_lost_track(self, state: ArmState) -> bool:
        """After states that were no data, or the zeros of a driver that was starting up."""
        was_starting = self.state is not None and not any(self.state.position.tolist())
        has_left_zeros = was_starting and np.abs(state.position).max() > ENCODER_SLACK
        return bool(self._blind_for > self.longest_blindness or has_left_zeros)

    def _halt(self, reason: str, silence: float = 0.0) -> None:
        if self.mode is Mode.ACTIVE:
            self._braking = np.ones(self._arm.n_joints, dtype=bool)
        super()._halt(reason, silence)

    def _stay_where_it_stops(self, state: ArmState) -> None:
        """Each joint is held where it ceases to run away from its reference. Making up the last of
        its error would set a geared joint going again. One that rests keeps its torque."""
        assert self._braking is not None and self.reference.trajectory is not None
        goal, period = self.reference.trajectory.goal, self.reference.period
        error, rests = goal - state.position, np.abs(state.velocity) < HELD_SPEED
        arrived = self._braking & (rests | (error * state.velocity > 0))
        pull = self.feedback.torque(goal, arrived * rests * error, 0 * error, period)
        self._bias.set(self._bias.torque + pull)
        self.reference.hold(goal - arrived * error)
        self._braking = self._braking & ~arrived
        if self.mode is Mode.ACTIVE or not self._braking.any():
            self._braking = None

    def _coast(self, stamp: float) -> None:
        """Open loop: as if the arm kept the error that it had. Once stopped, it is only carried:
        torque that made up for friction would drive it on."""
        reference = self.reference
        if reference.advance(stamp) is Stamp.STALLED:
            reference.run_on()
        desired = reference.at(reference.time)
        assumed = ArmState(stamp, desired[0] - self.error, desired[1])
        if self._blind_for > self.longest_blindness:
            if self.heard and not (self.is_touched or self._yielding.has_begun):
                self.contact.observer.trust_the_latest()
            self._float(assumed.position)
            self.error = (1.0 - min(reference.period / self.longest_blindness, 1.0)) * self.error
        self.learning.output.prepare(self._send(assumed, desired, 0 * self.error))

    def _send(self, state: ArmState, desired: np.ndarray, excess: np.ndarray) -> Step:
        period, position = self.reference.period, state.position
        lateness, lead = self.feedback.delay + period / 2, self.feedback.lead
        if lateness > PROMPT:  # gravity torque for where a link was would pump its swing
            position = position + lateness * state.velocity
        ahead = self.reference.at(self.reference.time + lead) if lead else desired
        model = self._model(position, ahead[1], ahead[2])
        learned = self.learning.output.torque()
        self._bias.hand_over(self.reference.time, learned)
        torque = self.feedback.torque(state.position, self.error, -excess, period)
        torque += model + learned + self._bias.torque
        self.torque = self._gate.admit(torque, period)
        return Step(state, desired, self.error, self.torque, model, learned, self.torque)

    def _adapt(self, step: Step) -> Step:
        period, meter, feedback = self.reference.period, self.delay_meter, self.feedback
        meter.add(step.state, step.sent, self.tuner.observed, period)
        feedback.delay = meter.delay
        step = step._replace(acting=meter.sent_before(meter.delay, period))
        if feedback.is_automatic:
            bandwidth = feedback.automatic_bandwidth(period)
            mass = feedback.mass_matrix(step.state.position)
            # A stopped arm is a plain spring, so that no force builds up against what it touches.
            pushes_on = self.mode is not Mode.STOPPED and not self._yielding.left
            held = self.tuner.update(step, mass, bandwidth, period, may_guess=pushes_on)
            if self._integrates and pushes_on:
                self._integrate(step, mass, held, bandwidth)
        if self.mode is Mode.STOPPED and not self.reference.moving:
            self._rein_in(step)
        elif not self._integrates and self.reference.moving:
            self._bias.leak(period)
        return step

    def _integrate(self, step: Step, mass: np.ndarray, held: np.ndarray, bandwidth: float) -> None:
        """bias' = M w^3 e, times a gain. It may only shrink for a joint that swings. A saturated
        joint pulls all others off their references, so then that holds for all, and for a while."""
        pull = bandwidth**3 * step.error
        is_calm = np.abs(step.state.velocity - step.desired[1]) < WINDUP_SPEED
        rate = mass.dot(INTEGRAL_GAIN * is_calm * pull)
        rate += (HELD_GAIN * held + INTEGRAL_GAIN * ~is_calm) * mass.diagonal() * pull
        period, bias = self.reference.period, self._bias.torque
        if (np.abs(step.sent) > self._saturation).any():
            self._unsaturated_for = 0.0
        self._unsaturated_for += period
        grown = bias + period * rate
        may_grow = is_calm & (self._unsaturated_for >= CATCHING_UP / bandwidth)
        if not may_grow.all():
            shrunk = np.clip(grown, np.minimum(bias, 0.0), np.maximum(bias, 0.0))
            grown = np.where(may_grow, grown, shrunk)
        self._bias.torque = grown

    def _rein_in(self, step: Step) -> None:
        """Fade feed-forward that pushes a stopped joint away, with the distance that it has gone.
        Friction that was taken for a load does that to a geared joint, and any wrong torque to a
        wrist that slips."""
        velocity, ahead = step.state.velocity, step.learned + self._bias.torque
        is_driven = (
            (np.abs(velocity) > HELD_SPEED) & (velocity * step.error < 0) & (velocity * ahead > 0)
        )
        if is_driven.any():
            share = np.minimum(np.abs(velocity) * self.reference.period / REINS, 1.0)
            slips = self.tuner.is_light & (np.abs(step.error) > 0.9 * self._yielding.furthest)
            is_driven &= (self.feedback.rotor_inertia > 0) | (slips & self._yielding.has_begun)
            self._bias.set(self._bias.torque - is_driven * share * ahead)

    def _patience(self) -> float:
        if self.feedback.is_automatic and not (self._integrates or self.is_touched):
            return math.inf  # nothing is there to make up what our own soft gains leave
        return RECOVERY / self.feedback.automatic_bandwidth(self.reference.period)
