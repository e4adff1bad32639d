"""Giving the automatic gains the inertia that a description lacks: rotors, and a payload."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.control.contact import ContactDetector, Touch
from arm_learning.control.feedback import Feedback
from arm_learning.control.jolts import JoltCatcher
from arm_learning.control.learning.samples import Step

TUNING_PERIOD = 0.02  # [s] between readings of the observer
STIFFENING = 2.0  # factor by which one reading may raise a gain, so that no lag is made up at once
PAYLOAD_SHARE = 0.6  # of its inertia at each joint; joints that move together feel less of it
NEGLIGIBLE = 0.4  # of the described inertia: the gains bear that, and slow states can feign it
WEIGHING = 0.1  # [s] after a jolt, by which the observer knows what the tool now holds

HELD_SPEED = 0.04  # [rad/s]: gears creep, and their velocities are noisy
UNANSWERED = 0.15  # [rad/s] that a free joint would have gained from the change of its torque
VELOCITY_FILTER = 0.01  # [s]
ARRIVAL = 4.0  # time constants of that filter in which a joint's last motion still shows
CLOSING_IN = 0.1  # of bandwidth x error: a joint that creeps so fast would overshoot if pushed more
SETTLED = 5e-4  # [rad]: a held joint that is nearer is left in peace, or it would hunt
FAR_BEHIND = 0.2  # of max_following_error, from which a held joint is taken to have gears
GUESS_GROWTH = 1.5  # of the bandwidth: the rate [1/s] at which the guess at its rotor grows
GEARED_ROTOR = 0.003  # [kg m^2 per N m of the torque limit]; real drives have 0.005 and more

RETREAT = 8.0  # factor by which a joint's added inertia is cut when it chatters
RECOVERY_TIME = 1.0  # [s] in which that ceiling then rises by a factor of e


class InertiaTuner:
    """A geared wrist has a thousand times the inertia of its link, and a loaded one twenty times.
    Gains made for the link do not hold it, and too much inertia in them is unstable. So each
    joint's gains get the most of three, under a ceiling that comes down when the joint chatters:

    - the least that the observer is sure of;
    - a guess that grows while friction holds the joint, as the observer needs motion;
    - what `JoltCatcher` asks for, until the observer has weighed a new load.
    """

    def __init__(
        self, arm: Arm, feedback: Feedback, contact: ContactDetector, following_limit: np.ndarray
    ):
        self._arm, self._feedback, self._contact = arm, feedback, contact
        self._catcher = JoltCatcher(arm)
        self.is_light = self._catcher.is_light
        self._settled = SETTLED * np.where(arm.prismatic, 0.1, 1.0)
        self._far_behind = FAR_BEHIND * following_limit
        zero = np.zeros(arm.n_joints)
        self.observed = self._guess = zero  # [kg m^2]
        self._ceiling = np.full(arm.n_joints, np.inf)
        self._excess = self._slow_for = self._unanswered = self._held_from = zero
        self._untuned_for = 0.0  # [s]

    def catch(self, state: ArmState, error: np.ndarray, excess: np.ndarray, wait: float) -> None:
        """Before each command: answer a jolt at once. The arguments are `JoltCatcher.update`'s."""
        catcher = self._catcher
        if not catcher.update(state, error, excess, wait, may_grow=not self._contact.is_pushed):
            return
        if catcher.is_new:
            self._contact.doubt_payload()
        described = self._arm.mass_matrix(state.position).diagonal()
        was_stiffened = catcher.chattering & (self._feedback.more_inertia > 0.1 * described)
        self._ceiling = np.where(
            was_stiffened, self._feedback.more_inertia / RETREAT, self._ceiling
        )
        self._apply(described)

    def update(
        self, step: Step, mass: np.ndarray, bandwidth: float, period: float, may_guess: bool
    ) -> np.ndarray:
        """Take in a step, with the gains' present mass matrix and bandwidth [rad/s]. Returns which
        joints friction holds short of their reference: those whose torque grows to no effect."""
        share, inertia = min(1.0, period / VELOCITY_FILTER), mass.diagonal()
        change = share * (step.state.velocity - step.desired[1] - self._excess)
        self._excess = self._excess + change
        error = np.abs(step.error)
        slow = (np.abs(self._excess + step.desired[1]) < HELD_SPEED) & (error > self._settled)
        resisted = step.acting - step.model - mass.dot(change) / period
        resisted -= self._arm.damping * self._excess
        self._slow_for = slow * (self._slow_for + share)
        is_new = self._slow_for < ARRIVAL
        self._held_from = self._held_from + is_new * share * (resisted - self._held_from)
        push = np.sign(step.error) * (resisted - self._held_from)
        self._unanswered = slow * np.maximum(self._unanswered + period * push / inertia, 0.0)
        is_closing_in = np.sign(step.error) * self._excess > CLOSING_IN * bandwidth * error
        held = (self._unanswered > UNANSWERED) & ~is_closing_in
        self._untuned_for += period
        if self._untuned_for >= TUNING_PERIOD:
            elapsed, self._untuned_for = self._untuned_for, 0.0
            if may_guess and self._contact.touch is Touch.FREE:
                more = np.expm1(GUESS_GROWTH * bandwidth * elapsed) * inertia
                is_geared = held & (error > self._far_behind)
                self._guess = np.where(is_geared, self._feedback.more_inertia + more, self._guess)
            self._read_observer(step.state, inertia, elapsed)
        return held

    def forget_guesses(self) -> None:
        """What has lately held or jolted the joints was no gear and no load."""
        self._guess, self._catcher.factor = 0 * self._guess, np.ones(len(self._guess))
        self._feedback.more_inertia = np.minimum(self._feedback.more_inertia, self.observed)

    def _read_observer(self, state: ArmState, inertia: np.ndarray, elapsed: float) -> None:
        contact, catcher = self._contact, self._catcher
        described = self._arm.mass_matrix(state.position).diagonal()
        least_rotors, most_rotors = contact.observer.rotor_inertia()
        least, most = contact.observer.more_inertia(state.position)
        largest_guess = np.minimum(GEARED_ROTOR * self._arm.max_torque, most_rotors / 2)
        self._guess = np.minimum(self._guess, largest_guess)
        rotors = _beyond_negligible(np.maximum(self._guess, least_rotors), described)
        if np.count_nonzero(rotors) >= 2:  # then a joint that has never moved has gears too
            rotors = np.maximum(rotors, largest_guess)
        self._feedback.rotor_inertia = rotors
        is_weighed = abs(state.time - catcher.changed) > WEIGHING and contact.touch is Touch.FREE
        if is_weighed or contact.is_pushed:
            most = _beyond_negligible(most, described)
            catcher.factor = np.minimum(catcher.factor, 1.0 + most / described)
        payload = np.maximum(least - least_rotors, 0.0) * contact.payload_is_known
        allowed = self._feedback.more_inertia + (STIFFENING - 1) * inertia
        more = least_rotors + PAYLOAD_SHARE * payload
        self.observed = np.minimum(_beyond_negligible(more, described), allowed)
        self._ceiling = np.clip(
            self._ceiling * np.exp(elapsed / RECOVERY_TIME), least_rotors / 2, 1e9
        )
        self._apply(described)

    def _apply(self, described: np.ndarray) -> None:
        catcher = self._catcher
        catcher.factor = np.minimum(catcher.factor, 1.0 + self._ceiling / described)
        self._guess = np.minimum(self._guess, self._ceiling)
        most = np.maximum(np.maximum(self.observed, self._guess), (catcher.factor - 1) * described)
        self._feedback.more_inertia = np.minimum(most, self._ceiling)


def _beyond_negligible(more: np.ndarray, described: np.ndarray) -> np.ndarray:
    """`more` inertia, faded out where it is small beside the described one."""
    return np.clip(2 * (more - NEGLIGIBLE * described), 0.0, more)
