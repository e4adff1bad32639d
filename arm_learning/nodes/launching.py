"""A scenario as a launch description."""

import sys
from collections.abc import Callable
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch_ros.actions import Node

from arm_learning.experiments.scenario import Scenario, find_scenario
from arm_learning.settings import declarations, format_value, with_params_file

GRACE = "30"  # [s] to stop the arm and write the run folder, before launch escalates


def describe_launch(name: str) -> LaunchDescription:
    scenario = find_scenario(name)
    arguments = [
        DeclareLaunchArgument(
            each.name,
            default_value=format_value(each.default),
            description=f"{each.meaning} ({each.valid})",
        )
        for each in declarations(scenario.settings).values()
    ]
    # The start comes before the declarations, which would fill in defaults that a params_file
    # could no longer be told from. The group keeps those from the file that includes this one.
    return LaunchDescription(
        [GroupAction([OpaqueFunction(function=_start, args=[scenario]), *arguments])]
    )


def _start(context: LaunchContext, scenario: Scenario) -> list[Action]:
    from arm_learning.experiments.run_plan import TIED_TO_PARENT, plan_run

    plan = plan_run(scenario, with_params_file(_given(context, scenario)), describe_robot=True)
    actions: list[Action] = []
    for program in plan.programs:
        options = {
            "prefix": " ".join(TIED_TO_PARENT),
            "additional_env": plan.environment | program.environment,
            "output": "screen",
            "sigterm_timeout": GRACE,
            "on_exit": _on_exit(plan, program.executable),
        }
        if program.package:
            where = {
                "package": program.package,
                "executable": program.executable,
                "exec_name": program.executable,
            }
            actions.append(Node(arguments=program.arguments, **where, **options))
        else:
            actions.append(
                ExecuteProcess(
                    cmd=[program.executable, *program.arguments], name=program.executable, **options
                )
            )
    return actions


def _given(context: LaunchContext, scenario: Scenario) -> dict[str, str]:
    """An including file's own arguments are visible here too, so a name that is not ours is an
    error only if it was typed for this very launch file."""
    ours = set(declarations(scenario.settings))
    if any(word.endswith(f"{scenario.name}.launch.py") for word in sys.argv) and (
        "arm_learning" in " ".join(word for word in sys.argv[1:] if ":=" not in word)
    ):
        ours |= {word.partition(":=")[0] for word in context.argv}
    return {name: value for name, value in context.launch_configurations.items() if name in ours}


def _on_exit(plan: Any, executable: str) -> Callable[[Any, LaunchContext], list[Action]]:
    def react(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        notice = plan.notice(executable, event.returncode)
        if not plan.ends_run(executable, event.returncode):
            return [LogInfo(msg=notice)] if notice else []
        exit_code = plan.exit_code(executable, event.returncode)
        if exit_code:  # an exception is the only way to make `ros2 launch` exit with 1
            raise RuntimeError(notice or ("goal missed" if exit_code == 1 else "bad input"))
        return [Shutdown(reason="the scenario is done")]

    return react
