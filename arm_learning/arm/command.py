"""What a trajectory controller is told."""

from typing import NamedTuple

import numpy as np

from arm_learning.arm.trajectory import Trajectory


class Command(NamedTuple):
    """A motion that ends at rest. It stands until the next one replaces it."""

    motion: Trajectory
    effort: np.ndarray | None = None  # (knots, n_joints) [N m] of feed-forward

    def effort_at(self, time: float) -> np.ndarray:
        """Linear between knots and held after the last, as in joint_trajectory_controller."""
        assert self.effort is not None
        offsets, offset = self.motion.offsets, time - self.motion.start
        after = min(max(int(offsets.searchsorted(offset)), 1), len(offsets) - 1)
        share = (offset - offsets[after - 1]) / (offsets[after] - offsets[after - 1])
        first, second = self.effort[after - 1 : after + 1]
        return first + min(max(share, 0.0), 1.0) * (second - first)
