"""The octopus planner's node: it answers each step with inputs, and writes its own model."""

from std_msgs.msg import Float64MultiArray

from arm_learning.experiments.octopus.planner import make_planner
from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.octopus.world import TrialState
from arm_learning.nodes.octopus.topics import IN_TURN, INPUTS, STEP, OctopusNode, row_message
from arm_learning.storage import make_run_folder


class OctopusPlannerNode(OctopusNode):
    """Learns or replays a policy, in turn with the simulator."""

    def __init__(self, name: str, settings: OctopusRunSettings):
        super().__init__(name, settings)
        self._planner = make_planner(settings)
        self._folder = make_run_folder(settings.out, "octopus")
        self._inputs = self.create_publisher(Float64MultiArray, INPUTS, IN_TURN)
        self.create_subscription(Float64MultiArray, STEP, self._on_step, IN_TURN)

    def _on_step(self, message: Float64MultiArray) -> None:
        inputs = self._planner.answer(TrialState.from_row(self._planner.task, message.data))
        if inputs is None:
            # The simulator waits meanwhile.
            self.save_or_warn(lambda: self._planner.save(self._folder, only_if_due=True))
        else:
            self._inputs.publish(row_message(inputs))

    def on_tick(self) -> None:
        phase, values = self._planner.status()
        self.set_status(phase, **values)

    def close(self) -> None:
        self._planner.save(self._folder)
