"""The settings of any scenario that drives an arm."""

from dataclasses import dataclass

from arm_learning.arm.settings import BUNDLED, ArmSettings
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.runtime.settings import (
    DESCRIPTION_TOPIC,
    FULL_SPEED_RATE,
    REHEARSAL,
    DriverSettings,
    RunSettings,
)
from arm_learning.settings import InputError, setting
from arm_learning.simulation.settings import PlantSettings

REAL_ARM_SPEED_SCALE = 0.25  # leaves time to reach the stop button on a first run


@dataclass(frozen=True, kw_only=True)
class ArmRunSettings(
    DriverSettings, PlantSettings, LearningSettings, ControllerSettings, ArmSettings, RunSettings
):
    """Every group of an arm scenario under the flat names that users type, with the checks and
    defaults that span groups. Only the assembly reads it whole; a part gets its own `group`.
    """

    robot: str = setting(
        "",
        f"{BUNDLED}, a URDF or xacro file, or {DESCRIPTION_TOPIC} for that topic; by default "
        "six_axis, or the topic with ros2_control",
    )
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
