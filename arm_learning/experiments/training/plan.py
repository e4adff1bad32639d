"""From a task's name and a user's values to everything that a training run is told.

A value comes from the first of these that has it: the user, the run being resumed, the task's
`training_defaults`, the declaration.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from arm_learning.experiments.training.settings import TrainingSettings
from arm_learning.learners.learner import Learner
from arm_learning.learners.methods import learner_type, method_settings
from arm_learning.learners.task import Task
from arm_learning.settings import InputError, Settings, declarations
from arm_learning.tasks.registry import GYM_PREFIX, any_task_type, make_any_task


@dataclasses.dataclass(frozen=True)
class Plan:
    """A task's id and the checked settings of a run: all that is needed to start training."""

    task_name: str
    settings: Any  # those of the run, the method and the task, in one group

    def new_task(self) -> Task:
        """A new instance of the task, which shares no state with any other."""
        return make_any_task(self.task_name, self.task_values)

    def new_learner(self, rng: np.random.Generator) -> Learner:
        """An untrained learner, on a task of its own."""
        kind, group = learner_type(self.settings.method), method_settings(self.settings.method)
        return kind(self.new_task(), group(**self._values(group)), rng)

    @property
    def task_values(self) -> dict[str, Any]:
        """Those of the settings that belong to the task."""
        return self._values(any_task_type(self.task_name).settings_type)

    def _values(self, group: type[Settings]) -> dict[str, Any]:
        return {k: v for k, v in self.settings.to_values().items() if k in declarations(group)}


def settings_group(task_name: str, method: str | None = None) -> type[Settings]:
    """Every setting of this task and method, with the task's defaults in place."""
    task = any_task_type(task_name.removeprefix(GYM_PREFIX))
    method = method or task.training_defaults(None).get("method", TrainingSettings.method)
    defaults = {**task.training_defaults(method), "method": method}
    groups = (TrainingSettings, method_settings(method), task.settings_type)
    found = {field.name: field for group in groups for field in dataclasses.fields(group)}
    fields = [
        (
            name,
            f.type,
            dataclasses.field(default=defaults.get(name, f.default), metadata=f.metadata),
        )
        for name, f in found.items()
    ]
    return dataclasses.make_dataclass(
        "TrainSettings", fields, bases=(Settings,), frozen=True, kw_only=True
    )


def make_plan(task_name: str, values: Mapping[str, Any]) -> Plan:
    """Check a user's `values`, and fill in the defaults of the task and the method."""
    group = settings_group(task_name, values.get("method"))
    return Plan(task_name.removeprefix(GYM_PREFIX), group.from_values(values))


def resumed_plan(task_name: str, values: Mapping[str, Any], earlier: Plan, steps_left: int) -> Plan:
    """Unless told otherwise, finish the earlier run's steps, or if it did, take as many again."""
    old = earlier.settings.to_values()
    kept = {name: value for name, value in old.items() if name not in ("out", "episodes")}
    _require_same("task", earlier.task_name, task_name.removeprefix(GYM_PREFIX))
    _require_same("method", old["method"], values.get("method", old["method"]))
    plan = make_plan(task_name, kept | {"steps": steps_left or old["steps"]} | dict(values))
    for name in learner_type(old["method"]).fixed_settings:
        _require_same(name, old.get(name), plan.settings.to_values().get(name))
    return plan


def _require_same(name: str, was: object, now: object) -> None:
    if was != now:
        raise InputError(f"load: that run's {name} is {was}, and resuming cannot make it {now}")
