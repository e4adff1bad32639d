"""GPSARSA: GPTD on state-action pairs, so that choosing an action needs no model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.gptd.engine import GPTD
from arm_learning.learners.gptd.kernels import Kernel, StateAction
from arm_learning.settings import InputError


class GPSARSA:
    """Q(s, a) for the actions 0 to `actions` - 1.

    The prior covariance is kernel(s, s'), times `action_similarity` if the actions differ. Other
    arguments are those of `GPTD`, and a prior mean that is a function takes rows of (s, a).
    For continuous actions, give `GPTD` itself the state and the action side by side.
    """

    def __init__(self, kernel: Kernel, actions: int, action_similarity: float = 0.5, **gptd: Any):
        self.kernel, self.actions = StateAction(kernel, action_similarity), np.arange(actions)
        self.gp = GPTD(self.kernel, **gptd)

    def __len__(self) -> int:
        return len(self.gp)

    def update(
        self,
        state: Any,
        action: int,
        reward: float,
        next_state: Any,
        next_action: int | None,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Learn from one transition. The next state and action are ignored once terminated."""
        pair = self._pairs([state], [action])[0]
        next_pair = None if terminated else self._pairs([next_state], [next_action])[0]
        self.gp.update(pair, reward, next_pair, terminated, truncated)

    def update_episode(
        self, states: Any, actions: Any, rewards: Any, terminated: bool = True
    ) -> None:
        """States are (T + 1, d) and rewards (T,). Actions are (T + 1,), or (T,) if terminated."""
        self.update_episodes([(states, actions, rewards, terminated)])

    def update_episodes(self, episodes: Iterable[tuple[Any, Any, Any, bool]]) -> None:
        """Learn from many (states, actions, rewards, terminated), each as in `update_episode`."""
        self.gp.update_episodes(self._on_pairs(*episode) for episode in episodes)

    def _on_pairs(
        self, states: Any, actions: Any, rewards: Any, terminated: bool
    ) -> tuple[np.ndarray, Any, bool]:
        if terminated:  # the last state has no action, and GPTD ignores its row
            actions = [*actions[: len(rewards)], 0]
        return self._pairs(states, actions), rewards, terminated

    def expansion(self) -> tuple[np.ndarray, np.ndarray]:
        """States (m, d) and weights (m, k): Q(s, .) = prior + kernel(s, states) weights."""
        pairs = self.gp.dictionary.points if len(self) else np.zeros((0, 1))
        similarities = self.kernel.between_actions(pairs[:, -1], self.actions)
        return pairs[:, :-1], self.gp.coefficients[:, None] * similarities

    def mean(self, states: Any) -> np.ndarray:
        """The expected value of each action in states (n, d), as (n, k)."""
        if callable(self.gp.prior_mean) or not len(self):
            return self.gp.mean(self._every_pair(states)).reshape(-1, len(self.actions))
        points, weights = self.expansion()
        states = finite("states", states, (None, points.shape[1]))
        return self.gp.prior_mean + self.kernel.state_kernel(states, points) @ weights

    def variance(self, states: Any) -> np.ndarray:
        """The variance of each action's value, (n, k)."""
        return self.gp.variance(self._every_pair(states)).reshape(-1, len(self.actions))

    def gradient(self, states: Any) -> np.ndarray:
        """d mean / d state, (n, k, d)."""
        slopes = self.gp.gradient(self._every_pair(states))[:, :-1]
        return slopes.reshape(-1, len(self.actions), slopes.shape[1])

    def _every_pair(self, states: Any) -> np.ndarray:
        states = finite("states", states, (None, None))
        repeated = np.repeat(states, len(self.actions), axis=0)
        return self._pairs(repeated, np.tile(self.actions, len(states)))

    def _pairs(self, states: Any, actions: Any) -> np.ndarray:
        width = self.gp.dictionary.points.shape[1] - 1 if len(self) else None
        states = finite("states", states, (None, width))
        actions = finite("actions", actions, (len(states),))
        wrong = actions[(actions % 1 != 0) | (actions < 0) | (actions >= len(self.actions))]
        if len(wrong):
            last = len(self.actions) - 1
            raise InputError(f"an action must be a whole number from 0 to {last}, got {wrong[0]:g}")
        return np.column_stack([states, actions])
