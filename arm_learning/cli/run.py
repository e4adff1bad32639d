"""`arm_learning run SCENARIO name:=value ...`: each node in its own process, without launch."""

import os
import signal
import subprocess
import sys
import time
from typing import TYPE_CHECKING

from arm_learning.arm.packages import find_installed
from arm_learning.experiments.registry import SCENARIOS, find_scenario
from arm_learning.nodes.main import require_rclpy
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.runtime.programs import (
    FAILED,
    GRACE,
    PACKAGE,
    TIED_TO_PARENT,
    Program,
    note_signals,
)
from arm_learning.settings import InputError, help_text

if TYPE_CHECKING:
    from arm_learning.runtime.run_plan import RunPlan


def main(arguments: list[str]) -> int:
    """Run the scenario to its end, and return the run's exit code."""
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: arm_learning run SCENARIO name:=value ...\n")
        print("\n".join(f"  {name:10} {find_scenario(name).summary}" for name in SCENARIOS))
        print("\n`arm_learning run SCENARIO --help` lists its settings.")
        return 0
    scenario = find_scenario(arguments[0])
    if "-h" in arguments or "--help" in arguments:
        print(f"{scenario.summary}.\n\n{help_text(scenario.settings)}")
        return 0
    values = parse_assignments(arguments[1:])
    if scenario.settings.from_values(values).rviz:
        _find_executable("rviz2", "rviz2")
    require_rclpy()
    from arm_learning.nodes.arm.description import fetch_description
    from arm_learning.runtime.run_plan import plan_run

    return _supervise(plan_run(scenario, values, describe_robot=False, fetch=fetch_description))


def _find_executable(package: str, name: str) -> str:
    if path := find_installed("lib", package, name):
        return str(path)
    raise InputError(f"this run needs the ROS package {package}; install it and source ROS 2")


def _command(program: Program) -> list[str]:
    if program.package == PACKAGE:
        start = [sys.executable, "-m", f"{PACKAGE}.nodes", program.executable]
    elif program.package:
        start = [_find_executable(program.package, program.executable)]
    else:
        start = [program.executable]
    return [*TIED_TO_PARENT, *start, *program.arguments]


def _supervise(plan: "RunPlan") -> int:
    """Start the programs, wait for the end of the run or a signal, and leave none behind."""
    commands = [_command(program) for program in plan.programs]
    signals: list[int] = []
    note_signals(signals)
    # In sessions of their own: Ctrl-C then reaches us alone, and not a Python that is starting up.
    running = {
        program.name: subprocess.Popen(
            command, env=os.environ | plan.environment | program.environment, start_new_session=True
        )
        for program, command in zip(plan.programs, commands, strict=True)
    }
    exit_code, over = 0, False
    while not (signals or over):
        time.sleep(0.02)
        for name, process in list(running.items()):
            if process.poll() is not None:
                del running[name]
                over |= plan.ends_run(name, process.returncode)
                exit_code = max(exit_code, plan.exit_code(name, process.returncode))
                if notice := plan.notice(name, process.returncode):
                    print(f"arm_learning: {notice}", file=sys.stderr)
    _stop(list(running.values()))
    if any(running[name].returncode == FAILED for name in plan.layout.nodes if name in running):
        return FAILED  # as it stopped, such as in writing its model
    return exit_code


def _stop(processes: "list[subprocess.Popen[bytes]]") -> None:
    for process in processes:
        os.killpg(process.pid, signal.SIGTERM)
    deadline = time.monotonic() + GRACE
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0.0))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
