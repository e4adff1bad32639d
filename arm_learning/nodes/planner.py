"""The planner node: observations in, estimate and reference out."""

from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.experiments.reach.parts import make_planner, take_probabilities
from arm_learning.experiments.reach.scenario import ReachSettings
from arm_learning.nodes.arm_node import ArmNode
from arm_learning.nodes.base import EVERY
from arm_learning.nodes.messages import (
    doubles,
    estimate_message,
    point_in_frame,
    stamp_or_now,
    trajectory_message,
)
from arm_learning.settings import InputError

OBSERVED = "target/observed"


class PlannerNode(ArmNode):
    def __init__(self, name: str, settings: ReachSettings):
        super().__init__(name, settings)
        self._settings = settings
        self.set_status("preparing")
        self._planner = make_planner(self.arm, settings)
        self._reference = self.create_publisher(JointTrajectory, "reference", 1)
        self._estimate = self.create_publisher(PoseWithCovarianceStamped, "target/estimate", 10)
        self._probabilities = self.create_publisher(Float64MultiArray, "automata/probabilities", 10)
        self.create_subscription(PointStamped, OBSERVED, self._on_observation, EVERY)
        self.expect(OBSERVED)

    def _on_observation(self, message: PointStamped) -> None:
        try:
            point = point_in_frame(message, self.frame)
        except InputError as error:
            self.warn_rarely("frame", f"dropped an observation: {error}")
            return
        self.heard(OBSERVED)
        estimate = self._planner.observe(stamp_or_now(message.header), point)
        if estimate is not None:
            self._estimate.publish(estimate_message(estimate, self.frame))

    def on_state(self, state: ArmState) -> None:
        trajectory = self._planner.plan(state)
        if trajectory is not None:
            self._reference.publish(trajectory_message(trajectory, self.arm.joint_names))

    def on_tick(self) -> None:
        settings = self._settings
        learning = (
            f"automata ({settings.scheme})" if settings.planner == "automata" else settings.planner
        )
        unreachable = self._planner.goals.unreachable
        self.set_status(self._planner.phase, learning=learning, unreachable=unreachable)
        if unreachable:
            self.warn_rarely("unreachable", self._planner.phase)
        sweeps = take_probabilities(self._planner)
        if len(sweeps):
            message = Float64MultiArray(data=doubles(sweeps.ravel()))
            for axis, label in enumerate(("sweep", "joint", "action")):
                size, stride = sweeps.shape[axis], sweeps[(0,) * axis].size
                message.layout.dim.append(
                    MultiArrayDimension(label=label, size=size, stride=stride)
                )
            self._probabilities.publish(message)
