"""From a user's words to the programs of one run, for `arm_learning run` and `ros2 launch`."""

import contextlib
import dataclasses
import itertools
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml

from arm_learning.arm.settings import ArmSettings
from arm_learning.claims import FolderClaim
from arm_learning.runtime.programs import BAD_INPUT, DONE, FAILED, GOAL_MISSED, PACKAGE, Program
from arm_learning.runtime.scenario import Layout, Scenario
from arm_learning.runtime.settings import DESCRIPTION_TOPIC, RunSettings
from arm_learning.settings import InputError
from arm_learning.storage import bundled_config, write_settings, write_text

S = TypeVar("S", bound=RunSettings)
Fetch = Callable[[RunSettings], str]  # reads the URDF from the topic robot_description


@dataclasses.dataclass(frozen=True)
class RunPlan:
    """The programs of a run, and what the exit of each means for the rest."""

    settings: RunSettings
    layout: Layout
    programs: list[Program]
    environment: dict[str, str]  # for all of them
    claim: socket.socket  # on the namespace, for as long as this plan lives
    folder_claim: FolderClaim  # likewise

    def ends_run(self, executable: str, exit_code: int) -> bool:
        """Whether the rest should stop now that this program has exited."""
        if executable not in self.layout.nodes:
            return self._broke(executable, exit_code)  # or else a window was closed
        finished = executable == self.layout.nodes[-1] and exit_code in (DONE, GOAL_MISSED)
        return finished or self.layout.holding_node in ("", executable)

    def exit_code(self, executable: str, exit_code: int) -> int:
        """What this program's exit code means for the run's."""
        if executable not in self.layout.nodes:
            return FAILED if self._broke(executable, exit_code) else DONE
        return exit_code if exit_code in (DONE, GOAL_MISSED, BAD_INPUT) else FAILED

    def _broke(self, name: str, exit_code: int) -> bool:
        return any(each.name == name and exit_code not in each.may_exit for each in self.programs)

    def notice(self, executable: str, exit_code: int) -> str:
        """What to tell the user about this exit, if its own last line has not."""
        meaning = self.exit_code(executable, exit_code)
        failed = f"{executable} failed (exit code {exit_code})"
        if self.ends_run(executable, exit_code):
            return f"{failed}; stopping the run" if meaning == FAILED else ""
        if meaning in (BAD_INPUT, FAILED):
            return f"{failed}; the arm holds until you stop the run"
        return ""


def plan_run(
    scenario: Scenario, values: Mapping[str, Any], describe_robot: bool, fetch: Fetch
) -> RunPlan:
    """Check all settings, then make the run folder. `describe_robot` starts robot_state_publisher
    even without RViz; `fetch` reads the topic robot_description."""
    settings = scenario.settings.from_values(values)
    folder_claim = FolderClaim(settings.out)
    with described(settings, fetch) as readable:
        layout = scenario.lay_out(readable)
        heard = Path(vars(readable)["robot"]).read_text("utf-8") if is_on_topic(settings) else ""
    if layout.gazebo_gui and not shutil.which("gz"):
        raise InputError("gazebo_gui needs the `gz` command, which is not on the PATH")
    namespace, claim = _claim_namespace(settings)
    folder = folder_claim.make(scenario.name)
    write_settings(folder, settings)
    ours = {"scenario": scenario.name, "params_file": folder / "settings.yaml", "out": folder}
    if heard:  # so that all nodes have the same arm, and the run keeps it
        write_text(folder / "robot.urdf", heard)
        ours["robot"] = folder / "robot.urdf"
    arguments = [f"{name}:={value}" for name, value in (ours | {"namespace": namespace}).items()]
    programs = [Program(PACKAGE, node, arguments) for node in layout.nodes]
    ros_arguments = _ros_arguments(settings, namespace)
    if layout.stack is not None:
        description, stack = layout.stack.write(folder, namespace)
        programs += [_state_publisher(description, folder, ros_arguments), *stack]
    elif layout.description and (describe_robot or settings.rviz):
        programs.append(_state_publisher(layout.description, folder, ros_arguments))
    if settings.rviz:
        view = ["-d", str(bundled_config() / scenario.rviz_config), "-f", layout.frame]
        programs.append(Program("rviz2", "rviz2", view + ros_arguments))
    environment = discovery_environment(settings)
    if layout.gazebo_gui:
        # The rclpy wheels' library path holds an old tinyxml2 that crashes Gazebo's own programs.
        window = ["sim", "-g", "--gui-config", str(bundled_config() / "gazebo_gui.config")]
        programs.append(Program("", "gz", window, {"LD_LIBRARY_PATH": ""}))
    if settings.simulated:
        environment["GZ_PARTITION"] = os.environ.get("GZ_PARTITION", PACKAGE + namespace)
    return RunPlan(settings, layout, programs, environment, claim, folder_claim)


def is_on_topic(settings: RunSettings) -> bool:
    """Whether the arm's description must be read from the topic. Only a real arm has it there."""
    if settings.simulated or not isinstance(settings, ArmSettings):
        return False
    return settings.robot == DESCRIPTION_TOPIC


@contextlib.contextmanager
def described(settings: S, fetch: Fetch) -> Iterator[S]:
    """Turn `robot:=robot_description` into a file, which every part can then read.

    Yields the same settings, with that file in place of the topic for as long as this lasts.
    """
    if not is_on_topic(settings):
        yield settings
        return
    with tempfile.TemporaryDirectory(prefix="arm_learning_") as folder:
        file = Path(folder, f"{DESCRIPTION_TOPIC}.urdf")
        file.write_text(fetch(settings), encoding="utf-8")
        yield dataclasses.replace(settings, robot=str(file))  # type: ignore[call-arg]


def discovery_environment(settings: RunSettings) -> dict[str, str]:
    """Keep a simulation on this machine, so that its torques cannot reach a real arm.

    This overrides the user's environment, since sourcing ROS sets the range to SUBNET.
    """
    if not settings.simulated or settings.use_lan:
        return {}
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "GZ_IP": "127.0.0.1",
    }


def _claim_namespace(settings: RunSettings) -> tuple[str, socket.socket]:
    """Two runs in one namespace would drive each other's arms. The kernel lets one process hold
    an abstract socket's name, and frees it when that dies."""
    claim = socket.socket(socket.AF_UNIX)
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    for count in itertools.count(1):
        namespace = settings.ros_namespace + (f"_{count}" if count > 1 else "")
        try:
            claim.bind(f"\0{PACKAGE}/{domain}{namespace}"[:100])
            break
        except OSError:
            if settings.namespace or not settings.simulated or count > 100:
                claim.close()
                raise InputError(
                    f"another run uses namespace {namespace}; stop it, or set another namespace"
                ) from None
    return namespace, claim


def _ros_arguments(settings: RunSettings, namespace: str) -> list[str]:
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    if settings.simulated:  # its frames stay out of a real robot's tf tree
        arguments += ["-p", "use_sim_time:=true", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    return arguments


def _state_publisher(description: str, folder: Path, ros_arguments: list[str]) -> Program:
    """The URDF goes in a parameter file as a quoted string, so that no colon in it upsets YAML."""
    parameters = folder / "robot_description.yaml"
    content = {"/**": {"ros__parameters": {"robot_description": description}}}
    write_text(parameters, yaml.safe_dump(content, default_style='"', allow_unicode=True))
    arguments = [*ros_arguments, "--params-file", str(parameters), "--log-level", "error"]
    return Program("robot_state_publisher", "robot_state_publisher", arguments)
