"""The plant node: a simulated arm that owns /clock, and waits for one command per state."""

import time

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from arm_learning.arm.state import Stillness
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.parts import make_arm, make_plant
from arm_learning.experiments.run_plan import FAILED
from arm_learning.nodes.arm_node import COMMANDS, GONE, STATES
from arm_learning.nodes.base import ScenarioNode
from arm_learning.nodes.messages import doubles, to_stamp
from arm_learning.nodes.pacing import Pacer
from arm_learning.settings import InputError

CLOCK_PERIOD = 0.01  # [s] simulated; every rclpy node on sim time pays for each tick
RESEND = 0.1  # [s]: states are best effort, so one may be lost
ABANDONED = 10.0  # [s]


class PlantNode(ScenarioNode):
    def __init__(self, name: str, settings: ArmRunSettings):
        super().__init__(name, settings)
        arm = make_arm(settings)
        self._plant = make_plant(arm, settings)
        self._pacer, self._stillness = Pacer(settings.pace), Stillness()
        self._message = JointState(name=arm.joint_names)
        self._states = self.create_publisher(JointState, STATES, 1)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self.create_subscription(Float64MultiArray, COMMANDS, self._on_command, 1)
        self.expect(COMMANDS)
        self._clock_sent = self._state_sent = 0.0
        self._started = self._resent = False
        self._answer: np.ndarray | None = None  # to a state that was sent more than once

    def _on_command(self, message: Float64MultiArray) -> None:
        self.heard(COMMANDS)
        if self._resent:  # more answers may be on their way; they must not count for later states
            self._answer = np.array(message.data)
        else:
            self._advance(np.array(message.data))

    def _advance(self, torque: np.ndarray) -> None:
        try:
            state = self._plant.step(torque)
        except InputError as error:
            self.warn_rarely("command", f"ignored a command: {error}")
            return
        self._started, self._resent, self._answer = True, False, None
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
        if self._answer is not None:
            if self.silence(COMMANDS) > 0.02:
                answer, self._answer = self._answer, None
                self._advance(answer)
        elif time.monotonic() - self._state_sent > RESEND:
            self._resent = True
            self._publish_state()
        if self._started and self.silence(COMMANDS) > ABANDONED:
            self.get_logger().error(f"the controller is gone: no command for {ABANDONED:g} s")
            self.finish(FAILED)

    def is_settled(self) -> bool:
        return self._stillness.still or self.silence(COMMANDS) > GONE

    def close(self) -> None:
        self._plant.close()
