"""What passes between a sender of motions, our controller, and a trajectory controller."""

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


class ServoReport(NamedTuple):
    """What a joint_trajectory_controller is executing, from its `controller_state`."""

    time: float  # [s] on the arm's clock
    stamp: float  # [s] of the trajectory, which tells ours from anyone else's
    offset: float  # [s] along that trajectory; it trails time - stamp while the speed is scaled
    scaling: float  # the speed scaling factor, 1 at full speed
    position: np.ndarray  # (n_joints,) [rad] that it commands now
    moving: bool  # whether that position is changing


class PathClock(NamedTuple):
    """Time along the reference. It falls behind the arm's clock while a servo's speed is scaled:

    path time = t - lag - (1 - rate) (t - anchor)
    """

    anchor: float = 0.0  # [s] on the arm's clock
    lag: float = 0.0  # [s] at that time
    rate: float = 1.0

    def lag_at(self, time: float) -> float:
        """How far path time is behind [s] at this time on the arm's clock."""
        return self.lag + (1.0 - self.rate) * (time - self.anchor)


class ReferenceStatus(NamedTuple):
    """What a sender of references must know of the controller."""

    accepting: bool = True
    interruptions: int = 0  # stops and releases so far: each one voids the goal
    dropped: int = 0  # motions refused or given up while accepting
    drop_reason: str = ""
    clock: PathClock = PathClock()
