"""Our tasks by Gymnasium id. A task's module is imported only when that task is used."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from arm_learning.learners.task import Task
from arm_learning.settings import require_choice

# id: "module:subclass of Task"
TASKS: dict[str, str] = {
    # One line a task.
}

GYM_PREFIX = "arm_learning.tasks.gym:"  # makes `gymnasium.make` import the registrations


def task_type(name: str) -> type[Task]:
    require_choice("task", name, TASKS)
    found: type[Task] = pkgutil.resolve_name(TASKS[name])
    return found


def make_task(name: str, values: Mapping[str, Any] | None = None) -> Task:
    """One of our tasks, with `values` for its settings."""
    kind = task_type(name)
    return kind(kind.settings_type.from_values(values or {}))
