"""The settings of any scenario that drives an arm."""

from dataclasses import dataclass

from arm_learning.arm.settings import ArmSettings
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.experiments.scenario import RunSettings
from arm_learning.settings import InputError, setting
from arm_learning.simulation.settings import ENGINES, PlantSettings

REAL_ARM_SPEED_SCALE = 0.25


@dataclass(frozen=True, kw_only=True)
class ArmRunSettings(PlantSettings, LearningSettings, ControllerSettings, ArmSettings, RunSettings):
    backend: str = setting(
        "builtin",
        "The arm: simulated, or whatever answers on the topics",
        choices=(*ENGINES, "external"),
    )
    plant: str | None = setting(
        None,
        "A simulated arm as described, or the benchmark: worn, with a payload and late commands. "
        "By default the benchmark in track only. Each setting that you give overrides it",
        choices=("described", "benchmark"),
    )
    speed_scale: float | None = setting(
        None,
        f"Share of the URDF's speed limits to use; by default 1, or {REAL_ARM_SPEED_SCALE} on a "
        "real arm",
        low=0.01,
        high=1,
    )
    gazebo_gui: bool = setting(False, "Watch backend gazebo in Gazebo's own window")
    published: bool = setting(
        False, "Use each learner's published form, for comparison; in simulation only"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gazebo_gui and self.backend != "gazebo":
            raise InputError(f"gazebo_gui needs backend gazebo, got {self.backend}")
        if self.published and not self.simulated:
            raise InputError(f"published is for simulation only, but backend is {self.backend}")
        if self.plant == "benchmark" and not self.simulated:
            raise InputError(f"plant benchmark is a simulation, but backend is {self.backend}")
        if self.payload_time and self.backend == "gazebo":
            raise InputError("payload_time needs backend builtin: Gazebo cannot change a mass")

    @property
    def simulated(self) -> bool:
        return self.backend in ENGINES

    @property
    def controller_load(self) -> str:
        """`load`, unless all that it holds is for another node."""
        return self.load

    @property
    def speed_share(self) -> float:
        """`speed_scale`, or its default for this backend."""
        return self.speed_scale or (1.0 if self.simulated else REAL_ARM_SPEED_SCALE)

    @property
    def plant_name(self) -> str:
        """`plant`, or the scenario's default for it."""
        return self.plant or "described"

    @property
    def first_move_is_baseline(self) -> bool:
        """Whether learned torque waits for the second move, so that the first shows the gain."""
        return False
