"""Putting the controller's commands on the wire, and hearing what a servo makes of them."""

import importlib.util
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.command import Command, ServoReport
from arm_learning.nodes.common.base import NEWEST
from arm_learning.nodes.common.messages import (
    doubles,
    seconds,
    trajectory_from_message,
    trajectory_message,
)
from arm_learning.settings import InputError

# A simulated servo waits for this after each state: the start [s] of the command then standing.
ANSWERS = "plant/answer"


class EffortOutput:
    """The message has no names, so `columns` puts the chain's joints in the receiver's order."""

    def __init__(self, node: Node, topic: str, columns: list[int]):
        self.publisher = node.create_publisher(Float64MultiArray, topic, 1)
        self._message = Float64MultiArray()
        self._columns = None if columns == sorted(columns) else np.array(columns)

    def send(self, torque: Any) -> None:
        self._message.data = doubles(torque if self._columns is None else torque[self._columns])
        self.publisher.publish(self._message)


class TrajectoryOutput:
    """Sends each command once."""

    def __init__(self, node: Node, topic: str, joint_names: list[str], lock_step: bool = False):
        self.publisher = node.create_publisher(JointTrajectory, topic, 1)
        self._answers = node.create_publisher(Float64, ANSWERS, 1) if lock_step else None
        self._names = joint_names
        self._sent: Command | None = None

    def send(self, command: Any) -> None:
        if (
            command is not None
            and command is not self._sent
            and self.publisher.get_subscription_count()
        ):
            self._sent = command
            self.publisher.publish(trajectory_message(command.motion, self._names, command.effort))
        if self._answers is not None:
            self._answers.publish(Float64(data=command.motion.start if command else 0.0))


class ServoReports:
    """A joint_trajectory_controller's `controller_state`. It comes at the control rate and is slow
    to decode, so only the newest is kept, as bytes. Without control_msgs there are none.
    """

    def __init__(self, node: Node, controller: str, joint_names: list[str]):
        self._names = joint_names
        self._newest: bytes | None = None
        if importlib.util.find_spec("control_msgs"):
            from control_msgs.msg import JointTrajectoryControllerState

            self._type, topic = JointTrajectoryControllerState, f"{controller}/controller_state"
            node.create_subscription(self._type, topic, self._keep, NEWEST, raw=True)

    def _keep(self, data: bytes) -> None:
        self._newest = data

    def take(self) -> ServoReport | None:
        """The newest, once. Before ros2_controllers 4.34 they lack the times that we need."""
        data, self._newest = self._newest, None
        if data is None:
            return None
        state = deserialize_message(data, self._type)
        time, elapsed = seconds(state.header.stamp), seconds(state.feedback.time_from_start)
        desired = state.reference
        is_whole = len(desired.positions) == len(state.joint_names)
        if not (elapsed and is_whole and set(self._names) <= set(state.joint_names)):
            return None
        columns = [state.joint_names.index(name) for name in self._names]
        offset = seconds(desired.time_from_start)
        # Releases that cannot scale their speed leave the factor at 0, and keep to the clock.
        scaling = getattr(state, "speed_scaling_factor", 0.0) or float(offset == elapsed)
        moving = any(abs(each) > 1e-9 for each in desired.velocities)
        position = np.array(desired.positions)[columns]
        return ServoReport(time, time - elapsed, offset, scaling, position, moving)


def command_from_message(
    message: JointTrajectory, joint_names: list[str], now: float, with_effort: bool
) -> Command:
    motion = trajectory_from_message(message, joint_names, now)
    if not with_effort:
        return Command(motion)
    count = len(message.joint_names)
    rows = [point.effort or [0.0] * count for point in message.points]
    if len(rows) < 2 or any(len(row) != count for row in rows) or not np.isfinite(rows).all():
        raise InputError(f"it needs two points or more, each with {count} finite efforts or none")
    columns = [message.joint_names.index(name) for name in joint_names]
    return Command(motion, np.array(rows)[:, columns])
