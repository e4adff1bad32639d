"""How a blocked arm gives way: its reference follows it for a moment, and then backs off."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.trajectory import Trajectory, at_rest
from arm_learning.control.reference import Reference

YIELD_TIME = 0.3  # [s] for which the reference follows an arm that has met something
LONGEST_YIELD = 0.5  # of max_following_error: how far it follows, so that a load cannot sink it
BACK_OFF_TIME = 0.4  # [s]


class Yielding:
    """One giving way, from `begin` until the next `resume` clears `has_begun`."""

    def __init__(self, arm: Arm, reference: Reference, following_limit: np.ndarray):
        self._arm, self._reference = arm, reference
        self.furthest = LONGEST_YIELD * following_limit  # (n_joints,) [rad]
        self.has_begun = False  # the arm may still touch what it met
        self.left = 0.0  # [s] for which the reference still follows the arm
        self.origin = self._way_out = np.zeros(arm.n_joints)  # [rad]

    def begin(self, position: np.ndarray, way_out: np.ndarray) -> None:
        """The arm is at `position`, and is to back off by `way_out` [rad]."""
        self.has_begun, self.left = True, YIELD_TIME
        self.origin, self._way_out = position, way_out

    def anchor(self, position: np.ndarray) -> np.ndarray:
        """Where the reference rests while it follows an arm at this position [rad]."""
        return np.clip(position, self.origin - self.furthest, self.origin + self.furthest)

    def advance(self) -> None:
        """One period has passed."""
        if self.left:
            self.left = max(self.left - self._reference.period, 0.0)
            if not self.left:
                self._back_off()

    def let_slip(self, joints: np.ndarray, position: np.ndarray) -> None:
        """Drag the reference of these joints along. A wrist that an obstacle has turned far would
        snap back once it is free."""
        reference = self._reference
        error = reference.at(reference.time)[0] - position
        slip = joints * (np.clip(error, -self.furthest, self.furthest) - error)
        if slip.any() and (old := reference.trajectory) is not None:
            reference.replace(Trajectory(old.start, old.offsets, old.knots + at_rest(slip)))

    def _back_off(self) -> None:
        arm, reference = self._arm, self._reference
        here = reference.at(reference.time)[0]
        lower, upper = np.minimum(arm.lower, here), np.maximum(arm.upper, here)
        knots = np.array([at_rest(here), at_rest(np.clip(here + self._way_out, lower, upper))])
        reference.replace(Trajectory(reference.time, np.array([0.0, BACK_OFF_TIME]), knots))
