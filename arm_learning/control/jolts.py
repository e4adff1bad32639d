"""Catching a light joint that a sudden load has set running."""

import math

import numpy as np

from arm_learning.arm.model import GRAVITY, Arm
from arm_learning.arm.state import ArmState
from arm_learning.control.contact import strength

JOLT_SPEED = 0.2  # [rad/s] beyond the reference's, and clear of the velocity's noise
JOLT_ACCELERATION = 15.0  # [rad/s^2]: twice what a link that just falls has
UNIT_SPEED = 0.35  # [rad/s] of excess up to which the described inertia serves
GROWTH = 2.5  # the most for each delay of the loop, so that a mere knock changes little
HEAVY_PAYLOAD, PAYLOAD_REACH = 0.3, 0.06  # shares of the arm's strength and of its reach
LIGHT = 4.0  # a joint is light if such a payload would multiply its inertia by more
RETURNING = 0.01  # [rad]: a joint that runs toward a reference further off is driven by feedback
CHATTER = 0.1  # [s], or 3 delays: a swing that reverses sooner is the gains' own doing


class JoltCatcher:
    """Gains that suit a bare wrist of 1e-4 kg m^2 let a new payload swing it at 15 rad/s. So while
    a joint speeds up away from its reference, the inertia in its gains grows to

        factor = (excess speed / 0.35 rad/s)^2

    That ends once its damping matches the load, at about the inertia that such a payload has.
    It also tells when a joint chatters, as it does under such gains once the payload has gone.
    """

    def __init__(self, arm: Arm):
        n_joints, levers = arm.n_joints, arm.levers + PAYLOAD_REACH * arm.levers.max()
        payload = HEAVY_PAYLOAD * strength(arm) / GRAVITY * levers**2
        largest = 1.0 + payload / arm.mass_matrix(arm.home).diagonal()
        self.is_light = largest > LIGHT
        self._largest = np.where(self.is_light, largest, 1.0)
        self.factor = np.ones(n_joints)  # on each joint's described inertia
        self.chattering = self._has_reversed = np.zeros(n_joints, dtype=bool)
        self.is_new = False  # whether the last change began a jolt
        self.changed = -math.inf  # [s] when a factor last did
        self._previous: tuple[float, np.ndarray] | None = None  # time, and excess velocity
        self._noise = 0.0  # [rad/s] by which the velocities change from state to state
        self._swing = np.zeros(n_joints)  # the direction of each joint's last fast excess
        self._swung = np.full(n_joints, -math.inf)  # [s] when that began

    def update(
        self, state: ArmState, error: np.ndarray, excess: np.ndarray, wait: float, may_grow: bool
    ) -> bool:
        """Whether `factor` or `chattering` has news. `error` is desired - measured position [rad],
        `excess` measured - desired velocity [rad/s], and a new torque shows after `wait` [s]."""
        previous, self._previous = self._previous, (state.time, excess)
        if previous is None or state.time <= previous[0]:
            return False
        values, threshold = excess.tolist(), JOLT_SPEED + 3 * self._noise
        if math.hypot(*values) < threshold:
            self._noise += 0.02 * (math.dist(values, previous[1].tolist()) - self._noise)
            return False
        swing = np.sign(excess) * (np.abs(excess) > threshold)
        begins = (swing != 0) & (swing != self._swing)
        self.chattering = begins & (np.abs(state.time - self._swung) < max(CHATTER, 3 * wait))
        self._has_reversed = np.where(begins, self.chattering, self._has_reversed)
        self._swing = np.where(begins, swing, self._swing)
        self._swung = np.where(begins, state.time, self._swung)
        if not self.chattering.any():
            if abs(state.time - self.changed) < wait or not may_grow:
                return False
            elapsed = state.time - previous[0]
            speeding_up = swing * (excess - previous[1]) > JOLT_ACCELERATION * elapsed + self._noise
            running = speeding_up & (excess * state.velocity > 0)  # a joint that is blocked is not
            running &= swing * error < RETURNING
            wanted = np.minimum(
                np.minimum(GROWTH * self.factor, (excess / UNIT_SPEED) ** 2), self._largest
            )
            growing = running & ~self._has_reversed & (wanted > self.factor)
            if not growing.any():
                return False
            self.factor = np.where(growing, wanted, self.factor)
        self.is_new, self.changed = abs(state.time - self.changed) > CHATTER, state.time
        return True
