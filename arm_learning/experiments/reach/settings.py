"""The settings of `reach`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from arm_learning.arm.settings import SceneSettings
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.planning.settings import PlannerSettings
from arm_learning.registry import Registry
from arm_learning.settings import setting
from arm_learning.simulation.settings import SensorSettings

if TYPE_CHECKING:
    from arm_learning.planning.goals import PoseSearch

# The planners besides the automata, which take over from each for full poses and obstacles.
# Each is called with (arm, settings, rng), gives a `PoseSearch`, and is imported only when used.
SEARCHES: Registry[Callable[..., "PoseSearch"]] = Registry(
    {
        "gptd": "arm_learning.experiments.reach.policy:actor_search",
    }
)


@dataclass(frozen=True, kw_only=True)
class ReachSettings(SensorSettings, SceneSettings, PlannerSettings, ArmRunSettings):
    """All the settings of `reach`."""

    planner: str = setting(
        "automata", "What finds a configuration for the target", choices=("automata", *SEARCHES)
    )
    sensor: str | None = setting(
        None,
        "Who publishes target/observed; by default simulated, or external on a real arm",
        choices=("simulated", "external"),
    )

    @property
    def sensor_is_simulated(self) -> bool:
        """`sensor`, or its default for this backend."""
        return self.simulated if self.sensor is None else self.sensor == "simulated"

    @property
    def controller_load(self) -> str:
        """`load`, unless it holds only the planner's policy."""
        from arm_learning.experiments.reach.policy_source import is_for_planner_only

        return "" if is_for_planner_only(self.load) else self.load
