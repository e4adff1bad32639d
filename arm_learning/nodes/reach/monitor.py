"""The monitor of a reach."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped, Vector3
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import Marker

from arm_learning.arm.state import ArmState
from arm_learning.experiments.reach.record import ReachRecord
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.arm.monitor import ArmMonitor
from arm_learning.nodes.arm.obstacles import obstacle_markers
from arm_learning.nodes.common import markers
from arm_learning.nodes.common.base import EVERY, NEWEST
from arm_learning.nodes.common.frames import Frames, to_pose
from arm_learning.nodes.common.messages import from_point
from arm_learning.nodes.reach.topics import (
    ESTIMATE,
    PROBABILITIES,
    TRUE_TARGET,
    estimate_from_message,
    subscribe_observations,
    trial_from_values,
)
from arm_learning.runtime.programs import DONE, GOAL_MISSED


class MonitorNode(ArmMonitor):
    """Scores each target, and ends the run once the simulated sensor has shown them all."""

    def __init__(self, name: str, settings: ReachSettings):
        super().__init__(name, settings, settings.targets if settings.sensor_is_simulated else 0)
        self._settings = settings
        self._record = ReachRecord(self.arm, settings.sensor_is_simulated)
        self._phase, self._trial, self._announced = "starting", 0, 0
        self._frames = Frames(self, self.frame, quiet=True)  # the planner says what it drops
        subscribe_observations(self, self._frames, self._observe)
        self._obstacles = obstacle_markers(settings, self.frame)
        for kind, topic, callback, qos in (
            (PointStamped, TRUE_TARGET, self._on_true, NEWEST),
            (PoseWithCovarianceStamped, ESTIMATE, self._on_estimate, EVERY),
            (Float64MultiArray, PROBABILITIES, self._on_probabilities, EVERY),
        ):
            self.create_subscription(kind, topic, callback, qos)

    def on_state(self, state: ArmState) -> None:
        super().on_state(state)
        self._record.torque = self.torque
        self._record.add_state(state)

    def _observe(self, _stamp: float, point: np.ndarray, _rotation: np.ndarray | None) -> None:
        self._record.observations.append(point)

    def _on_true(self, message: PointStamped) -> None:
        self._record.true = from_point(message.point)

    def _on_estimate(self, message: PoseWithCovarianceStamped) -> None:
        self._record.add_estimate(*estimate_from_message(message))

    def _on_probabilities(self, message: Float64MultiArray) -> None:
        self._record.add_probabilities(np.reshape(message.data, (-1, self.arm.n_joints, 3)))

    def on_status(self, role: str, phase: str, values: dict[str, str]) -> None:
        super().on_status(role, phase, values)
        self._record.learning = self.learning
        if role == "planner":
            self._phase = phase
        if role == "target_sensor" and int(values["trial"]) > self._trial:
            self._trial = int(values["trial"])
            self._record.add_trial(trial_from_values(values))
            if phase == "done":
                reached = sum(result.reached for result in self._record.results)
                self.finish(DONE if reached == self._trial else GOAL_MISSED)

    def show_progress(self) -> None:
        record = self._record
        self._frames.catch_up()
        self._announce_results()
        detail = self._phase
        if math.isfinite(record.error):
            detail += f", {1000 * record.error:.1f} mm from target {len(record.results) + 1}"
        self.progress.update(len(record.results), detail)

    def _announce_results(self) -> None:
        for result in self._record.results[self._announced :]:
            self._announced += 1
            self.progress.say(f"target {self._announced}: {result.in_words()}")

    def draw(self) -> list[Marker]:
        record, frame = self._record, self.frame
        trail = [tip for _, tip in record.tips][::-2]
        lists: list[tuple[Any, ...]] = [
            ("trail", Marker.LINE_STRIP, trail, 0.004, markers.BLUE),
            ("observations", Marker.SPHERE_LIST, record.observations, 0.008, markers.ORANGE),
            ("true target", Marker.SPHERE_LIST, [record.true], 0.012, markers.GREEN),
        ]
        return [
            *self._obstacles,
            *(markers.points_marker(name, frame, *shape) for name, *shape in lists),
            _ellipsoid_marker("estimate", frame, record.estimate, record.covariance, markers.RED),
        ]

    def write_run(self) -> Path:
        from arm_learning.experiments.reach.report import write_run  # Matplotlib is slow to load

        self._record.close_open_trial()
        self._announce_results()
        self.progress.update(len(self._record.results), "writing the report")
        return write_run(self.folder, self._record, self._settings)


def _ellipsoid_marker(
    name: str, frame: str, centre: np.ndarray, covariance: np.ndarray, colour: markers.Colour
) -> Marker:
    """Three standard deviations of a Gaussian, and never too small to draw."""
    marker = markers.new_marker(name, frame, Marker.SPHERE, colour)
    if not (np.isfinite(centre).all() and np.isfinite(covariance).all()):
        marker.action = Marker.DELETE
        return marker
    variances, axes = np.linalg.eigh(covariance)
    marker.pose = to_pose(centre, axes * np.linalg.det(axes))
    x, y, z = (2 * 3 * np.sqrt(np.maximum(variances, 1e-7))).tolist()
    marker.scale = Vector3(x=x, y=y, z=z)
    return marker
