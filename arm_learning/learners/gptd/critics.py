"""GPTD as the judge of a policy's actions: by look-ahead on V, or model-free on Q."""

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
"""What a critic needs to judge the choices in n states, however it changes later: n rows each."""


def looks_ahead(task: Task, settings: IterationSettings) -> bool:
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

    def walks(self, episodes: list[Episode], act: Act) -> list[np.ndarray]:
        """Each episode's T + 1 inputs to the GP."""
        return [self.inputs(episode.observations) for episode in episodes]

    def cases(self, observations: np.ndarray) -> Cases:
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
        """dQ/du for continuous actions u from -1 to 1, (n, a). The model is differenced."""
        task, (count, size), nudge = self.inputs.task, units.shape, 1e-3
        assert isinstance(task.actions, Continuous)
        nudges = nudge * np.concatenate([np.eye(size), -np.eye(size)])
        tried = np.clip(units, nudge - 1, 1 - nudge)[:, None] + nudges
        actions = from_unit(task.actions, tried.reshape(-1, size))
        step = task.step(np.repeat(observations, 2 * size, axis=0), actions)
        next_values = self.gp.mean(self.inputs(step.observations))
        values = backed_up(step, next_values, self.gp.discount, 1).reshape(count, 2, size)
        ended = step.terminated.reshape(count, 2, size)
        return (values[:, 0] - values[:, 1]) / (2 * nudge) * (ended[:, 0] == ended[:, 1])

    def greedy(self) -> ActionValuePolicy:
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

    def walks(self, episodes: list[Episode], act: Act) -> list[np.ndarray]:
        return [
            np.column_stack([self.inputs(e.observations), choice_indices(self.choices, actions)])
            for e, actions in zip(episodes, _with_next_actions(episodes, act), strict=True)
        ]

    def cases(self, observations: np.ndarray) -> Cases:
        return (self.inputs(observations),)

    def values(self, cases: Cases, optimism: float = 0.0) -> np.ndarray:
        values = self._expansion()(cases[0])
        return values + optimism * np.sqrt(self._sarsa.variance(cases[0])) if optimism else values

    def greedy(self) -> ActionValuePolicy:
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
    """GPSARSA on the state and a continuous action side by side."""

    def __init__(self, inputs: Inputs, settings: IterationSettings, space: Continuous):
        self.inputs, self._space = inputs, space
        kernel = state_kernel(settings, len(inputs), len(space.low))
        self.gp = GPTD(kernel, **_engine_arguments(settings))

    def walks(self, episodes: list[Episode], act: Act) -> list[np.ndarray]:
        return [
            self._pairs(episode.observations, to_unit(self._space, actions))
            for episode, actions in zip(episodes, _with_next_actions(episodes, act), strict=True)
        ]

    def slopes(self, observations: np.ndarray, units: np.ndarray) -> np.ndarray:
        return self.gp.gradient(self._pairs(observations, units))[:, len(self.inputs) :]

    def _pairs(self, observations: np.ndarray, units: np.ndarray) -> np.ndarray:
        return np.hstack([self.inputs(observations), units])
