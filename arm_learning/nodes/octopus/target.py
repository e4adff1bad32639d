"""The octopus target's node: it begins each trial by placing the target, and counts the trials."""

from geometry_msgs.msg import PointStamped
from std_msgs.msg import Float64MultiArray

from arm_learning.experiments.octopus.settings import FRAME, OctopusRunSettings
from arm_learning.experiments.octopus.world import TargetPlacer, TrialState, make_octopus_task
from arm_learning.nodes.common.frames import Frames
from arm_learning.nodes.common.messages import from_point
from arm_learning.nodes.octopus.topics import IN_TURN, STEP, TARGET, OctopusNode, row_message


class OctopusTargetNode(OctopusNode):
    """Publishes a target whenever a trial is over; a clicked point becomes the next one."""

    def __init__(self, name: str, settings: OctopusRunSettings):
        super().__init__(name, settings)
        task_name, self._task = make_octopus_task(settings)
        self._placer = TargetPlacer(self._task, settings.seed)
        self._trials, self._placed = settings.trial_count(task_name), 0
        self._frames = Frames(self, FRAME)
        self._targets = self.create_publisher(Float64MultiArray, TARGET, IN_TURN)
        self.create_subscription(Float64MultiArray, STEP, self._on_step, IN_TURN)
        self.create_subscription(PointStamped, "clicked_point", self._on_click, 1)
        self._place()

    def _on_step(self, message: Float64MultiArray) -> None:
        state = TrialState.from_row(self._task, message.data)
        if state.over and state.trial == self._trials:
            self.set_status("done", trial=state.trial, done=True)
        elif state.over and not self.signals:
            self._place()

    def _place(self) -> None:
        self._placed += 1
        self._targets.publish(row_message(self._placer.next()))
        self.set_status("placed", trial=self._placed, done=False)

    def _on_click(self, message: PointStamped) -> None:
        point = from_point(message.point)
        self._frames.resolve(
            message.header, "a clicked point", lambda frame: self._placer.ask(frame.act(point)[:2])
        )

    def on_tick(self) -> None:
        self._frames.catch_up()
