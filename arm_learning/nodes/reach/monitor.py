"""The monitor of a reach."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import Marker

from arm_learning.arm.state import ArmState
from arm_learning.estimation.target import Orientation
from arm_learning.experiments.reach.record import ReachRecord
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.arm.monitor import ArmMonitor
from arm_learning.nodes.arm.obstacles import obstacle_markers
from arm_learning.nodes.arm.poses import UNKNOWN_VARIANCE, ellipsoid_marker
from arm_learning.nodes.common import markers
from arm_learning.nodes.common.base import EVERY, NEWEST
from arm_learning.nodes.common.frames import Frames, to_placement
from arm_learning.nodes.common.messages import from_point
from arm_learning.nodes.reach.observations import subscribe_observations
from arm_learning.runtime.programs import DONE, GOAL_MISSED
from arm_learning.simulation.sensor import FinishedTrial


class MonitorNode(ArmMonitor):
    def __init__(self, name: str, settings: ReachSettings):
        super().__init__(name, settings, settings.targets if settings.sensor_is_simulated else 0)
        self._settings = settings
        self._record = ReachRecord(self.arm, settings.sensor_is_simulated)
        self._phase, self._trial, self._announced = "starting", 0, 0
        self._frames = Frames(self, self.frame, quiet=True)  # the planner says what it drops
        subscribe_observations(self, self._frames, self._observe)
        self._obstacles = obstacle_markers(settings, self.frame)
        for kind, topic, callback, qos in (
            (PointStamped, "target/true", self._on_true, NEWEST),
            (PoseWithCovarianceStamped, "target/estimate", self._on_estimate, EVERY),
            (Float64MultiArray, "automata/probabilities", self._on_probabilities, EVERY),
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
        pose, covariance = message.pose.pose, message.pose.covariance.reshape(6, 6)
        orientation = None
        if covariance[3, 3] < UNKNOWN_VARIANCE:
            rotation = to_placement(pose.position, pose.orientation).rotation.copy()
            orientation = Orientation(rotation, covariance[3:, 3:])
        self._record.add_estimate(from_point(pose.position), covariance[:3, :3], orientation)

    def _on_probabilities(self, message: Float64MultiArray) -> None:
        self._record.add_probabilities(np.reshape(message.data, (-1, self.arm.n_joints, 3)))

    def on_status(self, role: str, phase: str, values: dict[str, str]) -> None:
        super().on_status(role, phase, values)
        self._record.learning = self.learning
        if role == "planner":
            self._phase = phase
        if role == "target_sensor" and int(values["trial"]) > self._trial:
            self._trial = int(values["trial"])
            self._record.add_trial(_finished_trial(values))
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
            ellipsoid_marker("estimate", frame, record.estimate, record.covariance, markers.RED),
        ]

    def write_run(self) -> Path:
        from arm_learning.experiments.reach.report import write_run  # Matplotlib is slow to load

        self._record.close_open_trial()
        self._announce_results()
        self.progress.update(len(self._record.results), "writing the report")
        return write_run(self.folder, self._record, self._settings)


def _finished_trial(values: dict[str, str]) -> FinishedTrial:
    true = np.array(json.loads(values["true_m"]))
    trial = FinishedTrial(float(values["end_s"]), true, float(values["floor_m"]))
    if "rotation" not in values:
        return trial
    rotation = np.reshape(json.loads(values["rotation"]), (3, 3))
    return trial._replace(rotation=rotation, angle_noise_floor=float(values["floor_rad"]))
