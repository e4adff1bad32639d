"""A scenario as a launch description."""

import signal
import sys
from collections.abc import Callable
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
    TimerAction,
)
from launch.event_handlers import OnProcessStart
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch_ros.actions import Node

from arm_learning.experiments.registry import find_scenario
from arm_learning.nodes.arm.description import fetch_description
from arm_learning.nodes.main import require_rclpy
from arm_learning.nodes.parameters import with_params_file
from arm_learning.runtime.programs import GOAL_MISSED, GRACE, PACKAGE, TIED_TO_PARENT
from arm_learning.runtime.run_plan import RunPlan, is_on_topic, plan_run
from arm_learning.runtime.scenario import Scenario
from arm_learning.runtime.settings import REHEARSAL
from arm_learning.settings import Declaration, declarations, format_value, require_choice

REHEARSED = ("reach", "track", "none")


def describe_launch(name: str) -> LaunchDescription:
    """The scenario of this name, with a launch argument for each of its settings."""
    scenario = find_scenario(name)
    return _describe(
        lambda context: _start_when_described(scenario, _given(context, scenario, name)),
        declarations(scenario.settings),
    )


def describe_rehearsal() -> LaunchDescription:
    """`reach` or `track`, or with `none` the stack alone, under ros2_control in Gazebo."""

    def start(context: LaunchContext) -> list[Action]:
        name = context.launch_configurations.get("scenario", "reach")
        require_choice("scenario", name, REHEARSED)
        scenario = find_scenario("reach" if name == "none" else name)
        values = _given(context, scenario, REHEARSAL) | {"backend": REHEARSAL}
        values.pop("scenario", None)
        return _start(scenario, values, stack_only=name == "none")

    settings = declarations(find_scenario("reach").settings)
    settings |= declarations(find_scenario("track").settings)
    del settings["backend"]
    choice = DeclareLaunchArgument(
        "scenario", default_value="reach", description="reach, track, or none for the stack alone"
    )
    return _describe(start, settings, choice)


def _describe(
    start: Callable[[LaunchContext], list[Action]], settings: dict[str, Declaration], *more: Action
) -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(
            each.name,
            default_value=format_value(each.default),
            description=f"{each.meaning} ({each.valid})",
        )
        for each in settings.values()
    ]
    # The start comes before the declarations, which would fill in defaults that a params_file
    # could no longer be told from. The group keeps those from the file that includes this one.
    return LaunchDescription([GroupAction([OpaqueFunction(function=start), *more, *arguments])])


def _start_when_described(scenario: Scenario, values: dict[str, Any]) -> list[Action]:
    """Waiting for the topic blocks launch, so first let an including file start its publisher."""
    if not is_on_topic(scenario.settings.from_values(values)):
        return _start(scenario, values)
    start = OpaqueFunction(function=lambda _: _start(scenario, values))
    return [TimerAction(period=1.0, actions=[start])]


def _start(scenario: Scenario, values: dict[str, Any], stack_only: bool = False) -> list[Action]:
    require_rclpy()
    plan = plan_run(scenario, values, describe_robot=True, fetch=fetch_description)
    if stack_only:
        plan.claim.close()  # the namespace is left to a run with backend ros2_control
    actions: list[Action] = []
    for program in plan.programs:
        if stack_only and program.package == PACKAGE:
            continue
        options = {
            "prefix": " ".join(TIED_TO_PARENT),
            "additional_env": plan.environment | program.environment,
            "output": "screen",
            "sigterm_timeout": str(GRACE),
            "on_exit": _on_exit(plan, program.name),
        }
        if program.package:
            where = {
                "package": program.package,
                "executable": program.executable,
                "exec_name": program.name,
            }
            actions.append(Node(arguments=program.arguments, **where, **options))
        else:
            actions.append(
                ExecuteProcess(
                    cmd=[program.executable, *program.arguments], name=program.name, **options
                )
            )
    return [OpaqueFunction(function=_guard_against_ctrl_c, args=[actions]), *actions]


def _guard_against_ctrl_c(context: LaunchContext, processes: list[Action]) -> list[Action]:
    """Launch hears Ctrl-C on a socket, but Python also raises KeyboardInterrupt in it. If it is
    starting a process just then, it waits for that one for ever. And from a terminal it passes no
    signal on, so a process that starts a moment after Ctrl-C would run, and move the arm.
    """
    signals: list[int] = []

    def note(number: int, frame: Any) -> None:
        signals.append(number)
        if context.asyncio_loop is None:  # launch has ended, in a program that goes on
            signal.default_int_handler(number, frame)

    def stop_if_late(event: Any, _: LaunchContext) -> list[Action]:
        if event.action not in processes or not (signals or context.is_shutdown):
            return []
        late = matches_action(event.action)
        return [EmitEvent(event=SignalProcess(signal_number=signal.SIGTERM, process_matcher=late))]

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, note)
    return [RegisterEventHandler(OnProcessStart(on_start=stop_if_late))]


def _given(context: LaunchContext, scenario: Scenario, file: str) -> dict[str, Any]:
    """An including file's own arguments are visible here too, so a name that is not ours is an
    error only if it was typed for this very launch file."""
    ours = set(declarations(scenario.settings))
    if any(word.endswith(f"{file}.launch.py") for word in sys.argv) and (
        "arm_learning" in " ".join(word for word in sys.argv[1:] if ":=" not in word)
    ):
        ours |= {word.partition(":=")[0] for word in context.argv}
    return with_params_file({k: v for k, v in context.launch_configurations.items() if k in ours})


def _on_exit(plan: RunPlan, executable: str) -> Callable[[Any, LaunchContext], list[Action]]:
    def react(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        notice = plan.notice(executable, event.returncode)
        if not plan.ends_run(executable, event.returncode):
            return [LogInfo(msg=notice)] if notice else []
        exit_code = plan.exit_code(executable, event.returncode)
        if exit_code:  # an exception is the only way to make `ros2 launch` exit with 1
            raise RuntimeError(
                notice or ("goal missed" if exit_code == GOAL_MISSED else "bad input")
            )
        return [Shutdown(reason="the scenario is done")]

    return react
