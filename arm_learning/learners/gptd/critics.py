"""Critics: GPTD estimates of a policy's Q, from V and a model, or model-free by GPSARSA.

Each has a `gp`, and `trajectories`, which turns episodes into that GP's inputs. One for k discrete
`choices` gives Q by `values(cases(observations))`. One for continuous actions gives dQ/du by
`slopes`, where u is the action scaled to [-1, 1].
"""

from typing import Any

import numpy as np

from arm_learning.learners.episodes import Episode
from arm_learning.learners.gptd.engine import GPTD
from arm_learning.learners.gptd.inputs import (
    Inputs,
    choice_indices,
    from_unit,
    state_kernel,
    to_unit,
)
from arm_learning.learners.gptd.policies import (
    ActionValuePolicy,
    Expansion,
    LookAheadPolicy,
    backed_up,
)
from arm_learning.learners.gptd.sarsa import GPSARSA
from arm_learning.learners.methods import IterationSettings
from arm_learning.learners.task import Act, Continuous, StepResult, Task, look_ahead
from arm_learning.settings import InputError

Cases = tuple[np.ndarray, ...]
"""Arrays of n rows from which a critic computes Q in n states. They stay valid as it learns."""


def looks_ahead(task: Task, settings: IterationSettings) -> bool:
    """Whether the critic uses the task's model: as `look_ahead` says, or else if there is one."""
    if settings.look_ahead and not task.has_model:
        raise InputError("look_ahead:=true needs a task with a model, and this one has none")
    return task.has_model if settings.look_ahead is None else settings.look_ahead


def _engine_arguments(settings: IterationSettings) -> dict[str, Any]:
    names = ("discount", "noise_std", "max_size", "transitions", "prior_mean")
    threshold = settings.novelty * settings.variance
    return {name: getattr(settings, name) for name in names} | {"threshold": threshold}


def _with_next_actions(episodes: list[Episode], act: Act) -> list[np.ndarray]:
    """Each episode's actions, and one more: what the policy would do after its last step."""
    last = act(np.array([episode.observations[-1] for episode in episodes]))
    return [np.concatenate([e.actions, [a]]) for e, a in zip(episodes, last, strict=True)]


class StateCritic:
    """Learns V(s), and gets Q(s, a) = r + discount V(s') from the task's model."""

    def __init__(self, inputs: Inputs, settings: IterationSettings, choices: np.ndarray):
        self.inputs, self.choices, self._offset = inputs, choices, settings.prior_mean
        self.gp = GPTD(state_kernel(settings, len(inputs)), **_engine_arguments(settings))

    def trajectories(self, episodes: list[Episode], act: Act) -> list[np.ndarray]:
        """Each episode's scaled features, (T + 1, f)."""
        return [self.inputs(episode.observations) for episode in episodes]

    def cases(self, observations: np.ndarray) -> Cases:
        """Simulate every choice: next inputs (n, k, f); rewards, terminated, success (n, k)."""
        step = look_ahead(self.inputs.task, observations, self.choices)
        success = np.zeros_like(step.terminated) if step.success is None else step.success
        columns = (self.inputs(step.observations), step.rewards, step.terminated, success)
        return tuple(c.reshape(len(observations), -1, *c.shape[1:]) for c in columns)

    def values(self, cases: Cases, optimism: float = 0.0) -> np.ndarray:
        """Q of each choice, (n, k), plus `optimism` standard deviations."""
        outcomes = StepResult(*(column.reshape(-1, *column.shape[2:]) for column in cases))
        next_values = self.gp.mean(outcomes.observations)
        if optimism:
            next_values += optimism * np.sqrt(self.gp.variance(outcomes.observations))
        return backed_up(outcomes, next_values, self.gp.discount, len(self.choices))

    def slopes(self, observations: np.ndarray, units: np.ndarray) -> np.ndarray:
        """dQ/du (n, a) at the scaled actions `units` (n, a), by central differences."""
        task, delta = self.inputs.task, 1e-3
        count, size = units.shape
        assert isinstance(task.actions, Continuous)
        deltas = delta * np.concatenate([np.eye(size), -np.eye(size)])
        perturbed = np.clip(units, delta - 1, 1 - delta)[:, None] + deltas
        actions = from_unit(task.actions, perturbed.reshape(-1, size))
        step = task.step(np.repeat(observations, 2 * size, axis=0), actions)
        next_values = self.gp.mean(self.inputs(step.observations))
        values = backed_up(step, next_values, self.gp.discount, 1).reshape(count, 2, size)
        ended = step.terminated.reshape(count, 2, size)
        # Q jumps where only one side terminates, and that jump is no gradient.
        smooth = ended[:, 0] == ended[:, 1]
        return (values[:, 0] - values[:, 1]) / (2 * delta) * smooth

    def greedy(self) -> ActionValuePolicy:
        """The one-step look-ahead policy on a frozen copy of the posterior mean."""
        gp = self.gp
        mean = Expansion(gp.kernel, gp.dictionary.points, gp.coefficients, self._offset)
        return LookAheadPolicy(self.inputs, self.choices, mean, gp.discount)


class ActionCritic:
    """GPSARSA: learns Q(s, a) for each of a few choices, with no model."""

    def __init__(self, inputs: Inputs, settings: IterationSettings, choices: np.ndarray):
        self.inputs, self.choices, self._offset = inputs, choices, settings.prior_mean
        kernel, similarity = state_kernel(settings, len(inputs)), settings.action_similarity
        self._sarsa = GPSARSA(kernel, len(choices), similarity, **_engine_arguments(settings))
        self.gp = self._sarsa.gp
        self._cached: tuple[np.ndarray, Expansion] | None = None

    def trajectories(self, episodes: list[Episode], act: Act) -> list[np.ndarray]:
        """Each episode's rows of (scaled features, index of the choice), (T + 1, f + 1)."""
        return [
            np.column_stack([self.inputs(e.observations), choice_indices(self.choices, actions)])
            for e, actions in zip(episodes, _with_next_actions(episodes, act), strict=True)
        ]

    def cases(self, observations: np.ndarray) -> Cases:
        """The scaled features (n, f); without a model, Q needs nothing else."""
        return (self.inputs(observations),)

    def values(self, cases: Cases, optimism: float = 0.0) -> np.ndarray:
        """Q of each choice, (n, k), plus `optimism` standard deviations."""
        values = self._expansion()(cases[0])
        if optimism:
            return values + optimism * np.sqrt(self._sarsa.variance(cases[0]))
        return values

    def greedy(self) -> ActionValuePolicy:
        """The policy argmax_a Q(s, a) on a frozen copy of the posterior mean."""
        return ActionValuePolicy(self.inputs, self.choices, self._expansion(), self.gp.discount)

    def _expansion(self) -> Expansion:
        """Built again only after an update, which gives the GP new coefficients."""
        if self._cached is None or self._cached[0] is not self.gp.coefficients:
            mean = Expansion(
                self._sarsa.kernel.state_kernel, *self._sarsa.expansion(), self._offset
            )
            self._cached = self.gp.coefficients, mean
        return self._cached[1]


class ContinuousActionCritic:
    """GPSARSA for continuous actions: one GP on the state and the action, concatenated."""

    def __init__(self, inputs: Inputs, settings: IterationSettings, space: Continuous):
        self.inputs, self._space = inputs, space
        kernel = state_kernel(settings, len(inputs), len(space.low))
        self.gp = GPTD(kernel, **_engine_arguments(settings))

    def trajectories(self, episodes: list[Episode], act: Act) -> list[np.ndarray]:
        """Each episode's rows of (scaled features, scaled action), (T + 1, f + a)."""
        return [
            self._pairs(episode.observations, to_unit(self._space, actions))
            for episode, actions in zip(episodes, _with_next_actions(episodes, act), strict=True)
        ]

    def slopes(self, observations: np.ndarray, units: np.ndarray) -> np.ndarray:
        """dQ/du (n, a) at the scaled actions `units` (n, a), from the kernel's gradient."""
        return self.gp.gradient(self._pairs(observations, units))[:, len(self.inputs) :]

    def _pairs(self, observations: np.ndarray, units: np.ndarray) -> np.ndarray:
        return np.hstack([self.inputs(observations), units])
