"""A robust estimate of the target's orientation."""

import collections

import numpy as np
import pinocchio as pin

from arm_learning.estimation.target import Orientation, TargetEstimator

RECENTRE = 0.3  # [rad] from the centre, at which rotation vectors are distorted by 0.4%
REPLAYED = 64


class OrientationEstimator:
    """Near a centre, rotations are rotation vectors, and the estimator of positions serves them.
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
        if len(self._latest) < 6 or np.trace(self._latest[-1][1] @ self._centre.T) > -0.5:
            return False
        newest = [self._latest[-count][1] for count in range(1, 7)]
        agreeing = sum(np.trace(each @ newest[0].T) > 2.0 for each in newest)  # within 60 degrees
        return agreeing >= 5

    def _recentre(self, centre: np.ndarray) -> None:
        self._centre, self._vectors = centre, TargetEstimator()
        for time, rotation in self._latest:
            self._vectors.observe(time, pin.log3(rotation @ centre.T))
