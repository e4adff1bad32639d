"""The half of `arm_learning check` that listens to a running arm. It publishes no command."""

import time
from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import JointState

from arm_learning.arm.model import Arm
from arm_learning.arm.state import StateReader
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.nodes.arm.competing_publishers import publisher_names
from arm_learning.nodes.arm.description import Spin, temporary_node
from arm_learning.nodes.arm.ros2_control import Ros2Control, Waiting
from arm_learning.nodes.common.base import EVERY
from arm_learning.nodes.common.messages import stamp_or_now
from arm_learning.runtime.findings import (
    OK,
    PROBLEM,
    WARNING,
    ControllerInfo,
    Finding,
    clock_problem,
    controller_problems,
)
from arm_learning.runtime.settings import FULL_SPEED_RATE
from arm_learning.settings import InputError

T = TypeVar("T")
LISTENING = 1.5  # [s] of joint states: enough to measure the rate of a slow driver
LONGEST_WAIT = 6.0  # [s] for a first message or an answer, discovery included


def live_findings(arm: Arm, settings: ArmRunSettings, learns_torque: bool) -> Iterator[Finding]:
    """What is right and wrong with the running arm's states, controller and command topic."""
    with temporary_node("check", settings) as (node, spin):
        check = _LiveCheck(node, spin, arm, settings)
        yield from check.states()
        if settings.uses_ros2_control:
            try:
                yield from check.controller(learns_torque)
            except InputError as error:
                yield Finding(PROBLEM, str(error))
        yield from check.command_topic()


class _LiveCheck:
    def __init__(self, node: Node, spin: Spin, arm: Arm, settings: ArmRunSettings):
        self._node, self._spin, self._arm, self._settings = node, spin, arm, settings
        self._stack = Ros2Control(node, settings.controller_manager)
        self._stamps: list[float] = []

    def states(self) -> Iterator[Finding]:
        topic = self._node.resolve_topic_name(self._settings.joint_states)
        messages, reader = self._listen(topic), StateReader(self._arm)
        if not messages:
            fix = "start joint_state_broadcaster, unpause the world, or set joint_states"
            yield Finding(PROBLEM, f"nothing is heard on {topic}; {fix} or namespace")
            return
        usable = [m for m in messages if reader.read(0.0, m.name, m.position, m.velocity)]
        if not usable:
            fix = "set base, tip or joint_prefix if the names differ"
            yield Finding(PROBLEM, f"{topic} is of no use: {reader.problem}; {fix}")
            return
        self._stamps = [stamp_or_now(each.header) for each in usable]
        yield from self._rate(topic)
        last = usable[-1]
        velocities = dict(zip(last.name, last.velocity, strict=False))
        if not np.isfinite([velocities.get(name, np.nan) for name in self._arm.joint_names]).all():
            yield Finding(WARNING, f"{topic} has no velocities; they will be estimated")

    def _listen(self, topic: str) -> list[JointState]:
        messages: list[JointState] = []
        subscription = self._node.create_subscription(JointState, topic, messages.append, EVERY)
        self._spin(lambda: bool(messages), LONGEST_WAIT)
        self._spin(lambda: not messages, LISTENING)
        self._node.destroy_subscription(subscription)
        return messages

    def _rate(self, topic: str) -> Iterator[Finding]:
        steps = np.diff(self._stamps)
        if not (steps > 0).any():
            yield Finding(PROBLEM, f"the stamps on {topic} stand still; bridge /clock, and unpause")
            return
        rate = 1 / np.median(steps[steps > 0])
        publishers = self._node.get_publishers_info_by_topic(topic)
        qos = ", ".join({each.qos_profile.reliability.name.lower() for each in publishers})
        yield Finding(OK, f"{topic} has every joint, at {rate:.0f} Hz ({qos})")
        if (steps <= 0).any():
            share = np.mean(steps <= 0)
            yield Finding(WARNING, f"{share:.0%} of its stamps repeat or go back; check its clock")
        if self._settings.output_name == "effort" and rate < 0.95 * FULL_SPEED_RATE:
            yield Finding(
                WARNING,
                f"feedback at {rate:.0f} Hz is soft; set joint_states to the driver's own topic "
                "(franka/joint_states on a Franka), or output:=trajectory",
            )

    def controller(self, learns_torque: bool) -> Iterator[Finding]:
        settings, arm = self._settings, self._arm
        found = self._finish(self._stack.inspect(settings.arm_controller))
        problems = list(controller_problems(found, arm, settings, learns_torque, bool(settings.kd)))
        if not self._stack.can_switch:
            yield Finding(WARNING, f"no manager is asked, so activate {found.name} yourself")
        else:
            problems += self._absent_interfaces(found)
            plan = "" if found.state == "active" else "; a run activates it once it holds the arm"
            yield Finding(OK, f"{found.name} is {found.state} ({found.kind}){plan}")
        if not problems:
            interfaces, joints = " and ".join(found.interfaces), ", ".join(found.joints)
            yield Finding(OK, f"it commands {interfaces} of {joints}")
        yield from (Finding(PROBLEM, each) for each in problems)
        if self._stamps:
            mismatch = clock_problem(found, self._stamps[-1], time.time())
            yield Finding(WARNING, mismatch) if mismatch else Finding(OK, "the clocks agree")

    def _absent_interfaces(self, controller: ControllerInfo) -> list[str]:
        offered = self._finish(self._stack.command_interfaces())
        absent = ", ".join(each for each in controller.required if each not in offered)
        fix = "enable it in the driver's <ros2_control> tag, or set output:=trajectory"
        return [f"the hardware does not offer {absent}; {fix}"] if absent else []

    def command_topic(self) -> Iterator[Finding]:
        topic = self._node.resolve_topic_name(self._settings.command_topic)
        if competitors := ", ".join(publisher_names(self._node, topic)):
            yield Finding(PROBLEM, f"{competitors} already publishes on {topic}; stop it first")
        listeners = self._node.get_subscriptions_info_by_topic(topic)
        if not listeners:
            fix = "start the arm's controller, or give its name"
            yield Finding(PROBLEM, f"nothing subscribes to {topic}; {fix}")
        elif not competitors:
            reliable = any(
                e.qos_profile.reliability == ReliabilityPolicy.RELIABLE for e in listeners
            )
            qos = "reliable" if reliable else "best effort"
            yield Finding(OK, f"{topic} has a subscriber ({qos}), and no other publisher")

    def _finish(self, question: Waiting[T]) -> T:
        deadline = time.monotonic() + LONGEST_WAIT
        try:
            while True:
                awaited = next(question)
                if time.monotonic() > deadline:
                    raise InputError(f"waited in vain for {awaited}")
                self._spin(lambda: False, 0.05)
        except StopIteration as answer:
            return answer.value
