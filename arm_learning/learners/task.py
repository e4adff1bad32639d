"""The interface between learners and tasks: a batch of episodes that are stepped together.

A task with a model keeps no state. Its observation is its whole state, so `step` is a pure
function, and a policy can look ahead from an observation alone.

Shapes: n episodes, d numbers in an observation, a in a continuous action, f features.
"""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from arm_learning.settings import InputError, Settings

MAX_CHOICES = 64  # each choice is a value function of its own

Act = Callable[[np.ndarray], np.ndarray]
"""A policy on a batch: observations (n, d) to actions, (n,) or (n, a)."""

Kept = Mapping[str, str]
"""What a task read from files, as a saved policy keeps it."""


@dataclasses.dataclass(frozen=True)
class Discrete:
    """The actions are the integers 0 to count - 1; a batch of them is (n,)."""

    count: int

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly random actions, (count,)."""
        return rng.integers(self.count, size=count)

    def choices(self, levels: int) -> np.ndarray:
        """Every action, in order. `levels` matters only to `Continuous`."""
        return np.arange(self.count)


@dataclasses.dataclass(frozen=True, eq=False)
class Continuous:
    """The actions are vectors from `low` to `high`, each (a,); a batch of them is (n, a)."""

    low: np.ndarray
    high: np.ndarray

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly random actions, (count, a)."""
        return rng.uniform(self.low, self.high, (count, len(self.low)))

    def choices(self, levels: int) -> np.ndarray:
        """A grid of `levels` values an axis, (k, a), for methods that compare every action."""
        if levels ** len(self.low) > MAX_CHOICES:
            raise InputError(
                f"{len(self.low)} continuous actions at {levels} levels each make more than "
                f"{MAX_CHOICES} choices; use method:=actor_critic"
            )
        axes = np.linspace(self.low, self.high, levels).T
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


class StepResult(NamedTuple):
    """The outcome of one action in each of n episodes."""

    observations: np.ndarray  # (n, d)
    rewards: np.ndarray  # (n,)
    terminated: np.ndarray  # (n,) bool: nothing more can be earned
    success: np.ndarray | None = None  # (n,) bool; None where the task has no goal
    truncated: np.ndarray | None = None  # (n,) bool: cut short, before the horizon


class Task(abc.ABC):
    """An episodic decision problem, vectorised over episodes.

    A subclass gives `start`, `step` and the first three attributes below; the rest is optional. To
    train on it by name, add it to `TASKS` in tasks/registry.py.
    """

    observation_size: int
    actions: Discrete | Continuous
    horizon: int  # [steps] after which an episode is truncated

    settings_type: ClassVar[type[Settings]] = Settings  # the task's own `name:=value` settings
    has_model = True  # whether `step` works
    observation_bound: float = np.inf  # no element of an observation is larger in size
    step_duration: float | None = None  # [s] where steps stand for time
    frame_rate: float | None = None  # [1/s] of `animate`; None where the task cannot render

    def __init__(self, settings: Any = None):
        self.settings: Any = self.settings_type() if settings is None else settings

    @classmethod
    def training_defaults(cls, method: str | None) -> Mapping[str, Any]:
        """Defaults of `train` that suit this task, such as `discount` or `steps`.

        `method` is the user's choice. With None, the entry "method" names the task's own.
        Entries that the chosen method has no setting for are ignored.
        """
        return {}

    def kept(self) -> Kept:
        """What the task read from files. A model file stores it, and so needs no other file."""
        return {}

    @classmethod
    def rebuilt(cls, settings: Any, kept: Kept) -> "Task":
        """Make the task again from its settings and from what `kept` returned."""
        return cls(settings)

    @abc.abstractmethod
    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Begin `count` episodes, and return their first observations, (count, d)."""

    def step(self, observations: np.ndarray, actions: np.ndarray) -> StepResult:
        """The model: the outcome of each action from each observation. Changes no argument."""
        raise NotImplementedError(f"{type(self).__name__} has no model")

    def advance(
        self,
        episodes: np.ndarray,
        observations: np.ndarray,
        actions: np.ndarray,
        rng: np.random.Generator,
    ) -> StepResult:
        """Take a real step in the rows `episodes` of the last `start`, which are still running.

        By default this is `step`. Only a task with noise or with hidden state needs to replace it.
        """
        return self.step(observations, actions)

    def features(self, observations: np.ndarray) -> np.ndarray:
        """What kernels and actors see, (n, f). Saved policies rely on it never changing."""
        return observations

    def baselines(self) -> Mapping[str, Act]:
        """Policies, besides the random one, that every evaluation shows beside the learned one."""
        return {}

    def render(self, observation: np.ndarray, action: np.ndarray | None) -> np.ndarray:
        """A picture (height, width, 3) of bytes. `action` led to `observation`."""
        raise NotImplementedError(f"{type(self).__name__} cannot render")

    def animate(self, observations: np.ndarray, actions: np.ndarray) -> Iterable[np.ndarray]:
        """The frames of one episode, from its T + 1 observations and T actions."""
        return map(self.render, observations, [None, *actions])

    def close(self) -> None:  # noqa: B027 (most tasks hold nothing)
        """Release what the task holds."""


def look_ahead(task: Task, observations: np.ndarray, choices: np.ndarray) -> StepResult:
    """Simulate each of k choices from each of n observations. Row i k + j is choice j from i."""
    actions = choices[np.tile(np.arange(len(choices)), len(observations))]
    return task.step(np.repeat(observations, len(choices), axis=0), actions)


ValueSlopes = Callable[[np.ndarray], np.ndarray]
"""From a critic's inputs (n, k) to the gradient of the discounted value by them, (n, k)."""


class GoalTask(Task):
    """A task with a goal and a differentiable model, as the method `value_gradient` needs.

    Actions are continuous, from -1 to 1, and an episode terminates only at the goal.
    """

    signature: np.ndarray  # the numbers that tell this system from any other

    @abc.abstractmethod
    def actor_view(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actor's inputs (n, f), and b basis terms (n, b, a) for each element of the action.

            action_j = sum_b output_bj terms_bj

        The first term is a plain gain, which vanishes at the goal.
        """

    @abc.abstractmethod
    def critic_view(self, observations: np.ndarray) -> np.ndarray:
        """A critic's inputs (n, k). The first is 0 at the goal, and about 1 far from it."""

    @abc.abstractmethod
    def action_slopes(
        self, observations: np.ndarray, actions: np.ndarray, value_slopes: ValueSlopes
    ) -> np.ndarray:
        """d(reward + discounted value of what follows) / d action, (n, a)."""
