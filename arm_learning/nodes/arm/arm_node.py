"""A node that follows an arm's joint states."""

import itertools

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from arm_learning.arm.state import ArmState, StateReader
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.parts import make_arm
from arm_learning.nodes.common.base import ScenarioNode
from arm_learning.nodes.common.messages import stamp_or_now

STATES = "joint_states"
# With a depth of one, a gripper's message would push the arm's out of the queue.
RECENT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
GONE = 0.5  # [s] of silence after which a stopping node waits no longer for the arm


def states_remapping(settings: ArmRunSettings) -> str:
    return f"{STATES}:={settings.joint_states}" if settings.joint_states != STATES else ""


class ArmNode(ScenarioNode):
    """The states' stamps are its clock. That is right for simulated and real arms alike, keeps two
    simulations apart, and spares each node a subscription to a 1 kHz /clock.
    """

    def __init__(self, name: str, settings: ArmRunSettings):
        super().__init__(name, settings, states_remapping(settings))
        self.arm = make_arm(settings)
        self.frame = self.arm.chain.base
        self._reader = StateReader(self.arm)
        self._states = self.create_subscription(JointState, STATES, self._on_joint_states, RECENT)
        self.expect(STATES, lambda: self._reader.problem)

    def on_state(self, state: ArmState) -> None:
        """The newest state that the arm can be in."""
        raise NotImplementedError

    def on_no_data(self, stamp: float, problem: str) -> None:
        """The arm's newest message is no data."""

    def _on_joint_states(self, message: JointState) -> None:
        """Reads all that wait in the queue, but acts on the newest alone: a node that has fallen
        behind must not work through the past."""
        reader, newest, refusal = self._reader, None, None
        for each in (message, *itertools.islice(iter(self._take, None), RECENT.depth)):
            time = stamp_or_now(each.header)
            newest = reader.read(time, each.name, each.position, each.velocity) or newest
            refusal = (time, reader.problem) if reader.refused else refusal
        if newest is not None:
            self.on_state(newest)
            self.heard(STATES)
        elif refusal is not None:
            self.on_no_data(*refusal)

    def _take(self) -> JointState | None:
        taken = self._states.handle.take_message(JointState, False)
        return taken and taken[0]
