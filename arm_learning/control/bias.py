"""The torque that carries what neither the model nor a learner knows: the integral term."""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState

INTEGRAL_GAIN = 0.2  # of M w^3; at 4/27 the loop's poles are all real, and from 2 it is unstable
BREAKAWAY_GAIN = 2.0  # of M w^3, for a joint that friction holds
BREAKAWAY_GROWTH = 1.5  # of w: the fastest rate [1/s] at which the push on such a joint grows
SETTLED = 5e-4  # [rad]: a held joint that is nearer is left in peace, or it would hunt
PUSHED_BACK = 0.03  # [rad/s]: a joint that moves away faster is driven, and not held
LEAK_TIME = 0.15  # [s]
HANDOVER_TIME = 0.6  # [s] for a learner to take up a new load, or to fade in

JOLT_SPEED = 0.2  # [rad/s] beyond the reference's, and clear of the velocity's noise
JOLT_ACCELERATION = 40.0  # [rad/s^2]: it would pass a rated speed before feedback responds
CAUGHT = 5.0  # [rad/s^2]
CATCH_STEPS, CATCH_GROWTH = 8, 8.0  # corrections at most; by how much each may exceed the last
CATCH_REST = 0.2  # [s] after a catch, so that its own corrections never start the next


class Bias:
    """A slowly changing torque, (n_joints,) [N m], which hands over to a learner without a bump."""

    def __init__(self, n_joints: int):
        self.torque = self._zero = np.zeros(n_joints)
        self._handover_until = -math.inf  # [s]
        self._learned_before = self._offered = self._taken = self._zero

    def offer(self, now: float, learned: np.ndarray) -> None:
        """For a while, what a learner adds in the bias's direction comes off the bias. Otherwise a
        load that both know of would be carried twice, and thrown up."""
        self._handover_until, self._learned_before = now + HANDOVER_TIME, learned
        self._offered, self._taken = self.torque, self._zero

    def hand_over(self, now: float, learned: np.ndarray) -> None:
        """Call it with each new learned torque."""
        if 0.0 < self._handover_until - now <= HANDOVER_TIME:
            lower, upper = np.minimum(self._offered, 0.0), np.maximum(self._offered, 0.0)
            taken = np.minimum(np.maximum(learned - self._learned_before, lower), upper)
            self.torque, self._taken = self.torque - (taken - self._taken), taken

    def set(self, torque: np.ndarray) -> None:
        """Start again from this torque."""
        self.torque, self._handover_until = torque, -math.inf

    def leak(self, elapsed: float) -> None:
        """Let feedback take the load over, for a controller without an integral term."""
        if self.torque is not self._zero:
            self.torque = self.torque * math.exp(-elapsed / LEAK_TIME)
            if max(np.abs(self.torque).tolist()) < 1e-9:
                self.torque = self._zero


class Breakaway:
    """Friction that the description lacks can hold a joint for minutes against gains that were made
    for a bare link. So the push p on a joint that does not close its error grows as

        p' = min(1.5 w (p + M w^2 |e|),  2 M_most w^3 |e|)

    The first term never gives a light joint much more than it took to move it. The second keeps a
    joint from overshooting a small error; M_most is the most inertia that it can have.
    """

    def __init__(self, arm: Arm, dead_band: np.ndarray):
        self._dead_band, self._least = dead_band, float(dead_band.min())
        self._push, self._held_for = np.zeros((2, arm.n_joints))

    def rate(
        self,
        error: np.ndarray,
        velocities: tuple[np.ndarray, np.ndarray],
        inertias: tuple[np.ndarray, np.ndarray],
        bandwidth: float,
        elapsed: float,
    ) -> np.ndarray:
        """p' [N m/s], with its sign. The pairs are (desired, measured) and (M, M_most)."""
        direction, size = np.sign(error), np.abs(error)
        wanted, closing = velocities[0] * direction, velocities[1] * direction
        held = (size > self._dead_band) & (closing > -PUSHED_BACK)
        held &= closing < 0.7 * np.maximum(wanted, 0.0) + 0.1 * bandwidth * size
        self._held_for = held * (self._held_for + elapsed)
        held &= self._held_for * bandwidth > 0.5  # a free joint has answered by then
        pull = bandwidth * bandwidth * size
        growth = BREAKAWAY_GROWTH * (self._push + inertias[0] * pull)
        rate = held * bandwidth * np.minimum(growth, BREAKAWAY_GAIN * inertias[1] * pull)
        self._push = held * (self._push + rate * elapsed)
        return rate * direction


class JoltCatcher:
    """Stops a light joint from running away under a sudden load, which gains made for its bare link
    would not. It solves acceleration(torque) = 0 by the secant method, one step for each delay of
    the loop. The first step assumes the known inertia, and so is never too much; a larger one needs
    the last to have shown its effect.
    """

    def __init__(self, arm: Arm):
        self._previous: tuple[float, np.ndarray] | None = None  # time, and excess velocity
        self._noise = 0.0  # [rad/s] by which the velocities change from state to state
        self._caught = np.zeros(arm.n_joints, dtype=bool)
        self._scale = np.ones(arm.n_joints)  # true inertia / known inertia
        self._asked = self._before = np.zeros(arm.n_joints)  # [rad/s^2]
        self._steps_left, self._due = 0, -math.inf

    def correction(self, state: ArmState, excess: np.ndarray, wait: float) -> np.ndarray | None:
        """The change of acceleration to ask for [rad/s^2], if any. `excess` is measured - desired
        velocity, and a change shows after `wait` [s]."""
        previous, self._previous = self._previous, (state.time, excess)
        if previous is None or state.time <= previous[0]:
            return None
        values = excess.tolist()
        is_calm = not self._steps_left and math.hypot(*values) < JOLT_SPEED + 4 * self._noise
        if is_calm:
            self._noise += 0.02 * (math.dist(values, previous[1].tolist()) - self._noise)
        if is_calm or 0.0 < self._due - state.time <= CATCH_REST + wait:
            return None
        acceleration = (excess - previous[1]) / (state.time - previous[0])
        outward = np.sign(excess) * (np.sign(excess) == np.sign(state.velocity))
        running = (acceleration * outward > JOLT_ACCELERATION) & (np.abs(excess) > JOLT_SPEED)
        if self._steps_left:
            self._rescale(acceleration)
        elif running.any():
            self._steps_left, self._caught = CATCH_STEPS, running
            self._scale[:] = 1.0
        else:
            return None
        self._caught = (
            (self._caught | running) & (np.abs(acceleration) > CAUGHT) & (self._scale > 0)
        )
        self._steps_left = (self._steps_left - 1) * bool(self._caught.any())
        self._due = state.time + (wait if self._steps_left else CATCH_REST)
        self._before, self._asked = acceleration, -self._scale * self._caught * acceleration
        return self._asked

    def _rescale(self, acceleration: np.ndarray) -> None:
        """A scale of 0 gives a joint up: it has not answered, so the delay may be longer."""
        answer = (acceleration - self._before) * np.sign(self._asked)
        asked = np.abs(self._asked)
        scale = np.clip(asked / np.maximum(answer, 1e-9), 1.0, CATCH_GROWTH * self._scale)
        self._scale = np.where(asked > 0, scale * (answer > asked / 200), self._scale)
