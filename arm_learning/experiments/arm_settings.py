"""The settings of any scenario that drives an arm."""

from dataclasses import dataclass

from arm_learning.arm.settings import ArmSettings
from arm_learning.control.settings import ControllerSettings
from arm_learning.experiments.scenario import RunSettings
from arm_learning.settings import InputError, setting
from arm_learning.simulation.settings import ENGINES, PlantSettings

REAL_ARM_SPEED_SCALE = 0.25


@dataclass(frozen=True, kw_only=True)
class ArmRunSettings(PlantSettings, ControllerSettings, ArmSettings, RunSettings):
    backend: str = setting(
        "builtin",
        "The arm: simulated, or whatever answers on the topics",
        choices=(*ENGINES, "external"),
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

    @property
    def simulated(self) -> bool:
        return self.backend in ENGINES

    @property
    def speed_share(self) -> float:
        """`speed_scale`, or its default for this backend."""
        return self.speed_scale or (1.0 if self.simulated else REAL_ARM_SPEED_SCALE)
