"""The two interfaces of a learning method: a `Learner` trains, and yields a `Policy`.

To add a method, subclass both, and register them in `METHODS` and `POLICIES` in methods.py.
"""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.task import Task
from arm_learning.settings import InputError

Arrays = dict[str, np.ndarray]
"""Named arrays, as a model file holds them."""


class Policy(abc.ABC):
    """A greedy policy, which later learning does not change."""

    kind: ClassVar[str]  # its name in model files, and in `methods.POLICIES`
    task: Task

    def act(self, observation: Any) -> Any:
        """The action for one observation (d,), or the actions for a batch of them (n, d)."""
        array, size = finite("observation", observation), self.task.observation_size
        if array.ndim not in (1, 2) or array.shape[-1] != size or not array.size:
            raise InputError(
                f"observation must have shape ({size},) or (n, {size}), got {array.shape}"
            )
        actions = self.actions(np.array(array, ndmin=2, order="C"))
        if array.ndim == 2:
            return actions
        return int(actions[0]) if actions.ndim == 1 else actions[0]

    @abc.abstractmethod
    def actions(self, observations: np.ndarray) -> np.ndarray:
        """The actions, (n,) or (n, a), for observations (n, d) that are not checked again."""

    @abc.abstractmethod
    def saved(self) -> tuple[Arrays, dict[str, Any]]:
        """The arrays and plain values from which `restored` rebuilds this policy exactly."""

    @classmethod
    @abc.abstractmethod
    def restored(cls, task: Task, arrays: Arrays, values: Mapping[str, Any]) -> "Policy":
        """Rebuild the policy on `task` from what `saved` returned."""


class Learner(abc.ABC):
    """One method training on one task. `settings` is an instance of the method's group."""

    fixed_settings: ClassVar[tuple[str, ...]] = ()  # those that a resumed run cannot change

    def __init__(self, task: Task, settings: Any, rng: np.random.Generator):
        self.task, self.settings, self.rng = task, settings, rng
        self.steps = self.episodes = 0  # learned from so far
        self.budget: float = np.inf  # [steps] at which training ends, for rates that anneal

    @abc.abstractmethod
    def learn(self, step_limit: int) -> None:
        """Play one round of at least 1 and at most `step_limit` steps, count it, learn from it."""

    @abc.abstractmethod
    def policy(self) -> Policy:
        """A frozen copy of the present greedy policy."""

    @property
    @abc.abstractmethod
    def dictionary_size(self) -> int:
        """The number of states in the kernel's dictionary, for reports."""

    @abc.abstractmethod
    def arrays(self) -> Arrays:
        """What a new learner with the same settings needs to go on from here, by `restore`."""

    @abc.abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Take over what `arrays` returned, from a learner with the same `fixed_settings`."""
