"""Optimistic policy iteration: always act on the latest posterior, with a rule for exploring."""

import numpy as np

from arm_learning.learners.gptd.iteration import PolicyIteration
from arm_learning.learners.gptd.policies import ActionValuePolicy


class _Optimistic(PolicyIteration):
    def policy(self) -> ActionValuePolicy:
        policy: ActionValuePolicy = self.critic.greedy()
        return policy

    def _values(self, observations: np.ndarray, optimism: float = 0.0) -> np.ndarray:
        return self.critic.values(self.critic.cases(observations), optimism)

    def _best(self, values: np.ndarray) -> np.ndarray:
        """Ties are broken at random: before any data, every choice is one."""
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
