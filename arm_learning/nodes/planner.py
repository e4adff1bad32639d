"""The planner node: observations in, estimate and reference out."""

import contextlib
import dataclasses

from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.experiments.reach.parts import make_planner, take_probabilities
from arm_learning.experiments.reach.policy_source import PLANNER_FILE
from arm_learning.experiments.reach.scenario import ReachSettings
from arm_learning.nodes.arm_node import STATES, ArmNode
from arm_learning.nodes.base import EVERY
from arm_learning.nodes.messages import (
    doubles,
    estimate_message,
    point_in_frame,
    stamp_or_now,
    trajectory_message,
)
from arm_learning.settings import InputError
from arm_learning.storage import make_run_folder

OBSERVED = "target/observed"


class PlannerNode(ArmNode):
    def __init__(self, name: str, settings: ReachSettings):
        super().__init__(name, settings)
        self._settings = settings
        self.set_status("preparing")
        self._ready = False
        self._reference = self.create_publisher(JointTrajectory, "reference", 1)
        self._estimate = self.create_publisher(PoseWithCovarianceStamped, "target/estimate", 10)
        self._probabilities = self.create_publisher(Float64MultiArray, "automata/probabilities", 10)

    def _prepare(self) -> None:
        """On the first tick, since signals reach a node only once it is built. The controller
        holds the arm meanwhile."""
        settings = self._with_policy() if self._settings.planner == "gptd" else self._settings
        self._planner = make_planner(self.arm, settings)
        self.create_subscription(PointStamped, OBSERVED, self._on_observation, EVERY)
        self.expect(OBSERVED)
        self.heard(STATES)  # they have only been waiting in line
        self._ready = True

    def _with_policy(self) -> ReachSettings:
        """Find or train the policy, and put it in the run folder. Returns settings that load it."""
        from arm_learning.experiments.reach.policy import find_policy, save_policy

        policy = find_policy(self._settings, self._watch_training)
        file = make_run_folder(self._settings.out, "planner") / PLANNER_FILE
        save_policy(file, policy)
        return dataclasses.replace(self._settings, load=str(file))

    def _watch_training(self, share: float, line: str) -> None:
        if self.signals:
            raise KeyboardInterrupt
        self.set_status("preparing", learning="gptd", trained=round(share, 2))
        self.get_logger().info(f"training the planner, {share:.0%}: {line}")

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
        trajectory = self._planner.plan(state) if self._ready else None
        if trajectory is not None:
            self._reference.publish(trajectory_message(trajectory, self.arm.joint_names))

    def on_tick(self) -> None:
        if not self._ready and not self.signals:
            with contextlib.suppress(KeyboardInterrupt):
                self._prepare()
        if not self._ready:
            return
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
