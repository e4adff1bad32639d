"""What happened in a reach, put together from what the topics carry."""

import collections
import math
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.estimation.target import Orientation
from arm_learning.experiments.trace import Trace
from arm_learning.runtime.status import LearningStatus
from arm_learning.simulation.sensor import FinishedTrial

SUCCESS_NOISE_FLOORS = 3.0  # the best estimate itself is hardly ever further off than this
SUCCESS_DISTANCE = 1e-3  # [m] is near enough even if the sensor has no noise
SUCCESS_ANGLE = 5e-3  # [rad], likewise
SWEEPS_SHOWN = 300  # more would blur the report's plot of probabilities
OBSERVATIONS_SHOWN = 90  # in RViz: 3 s of a usual camera
TIP_PERIOD = 0.02  # [s] between samples of the tool, each of which costs a forward kinematics
TIPS_KEPT = 500  # 10 s, within which the end of a trial has been heard


class TargetResult(NamedTuple):
    """How near the tool came to one target."""

    time: float  # [s] since the first state
    target: list[float]  # [m]
    error: float  # [m]
    noise_floor: float  # [m]
    angle: float | None = None  # [rad], if the target is a full pose
    angle_noise_floor: float = 0.0  # [rad]

    @property
    def reached(self) -> bool:
        """Whether position and angle are as near as the sensor's noise allows."""
        largest_error = max(SUCCESS_NOISE_FLOORS * self.noise_floor, SUCCESS_DISTANCE)
        largest_angle = max(SUCCESS_NOISE_FLOORS * self.angle_noise_floor, SUCCESS_ANGLE)
        return self.error <= largest_error and (self.angle or 0.0) <= largest_angle

    def in_words(self) -> str:
        """Such as "reached, error 1.5 mm, noise floor 3.3 mm"."""
        text = "reached" if self.reached else "MISSED"
        text += f", error {1000 * self.error:.1f} mm, noise floor {1000 * self.noise_floor:.1f} mm"
        if self.angle is not None:
            text += f"; {1000 * self.angle:.1f} mrad"
            text += f", noise floor {1000 * self.angle_noise_floor:.1f} mrad"
        return text


class ReachRecord:
    """The trace of a reach, and the result for each target.

    A simulated sensor says when a trial ends and what the truth was. Otherwise errors are measured
    to the estimate, and a trial ends when that jumps.
    """

    def __init__(self, arm: Arm, sensor_is_simulated: bool):
        self.arm, self.sensor_is_simulated = arm, sensor_is_simulated
        self.trace = Trace(
            [
                *("time_s", "error_m", "standard_error_m"),
                *(f"{point}_{axis}_m" for point in ("tip", "estimate", "true") for axis in "xyz"),
                *(f"{kind}_{name}" for kind in ("position", "torque") for name in arm.joint_names),
            ]
        )
        self.results: list[TargetResult] = []
        self.state: ArmState | None = None
        self.torque = np.full(arm.n_joints, np.nan)
        self.true = np.full(3, np.nan)
        self.estimate, self.covariance = np.full(3, np.nan), np.full((3, 3), np.nan)
        self.observations: collections.deque[np.ndarray] = collections.deque(
            maxlen=OBSERVATIONS_SHOWN
        )
        self.tips: collections.deque[tuple[float, np.ndarray]] = collections.deque(maxlen=TIPS_KEPT)
        self.probabilities = np.zeros((0, arm.n_joints, 3))  # of the first sweeps
        self.learning = LearningStatus()
        self._orientation: Orientation | None = None
        self._rotations: collections.deque[np.ndarray] = collections.deque(maxlen=TIPS_KEPT)
        self._start = 0.0

    @property
    def standard_error(self) -> float:
        """Of the estimate [m]; NaN before the first."""
        return math.sqrt(self.covariance.trace())

    @property
    def error(self) -> float:
        """From the tool to the true target, or to the estimate if none is known [m]."""
        target = self.true if np.isfinite(self.true).all() else self.estimate
        return math.dist(self.tips[-1][1], target) if self.tips else math.nan

    def add_state(self, state: ArmState) -> None:
        """Take a joint state, and sample the tool and the trace if they are due."""
        if self.state is None:
            self._start = state.time
        self.state = state
        time = state.time - self._start
        if not self.tips or abs(time - self.tips[-1][0]) >= 0.999 * TIP_PERIOD:
            tool = self.arm.tip_pose(state.position)
            tip = tool.translation.copy()
            self._rotations.append(tool.rotation.copy())
            self.tips.append((time, tip))
            if self.trace.is_due(time):
                scalars = [time, self.error, self.standard_error]
                points = [tip, self.estimate, self.true]
                self.trace.append(np.concatenate([scalars, *points, state.position, self.torque]))

    def add_estimate(
        self, position: np.ndarray, covariance: np.ndarray, orientation: Orientation | None = None
    ) -> None:
        """Take the planner's estimate: `position` (3,) [m] with `covariance` (3, 3) [m^2]."""
        uncertainty = self.standard_error + math.sqrt(covariance.trace())
        has_jumped = math.dist(position, self.estimate) > 4 * uncertainty + 0.01
        if has_jumped:
            self.close_open_trial()
        self.estimate, self.covariance, self._orientation = position, covariance, orientation

    def add_probabilities(self, sweeps: np.ndarray) -> None:
        """Take the automata's probabilities, (sweeps, joints, actions)."""
        if len(sweeps) and len(self.probabilities) < SWEEPS_SHOWN:
            self.probabilities = np.concatenate([self.probabilities, sweeps])[:SWEEPS_SHOWN]

    def add_trial(self, trial: FinishedTrial) -> None:
        """Score a target of the simulated sensor, by where the tool was when its trial ended."""
        if self.tips:
            time = trial.time - self._start
            then = int(np.argmin([abs(sampled - time) for sampled, _ in self.tips]))
            error = math.dist(self.tips[then][1], trial.true)
            angle = self._angle(then, trial.rotation)
            self.results.append(
                TargetResult(
                    time,
                    trial.true.tolist(),
                    error,
                    trial.noise_floor,
                    angle,
                    trial.angle_noise_floor,
                )
            )

    def _angle(self, sample: int, rotation: np.ndarray | None) -> float | None:
        if rotation is None:
            return None
        return float(np.linalg.norm(pin.log3(self._rotations[sample] @ rotation.T)))

    def close_open_trial(self) -> None:
        """Score the present target of an external sensor."""
        if not self.sensor_is_simulated and math.isfinite(self.error):
            target = self.estimate.tolist()
            result = TargetResult(self.tips[-1][0], target, self.error, self.standard_error)
            if (seen := self._orientation) is not None:
                result = result._replace(
                    angle=self._angle(-1, seen.rotation), angle_noise_floor=seen.standard_error
                )
            self.results.append(result)

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        angles = {
            "error_rad": [result.angle for result in self.results],
            "floor_rad": [result.angle_noise_floor for result in self.results],
        }
        return {
            "scenario": "reach",
            "robot": self.arm.name,
            "error_m": [result.error for result in self.results],
            "floor_m": [result.noise_floor for result in self.results],
            **(angles if any(result.angle is not None for result in self.results) else {}),
            "reached": [result.reached for result in self.results],
            "target_m": [result.target for result in self.results],
            "error_measured_to": "true target" if np.isfinite(self.true).all() else "estimate",
            "duration_s": self.tips[-1][0] if self.tips else 0.0,
            **self.learning.summary(),
        }
