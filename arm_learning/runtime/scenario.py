"""What a scenario is: its settings and its nodes, described without ROS."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arm_learning.runtime.gz_stack import GazeboStack
    from arm_learning.runtime.settings import RunSettings


@dataclass(frozen=True)
class Layout:
    """What a scenario starts for given settings."""

    nodes: list[str]  # executables of this package; the run is over when the last of them exits
    frame: str  # of the markers
    description: str = ""  # URDF for robot_state_publisher, where the arm is ours to describe
    gazebo_gui: bool = False
    holding_node: str = ""  # holds a real arm up, so it outlives the failure of any other
    stack: "GazeboStack | None" = None  # where the run starts ros2_control itself


@dataclass(frozen=True)
class Scenario:
    """A package with three modules, each imported only when it is needed.

    `settings.py` declares the settings and imports nothing heavy, so that `--help` answers at once.
    `scenario.py` assembles the parts and has `lay_out`. `loop.py` wires the same parts without ROS
    and has `simulate`.
    """

    name: str
    summary: str
    package: str
    settings_class: str  # its name in the package's settings.py
    rviz_config: str = "arm.rviz"  # in config/

    @property
    def settings(self) -> type["RunSettings"]:
        """The group of all its settings."""
        group: type[RunSettings] = pkgutil.resolve_name(
            f"{self.package}.settings:{self.settings_class}"
        )
        return group

    def lay_out(self, settings: "RunSettings") -> Layout:
        """What to start. Raises InputError for whatever a node would refuse later."""
        layout: Layout = pkgutil.resolve_name(f"{self.package}.scenario:lay_out")(settings)
        return layout

    def simulate(self, settings: "RunSettings", folder: Path) -> None:
        """Run it without ROS or waiting, and write all of the run folder but `settings.yaml`."""
        pkgutil.resolve_name(f"{self.package}.loop:simulate")(settings, folder)
