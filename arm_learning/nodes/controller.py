"""The controller node: one torque command for each joint state."""

import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.parts import make_controller
from arm_learning.nodes.arm_node import COMMANDS, GONE, STATES, ArmNode
from arm_learning.nodes.messages import doubles, trajectory_from_message
from arm_learning.settings import InputError

SETTLING = 0.3  # [s] of holding before exit, so that the last torque is the one that holds


class ControllerNode(ArmNode):
    def __init__(self, name: str, settings: ArmRunSettings):
        super().__init__(name, settings)
        self._controller = make_controller(self.arm, settings)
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
            self.set_status("stopped" if self._reference.stopped else "active")

    def on_stop(self) -> None:
        self._reference.stop()

    def is_settled(self) -> bool:
        return self.silence(STATES) > GONE or self._reference.time - self._last_moving > SETTLING

    def diagnostics(self) -> dict[str, Any]:
        slowest, self._slowest_step = self._slowest_step, 0.0
        return {
            "rate_hz": round(1 / self._reference.period, 1),
            "slowest_step_us": round(1e6 * slowest),
            "overruns": self._overruns,
            "clock_faults": self._reference.clock_faults,
            "tracking_error_rad": round(float(np.abs(self._controller.error).max()), 6),
        }
