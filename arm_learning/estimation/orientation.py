"""A robust estimate of the target's orientation."""

import collections

import numpy as np
import pinocchio as pin

from arm_learning.estimation.target import JUMP_WINDOW, Orientation, TargetEstimator

RECENTRE = 0.3  # [rad] from the centre, at which rotation vectors are distorted by 0.4%
REPLAYED = 64  # observations that are read again about a new centre; bounds what that costs


class OrientationEstimator:
    """Runs a `TargetEstimator` on the rotation vectors log(R C^T), (3,) [rad], about a centre C.

    When the estimate strays, the centre moves to it and the latest observations are read again.
    """

    def __init__(self) -> None:
        self._latest: collections.deque[tuple[float, np.ndarray]] = collections.deque(
            maxlen=REPLAYED
        )
        self._vectors = TargetEstimator()
        self._centre = np.eye(3)
        self.estimate: Orientation | None = None

    def observe(self, time: float, rotation: np.ndarray) -> None:
        """Take one observation, `rotation` (3, 3) at `time` [s], and renew `estimate`."""
        if not self._latest:
            self._centre = rotation
        self._latest.append((time, rotation))
        self._vectors.observe(time, pin.log3(rotation @ self._centre.T))
        estimate = self._vectors.estimate
        if estimate is not None and np.linalg.norm(estimate.position) > RECENTRE:
            self._recentre(pin.exp3(estimate.position) @ self._centre)
        elif self._is_lost():
            self._recentre(rotation)
        if (estimate := self._vectors.estimate) is not None:
            self.estimate = Orientation(
                pin.exp3(estimate.position) @ self._centre, estimate.covariance
            )

    def _is_lost(self) -> bool:
        """Half a turn away, noise flips the vectors' sign, and they never seem to agree."""
        if len(self._latest) < JUMP_WINDOW:
            return False
        if np.trace(self._latest[-1][1] @ self._centre.T) > -0.5:  # within 139 degrees
            return False
        newest = [self._latest[-count][1] for count in range(1, JUMP_WINDOW + 1)]
        agreeing = sum(np.trace(each @ newest[0].T) > 2.0 for each in newest)  # within 60 degrees
        return agreeing >= JUMP_WINDOW - 1

    def _recentre(self, centre: np.ndarray) -> None:
        self._centre, self._vectors = centre, TargetEstimator()
        for time, rotation in self._latest:
            self._vectors.observe(time, pin.log3(rotation @ centre.T))
