"""The controller node: one torque command for each joint state."""

import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.learned_model import LearnedModel
from arm_learning.experiments.learning_status import LearningStatus
from arm_learning.experiments.model_keeper import ModelKeeper
from arm_learning.nodes.arm_node import COMMANDS, GONE, STATES, ArmNode
from arm_learning.nodes.messages import doubles, trajectory_from_message
from arm_learning.settings import InputError

SETTLING = 0.3  # [s] of holding before exit, so that the last torque is the one that holds
NEWS_PERIOD = 0.25  # [s] between statuses that differ only in what has been identified


class ControllerNode(ArmNode):
    def __init__(self, name: str, settings: ArmRunSettings):
        super().__init__(name, settings)
        self._model = LearnedModel(self.arm, settings)
        self._controller = self._model.controller
        self._keeper = ModelKeeper(self._model, settings.out)
        self._learning, self._learning_told = LearningStatus(), 0.0
        self._reference = self._controller.reference
        self._command = Float64MultiArray()
        self._commands = self.create_publisher(Float64MultiArray, COMMANDS, 1)
        self.create_subscription(JointTrajectory, "reference", self._on_reference, 1)
        self._overruns, self._slowest_step = 0, 0.0
        self._last_moving = 0.0  # [s] on the arm's clock

    def on_state(self, state: ArmState) -> None:
        began = time.perf_counter()
        self._command.data = doubles(self._controller.step(state))
        self._commands.publish(self._command)
        self._controller.learn()
        took = time.perf_counter() - began
        self._slowest_step = max(self._slowest_step, took)
        self._overruns += took > self._reference.period

    def _on_reference(self, message: JointTrajectory) -> None:
        if self._reference.trajectory is None or self.stopping_since is not None:
            return
        try:
            now = self._reference.time
            self._reference.follow(trajectory_from_message(message, self.arm.joint_names, now))
        except InputError as error:
            self.warn_rarely("reference", f"refused a reference: {error}")

    def on_tick(self) -> None:
        if self._reference.moving:
            self._last_moving = self._reference.time
        if self._reference.trajectory is not None:
            self._review_learning()
            phase = "stopped" if self._reference.stopped else "active"
            self.set_status(phase, **self._learning.values())
        if error := self._keeper.save_if_due():
            self.warn_rarely("save", f"cannot save the model: {error}")

    def _review_learning(self) -> None:
        learning, told = self._controller.learning, self._learning
        if learning.paused:
            self.warn_rarely("paused", f"learning is paused: {learning.paused}")
        if learning.rollbacks > told.rollbacks:
            self.get_logger().warning(
                f"learning went back to its best state: {learning.rollback_reason}"
            )
        news = (learning.moves, learning.idle_since, learning.rollbacks)
        is_due = time.monotonic() - self._learning_told > NEWS_PERIOD
        if is_due or news != (told.moves, told.idle_since_s, told.rollbacks):
            self._learning = LearningStatus.of(self._model.name, learning)
            self._learning_told = time.monotonic()

    def on_stop(self) -> None:
        self._reference.stop()

    def is_settled(self) -> bool:
        return self.silence(STATES) > GONE or self._reference.time - self._last_moving > SETTLING

    def close(self) -> None:
        self._keeper.close()

    def diagnostics(self) -> dict[str, Any]:
        slowest, self._slowest_step = self._slowest_step, 0.0
        return {
            "rate_hz": round(1 / self._reference.period, 1),
            "slowest_step_us": round(1e6 * slowest),
            "overruns": self._overruns,
            "clock_faults": self._reference.clock_faults,
            "tracking_error_rad": round(float(np.abs(self._controller.error).max()), 6),
        }
