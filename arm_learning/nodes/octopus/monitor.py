"""The monitor of the octopus: progress, markers and the run folder, from topics alone."""

import contextlib
import functools

from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import MarkerArray

from arm_learning.experiments.octopus.record import OctopusRecord
from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.octopus.world import TrialState
from arm_learning.nodes.common.base import NEWEST
from arm_learning.nodes.octopus.markers import draw_octopus
from arm_learning.nodes.octopus.topics import FRAME, IN_TURN, STEP, OctopusNode
from arm_learning.progress import Progress
from arm_learning.runtime.programs import DONE, GOAL_MISSED


class OctopusMonitorNode(OctopusNode):
    """Records each step, and ends the run after the last trial."""

    def __init__(self, name: str, settings: OctopusRunSettings):
        super().__init__(name, settings)
        self._record = OctopusRecord(settings)
        self._folder = self.open_run_folder(settings)
        self._trials = settings.trial_count(self._record.task_name)
        self._frame: Float64MultiArray | None = None
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self.create_subscription(Float64MultiArray, STEP, self._on_step, IN_TURN)
        self.create_subscription(Float64MultiArray, FRAME, self._on_frame, NEWEST)
        self._display = contextlib.ExitStack()
        self._progress = self._display.enter_context(Progress("octopus", self._trials or None))
        doing = "learning" if settings.learns else "replaying"
        self._progress.say(
            f"octopus: {doing} {self._record.task_name} in {self.get_namespace()}; Ctrl-C stops it"
        )
        self.set_status("recording", folder=str(self._folder))

    def _on_step(self, message: Float64MultiArray) -> None:
        state = TrialState.from_row(self._record.task, message.data)
        self._record.add(state)
        if state.over and state.trial == self._trials:
            self.finish(DONE if self._record.goal_met else GOAL_MISSED)

    def _on_frame(self, message: Float64MultiArray) -> None:
        self._frame = message

    def on_tick(self) -> None:
        task, recent = self._record.task, self._record.recent
        self._progress.update(len(self._record.trials), self._detail())
        if self._frame is not None and self._markers.get_subscription_count():
            state = TrialState.from_row(task, self._frame.data)
            success_rate = (recent.success_rate or 0.0) if recent else 0.0
            self._markers.publish(draw_octopus(task, state, success_rate))

    def _detail(self) -> str:
        recent, count = self._record.recent, len(self._record.trials)
        if recent is None:
            return "starting"
        return f"{count} trials, {recent.success_rate:.0%} of the last {recent.episodes} hit"

    def close(self) -> None:
        self.set_status("done", done=True, folder=str(self._folder))
        with self._display:
            self._progress.say(self._detail())
            watch = functools.partial(self._progress.update, len(self._record.trials))
            report = self._record.write(self._folder, watch)
        print(f"report: {report}", flush=True)
