"""Taking an arm over, keeping watch on that, and handing it back."""

import time

import numpy as np

from arm_learning.arm.command import Command
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.authority import Mode
from arm_learning.control.commands import next_window
from arm_learning.control.factory import LearnedModel
from arm_learning.control.trajectory_controller import TrajectoryController
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.nodes.arm.arm_node import ArmNode
from arm_learning.nodes.arm.competing_publishers import CompetingPublishers
from arm_learning.nodes.arm.outputs import EffortOutput, ServoReports, TrajectoryOutput
from arm_learning.nodes.arm.ros2_control import Ros2Control, Waiting, short_name
from arm_learning.runtime.findings import ControllerInfo, clock_problem, controller_problems
from arm_learning.settings import InputError

DISCOVERY = 1.0  # [s] to hear of other publishers, before becoming one
ANNOUNCEMENT = 3.5  # [s]: a Fast DDS process whose greeting was missed repeats it every 3 s
LONGEST_DOUBT = 5.0  # [s] for one of them to show who it is
WATCH_PERIOD = 0.25  # [s]
REPORT_PERIOD = 0.01  # [s] between readings of a servo's report, unless a command is on its way
RUN_IN = 0.15  # [s] of the arm's clock for which a hold streams before its controller is switched


class Connection:
    """Asks ROS and ros2_control who has the arm, and tells the controller, which decides.

    `output` is None until commands may go out. The procedures yield what they wait for.
    """

    def __init__(self, node: ArmNode, settings: ArmRunSettings, model: LearnedModel):
        self._node, self._arm, self._settings, self._model = node, node.arm, settings, model
        self._controller = model.controller
        self.competitors = CompetingPublishers(node, settings.command_topic)
        self._stack = Ros2Control(node, settings.controller_manager)
        self._switches = settings.uses_ros2_control and self._stack.can_switch
        self._name = short_name(settings.arm_controller)
        self.output: EffortOutput | TrajectoryOutput | None = None
        self.columns: list[int] | None = None  # of each joint in a torque command
        self.state: ArmState | None = None
        self.alone = settings.in_lock_step  # no rival was there at the start
        self.switching = False
        self._created = time.monotonic()
        self._reports: ServoReports | None = None
        self._reported = -np.inf  # [s] on the arm's clock
        self._holders: list[str] = []  # to hand the arm back to
        self._holder: tuple[TrajectoryOutput, bool] | None = None  # and whether it takes effort
        self._parting: tuple[np.ndarray, np.ndarray] | None = None  # the position and torque left
        if settings.in_lock_step:
            self._open(self._arm.joint_names)
        else:
            self._controller.await_link()

    @property
    def can_hand_back(self) -> bool:
        """Whether another controller can hold the arm in place of our raw torque."""
        return bool(self._holders)

    def before_step(self, state: ArmState) -> None:
        """Pass a servo's newest report on."""
        self.state, controller = state, self._controller
        if self._reports is None or not isinstance(controller, TrajectoryController):
            return
        if self.switching:
            controller.renew()  # an inactive controller discards what it is sent
        if controller.gate.awaits_report or abs(state.time - self._reported) >= REPORT_PERIOD:
            self._reported = state.time
            if (report := self._reports.take()) is not None:
                controller.hear_servo(report)

    def send(self) -> None:
        """Publish the controller's command: the only way by which one leaves."""
        if self.output is not None and self._controller.state is not None:
            self.output.send(self._controller.command)
            if self._parting is not None:
                self._send_hold(self._controller.state.time, *self._parting)

    def connect(self) -> Waiting[None]:
        """Raises InputError if the arm must not be driven."""
        controller = self._controller
        while self.state is None:
            yield ""  # the node says so
        if not self._settings.in_lock_step:
            yield from self._require_no_rival()
        joints = self._arm.joint_names
        if self._settings.uses_ros2_control:
            theirs = yield from self._stack.inspect(self._settings.arm_controller)
            self._accept(theirs, self.state)
            joints = theirs.joints
            controller.set_heard(theirs.state == "active")
        output = self.output or self._open(joints)
        while not output.publisher.get_subscription_count():
            yield f"a subscriber to {output.publisher.topic_name}"
        if self._switches:
            yield from self._take_over()
        controller.connected()

    def watch(self) -> Waiting[None]:
        """For ever: stop if there is a rival, or if the arm's controller is deactivated."""
        while True:
            awaited = "the arm to come to rest" if self._controller.mode is Mode.CONNECTING else ""
            yield from _pause(WATCH_PERIOD, awaited)
            yield from self._check_link()

    def hand_back(self) -> Waiting[None]:
        """Raw torque would repeat for ever, so leave the resting arm to another controller."""
        controller = self._controller
        if controller.state is None or not controller.heard:
            return
        self._parting, self.switching = (controller.state.position, controller.torque), True
        try:
            yield from self._stack.switch(self._holders, [self._name])
            controller.set_heard(False)
            yield from _pause(0.2)
        finally:
            self._parting, self.switching = None, False
        self._node.get_logger().info(f"{', '.join(self._holders)} now holds the arm")

    def _check_link(self) -> Waiting[None]:
        controller = self._controller
        if self._switches:
            loaded = yield from self._stack.controllers()
            is_active = self._name in loaded and loaded[self._name].state == "active"
            if controller.heard and not is_active:
                controller.disturbed(f"{self._name} is no longer active")
            if not is_active and (others := self._drivers(loaded)):
                controller.release(f"{', '.join(others)} has the arm")
            controller.set_heard(is_active)
        if controller.mode is not Mode.RELEASED and (problem := self.competitors.problem()):
            controller.disturbed(problem)

    def _drivers(self, loaded: dict[str, ControllerInfo]) -> list[str]:
        """The other controllers that have any of the arm's joints."""
        return [k for k, each in loaded.items() if k != self._name and each.drives(self._arm)]

    def _require_no_rival(self) -> Waiting[None]:
        # Without ros2_control, nothing holds an arm up while its raw torque is kept waiting.
        if self._settings.uses_ros2_control or self._settings.output_name != "effort":
            yield from _pause(self._created + ANNOUNCEMENT - DISCOVERY - time.monotonic())
        began = time.monotonic()
        while not self.alone and time.monotonic() - began < (
            LONGEST_DOUBT if self.competitors.in_doubt() else DISCOVERY
        ):
            yield ""
        if problem := self.competitors.problem():
            raise InputError(problem)
        self.alone = True

    def _open(self, joints: list[str]) -> EffortOutput | TrajectoryOutput:
        node, settings, names = self._node, self._settings, self._arm.joint_names
        if settings.output_name == "effort":
            self.output = EffortOutput(node, settings.command_topic, [*map(names.index, joints)])
            self.columns = [*map(joints.index, names)]
        else:
            self.output = TrajectoryOutput(
                node, settings.command_topic, names, settings.in_lock_step
            )
            if not settings.in_lock_step:
                self._reports = ServoReports(node, settings.arm_controller, names)
        return self.output

    def _accept(self, controller: ControllerInfo, state: ArmState) -> None:
        arm, settings = self._arm, self._settings
        learns, gains_given = self._model.learns_torque, bool(settings.kd)
        for problem in controller_problems(controller, arm, settings, learns, gains_given):
            raise InputError(problem)
        if problem := clock_problem(controller, state.time, time.time()):
            self._node.get_logger().warning(problem)
        if not self._switches:
            self._node.warn_rarely("manager", f"no manager to ask: {self._name} must be active")
        gains = controller.gains(arm) if settings.output_name == "trajectory_effort" else None
        if gains and isinstance(self._controller, TrajectoryController):
            self._controller.feedback.use_gains(*gains)

    def _take_over(self) -> Waiting[None]:
        loaded = yield from self._stack.controllers()
        controller, others = self._controller, self._drivers(loaded)
        is_raw = self._settings.output_name == "effort"
        if is_raw and not self._holders:
            spare = short_name(self._settings.trajectory_controller)
            if others:
                yield from self._prepare_holders(others)
            elif spare in loaded and loaded[spare].state == "inactive":
                yield from self._prepare_holders([spare])
        if controller.heard:
            return
        while not (controller.holds_the_arm and controller.is_resting):
            if controller.mode is not Mode.CONNECTING:
                return
            yield "the arm to come to rest"
        began = controller.reference.stamp
        while abs(controller.reference.stamp - began) < RUN_IN:
            yield "the arm's clock to run"
        if controller.mode is not Mode.CONNECTING:  # it has been stopped meanwhile
            return
        self.switching = True
        try:
            controller.set_heard(is_raw)  # raw torque must hold the arm from the first cycle
            yield from self._stack.switch([self._name], others)
            controller.set_heard(True)
            yield from _pause(0.1)
        finally:
            self.switching = False

    def _prepare_holders(self, names: list[str]) -> Waiting[None]:
        """A trajectory controller in effort mode holds without gravity torque, unless told it."""
        self._holders = names
        if len(names) != 1:
            return
        path = self._settings.arm_controller.removesuffix(self._name) + names[0]
        holder = yield from self._stack.inspect(path)
        if holder.takes_trajectories and sorted(holder.joints) == sorted(self._arm.joint_names):
            output = TrajectoryOutput(self._node, f"{path}/joint_trajectory", self._arm.joint_names)
            self._holder = output, "effort" in holder.interfaces

    def _send_hold(self, now: float, pose: np.ndarray, torque: np.ndarray) -> None:
        if self._holder is not None:
            output, takes_effort = self._holder
            hold = next_window(self._arm, Trajectory.holding(now, pose), now)
            output.send(Command(hold, np.array([torque, torque]) if takes_effort else None))


def _pause(seconds: float, awaited: str = "") -> Waiting[None]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield awaited
