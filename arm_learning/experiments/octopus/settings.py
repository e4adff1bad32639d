"""The settings of `octopus`."""

import dataclasses
from typing import TYPE_CHECKING, Any

from arm_learning.learners.methods import METHODS, IterationSettings
from arm_learning.runtime.settings import RunSettings
from arm_learning.settings import Settings, declarations, setting
from arm_learning.tasks.octopus.settings import ChaseSettings, FetchSettings, TipSettings

FRAME = "octopus"
DEFAULT_TASK = "OctopusTip-v0"
TRIALS_TO_LEARN = {
    "OctopusFixed-v0": 100,
    "OctopusTip-v0": 300,
    "OctopusAnyGoal-v0": 800,
    "OctopusChase-v0": 800,
    "OctopusFetch-v0": 1500,
}
TRIALS_TO_REPLAY = 20
RECENT = 100  # [trials] over which success is reported


def _optional_copy(name: str, *groups: type[Settings], only: tuple[str, ...] = ()) -> Any:
    """The same settings, but unset by default: the task or the loaded run then decides."""
    found: dict[str, Any] = {f.name: f for group in groups for f in dataclasses.fields(group)}
    fields = [
        (f.name, f.type | None, dataclasses.field(default=None, metadata=f.metadata))
        for f in found.values()
        if f.name in only or not only
    ]
    return dataclasses.make_dataclass(name, fields, bases=(Settings,), frozen=True, kw_only=True)


if TYPE_CHECKING:

    class _OfTask(Settings): ...

    class _OfMethod(Settings): ...

else:
    _OfTask = _optional_copy("_OfTask", TipSettings, ChaseSettings, FetchSettings)
    _OfMethod = _optional_copy(
        "_OfMethod", IterationSettings, only=("transitions", "look_ahead", "epsilon")
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class OctopusRunSettings(_OfTask, _OfMethod, RunSettings):
    """The task, the method and the number of trials, with every octopus task's own settings."""

    task: str | None = setting(
        None, f"By default the loaded run's, or {DEFAULT_TASK}", choices=tuple(TRIALS_TO_LEARN)
    )
    method: str | None = setting(
        None, "How to learn; by default epsilon_greedy", choices=tuple(METHODS)
    )
    load: str = setting("", "A run folder of `train` or of this scenario, whose policy to replay")
    learn: bool | None = setting(None, "Learn from the trials; by default unless `load` is given")
    trials: int | None = setting(
        None,
        f"0 runs until stopped; by default enough to learn, or {TRIALS_TO_REPLAY} to replay",
        low=0,
    )
    goal_success: float | None = setting(
        None, f"Exit with 1 if fewer of the last {RECENT} trials hit", low=0, high=1
    )

    @property
    def learns(self) -> bool:
        """`learn`; by default true unless a run is loaded."""
        return not self.load if self.learn is None else self.learn

    @property
    def pace(self) -> float:
        """`speed`; by default real time with RViz, and otherwise 0: as fast as possible."""
        if self.speed is not None:
            return self.speed
        return 1.0 if self.rviz else 0.0

    def trial_count(self, task_name: str) -> int:
        """`trials`, or its default for this task. 0 means until stopped."""
        default = TRIALS_TO_LEARN[task_name] if self.learns else TRIALS_TO_REPLAY
        return default if self.trials is None else self.trials

    def task_values(self) -> dict[str, Any]:
        """Those of the task's settings that the user gave."""
        return self._given(*declarations(_OfTask))

    def method_values(self) -> dict[str, Any]:
        """The method and those of its settings that the user gave."""
        return self._given("method", *declarations(_OfMethod))

    def _given(self, *names: str) -> dict[str, Any]:
        return {k: v for k, v in self.to_values().items() if k in names and v is not None}
