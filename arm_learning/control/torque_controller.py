"""The controller of an arm that takes raw torque: one step of feedback for each joint state."""

from collections.abc import Callable

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.control.authority import Mode
from arm_learning.control.bias import INTEGRAL_GAIN, SETTLED, Breakaway, JoltCatcher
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

PROMPT = 0.0026  # [s]: a command that acts this soon needs no predicted configuration
RECOVERY = 15.0  # / w: the time that feedback gets to bring back a joint that a new load has swung
TUNING_PERIOD = 0.02  # [s] between updates of the inertia in the gains
STIFFENING = 1.5  # factor by which one update may raise a gain, so that no lag is made up at once
SATURATED = 0.98  # share of the torque limit from which the integral term grows no further


class TorqueController(Controller):
    """tau = model(q, v, a) + feedback + bias + learned, through the gate.

    q is measured; v and a are the reference's. With automatic gains and `integrates`, the bias is an
    integral term. Otherwise it only catches a jolt or frees a joint that is far behind, and fades.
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
        dead_band = self._following.limit / 3
        if self._integrates:
            dead_band = SETTLED * np.where(arm.prismatic, 0.1, 1.0)
        self._breakaway, self._catcher = Breakaway(arm, dead_band), JoltCatcher(arm)
        self._least_error = float(dead_band.min())
        self._rotors = self._most_rotors = self._velocity = np.zeros(arm.n_joints)
        self._payload_share, self._untuned_for = 0.0, 0.0
        self.feedback.bodies = arm.model.copy()
        self.torque = self._gate.torque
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
        super().resume()
        self._release_reason = ""

    def set_heard(self, heard: bool) -> None:
        if heard and not self.heard:
            self.authority.take_back("the effort controller has been activated again")
        elif not heard and self.awaits_holder:
            self.authority.release(self._release_reason)
            self._release_reason = ""
        super().set_heard(heard)

    def _control(self, state: ArmState) -> Step | None:
        last, reference = self.state, self.reference
        if last is not None and state.time == last.time and (state.position == last.position).all():
            return None  # the same state sent again gets the same answer
        stamp = reference.advance(state.time)
        if stamp is Stamp.STALLED:
            reference.run_on()
        elif stamp is Stamp.BREAK:
            reference.replace(stop_from(self._arm, state))
        if self._yield_for or not self.heard:
            reference.hold(self._yield_position(state) if self.heard else state.position)
            self._float(state.position)
        desired = reference.at(reference.time)
        self.error, excess = desired[0] - state.position, state.velocity - desired[1]
        wait = self.feedback.delay + reference.period / 2
        correction = self._catcher.correction(state, excess, wait)
        if correction is not None and self.heard and not self._yield_for:
            self._catch(state, correction)
        return self._send(state, desired, excess)

    def _coast(self, stamp: float) -> None:
        """Open loop: as if the arm kept the error that it had."""
        reference = self.reference
        if reference.advance(stamp) is Stamp.STALLED:
            reference.run_on()
        desired = reference.at(reference.time)
        assumed = ArmState(stamp, desired[0] - self.error, desired[1])
        self.learning.output.prepare(self._send(assumed, desired, 0 * self.error))

    def _send(self, state: ArmState, desired: np.ndarray, excess: np.ndarray) -> Step:
        period, position = self.reference.period, state.position
        lead = self.feedback.delay + period / 2
        if lead > PROMPT:  # gravity torque for where a link was would pump its swing
            position = position + lead * state.velocity
        model = self._model(position, desired[1], desired[2])
        learned = self.learning.output.torque()
        self._bias.hand_over(self.reference.time, learned)
        torque = self.feedback.torque(state.position, self.error, -excess, period)
        torque += model + learned + self._bias.torque
        self.torque = self._gate.admit(torque, period)
        return Step(state, desired, self.error, self.torque, model, learned, self.torque)

    def _catch(self, state: ArmState, acceleration: np.ndarray) -> None:
        """A jolt may be a payload that has gone, so its inertia leaves the gains at once."""
        self.contact.doubt_payload()
        self._tune()
        if self.feedback.is_automatic:
            self._bias.torque = self._bias.torque + self.feedback.mass_matrix(state.position).dot(
                acceleration
            )
            self._bias.offer(self.reference.time, self.learning.output.torque())

    def _adapt(self, step: Step) -> Step:
        period, meter = self.reference.period, self.delay_meter
        meter.add(step.state, step.sent, self._rotors, period)
        self.feedback.delay = meter.delay
        self._untuned_for += period
        if self._untuned_for >= TUNING_PERIOD:
            self._tune()
        if self.feedback.is_automatic and not self._yield_for:
            self._integrate(step, period)
        if not self._integrates and self.reference.moving:
            self._bias.leak(period)
        return step._replace(acting=meter.sent_before(meter.delay, period))

    def _integrate(self, step: Step, period: float) -> None:
        """bias' = 0.2 M w^3 e, and more for a joint that friction holds."""
        self._velocity = self._velocity + min(1.0, period / 0.01) * (
            step.state.velocity - self._velocity
        )
        is_near = max(np.abs(step.error).tolist()) < self._least_error
        if is_near and not self._integrates:
            return
        bandwidth = self.feedback.automatic_bandwidth(period)
        mass = self.feedback.mass_matrix(step.state.position)
        rate = self._integrates * INTEGRAL_GAIN * bandwidth**3 * mass.dot(step.error)
        if not is_near:
            inertias = mass.diagonal(), mass.diagonal() + self._most_rotors - self._rotors
            velocities = step.desired[1], self._velocity
            rate += self._breakaway.rate(step.error, velocities, inertias, bandwidth, period)
        has_room = step.sent * np.sign(rate) < SATURATED * self._arm.max_torque
        self._bias.torque = self._bias.torque + period * rate * has_room

    def _tune(self) -> None:
        """Give the automatic gains the rotors and the payload that the arm certainly has."""
        self._untuned_for = 0.0
        if not self.feedback.is_automatic or self.state is None:
            return
        described, bodies, observer = self._arm.model, self.feedback.bodies, self.contact.observer
        least, self._most_rotors = observer.rotor_inertia()
        inertia = self.feedback.mass_matrix(self.state.position).diagonal()
        self._rotors = np.minimum(least, self._rotors + (STIFFENING - 1) * inertia)
        bodies.armature = described.armature + self._rotors
        payload = observer.least_payload()
        is_held = payload.mass > 0 and self.contact.payload_is_known
        self._payload_share = min(1.0, STIFFENING * self._payload_share + 0.1) * is_held
        payload.mass *= self._payload_share
        last = self._arm.n_joints
        bodies.inertias[last] = described.inertias[last] + payload

    def _patience(self) -> float:
        return RECOVERY / self.feedback.automatic_bandwidth(self.reference.period)
