"""The plant node: a simulated arm that owns /clock, and waits for one command per state."""

import time
from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.command import Command
from arm_learning.arm.state import Stillness
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.parts import make_arm, make_plant
from arm_learning.nodes.arm.arm_node import GONE, STATES, states_remapping
from arm_learning.nodes.arm.outputs import ANSWERS, command_from_message
from arm_learning.nodes.common.base import ScenarioNode
from arm_learning.nodes.common.messages import doubles, to_stamp
from arm_learning.nodes.common.pacing import Pacer
from arm_learning.runtime.programs import FAILED
from arm_learning.settings import InputError
from arm_learning.simulation.plant import Diverged

CLOCK_PERIOD = 0.01  # [s] simulated; every rclpy node on sim time pays for each tick
RESEND = 0.1  # [s]: states are best effort, so one may be lost
ABANDONED = 10.0  # [s] without a command, after which the controller counts as gone
LATE_ANSWERS = 0.02  # [s] of quiet, after which all answers to a resent state have come


class PlantNode(ScenarioNode):
    """Steps a `Plant` once for each command, and publishes the state that follows."""

    def __init__(self, name: str, settings: ArmRunSettings):
        super().__init__(name, settings, states_remapping(settings))
        arm = make_arm(settings)
        self._plant = make_plant(arm, settings)
        self._pacer, self._stillness = Pacer(settings.pace), Stillness()
        self._message = JointState(name=arm.joint_names)
        self._states = self.create_publisher(JointState, STATES, 1)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self._topic = settings.command_topic
        self._with_effort = settings.output_name != "trajectory"
        self._standing: Command | None = None
        self._awaited_start: float | None = None  # of the command that an answer has named
        if settings.output_name == "effort":
            self.create_subscription(Float64MultiArray, self._topic, self._on_torque, 1)
        else:
            self.create_subscription(JointTrajectory, self._topic, self._on_trajectory, 1)
            self.create_subscription(Float64, ANSWERS, self._on_answer, 1)
        self.expect(self._topic)
        self._clock_sent = self._state_sent = 0.0
        self._started = self._resent = False
        self._answer: list[Any] = []  # the last to a state that was sent more than once

    def _on_torque(self, message: Float64MultiArray) -> None:
        self._on_command(np.array(message.data))

    def _on_trajectory(self, message: JointTrajectory) -> None:
        names, now = self._message.name, self._plant.state.time
        try:
            self._standing = command_from_message(message, names, now, self._with_effort)
        except InputError as error:
            self.warn_rarely("command", f"ignored a command: {error}")
        self._match_answer()

    def _on_answer(self, message: Float64) -> None:
        self._awaited_start = message.data
        self._match_answer()

    def _match_answer(self) -> None:
        """An answer may overtake the command that it names."""
        start = self._standing.motion.start if self._standing else 0.0
        if self._awaited_start is not None and start > self._awaited_start - 1e-6:
            self._awaited_start = None
            self._on_command(self._standing)

    def _on_command(self, command: Any) -> None:
        self.heard(self._topic)
        if self._resent:  # more answers may be on their way; they must not count for later states
            self._answer = [command]
        else:
            self._advance(command)

    def _advance(self, command: Any) -> None:
        try:
            state = self._plant.step(command)
        except Diverged as error:
            self.refuse(error)
            return
        except InputError as error:
            self.warn_rarely("command", f"ignored a command: {error}")
            return
        self._started, self._resent, self._answer = True, False, []
        self._stillness.update(state)
        self._pacer.wait_until(state.time)
        self._publish_state()

    def _publish_state(self) -> None:
        state, message = self._plant.state, self._message
        message.header.stamp = to_stamp(state.time)
        message.position, message.velocity = doubles(state.position), doubles(state.velocity)
        self._states.publish(message)
        self._state_sent = time.monotonic()
        if state.time - self._clock_sent >= 0.999 * CLOCK_PERIOD:
            self._clock_sent = state.time
            self._clock_publisher.publish(Clock(clock=message.header.stamp))

    def on_tick(self) -> None:
        self.set_status("running" if self._started else "ready")
        if self._answer:
            if self.silence(self._topic) > LATE_ANSWERS:
                self._advance(self._answer.pop())
        elif time.monotonic() - self._state_sent > RESEND:
            self._resent = True
            self._publish_state()
        if self._started and self.silence(self._topic) > ABANDONED:
            self.get_logger().error(f"the controller is gone: no command for {ABANDONED:g} s")
            self.finish(FAILED)

    def is_settled(self) -> bool:
        return self._stillness.still or self.silence(self._topic) > GONE

    def close(self) -> None:
        self._plant.close()
