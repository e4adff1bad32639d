"""What a scenario is: its settings and its nodes, described without ROS."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arm_learning.settings import InputError, Settings, require_choice, setting

# Each module holds a `SCENARIO`, and imports nothing heavy until that is checked or run.
# Beside it, `loop.py` wires the same parts without ROS.
SCENARIOS = {
    "reach": "arm_learning.experiments.reach.scenario",
    "track": "arm_learning.experiments.track.scenario",
    "ballistic": "arm_learning.experiments.ballistic.scenario",
    "octopus": "arm_learning.experiments.octopus.scenario",
}

SIMULATION_NAMESPACE = "sim"


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """What every scenario has."""

    seed: int = setting(0, "Seed of all randomness", low=0, high=2**32 - 1)
    out: str = setting("", "The run folder; by default a new one under runs/")
    params_file: str = setting(
        "", "A YAML file of settings, such as a run's settings.yaml; other arguments override it"
    )
    speed: float | None = setting(
        None,
        "Simulated seconds a second; 0 is as fast as possible. By default real time, "
        "unless the scenario only repeats trials and RViz is off",
        low=0,
        high=1000,
    )
    rviz: bool = setting(False, "Open RViz")
    namespace: str = setting(
        "",
        f"Namespace of nodes and topics; by default /{SIMULATION_NAMESPACE} in simulation, else /",
    )
    use_lan: bool = setting(False, "Let other machines discover a simulated run")

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = self.namespace.strip("/").split("/")
        if parts != [""] and not all(part.isidentifier() and part.isascii() for part in parts):
            raise InputError(
                f"namespace must be names of letters, digits and _, separated by /, "
                f"got {self.namespace!r}"
            )

    @property
    def simulated(self) -> bool:
        """False if commands may reach a real arm."""
        return True

    @property
    def pace(self) -> float:
        """`speed`, or the scenario's default for it."""
        return 1.0 if self.speed is None else self.speed

    @property
    def ros_namespace(self) -> str:
        default = SIMULATION_NAMESPACE if self.simulated else ""
        return "/" + (self.namespace or default).strip("/")


@dataclass(frozen=True)
class Layout:
    """What a scenario starts for given settings."""

    nodes: list[str]  # executables of this package; the run is over when the last of them exits
    frame: str  # of the markers
    description: str = ""  # URDF for robot_state_publisher, where the arm is ours to describe
    gazebo_gui: bool = False
    holding_node: str = ""  # holds a real arm up, so it outlives the failure of any other
    stack: Any = None  # a GazeboStack, where the run starts ros2_control itself


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    settings: type[RunSettings]
    lay_out: Callable[[Any], Layout]  # raises InputError for whatever a node would refuse later
    rviz_config: str = "arm.rviz"  # in config/

    def simulate(self, settings: Any, folder: Path) -> None:
        """Run it without ROS or waiting, and write all of the run folder but `settings.yaml`."""
        package = SCENARIOS[self.name].rpartition(".")[0]
        importlib.import_module(f"{package}.loop").simulate(settings, folder)


def find_scenario(name: str) -> Scenario:
    require_choice("scenario", name, SCENARIOS)
    scenario: Scenario = importlib.import_module(SCENARIOS[name]).SCENARIO
    return scenario
