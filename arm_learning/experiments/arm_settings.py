"""The settings of any scenario that drives an arm."""

import re
from dataclasses import dataclass

from arm_learning.arm.settings import BUNDLED, ArmSettings
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.runtime.scenario import RunSettings
from arm_learning.settings import InputError, setting
from arm_learning.simulation.settings import ENGINES, PlantSettings

REAL_ARM_SPEED_SCALE = 0.25
FULL_SPEED_RATE = 200.0  # [Hz] of states; feedback that is slower only follows slower moves
DESCRIPTION_TOPIC = "robot_description"
REHEARSAL = "gz_ros2_control"
ROS_NAMES = ("effort_controller", "trajectory_controller", "controller_manager", "joint_states")
_GRAPH_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class ArmRunSettings(PlantSettings, LearningSettings, ControllerSettings, ArmSettings, RunSettings):
    robot: str = setting(
        "",
        f"{BUNDLED}, a URDF or xacro file, or {DESCRIPTION_TOPIC} for that topic; by default "
        "six_axis, or the topic with ros2_control",
    )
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
    plant: str | None = setting(
        None,
        "A simulated arm as described, or the benchmark: worn, with a payload and late commands. "
        "By default the benchmark in track only. Each setting that you give overrides it",
        choices=("described", "benchmark"),
    )
    speed_scale: float | None = setting(
        None,
        f"Share of the URDF's speed limits to use; by default {REAL_ARM_SPEED_SCALE} on a real "
        f"arm, and in simulation 1, or rate / {FULL_SPEED_RATE:g} if that is less",
        low=0.01,
        high=1,
    )
    gazebo_gui: bool = setting(False, "Watch a Gazebo backend in Gazebo's own window")
    published: bool = setting(
        False, "Use each learner's published form, for comparison; in simulation only"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.robot:
            robot = DESCRIPTION_TOPIC if self.backend == "ros2_control" else ArmSettings.robot
            object.__setattr__(self, "robot", robot)
        self._check_names()
        if self.robot == DESCRIPTION_TOPIC and self.simulated:
            raise InputError(f"backend {self.backend} needs a file as robot, and not the topic")
        if self.gazebo_gui and self.backend not in ("gazebo", REHEARSAL):
            raise InputError(f"gazebo_gui needs backend gazebo, got {self.backend}")
        if self.published and not self.simulated:
            raise InputError(f"published is for simulation only, but backend is {self.backend}")
        if self.plant == "benchmark" and not self.simulated:
            raise InputError(f"plant benchmark is a simulation, but backend is {self.backend}")
        if self.payload_time and self.backend in ("gazebo", REHEARSAL):
            raise InputError("payload_time needs backend builtin: Gazebo cannot change a mass")

    def _check_names(self) -> None:
        for name in ROS_NAMES:
            if not _GRAPH_NAME.fullmatch(value := getattr(self, name)):
                raise InputError(f"{name} must be a ROS name, such as {name}, got {value!r}")

    @property
    def simulated(self) -> bool:
        return self.in_lock_step or self.backend == REHEARSAL

    @property
    def in_lock_step(self) -> bool:
        """Whether the arm is our own plant, which waits for the controller."""
        return self.backend in ENGINES

    @property
    def uses_ros2_control(self) -> bool:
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
        is_raw = self.output_name == "effort"
        return f"{self.arm_controller}/{'commands' if is_raw else 'joint_trajectory'}"

    @property
    def controller_load(self) -> str:
        """`load`, unless all that it holds is for another node."""
        return self.load

    @property
    def speed_share(self) -> float:
        """`speed_scale`, or its default for this backend."""
        default = min(1.0, self.rate / FULL_SPEED_RATE) if self.simulated else REAL_ARM_SPEED_SCALE
        return self.speed_scale or default

    @property
    def plant_name(self) -> str:
        """`plant`, or the scenario's default for it."""
        return self.plant or "described"

    @property
    def first_move_is_baseline(self) -> bool:
        """Whether learned torque waits for the second move, so that the first shows the gain."""
        return False
