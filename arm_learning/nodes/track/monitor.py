"""The monitor of a track run."""

import itertools
from pathlib import Path

import numpy as np
from visualization_msgs.msg import Marker

from arm_learning.arm.state import ArmState
from arm_learning.experiments.track.record import STATE_PERIOD, TrackRecord
from arm_learning.experiments.track.scenario import make_moves
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.nodes.arm.monitor import ArmMonitor
from arm_learning.nodes.arm.obstacles import obstacle_markers
from arm_learning.nodes.common import markers
from arm_learning.runtime.programs import DONE

PATH_POINTS = 200  # of a path in RViz; each costs a forward kinematics at every tick


class TrackMonitorNode(ArmMonitor):
    """Records each repetition, and ends the run after the last."""

    SCENARIO = "track"

    def __init__(self, name: str, settings: TrackSettings):
        super().__init__(name, settings, settings.repetitions)
        self._settings = settings
        self._record = TrackRecord(self.arm, make_moves(self.arm, settings))
        self._announced = 0
        self._obstacles = obstacle_markers(settings, self.frame)
        self._desired: tuple[object, Marker] | None = None

    def on_state(self, state: ArmState) -> None:
        super().on_state(state)
        self._record.torque = self.torque
        self._record.add_state(state)

    def on_status(self, role: str, phase: str, values: dict[str, str]) -> None:
        super().on_status(role, phase, values)
        self._record.add_status(self.learning)
        if len(self._record.errors) >= self._settings.repetitions:
            self.finish(DONE)

    def show_progress(self) -> None:
        errors, learning = self._record.errors, self.learning
        for error in errors[self._announced :]:
            self._announced += 1
            line = f"repetition {self._announced}: RMS error {1000 * error:.2f} mrad"
            if error and self._announced > 1:
                line += f", {errors[0] / error:.1f} times less than the first"
            self.progress.say(line)
        detail = f"paused: {learning.paused}" if learning.paused else learning.identified()
        self.progress.update(len(errors), detail or f"feedforward {learning.learning}")

    def draw(self) -> list[Marker]:
        move, recent = self._record.move, self._record.recent
        if self._desired is None or self._desired[0] is not move:
            path = move.sample(np.linspace(0.0, move.offsets[-1], PATH_POINTS))[:, 0]
            self._desired = move, self._path("desired path", list(path), markers.GREEN)
        count = round(move.offsets[-1] / STATE_PERIOD)
        latest = itertools.islice(reversed(recent), 0, count, 1 + count // PATH_POINTS)
        actual = self._path("actual path", [q for _, q, _ in latest], markers.ORANGE)
        return [*self._obstacles, self._desired[1], actual]

    def _path(self, name: str, path: list[np.ndarray], colour: markers.Colour) -> Marker:
        tips = map(self.arm.tip_position, path)
        return markers.points_marker(name, self.frame, Marker.LINE_STRIP, tips, 0.003, colour)

    def write_run(self) -> Path:
        from arm_learning.experiments.track.report import write_run  # Matplotlib is slow to load

        self.show_progress()
        return write_run(self.folder, self._record, self._settings)
