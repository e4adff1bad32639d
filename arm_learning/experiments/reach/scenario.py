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

    @property
    def controller_load(self) -> str:
        from arm_learning.experiments.reach.policy_source import is_for_planner_only

        return "" if is_for_planner_only(self.load) else self.load


def lay_out(settings: ReachSettings) -> Layout:
    from arm_learning.experiments.parts import arm_layout, make_arm
    from arm_learning.experiments.reach.parts import make_scene, make_sensor

    arm = make_arm(settings)
    if not arm.dimensions:
        raise InputError(f"no joint moves the origin of tip {arm.chain.tip!r}; set tool_offset")
    (make_sensor if settings.sensor_is_simulated else make_scene)(arm, settings)
    _check_policy_files(settings)
    sensor = ["target_sensor"] if settings.sensor_is_simulated else []
    return arm_layout(arm, settings, [*sensor, "planner", "monitor"])


def _check_policy_files(settings: ReachSettings) -> None:
    from arm_learning.experiments.reach.policy_source import holds_policy, planner_file

    if settings.out and holds_policy(settings.out):
        raise InputError(f"out: {settings.out} holds a training run; name another folder")
    if settings.planner != "gptd":
        if settings.load and not settings.controller_load:
            raise InputError(f"load: {settings.load} holds a policy alone; add planner:=gptd")
    elif file := planner_file(settings.load):
        from arm_learning.experiments.reach.policy import check_policy

        check_policy(file, settings)


SCENARIO = Scenario(
    "reach", "Drive the tool to targets that are seen only through noise", ReachSettings, lay_out
)
