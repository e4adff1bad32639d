"""A policy in a model file, with all that it needs to act.

The metadata has "task" (name, settings, spaces and what it read from files) and "policy" (kind and
plain values), whose arrays are under "policy.". Reading one imports no module that the file names.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.learner import Policy
from arm_learning.learners.methods import POLICIES, policy_type
from arm_learning.learners.task import Continuous, Discrete, Task
from arm_learning.settings import InputError
from arm_learning.storage import SavedModel, intact, load_model, nested, part
from arm_learning.tasks.registry import TASKS, make_task, task_type

KIND = "policy"


class _Spaces(Task):
    """All that a policy needs of someone else's environment, which need not be installed."""

    has_model = False

    def __init__(self, description: Mapping[str, Any]):
        super().__init__()
        self.observation_size = int(description["observation_size"])
        actions = description["actions"]
        if "count" in actions:
            self.actions = Discrete(int(actions["count"]))
        else:
            self.actions = Continuous(*(finite(end, actions[end]) for end in ("low", "high")))

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.zeros((count, self.observation_size))


def saved_policy(policy: Policy, task_name: str) -> SavedModel:
    """The contents of a model file for `policy`, trained on the task with this id."""
    arrays, values = policy.saved()
    task = {
        "name": task_name,
        "registered": task_name in TASKS,
        "settings": policy.task.settings.to_values(),
        "kept": policy.task.kept(),
        "observation_size": policy.task.observation_size,
        "actions": vars(policy.task.actions),
    }
    metadata = {"task": task, "policy": {"kind": policy.kind, "values": values}}
    return SavedModel(KIND, nested("policy", arrays), metadata)


def restored_policy(saved: SavedModel, path: str | Path, task: Task | None = None) -> Policy:
    """The policy in `saved`, acting on the task that it was trained on or on `task`."""
    with intact(path):
        own, kind = saved.metadata["task"], saved.metadata["policy"]["kind"]
        ours, name = own["registered"], own["name"]
        unknown = None
        if kind not in POLICIES:
            unknown = kind
        elif ours and name not in TASKS:
            unknown = name
    if unknown:
        raise InputError(f"{path} needs {unknown!r}, which this release of arm_learning lacks")
    if task is None and ours:
        task = _own_task(own, path)
    with intact(path):
        trained_on = _Spaces(own)
    task = task or trained_on
    if _shapes(task) != _shapes(trained_on):
        raise InputError(f"{path} was trained with {_shapes(trained_on)}, not {_shapes(task)}")
    with intact(path):
        arrays = part("policy", saved.arrays)
        for label, array in arrays.items():
            finite(label, array)
        values = saved.metadata["policy"]["values"]
        policy = policy_type(kind).restored(task, arrays, values)
        finite("its action", policy.actions(task.start(1, np.random.default_rng(0))))
    return policy


def _own_task(description: Mapping[str, Any], path: str | Path) -> Task:
    """Models of release 0.1 kept nothing, so their task reads its files again."""
    name, values = description["name"], description.get("settings")
    if not description.get("kept"):
        return make_task(name, values)
    kind = task_type(name)
    with intact(path):
        return kind.rebuilt(kind.settings_type.from_values(values or {}), description["kept"])


def _shapes(task: Task) -> str:
    space = task.actions
    count = f"{space.count} discrete" if isinstance(space, Discrete) else f"{space.low.size} real"
    return f"{task.observation_size} observations and {count} actions"


def load_policy(path: str | Path) -> Policy:
    """Read the policy of a run folder or a model file, with the task that it acts on."""
    return restored_policy(load_model(path, KIND), path)
