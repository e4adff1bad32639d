"""The planner node: observations in, estimate and reference out."""

import contextlib
import dataclasses

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.experiments.reach.policy_source import PLANNER_FILE
from arm_learning.experiments.reach.scenario import make_planner, take_probabilities
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.arm.arm_node import STATES, ArmNode
from arm_learning.nodes.arm.obstacles import ObstacleTopic
from arm_learning.nodes.common.frames import Frames
from arm_learning.nodes.common.messages import trajectory_message
from arm_learning.nodes.reach.topics import (
    ESTIMATE,
    OBSERVED,
    PROBABILITIES,
    estimate_message,
    probabilities_message,
    subscribe_observations,
)
from arm_learning.runtime.status import ControllerStatus
from arm_learning.storage import make_run_folder


class PlannerNode(ArmNode):
    """Feeds a `Planner` with observations, obstacles and states, and publishes its plans."""

    def __init__(self, name: str, settings: ReachSettings):
        super().__init__(name, settings)
        self._settings = settings
        self.set_status("preparing")
        self._ready, self._controller_instance = False, ""
        self._reference = self.create_publisher(JointTrajectory, "reference", 1)
        self._estimate = self.create_publisher(PoseWithCovarianceStamped, ESTIMATE, 10)
        self._probabilities = self.create_publisher(Float64MultiArray, PROBABILITIES, 10)

    def _prepare(self) -> None:
        """On the first tick, since signals reach a node only once it is built. The controller
        holds the arm meanwhile."""
        settings = self._with_policy() if self._settings.planner == "gptd" else self._settings
        self._planner = make_planner(self.arm, settings)
        self._fixed_obstacles = self._planner.scene.obstacles if self._planner.scene else []
        self._frames = Frames(self, self.frame)
        self._obstacles = ObstacleTopic(self, self._frames)
        subscribe_observations(self, self._frames, self._observe)
        self.subscribe_status(self._on_status)
        self.expect(OBSERVED)
        self.heard(STATES)  # they have only been waiting in line
        self._ready = True

    def _with_policy(self) -> ReachSettings:
        """Find or train the policy, and put it in the run folder. Returns settings that load it."""
        from arm_learning.experiments.reach.policy import find_policy, save_policy

        policy = find_policy(self._settings, self._watch_training)
        file = make_run_folder(self._settings.out, "planner") / PLANNER_FILE
        self.save_or_warn(lambda: save_policy(file, policy))
        if not file.exists():
            return self._settings
        return dataclasses.replace(self._settings, load=str(file))

    def _watch_training(self, share: float, line: str) -> None:
        if self.signals:
            raise KeyboardInterrupt
        self.set_status("preparing", learning="gptd", trained=round(share, 2))
        self.get_logger().info(f"training the planner, {share:.0%}: {line}")

    def _observe(self, stamp: float, point: np.ndarray, rotation: np.ndarray | None) -> None:
        self.heard(OBSERVED)
        estimate = self._planner.observe(stamp, point, rotation)
        if estimate is not None:
            self._estimate.publish(estimate_message(estimate, self.frame))

    def _on_status(self, role: str, phase: str, values: dict[str, str]) -> None:
        if role == "controller":
            status = ControllerStatus.from_text(phase, values)
            if status.instance != self._controller_instance:
                # A new process has had none of our trajectories, and is not to blame for that.
                self._controller_instance = status.instance
                self._planner.forget()
            self._planner.hear(status.reference)

    def on_state(self, state: ArmState) -> None:
        if not self._ready:
            return
        self._frames.catch_up()
        if (obstacles := self._obstacles.take_if_changed()) is not None:
            self._planner.set_obstacles([*self._fixed_obstacles, *obstacles])
        trajectory = self._planner.plan(state)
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
        if self._planner.problem:
            self.warn_rarely("problem", self._planner.problem)
        if self._planner.scene and (notice := self._planner.scene.take_notice()):
            self.get_logger().warning(notice)
        self._frames.catch_up()
        sweeps = take_probabilities(self._planner)
        if len(sweeps):
            self._probabilities.publish(probabilities_message(sweeps))
