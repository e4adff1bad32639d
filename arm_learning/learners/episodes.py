"""Rolling out a policy on a task, with a batch of episodes stepped together."""

from typing import NamedTuple

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.task import Act, Task


class Episode(NamedTuple):
    """T successive transitions. Unless `terminated`, a time-out or a pause cut them short."""

    observations: np.ndarray  # (T + 1, d)
    actions: np.ndarray  # (T,) or (T, a)
    rewards: np.ndarray  # (T,)
    terminated: bool
    success: bool | None = None  # at its last step; None where the task has no goal


class Runner:
    """Rolls out batches of `batch_size` episodes, which can pause and go on under a new policy."""

    def __init__(self, task: Task, batch_size: int, rng: np.random.Generator):
        self._task, self._batch_size, self._rng = task, batch_size, rng
        self._running = np.arange(0)  # indices of the episodes that have not ended
        self._observations = np.zeros(0)
        self._clock = 0  # [steps]
        self.finished = 0  # [episodes]

    def run(self, act: Act, step_limit: float = np.inf) -> list[Episode]:
        """Step the batch to its end, or pause after `step_limit` transitions in all.

        Returns the part of each episode that this call played. A new batch starts if none is
        paused.
        """
        if not len(self._running):
            self._observations = self._checked(self._task.start(self._batch_size, self._rng))
            self._running, self._clock = np.arange(self._batch_size), 0
        transitions = []
        while len(self._running) and step_limit >= 1:
            count = int(min(step_limit, len(self._running)))
            step_limit -= count
            transitions.append(self._step(act, self._running[:count], self._observations[:count]))
        return _split_episodes(transitions)

    def _step(self, act: Act, indices: np.ndarray, before: np.ndarray) -> tuple:
        actions = act(before)
        self._running = indices[:0]  # a batch that fails is abandoned
        step = self._task.advance(indices, before, actions, self._rng)
        after = self._checked(step.observations)
        rewards = finite("the task's reward", step.rewards, indices.shape)
        self._clock += 1
        ended = step.terminated
        if step.truncated is not None:
            ended = ended | step.truncated
        self._running, self._observations = indices, after.copy()
        if self._clock >= self._task.horizon or np.count_nonzero(ended):
            running = ~ended & (self._clock < self._task.horizon)
            self._running, self._observations = indices[running], after[running]
            self.finished += len(indices) - len(self._running)
        success = np.full(len(indices), -1) if step.success is None else step.success  # -1: no goal
        return indices, before, actions, rewards, after, step.terminated, success

    def _checked(self, observations: np.ndarray) -> np.ndarray:
        return finite("the task's observation", observations, (None, self._task.observation_size))


def _split_episodes(transitions: list[tuple]) -> list[Episode]:
    """Regroup batches of simultaneous transitions into one `Episode` for each index."""
    indices, before, actions, rewards, after, terminated, success = (
        np.concatenate(column) for column in zip(*transitions, strict=True)
    )
    ends = np.bincount(indices).cumsum()
    episodes = []
    for rows in np.split(np.argsort(indices, kind="stable"), ends[:-1]):
        if not len(rows):
            continue
        last = rows[-1]
        observations = np.concatenate([before[rows[:1]], after[rows]])
        reached = None if success[last] < 0 else bool(success[last])
        episodes.append(
            Episode(observations, actions[rows], rewards[rows], bool(terminated[last]), reached)
        )
    return episodes


def play(task: Task, act: Act, count: int, rng: np.random.Generator) -> list[Episode]:
    """Roll out `count` episodes of the policy `act`, each to its end."""
    return Runner(task, count, rng).run(act)
