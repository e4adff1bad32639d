"""The settings and nodes of `reach`."""

from dataclasses import dataclass

from arm_learning.arm.settings import SceneSettings
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.planning.settings import PlannerSettings
from arm_learning.runtime.scenario import Layout, Scenario
from arm_learning.settings import InputError, setting
from arm_learning.simulation.settings import SensorSettings

# The planners besides the automata, which stand behind each of these for poses and obstacles.
# Each is called with (arm, settings, rng), gives a `PoseSearch`, and is imported only when used.
SEARCHES = {
    "gptd": "arm_learning.experiments.reach.policy:actor_search",
}


@dataclass(frozen=True, kw_only=True)
class ReachSettings(SensorSettings, SceneSettings, PlannerSettings, ArmRunSettings):
    planner: str = setting(
        "automata", "What finds a pose for the target", choices=("automata", *SEARCHES)
    )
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
    from arm_learning.experiments.parts import arm_layout, make_arm, make_scene
    from arm_learning.experiments.reach.parts import make_sensor

    arm = make_arm(settings)
    if not arm.dimensions:
        raise InputError(f"no joint moves the origin of tip {arm.chain.tip!r}; set tool_offset")
    (make_sensor if settings.sensor_is_simulated else make_scene)(arm, settings)
    _check_policy_files(settings)
    sensor = ["target_sensor"] if settings.sensor_is_simulated else []
    return arm_layout(arm, settings, [*sensor, "planner", "monitor"])


def _check_policy_files(settings: ReachSettings) -> None:
    from arm_learning.experiments.reach.policy_source import planner_file

    if settings.planner != "gptd":
        if settings.load and not settings.controller_load:
            raise InputError(f"load: {settings.load} holds a policy alone; add planner:=gptd")
    elif file := planner_file(settings.load):
        from arm_learning.experiments.reach.policy import check_policy

        check_policy(file, settings)


SCENARIO = Scenario(
    "reach", "Drive the tool to targets that are seen only through noise", ReachSettings, lay_out
)
