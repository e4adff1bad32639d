"""A simulated camera: it shows targets in turn, through noise, outliers and dropouts."""

import collections
import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.state import ArmState
from arm_learning.settings import InputError
from arm_learning.simulation.settings import SensorSettings

OUTLIER_RANGE = 0.5  # [m] on each axis
OUTLIER_TURN = 1.0  # [rad] about each axis
RESTING = 0.4  # [s] that the tool must be still, so that no trial is scored in mid-motion
LONGEST_WAIT = 20.0  # [s] that a target stays beyond its time for an arm that still moves
MOST_DRAWS = 1000  # for a clear target, before the scene counts as leaving none


class CameraFrame(NamedTuple):
    """One exposure: the true target, and what was seen of it."""

    time: float  # [s]
    true: np.ndarray  # (3,) [m]
    observed: np.ndarray | None  # None if it was lost
    rotation: np.ndarray | None = None  # (3, 3) as observed, if the sensor shows orientation


class FinishedTrial(NamedTuple):
    """The truth about a target that is no longer shown."""

    time: float  # [s] of its last frame
    true: np.ndarray  # (3,) [m] then
    noise_floor: float  # [m] RMS error of the best unbiased estimate from its good observations
    rotation: np.ndarray | None = None  # (3, 3), if the sensor shows orientation
    angle_noise_floor: float = 0.0  # [rad]


class TargetSensor:
    """A random target is the tool point of a random clear configuration, so it is within reach."""

    def __init__(
        self,
        arm: Arm,
        settings: SensorSettings,
        rng: np.random.Generator,
        scene: Scene | None = None,
    ):
        self._arm, self._settings, self._scene = arm, settings, scene
        if scene is not None:
            scene.add_default_floor()  # wherever the arm starts, it can reach targets above that
        # Apart, so that the targets of a seed do not depend on how long each was shown.
        self._target_rng, self._noise_rng = rng.spawn(2)
        self._given = list(np.reshape(settings.target, (-1, 3)))
        self._tips: collections.deque[tuple[float, np.ndarray]] = collections.deque()
        self._next_frame = -math.inf
        self.finished: FinishedTrial | None = None  # the latest
        self.trial = 0  # how many have finished
        self._next_target()

    @property
    def done(self) -> bool:
        """Whether every target has been shown."""
        return 0 < self._settings.targets <= self.trial

    def set_target(self, point: np.ndarray) -> None:
        """Show this point at rest, in place of the present target."""
        self._origin, self._velocity = point, np.zeros(3)
        self._frames = self._good = 0

    def frames_until(self, state: ArmState) -> list[CameraFrame]:
        """The frames that are due by the time of this state."""
        period = 1 / self._settings.sensor_rate
        if abs(state.time - self._next_frame) > 1.0 + period:  # the first state, or a clock jump
            self._next_frame = state.time
        frames = []
        while self._next_frame <= state.time:
            frames.append(self.frame(self._next_frame))
            self._next_frame += period
            if self._is_trial_over(state, period):
                self.finished = FinishedTrial(
                    frames[-1].time,
                    frames[-1].true,
                    self.noise_floor,
                    self.rotation,
                    self.angle_noise_floor,
                )
                self.trial += 1
                if not self.done:
                    self._next_target()
        return frames

    def _is_trial_over(self, state: ArmState, period: float) -> bool:
        """Once its observations are up and the tool has settled, or never will."""
        overtime = (self._frames - self._settings.observations) * period
        rests = overtime > -2 * RESTING and self._tool_rests(state)  # the watch begins early
        if self.trial >= self._settings.targets or overtime < 0:
            return False
        return rests or bool(self._velocity.any()) or overtime > LONGEST_WAIT

    def _tool_rests(self, state: ArmState) -> bool:
        """Whether it has lately moved no more than following the estimate explains."""
        tool = self._arm.tip_pose(state.position)
        self._tips.append((state.time, tool.homogeneous))
        while len(self._tips) > 2 and not 0 <= state.time - self._tips[1][0] < RESTING:
            self._tips.popleft()
        moved = np.ptp([pose for _, pose in self._tips], axis=0)  # a turning point is no rest
        turned = np.linalg.norm(moved[:3, :3]) if self.rotation is not None else 0.0
        is_still = np.linalg.norm(moved[:3, 3]) < 0.7 * self.noise_floor + 2e-4
        return bool(is_still and turned < 1.4 * self.angle_noise_floor + 2e-3)

    def frame(self, time: float) -> CameraFrame:
        """The next frame, stamped `time` [s]."""
        settings, rng = self._settings, self._noise_rng
        true = self._origin + self._velocity * (self._frames / settings.sensor_rate)
        self._frames += 1
        if rng.random() < settings.dropouts:
            return CameraFrame(time, true, None)
        if rng.random() < settings.outliers:
            observed = true + rng.uniform(-OUTLIER_RANGE, OUTLIER_RANGE, 3)
            return CameraFrame(time, true, observed, self._observed_rotation(OUTLIER_TURN))
        self._good += 1
        return CameraFrame(
            time,
            true,
            true + settings.noise * rng.standard_normal(3),
            self._observed_rotation(settings.angle_noise),
        )

    def _observed_rotation(self, std: float) -> np.ndarray | None:
        if self.rotation is None:
            return None
        return pin.exp3(std * self._noise_rng.standard_normal(3)) @ self.rotation

    @property
    def angle_noise_floor(self) -> float:
        """The Cramer-Rao bound on the angle [rad]: angle_noise sqrt(3 / good observations)."""
        return self._settings.angle_noise * math.sqrt(3 / max(self._good, 1))

    @property
    def noise_floor(self) -> float:
        """The Cramer-Rao bound on the position [m]: noise sqrt(dimensions / good observations). The
        end of a fitted line has twice that.
        """
        at_rest = self._settings.noise * math.sqrt(self._arm.dimensions / max(self._good, 1))
        return 2 * at_rest if self._velocity.any() else at_rest

    def _next_target(self) -> None:
        q = self._draw_configuration()
        tool = self._arm.tip_pose(q)
        self.rotation = tool.rotation.copy() if self._settings.orientation else None
        self.set_target(self._given.pop(0) if self._given else tool.translation.copy())
        if self._settings.drift:
            self._velocity = self._settings.drift * self._drift_direction(q)

    def _draw_configuration(self) -> np.ndarray:
        for _ in range(MOST_DRAWS):
            q = self._arm.random_configuration(self._target_rng)
            if self._may_be_target(q):
                return q
        raise InputError("the floor and obstacles leave the arm no clear configuration")

    def _may_be_target(self, q: np.ndarray) -> bool:
        scene = self._scene
        if scene is None:
            return True
        is_under = scene.has_default_floor and scene.is_behind_mount(self._arm.tip_position(q))
        return not is_under and scene.is_clear(q)  # the tool point may stand out from all shapes

    def _drift_direction(self, q: np.ndarray) -> np.ndarray:
        """Toward the tool point half way to the home configuration, so as to stay within reach."""
        way = self._arm.tip_position((q + self._arm.home) / 2) - self._origin
        return way / max(float(np.linalg.norm(way)), 1e-9)
