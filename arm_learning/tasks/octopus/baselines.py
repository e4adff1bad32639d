"""Policies that learn nothing, to show how hard a goal is, and a search for the fewest steps."""

import functools
from collections.abc import Callable

import numpy as np

from arm_learning.learners.task import Act, Task, look_ahead

Distances = Callable[[np.ndarray], np.ndarray]  # observations (n, d) to how far each has to go

_POOL_SEED, _POOL_SIZE = 20_051_205, 256  # the starts on which the constant action is chosen


def best_constant(task: Task, choices: np.ndarray) -> Act:
    """Always take the one of `choices` that hits most often, on a pool of starts of its own."""

    @functools.cache
    def best() -> int:
        starts = task.start(_POOL_SIZE, np.random.default_rng(_POOL_SEED))
        return int(np.argmin([_misses(task, starts, choice) for choice in choices]))

    return lambda observations: choices[np.full(len(observations), best())]


def _misses(task: Task, observations: np.ndarray, action: np.ndarray) -> int:
    for _ in range(task.horizon):
        step = task.step(observations, np.repeat([action], len(observations), axis=0))
        observations = step.observations[~step.terminated]
    return len(observations)


def nearest_next(task: Task, choices: np.ndarray, distances: Distances) -> Act:
    """Simulate every choice; take a hit if there is one, and otherwise end nearest the goal."""

    def act(observations: np.ndarray) -> np.ndarray:
        step = look_ahead(task, observations, choices)
        remaining = np.where(step.terminated, -1.0, distances(step.observations))
        return choices[remaining.reshape(-1, len(choices)).argmin(axis=1)]

    return act


def fewest_steps(task: Task, start: np.ndarray, distances: Distances, beam: int) -> int | None:
    """The length of the shortest hitting sequence that a beam search finds, if it finds one.

    The search is exhaustive, and so exact, until a level has more than `beam` sequences.
    """
    level, choices = start[None], task.actions.choices(levels=2)
    for steps in range(1, task.horizon + 1):
        step = look_ahead(task, level, choices)
        if step.terminated.any():
            return steps
        level = step.observations[np.argsort(distances(step.observations))[:beam]]
    return None
