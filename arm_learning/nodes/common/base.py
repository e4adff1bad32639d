"""What every node does: show its settings, report its status, say what it waits for, and stop."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from std_srvs.srv import Trigger

from arm_learning.runtime.programs import BAD_INPUT
from arm_learning.runtime.settings import RunSettings
from arm_learning.settings import InputError, declarations, format_value
from arm_learning.storage import WriteError, make_run_folder, write_settings

# Best effort hears any publisher; a reliable subscriber would never hear a best-effort one.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
EVERY = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATUS_HISTORY = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)

TICK = 0.05  # [s]; all times here are on the steady clock, which no simulation or NTP can move
PATIENCE = 2.0  # [s] on a topic before saying so; discovery alone may take a second
REMINDER = 5.0  # [s] between repeats of a warning, so that it does not flood the log
LONGEST_STOP = 5.0  # [s] after a signal, beyond which a node exits even if it has not settled


class ScenarioNode(Node):
    """The base of every node. Subclasses override `on_tick`, `on_stop`, `is_settled`, `diagnostics`
    and `close`.
    """

    SCENARIO: ClassVar[str] = "reach"  # whose settings it takes unless `scenario:=` says otherwise

    def __init__(self, name: str, settings: RunSettings, remapping: str = ""):
        rules = ["--ros-args", "-r", remapping] if remapping else None
        super().__init__(name, namespace=settings.ros_namespace, cli_args=rules)
        self.role = name  # the node's name may be remapped
        self.signals: list[int] = []
        self.exit_code = Future()
        self.stopping_since: float | None = None
        self._heard: dict[str, float] = {}
        self._reasons: dict[str, Callable[[], str]] = {}
        self._said: dict[str, float] = {}
        self._status: tuple[str, dict[str, Any]] = ("starting", {})
        self._diagnosed = 0.0
        self._is_unsaved = False
        self._status_publisher = self.create_publisher(DiagnosticArray, "status", LATCHED)
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self._declare_settings_as_parameters(settings)
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_tick(self) -> None:
        """Housekeeping, 20 times a second."""

    def on_stop(self) -> None:
        """A signal came."""

    def is_settled(self) -> bool:
        """After a signal: whether the node may exit now."""
        return True

    def diagnostics(self) -> dict[str, Any]:
        """Live figures for /diagnostics, once a second."""
        return {}

    def close(self) -> None:
        """Runs however the node ends, while ROS is still up."""

    def finish(self, exit_code: int) -> None:
        """End the node with this exit code, unless it has one already."""
        if not self.exit_code.done():
            self.exit_code.set_result(exit_code)

    def refuse(self, error: InputError) -> None:
        """End over bad input. Raised from a callback, it would be logged with a traceback."""
        if not self.exit_code.done():
            print(f"arm_learning: {error}", file=sys.stderr)
            self.finish(BAD_INPUT)

    def open_run_folder(self, settings: RunSettings) -> Path:
        """The run folder, which gets its `settings.yaml` now if this node was started alone."""
        folder = make_run_folder(settings.out, self.SCENARIO)
        if not (folder / "settings.yaml").exists():
            write_settings(folder, settings)
        return folder

    def expect(self, topic: str, reason: Callable[[], str] = str) -> None:
        """Say so whenever `heard(topic)` has not been called for a while, with any `reason()`."""
        self._heard[topic], self._reasons[topic] = time.monotonic(), reason

    def heard(self, topic: str) -> None:
        """Note that a message has come on an expected topic."""
        self._heard[topic] = time.monotonic()

    def silence(self, topic: str) -> float:
        """How long [s] an expected topic has not been heard."""
        return time.monotonic() - self._heard[topic]

    def warn_rarely(self, kind: str, text: str) -> None:
        """Log a warning, unless one of this `kind` was logged within `REMINDER`."""
        if time.monotonic() - self._said.get(kind, -REMINDER) >= REMINDER:
            self._said[kind] = time.monotonic()
            self.get_logger().warning(text)

    def save_or_warn(self, save: Callable[[], None]) -> None:
        """A periodic write. If it fails the run goes on, and says so once until one succeeds."""
        try:
            save()
            self._is_unsaved = False
        except WriteError as error:
            if not self._is_unsaved:
                self.get_logger().warning(str(error))
            self._is_unsaved = True

    def set_status(self, phase: str, **values: Any) -> None:
        """Publish on `status`, if anything has changed."""
        if (phase, values) != self._status:
            self._status = (phase, values)
            self._status_publisher.publish(self._report(self.role, phase, values))

    def subscribe_status(self, callback: Callable[[str, str, dict[str, str]], None]) -> None:
        """Calls `callback(role, phase, values)` with each node's status, the present one first.
        `ControllerStatus.from_text` reads the controller's."""

        def unpack(message: DiagnosticArray) -> None:
            for status in message.status:
                callback(
                    status.name, status.message, {each.key: each.value for each in status.values}
                )

        self.create_subscription(DiagnosticArray, "status", unpack, STATUS_HISTORY)

    def offer(self, service: str, action: Callable[[], str]) -> None:
        """A Trigger service. `action` returns its message, or raises InputError to refuse."""

        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success, response.message = True, action()
            except InputError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, service, answer)

    def _report(self, name: str, phase: str, values: dict[str, Any]) -> DiagnosticArray:
        pairs = [KeyValue(key=key, value=format_value(value)) for key, value in values.items()]
        level = DiagnosticStatus.WARN if self._awaited() else DiagnosticStatus.OK
        message = DiagnosticArray(
            status=[DiagnosticStatus(level=level, name=name, message=phase, values=pairs)]
        )
        message.header.stamp = self.get_clock().now().to_msg()
        return message

    def _awaited(self) -> list[str]:
        return [topic for topic in self._heard if self.silence(topic) > PATIENCE]

    def _tick(self) -> None:
        now = time.monotonic()
        if self.signals and self.stopping_since is None:
            self.stopping_since = now
            self.on_stop()
        self.on_tick()
        if self.stopping_since is not None:
            if self.is_settled() or now - self.stopping_since > LONGEST_STOP:
                self.finish(0)
        elif now - self._diagnosed >= 1.0:
            self._diagnosed = now
            self._diagnose()

    def _diagnose(self) -> None:
        phase, values = self._status
        for topic in self._awaited():
            phase = f"waiting for {self.resolve_topic_name(topic)}"
            if reason := self._reasons[topic]():
                phase += f": {reason}"
            self.warn_rarely(topic, phase)
        name = self.get_fully_qualified_name()
        self._diagnostics_publisher.publish(self._report(name, phase, values | self.diagnostics()))

    def _declare_settings_as_parameters(self, settings: RunSettings) -> None:
        """Each setting becomes a read-only ROS parameter, for `ros2 param`."""
        parameters: list[Any] = []
        by_name = declarations(type(settings))
        for name, value in settings.to_values().items():
            declared = by_name[name]
            descriptor = ParameterDescriptor(
                description=declared.meaning,
                additional_constraints=declared.valid,
                read_only=True,
                dynamic_typing=True,
            )
            parameters.append((name, "" if value in (None, []) else value, descriptor))
        self.declare_parameters("", parameters, ignore_override=True)
