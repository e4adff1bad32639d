"""What the monitors of arm scenarios share: progress, markers and the run folder."""

import contextlib
from pathlib import Path

import numpy as np
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.arm.state import ArmState, Stillness
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.nodes.arm.arm_node import GONE, STATES, ArmNode
from arm_learning.nodes.common import markers
from arm_learning.nodes.common.base import NEWEST
from arm_learning.progress import Progress
from arm_learning.runtime.status import ControllerStatus, LearningStatus


class ArmMonitor(ArmNode):
    """The base of an arm scenario's monitor, which works from topics alone. `total` is how many
    results are to come, or 0 if unknown.
    """

    def __init__(self, name: str, settings: ArmRunSettings, total: int):
        super().__init__(name, settings)
        self.folder = self.open_run_folder(settings)
        self.torque = np.full(self.arm.n_joints, np.nan)
        self.learning = LearningStatus()
        self._state: ArmState | None = None
        self._stillness = Stillness()
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._columns: list[int] | None = None  # of each joint in a torque command
        if settings.output_name == "effort":
            topic = settings.command_topic
            self.create_subscription(Float64MultiArray, topic, self._on_command, NEWEST)
        self.subscribe_status(self.on_status)
        self._display = contextlib.ExitStack()
        self.progress = self._display.enter_context(Progress(self.SCENARIO, total or None))
        self.progress.say(
            f"{self.SCENARIO}: {self.arm.name} in {self.get_namespace()}; Ctrl-C stops it"
        )

    def show_progress(self) -> None:
        """Announce new results, and update the progress bar."""
        raise NotImplementedError

    def draw(self) -> list[Marker]:
        """The scenario's own markers; the arm is drawn beside them."""
        raise NotImplementedError

    def write_run(self) -> Path:
        """Write the run folder, and return the report's path."""
        raise NotImplementedError

    def on_state(self, state: ArmState) -> None:
        self._state = state
        self._stillness.update(state)

    def on_status(self, role: str, phase: str, values: dict[str, str]) -> None:
        """Take one node's status; see `subscribe_status`."""
        if role == "controller":
            status = ControllerStatus.from_text(phase, values)
            self.learning, self._columns = status.learning, status.columns

    def _on_command(self, message: Float64MultiArray) -> None:
        if len(message.data) == self.arm.n_joints:
            torque = np.array(message.data)
            self.torque = torque[self._columns] if self._columns else torque

    def on_tick(self) -> None:
        self.show_progress()
        if self._state is None:
            return
        self.set_status("recording", folder=str(self.folder))
        if self._markers.get_subscription_count():
            skeleton, frame = self.arm.skeleton(self._state.position), self.frame
            arm = [
                markers.points_marker(name, frame, kind, points, size, markers.WHITE)
                for name, kind, points, size in (
                    ("arm", Marker.LINE_STRIP, skeleton, 0.012),
                    ("joints", Marker.SPHERE_LIST, skeleton[:-1], 0.03),
                )
            ]
            self._markers.publish(MarkerArray(markers=arm + self.draw()))

    def is_settled(self) -> bool:
        return self._stillness.still or self.silence(STATES) > GONE

    def close(self) -> None:
        self.set_status("done", done=True, folder=str(self.folder))
        with self._display:
            report = self.write_run()
            if self.learning.identified():
                self.progress.say(f"identified: {self.learning.identified()}")
        print(f"report: {report}", flush=True)
