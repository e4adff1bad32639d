"""Asking ros2_control about its controllers, and switching them, without ever blocking.

Each question is a generator that yields, in words, what it is still waiting for.
"""

import importlib.util
import time
from collections.abc import Generator
from typing import Any, TypeVar

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from arm_learning.runtime.findings import ControllerInfo
from arm_learning.settings import InputError

T = TypeVar("T")
Waiting = Generator[str, None, T]
ASK_AGAIN = 5.0  # [s]: an answer is lost if its sender has not discovered us yet
SWITCH_TIMEOUT = 4  # [s]: under ASK_AGAIN, so that a switch has ended before it is asked for again


class Ros2Control:
    """A client of one controller manager. Without `can_switch`, only the controllers' own
    parameters are asked for.
    """

    def __init__(self, node: Node, manager: str):
        self._node, self._manager = node, manager
        self._clients: dict[str, Any] = {}
        self.can_switch = manager != "none" and bool(
            importlib.util.find_spec("controller_manager_msgs")
        )

    def controllers(self) -> Waiting[dict[str, ControllerInfo]]:
        """Those that are loaded, without their parameters."""
        if not self.can_switch:
            return {}
        from controller_manager_msgs.srv import ListControllers

        answer = yield from self._ask(ListControllers, f"{self._manager}/list_controllers")
        return {
            each.name: ControllerInfo(
                each.name,
                each.state,
                each.type,
                list(each.claimed_interfaces),
                list(each.required_command_interfaces),
            )
            for each in answer.controller
        }

    def inspect(self, name: str) -> Waiting[ControllerInfo]:
        """The controller with its parameters, once it is loaded and configured."""
        found = ControllerInfo(name)
        while self.can_switch:
            loaded = yield from self.controllers()
            found = loaded.get(short_name(name), ControllerInfo(name, "not loaded"))
            if found.state in ("active", "inactive"):
                break
            again = time.monotonic() + 0.5
            while time.monotonic() < again:
                yield (
                    f"controller {name}, which is {found.state}; spawn it (--inactive will do), or "
                    f"name another (loaded: {', '.join(loaded) or 'none'})"
                )
        names = (yield from self._ask(ListParameters, f"{name}/list_parameters")).result.names
        answer = yield from self._ask(GetParameters, f"{name}/get_parameters", names=names)
        values = map(parameter_value_to_python, answer.values)
        found.parameters = dict(zip(names, values, strict=False))
        return found

    def command_interfaces(self) -> Waiting[list[str]]:
        """Those that the hardware offers now."""
        from controller_manager_msgs.srv import ListHardwareInterfaces as Service

        answer = yield from self._ask(Service, f"{self._manager}/list_hardware_interfaces")
        return [each.name for each in answer.command_interfaces if each.is_available]

    def switch(self, activate: list[str], deactivate: list[str]) -> Waiting[None]:
        """All of it in one control cycle, or none of it."""
        from builtin_interfaces.msg import Duration
        from controller_manager_msgs.srv import SwitchController

        answer = yield from self._ask(
            SwitchController,
            f"{self._manager}/switch_controller",
            activate_controllers=activate,
            deactivate_controllers=deactivate,
            strictness=SwitchController.Request.STRICT,
            activate_asap=True,  # in the control loop, which otherwise runs on with no controller
            timeout=Duration(sec=SWITCH_TIMEOUT),
        )
        if answer.ok:
            return
        loaded = yield from self.controllers()  # a repeated request fails if the first has worked
        if not all(name in loaded and loaded[name].state == "active" for name in activate):
            raise InputError(
                f"{self._manager} would not activate {', '.join(activate)}; its log, or "
                "`arm_learning check`, says why"
            )

    def _ask(self, kind: Any, service: str, **request: Any) -> Waiting[Any]:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        client = self._clients[service]
        awaited = f"the service {self._node.resolve_service_name(service)}"
        while True:
            while not client.service_is_ready():
                yield awaited
            future, again = client.call_async(kind.Request(**request)), time.monotonic() + ASK_AGAIN
            while not future.done() and time.monotonic() < again:
                yield awaited
            if future.done():
                return future.result()
            client.remove_pending_request(future)


def short_name(controller: str) -> str:
    """As its manager knows it."""
    return controller.rpartition("/")[2]
