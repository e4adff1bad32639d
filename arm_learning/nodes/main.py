"""The nodes by name, and the life of a node's process: settings, signals and the exit code."""

import gc
import importlib.util
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arm_learning.nodes.parameters import ROS_PARAMETERS, parse_assignments, with_params_file
from arm_learning.nodes.registry import NODES
from arm_learning.runtime.programs import BAD_INPUT, FAILED, STOP_SIGNALS, note_signals
from arm_learning.settings import InputError, one_line, require_choice

if TYPE_CHECKING:
    from arm_learning.nodes.common.base import ScenarioNode


def main(name: str, arguments: list[str]) -> int:
    """Run one node, and return its exit code. Settings come as `name:=value` words, or as ROS
    parameters after `--ros-args`.
    """
    # We own the signals, from before the slow imports: rclpy's handler would shut the context
    # down before the arm could be stopped.
    signals: list[int] = []
    note_signals(signals)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    try:
        return _run(name, arguments, signals)
    except InputError as error:
        print(f"arm_learning: {error}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:  # such as a full disk
        print(f"arm_learning: {one_line(error)}", file=sys.stderr)
        return FAILED
    except Exception:  # Python's own exit code, 1, would read as "goal missed"
        traceback.print_exc()
        return FAILED
    finally:
        for number in STOP_SIGNALS:  # Python restores the fatal default for its last moments
            signal.signal(number, signal.SIG_IGN)


def require_rclpy() -> None:
    """Raise InputError if ROS is not installed, or is too old. It does not load ROS."""
    spec = importlib.util.find_spec("rclpy")
    if not (spec and spec.origin):
        raise InputError("rclpy not found; source ROS 2 Jazzy, or install the extra [ros]")
    if not Path(spec.origin).with_name("experimental").joinpath("events_executor.py").exists():
        raise InputError(
            "this rclpy has no EventsExecutor, which Jazzy's has from 7.1.4 on: "
            "sudo apt update && sudo apt upgrade"
        )


def _run(name: str, arguments: list[str], signals: list[int]) -> int:
    from arm_learning.claims import node_claim
    from arm_learning.experiments.registry import find_scenario
    from arm_learning.nodes.arm.description import fetch_description
    from arm_learning.runtime.run_plan import described, discovery_environment
    from arm_learning.runtime.settings import RunSettings

    require_choice("node", name, NODES)
    require_rclpy()
    node_class = NODES.load(name)
    # rclpy.init would read our bare name:=value words as remappings.
    split = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    ros_arguments = arguments[split:]
    words = parse_assignments(arguments[:split])
    namespace = RunSettings(namespace=words.get("namespace", "")).namespace
    values = _ros_parameters(name, namespace, ros_arguments) | words
    scenario = find_scenario(values.pop("scenario", node_class.SCENARIO))
    settings = scenario.settings.from_values(values)

    os.environ.update(discovery_environment(settings))
    with described(settings, fetch_description) as readable, node_claim(settings.out, name):
        return _spin(lambda: node_class(name, readable), ros_arguments, signals)


def _spin(
    make_node: Callable[[], "ScenarioNode"], ros_arguments: list[str], signals: list[int]
) -> int:
    import rclpy
    from rclpy.experimental import EventsExecutor
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        node.signals = signals
        note_signals(signals)  # again, since a Gazebo server takes them for itself
        executor = EventsExecutor()
        executor.add_node(node)
        gc.freeze()  # a full collection of all that was imported would stall a control step
        try:
            while not node.exit_code.done():  # with no timeout, rclpy 7.1.6 spins and runs nothing
                executor.spin_until_future_complete(node.exit_code, timeout_sec=1.0)
        finally:
            node.close()
            executor.shutdown()
            node.destroy_node()
        return int(node.exit_code.result())
    finally:
        rclpy.try_shutdown()


def _ros_parameters(name: str, namespace: str, ros_arguments: list[str]) -> dict[str, Any]:
    """Settings decide a node's namespace and discovery range, so they are needed before it exists.
    A short-lived node that discovers nothing reads them as ROS would."""
    if not {"-p", "--param", "--params-file"} & set(ros_arguments):
        return {}
    import rclpy
    from rclpy.impl.implementation_singleton import rclpy_implementation

    variable, context = "ROS_AUTOMATIC_DISCOVERY_RANGE", rclpy.Context()
    users_range, os.environ[variable] = os.environ.get(variable, "SUBNET"), "OFF"
    try:
        context.init(ros_arguments, initialize_logging=False)
    except (rclpy_implementation.RCLError, rclpy_implementation.UnknownROSArgsError) as error:
        raise InputError(f"cannot read --ros-args: {one_line(error)}") from None
    finally:
        os.environ[variable] = users_range
    probe = rclpy.create_node(
        name,
        namespace="/" + namespace.strip("/"),
        context=context,
        enable_rosout=False,
        automatically_declare_parameters_from_overrides=True,
    )
    values = {key: probe.get_parameter(key).value for key in probe.get_parameters_by_prefix("")}
    namespace = probe.get_namespace().strip("/")
    probe.destroy_node()
    context.shutdown()
    if namespace:
        values.setdefault("namespace", namespace)
    return with_params_file({k: v for k, v in values.items() if not k.startswith(ROS_PARAMETERS)})
