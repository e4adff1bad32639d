"""The reference and the feedback, where a servo outside this process closes the loop."""

from collections.abc import Callable, Sequence

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.feedback import Feedback
from arm_learning.control.reference import Reference
from arm_learning.control.settings import ControllerSettings
from arm_learning.control.splicing import prepend


class ServoReference(Reference):
    """The servo goes on with its last command while the next is on its way, or while we hear no
    states. So all that it is asked happens a little later, and a short silence is no fault.
    """

    lead = 0.02  # [s]
    longest_gap = 0.7

    def follow(self, trajectory: Trajectory) -> None:
        later = Trajectory(trajectory.start + self.lead, trajectory.offsets, trajectory.knots)
        self._after_lead(lambda: Reference.follow(self, later))

    def _brake(self) -> None:
        if self.moving:
            self._after_lead(lambda: Reference._brake(self))

    def _after_lead(self, change: Callable[[], None]) -> None:
        old, now = self.trajectory, self.time
        self.time += self.lead
        try:
            change()
        finally:
            self.time = now
        if old is not None and self.trajectory is not None:
            self.trajectory = prepend(old.after(now), self.trajectory)

    def _restart(self, state: ArmState) -> Trajectory:
        """A resting servo keeps its goal: it would sag anew from each measured pose."""
        resting = None if self.moving else self.trajectory
        restarted = super()._restart(state)
        return restarted if resting is None else Trajectory.holding(state.time, resting.goal)


class ServoFeedback(Feedback):
    """What we know of the servo's own feedback: its torque law, or else only its bandwidth."""

    def __init__(self, arm: Arm, settings: ControllerSettings, known: bool):
        super().__init__(arm, settings)
        self.known = known
        self._assumed = np.full(arm.n_joints, settings.servo_bandwidth)

    def use_gains(self, kp: Sequence[float], kd: Sequence[float]) -> None:
        self._kp, self._kd, self.known = np.array(kp), np.array(kd), True

    def bandwidth(self, period: float) -> np.ndarray:
        return super().bandwidth(period) if self.known else self._assumed

    def torque(
        self, position: np.ndarray, error: np.ndarray, error_rate: np.ndarray, period: float
    ) -> np.ndarray:
        return super().torque(position, error, error_rate, period) if self.known else 0 * error
