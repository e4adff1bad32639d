"""The settings that every run has, and those that say how an arm is connected."""

import re
from dataclasses import dataclass

from arm_learning.settings import InputError, Settings, setting
from arm_learning.simulation.settings import ENGINES

SIMULATION_NAMESPACE = "sim"
FULL_SPEED_RATE = 200.0  # [Hz] of states; feedback that is slower only follows slower moves
DESCRIPTION_TOPIC = "robot_description"
REHEARSAL = "gz_ros2_control"
ROS_NAMES = ("effort_controller", "trajectory_controller", "controller_manager", "joint_states")
_GRAPH_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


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
        """`namespace` or its default, as an absolute name."""
        default = SIMULATION_NAMESPACE if self.simulated else ""
        return "/" + (self.namespace or default).strip("/")


@dataclass(frozen=True, kw_only=True)
class DriverSettings(Settings):
    """What drives the arm, what it is sent, and under which ROS names."""

    backend: str = setting(
        "builtin",
        "The arm: simulated, under a running ros2_control, under one that is started in Gazebo, "
        "or whatever answers on the topics",
        choices=(*ENGINES, "ros2_control", REHEARSAL, "external"),
    )
    output: str | None = setting(
        None,
        "What the arm is sent: torques, positions, or positions with feed-forward torque; by "
        "default trajectory with ros2_control, else effort",
        choices=("effort", "trajectory", "trajectory_effort"),
    )
    effort_controller: str = setting(
        "effort_controller", "The forward controller that takes output effort"
    )
    trajectory_controller: str = setting(
        "trajectory_controller",
        "The joint_trajectory_controller that takes the other outputs, or holds after effort",
    )
    controller_manager: str = setting(
        "controller_manager", "The node that switches those; none leaves that to you"
    )
    joint_states: str = setting("joint_states", "The topic of the arm's states")
    joint_prefix: str = setting("", "What the driver puts before the description's joint names")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ROS_NAMES:
            if not _GRAPH_NAME.fullmatch(value := getattr(self, name)):
                raise InputError(f"{name} must be a ROS name, such as {name}, got {value!r}")

    @property
    def simulated(self) -> bool:
        """False if commands may reach a real arm."""
        return self.in_lock_step or self.backend == REHEARSAL

    @property
    def in_lock_step(self) -> bool:
        """Whether the arm is our own plant, which waits for the controller."""
        return self.backend in ENGINES

    @property
    def uses_ros2_control(self) -> bool:
        """Whether a ros2_control controller takes our commands."""
        return self.backend in ("ros2_control", REHEARSAL)

    @property
    def output_name(self) -> str:
        """`output`, or its default for this backend."""
        return self.output or ("trajectory" if self.uses_ros2_control else "effort")

    @property
    def arm_controller(self) -> str:
        """The controller that takes our commands."""
        is_raw = self.output_name == "effort"
        return self.effort_controller if is_raw else self.trajectory_controller

    @property
    def command_topic(self) -> str:
        """The topic on which that controller takes them."""
        is_raw = self.output_name == "effort"
        return f"{self.arm_controller}/{'commands' if is_raw else 'joint_trajectory'}"
