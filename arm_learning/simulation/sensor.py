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
RESTING = 0.4  # [s]
LONGEST_WAIT = 20.0  # [s] that a target stays beyond its time for an arm that still moves


class CameraFrame(NamedTuple):
    time: float  # [s]
    true: np.ndarray  # (3,) [m]
    observed: np.ndarray | None  # None if it was lost
    rotation: np.ndarray | None = None  # (3, 3) as observed, if the sensor shows orientation


class FinishedTrial(NamedTuple):
    time: float  # [s] of its last frame
    true: np.ndarray  # (3,) [m] then
    noise_floor: float  # [m] RMS error of the best unbiased estimate from its good observations
    rotation: np.ndarray | None = None  # (3, 3), if the sensor shows orientation
    angle_noise_floor: float = 0.0  # [rad]


class TargetSensor:
    """A random target is the tool point of a random clear pose, so it is within reach."""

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
            overtime = (self._frames - self._settings.observations) * period
            settled = overtime > -2 * RESTING and self._tool_rests(state)
            settled = settled or bool(self._velocity.any()) or overtime > LONGEST_WAIT
            if self.trial < self._settings.targets and overtime >= 0 and settled:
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
        settings, rng = self._settings, self._noise_rng
        true = self._origin + self._velocity * (self._frames / settings.sensor_rate)
        self._frames += 1
        if rng.random() < settings.dropouts:
            return CameraFrame(time, true, None)
        if rng.random() < settings.outliers:
            observed = true + rng.uniform(-OUTLIER_RANGE, OUTLIER_RANGE, 3)
            return CameraFrame(time, true, observed, self._turned(OUTLIER_TURN))
        self._good += 1
        return CameraFrame(
            time,
            true,
            true + settings.noise * rng.standard_normal(3),
            self._turned(settings.angle_noise),
        )

    def _turned(self, deviation: float) -> np.ndarray | None:
        if self.rotation is None:
            return None
        return pin.exp3(deviation * self._noise_rng.standard_normal(3)) @ self.rotation

    @property
    def angle_noise_floor(self) -> float:
        return self._settings.angle_noise * math.sqrt(3 / max(self._good, 1))

    @property
    def noise_floor(self) -> float:
        """noise sqrt(dimensions / good observations); the end of a fitted line has twice that."""
        at_rest = self._settings.noise * math.sqrt(self._arm.dimensions / max(self._good, 1))
        return 2 * at_rest if self._velocity.any() else at_rest

    def _next_target(self) -> None:
        poses = (self._arm.random_configuration(self._target_rng) for _ in range(1000))
        pose = next(filter(self._may_be_target, poses), None)
        if pose is None:
            raise InputError("the floor and obstacles leave the arm no clear pose")
        self.rotation = (
            self._arm.tip_pose(pose).rotation.copy() if self._settings.orientation else None
        )
        self.set_target(self._given.pop(0) if self._given else self._arm.tip_position(pose))
        if self._settings.drift:
            self._velocity = self._settings.drift * self._drift_direction(pose)

    def _may_be_target(self, q: np.ndarray) -> bool:
        scene = self._scene
        if scene is None:
            return True
        is_under = scene.has_default_floor and scene.is_behind_mount(self._arm.tip_position(q))
        return not is_under and scene.is_clear(q)  # the tool point may stand out from all shapes

    def _drift_direction(self, pose: np.ndarray) -> np.ndarray:
        """Toward the tool point of a pose between this one and home, so as to stay within reach."""
        way = self._arm.tip_position((pose + self._arm.home) / 2) - self._origin
        return way / max(float(np.linalg.norm(way)), 1e-9)
