"""Learning automata: action probabilities that follow a stream of rewards and penalties.

Below, action i was played, k is any other of the r actions, and a is the rate. These run once a
kinematics call on two or three numbers, where plain lists are several times faster than arrays.
"""

from abc import ABC, abstractmethod
from typing import ClassVar


class Automaton(ABC):
    """A variable-structure stochastic automaton: a probability p for each action.

    Call `choose` for an action, then `update` with whether it was rewarded. Probabilities start
    uniform and always sum to 1. `rate` is the step a, from 0 to 1; subclasses give the rule.
    """

    DEFAULT_RATE: ClassVar[float]

    def __init__(self, n_actions: int, rate: float | None = None):
        self.rate = self.DEFAULT_RATE if rate is None else rate
        if n_actions < 2:
            raise ValueError(f"an automaton needs at least 2 actions, got {n_actions}")
        if not 0.0 <= self.rate <= 1.0:
            raise ValueError(f"rate must be in [0, 1], got {rate}; 0 never learns")
        self.probabilities = [1.0 / n_actions] * n_actions

    def choose(self, draw: float) -> int:
        """The action for a uniform `draw` from [0, 1)."""
        for action, probability in enumerate(self.probabilities):
            draw -= probability
            if draw < 0.0:
                return action
        return self.probabilities.index(max(self.probabilities))  # they sum to just under 1

    def update(self, action: int, rewarded: bool) -> None:
        """Reinforce `action`: update each other p_k, then set p_i = 1 - sum of the p_k."""
        played = self.probabilities[action]
        change = self._after_reward if rewarded else self._after_penalty
        updated = [change(other, played) for other in self.probabilities]
        updated[action] = 0.0
        updated[action] = max(1.0 - sum(updated), 0.0)
        self.probabilities = updated

    @abstractmethod
    def _after_reward(self, other: float, played: float) -> float:
        """The new p_k, given p_k and p_i."""

    @abstractmethod
    def _after_penalty(self, other: float, played: float) -> float:
        """The new p_k, given p_k and p_i."""


class LinearRewardPenalty(Automaton):
    """L_RP. Reward: p_k <- (1 - a) p_k. Penalty: p_k <- a / (r - 1) + (1 - a) p_k."""

    DEFAULT_RATE = 0.3

    def _after_reward(self, other: float, played: float) -> float:
        return (1.0 - self.rate) * other

    def _after_penalty(self, other: float, played: float) -> float:
        return self.rate / (len(self.probabilities) - 1) + (1.0 - self.rate) * other


class DiscretisedRewardPenalty(Automaton):
    """DL_RP (Oommen and Christensen, 1988): steps of fixed size, and no absorbing state.

        reward:   p_k <- max(p_k - a / (r - 1), 0)
        penalty:  p_k <- p_k + min(a, p_i) / (r - 1)

    With two actions and a = 1/N, p stays on {0, 1/N, .., 1}.
    """

    DEFAULT_RATE = 0.25

    def _after_reward(self, other: float, played: float) -> float:
        return max(other - self.rate / (len(self.probabilities) - 1), 0.0)

    def _after_penalty(self, other: float, played: float) -> float:
        return other + min(self.rate, played) / (len(self.probabilities) - 1)


class NonlinearRewardPenalty(Automaton):
    """Reward: p_k <- p_k - a p_k^2. Penalty: p_k <- p_k + a p_i^2 / (r - 1).

    As p_i nears 1, the step on reward shrinks and that on penalty grows, so the automaton switches
    quickly when the best action changes.
    """

    DEFAULT_RATE = 0.6

    def _after_reward(self, other: float, played: float) -> float:
        return other - self.rate * other * other

    def _after_penalty(self, other: float, played: float) -> float:
        return other + self.rate * played * played / (len(self.probabilities) - 1)


SCHEMES: dict[str, type[Automaton]] = {
    "dl_rp": DiscretisedRewardPenalty,
    "l_rp": LinearRewardPenalty,
    "nonlinear": NonlinearRewardPenalty,
}
