"""Our tasks by Gymnasium id. A task's module is imported only when that task is used."""

import importlib.util
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from arm_learning.settings import InputError, require_choice

if TYPE_CHECKING:
    from arm_learning.learners.task import Task
    from arm_learning.tasks.gym_task import GymTask

# id: "module:subclass of Task"
TASKS: dict[str, str] = {
    # One line a task.
    "Reach-v0": "arm_learning.tasks.reach.task:Reach",
    "OctopusFixed-v0": "arm_learning.tasks.octopus.variants:Fixed",
    "OctopusTip-v0": "arm_learning.tasks.octopus.variants:Tip",
    "OctopusAnyGoal-v0": "arm_learning.tasks.octopus.variants:AnyGoal",
    "OctopusChase-v0": "arm_learning.tasks.octopus.variants:Chase",
    "OctopusFetch-v0": "arm_learning.tasks.octopus.variants:Fetch",
}

GYM_PREFIX = "arm_learning.tasks.gym:"  # makes `gymnasium.make` import the registrations


def task_label(name: str) -> str:
    """An id without its module, as it can stand in a folder's name."""
    return name.rpartition(":")[2].replace("/", "-")


def task_type(name: str) -> type["Task"]:
    """Import and return the class of a key of `TASKS`. Any other name raises `InputError`."""
    require_choice("task", name, TASKS)
    found: type[Task] = pkgutil.resolve_name(TASKS[name])
    return found


def make_task(name: str, values: Mapping[str, Any] | None = None) -> "Task":
    """One of our tasks, with `values` for its settings."""
    kind = task_type(name)
    return kind(kind.settings_type.from_values(values or {}))


def any_task_type(name: str) -> type["Task"]:
    """The class of one of our tasks, or the one that stands for any other Gymnasium id."""
    if name in TASKS:
        return task_type(name)
    return _gym_task_type(name)


def make_any_task(name: str, values: Mapping[str, Any]) -> "Task":
    """One of our tasks with `values` for its settings, or else a Gymnasium environment."""
    if name in TASKS:
        return make_task(name, values)
    return _gym_task_type(name)(name, suggestions=TASKS)


def _gym_task_type(name: str) -> type["GymTask"]:
    if importlib.util.find_spec("gymnasium") is None:
        raise InputError(f"the task {name!r} needs Gymnasium: pip install gymnasium")
    from arm_learning.tasks.gym_task import GymTask  # Gymnasium is optional, and slow to import

    return GymTask
