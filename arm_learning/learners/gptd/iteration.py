"""Policy iteration with a GPTD critic: play a batch of episodes, condition on it, improve.

The three methods here are optimistic policy iteration: they always act on the latest posterior, and
differ only in how they explore.
"""

import collections
import itertools
from typing import Any

import numpy as np

from arm_learning.learners.episodes import Episode
from arm_learning.learners.gptd.critics import ActionCritic, StateCritic, looks_ahead
from arm_learning.learners.gptd.engine import GPTD
from arm_learning.learners.gptd.inputs import Inputs
from arm_learning.learners.gptd.kernel_learner import KernelLearner
from arm_learning.learners.gptd.kernels import Gaussian
from arm_learning.learners.gptd.policies import ActionValuePolicy
from arm_learning.learners.learner import Arrays
from arm_learning.learners.methods import IterationSettings
from arm_learning.learners.task import Task
from arm_learning.storage import nested, part

# A renewal relearns all the recent episodes. It waits until the run has grown by this fraction and
# by this many steps, so that renewals do not take most of the training time.
GROWTH, FEWEST_STEPS = 0.25, 200

EpisodeData = tuple[np.ndarray, np.ndarray, bool]
"""An episode as `GPTD.update_episode` takes it."""


def _steps(batch: list[EpisodeData]) -> int:
    return sum(len(rewards) for _, rewards, _ in batch)


class RecentEpisodes:
    """The latest episodes, from which the critic is rebuilt now and then: a renewal.

    The first, poor policies set the scale of the inputs and fill the dictionary. Neither fits the
    states that a better policy visits, so without renewal learning stalls.

    It holds the fewest batches that cover `capacity` steps; with 0, no renewal is ever due.
    """

    def __init__(self, capacity: int):
        self._capacity, self._held, self._renewed = capacity, 0, 0  # [steps]
        self._batches: collections.deque[list[EpisodeData]] = collections.deque()

    def add(self, batch: list[EpisodeData]) -> None:
        """Append a batch, and drop the oldest ones that the capacity no longer needs."""
        self._batches.append(batch)
        self._held += _steps(batch)
        while self._batches and self._held - _steps(self._batches[0]) >= self._capacity:
            self._held -= _steps(self._batches.popleft())

    def renewal_is_due(self, steps: int) -> bool:
        """Whether to rebuild the critic, `steps` into the run.

        A resumed run starts with no episodes, and keeps its critic until it has enough.
        """
        enough = 0 < min(self._capacity, steps) <= self._held
        return enough and steps - self._renewed >= max(FEWEST_STEPS, GROWTH * self._renewed)

    def take(self, steps: int) -> list[list[EpisodeData]]:
        """The batches, oldest first, for a renewal after so many steps."""
        self._renewed = steps
        return list(self._batches)

    def standardise(self, old: Inputs) -> Inputs:
        """New inputs that fit these episodes, whose states are converted to them."""
        size = len(old)  # any further columns are actions
        new = Inputs.standardising(old.task, old.features(self.states()[:, :size]))
        for states, _, _ in itertools.chain(*self._batches):
            states[:, :size] = new.scaled(old.features(states[:, :size]))
        return new

    def states(self) -> np.ndarray:
        """The GP's inputs along all the episodes held, one row each."""
        return np.concatenate([states for batch in self._batches for states, _, _ in batch])


class PolicyIteration(KernelLearner):
    """Policy evaluation: conditions `critic` on each batch. A subclass gives the policy."""

    _may_rescale = True

    def __init__(self, task: Task, settings: IterationSettings, rng: np.random.Generator):
        super().__init__(task, settings, rng)
        self.critic, self._recent = self._new_critic(), RecentEpisodes(settings.renewal)
        throwaway = GPTD(Gaussian(), transitions=settings.transitions)
        for _ in range(2):  # so that Numba compiles now, and not during the first update
            throwaway.update_episode(np.eye(3), np.zeros(2))

    def _new_critic(self) -> Any:
        kind = StateCritic if looks_ahead(self.task, self.settings) else ActionCritic
        return kind(self.inputs, self.settings, self.task.actions.choices(self.settings.levels))

    def _absorb(self, episodes: list[Episode]) -> None:
        if not self.dictionary_size:  # once there are entries, their scale must stay as it is
            self._scale_inputs(np.concatenate([episode.observations for episode in episodes]))
            self.critic = self._new_critic()
        gp, trajectories = self.critic.gp, self.critic.trajectories(episodes, self._explore)
        tail_values = np.zeros(len(episodes))
        if self._bootstraps:
            tail_values = gp.discount * gp.mean([trajectory[-1] for trajectory in trajectories])
        batches = [list(map(self._episode_data, episodes, trajectories, tail_values))]
        self._recent.add(batches[0])
        if self._recent.renewal_is_due(self.steps):
            if self.settings.scale_inputs and self._may_rescale:
                self.inputs = self._recent.standardise(self.inputs)
            self.critic, batches = self._new_critic(), self._recent.take(self.steps)
            self.critic.gp.dictionary.choose_among(self._recent.states(), self.rng)
        for batch in batches:
            self.critic.gp.forget(self.settings.keep)
            self.critic.gp.update_episodes(batch)

    @property
    def _bootstraps(self) -> bool:
        return bool(self.settings.bootstrap)

    def _episode_data(
        self, episode: Episode, trajectory: np.ndarray, tail_value: float
    ) -> EpisodeData:
        """The episode for the GP. With bootstrapping, a time-out ends it with `tail_value`.

        Inferring the value after a time-out instead is biased where episodes are short and noisy,
        since the last state depends on the same noise as the rewards.
        """
        if episode.terminated or not self._bootstraps:
            return trajectory, episode.rewards, episode.terminated
        return trajectory, np.append(episode.rewards[:-1], episode.rewards[-1] + tail_value), True

    @property
    def dictionary_size(self) -> int:
        """The number of entries in the critic's dictionary."""
        return len(self.critic.gp)

    def arrays(self) -> Arrays:
        """The input scaling, and the critic's posterior under "critic."."""
        return self.inputs.arrays() | nested("critic", self.critic.gp.arrays())

    def restore(self, arrays: Arrays) -> None:
        """Take over the scaling and the critic. Recent episodes are collected anew."""
        self.inputs = Inputs.restored(self.task, arrays)
        self.critic = self._new_critic()
        self.critic.gp.restore(part("critic", arrays))


class _Optimistic(PolicyIteration):
    def policy(self) -> ActionValuePolicy:
        policy: ActionValuePolicy = self.critic.greedy()
        return policy

    def _values(self, observations: np.ndarray, optimism: float = 0.0) -> np.ndarray:
        return self.critic.values(self.critic.cases(observations), optimism)

    def _best(self, values: np.ndarray) -> np.ndarray:
        """The argmax of each row. Ties are broken at random, as before any data all choices tie."""
        is_best = values == values.max(axis=1, keepdims=True)
        return (is_best + self.rng.random(values.shape)).argmax(axis=1)


class EpsilonGreedy(_Optimistic):
    """The best choice or, with probability `epsilon`, any."""

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        choices = self.critic.choices
        return choices[self._with_epsilon(self._best(self._values(observations)), len(choices))]


class Softmax(_Optimistic):
    """Each choice with probability proportional to exp(Q / temperature)."""

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        logits = self._values(observations) / self.settings.temperature
        return self.critic.choices[(logits + self.rng.gumbel(size=logits.shape)).argmax(axis=1)]


class IntervalEstimation(_Optimistic):
    """The choice with the highest mean + `optimism` standard deviations."""

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        return self.critic.choices[self._best(self._values(observations, self.settings.optimism))]
