"""The settings and nodes of `reach`."""

from dataclasses import dataclass

from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.scenario import Layout, Scenario
from arm_learning.planning.settings import PlannerSettings
from arm_learning.settings import InputError, setting
from arm_learning.simulation.settings import SensorSettings


@dataclass(frozen=True, kw_only=True)
class ReachSettings(SensorSettings, PlannerSettings, ArmRunSettings):
    sensor: str | None = setting(
        None,
        "Who publishes target/observed; by default simulated, or external on a real arm",
        choices=("simulated", "external"),
    )

    @property
    def sensor_is_simulated(self) -> bool:
        return self.simulated if self.sensor is None else self.sensor == "simulated"


def lay_out(settings: ReachSettings) -> Layout:
    from arm_learning.experiments.parts import arm_layout, make_arm

    arm = make_arm(settings)
    if not arm.dimensions:
        raise InputError(f"no joint moves the origin of tip {arm.chain.tip!r}; set tool_offset")
    sensor = ["target_sensor"] if settings.sensor_is_simulated else []
    return arm_layout(arm, settings, [*sensor, "planner", "monitor"])


SCENARIO = Scenario(
    "reach", "Drive the tool to targets that are seen only through noise", ReachSettings, lay_out
)
