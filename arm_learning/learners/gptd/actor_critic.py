"""Actor-critic: a network policy, trained by gradient ascent on a GPTD critic's Q.

A discrete actor ascends sum_a pi(a|s) Q(s, a) + entropy H(pi), over all actions at once.
A continuous one ascends Q(s, tanh(output)): the deterministic policy gradient.
Training may use the task's model; the trained actor needs none.
"""

from typing import Any

import numpy as np

from arm_learning.learners.episodes import Episode
from arm_learning.learners.gptd.critics import (
    Cases,
    ContinuousActionCritic,
    StateCritic,
    looks_ahead,
)
from arm_learning.learners.gptd.inputs import from_unit
from arm_learning.learners.gptd.iteration import PolicyIteration
from arm_learning.learners.gptd.policies import ActorPolicy
from arm_learning.learners.learner import Arrays
from arm_learning.learners.methods import ActorCriticSettings
from arm_learning.learners.network import Adam, Network, annealed
from arm_learning.learners.task import Continuous, Discrete, Task

MEMORY = 2000  # latest states that the actor is trained on, so that it does not overfit one batch
SCORED = 600  # of those, how many the critic evaluates for a discrete actor; bounds the cost
MINIBATCH = 128  # states in one Adam step
OUTPUT_PENALTY = 1e-3  # L2 weight on a continuous actor's outputs, which keeps tanh from saturating


class ActorCritic(PolicyIteration):
    """After each batch of episodes: update the critic, then take `actor_steps` Adam steps."""

    _may_rescale = False  # the actor has learned on the inputs as they are

    def __init__(self, task: Task, settings: ActorCriticSettings, rng: np.random.Generator):
        super().__init__(task, settings, rng)
        space = task.actions
        outputs = space.count if isinstance(space, Discrete) else len(space.low)
        self._set_actor(Network.untrained((len(self.inputs), *settings.hidden, outputs), rng))
        self._memory: Cases = ()  # observations, and for a discrete actor the critic's cases

    def _set_actor(self, actor: Network) -> None:
        self._actor, self._adam = actor, Adam(actor.parameters)

    def _new_critic(self) -> Any:
        if isinstance(self.task.actions, Discrete):
            return super()._new_critic()
        if looks_ahead(self.task, self.settings):
            return StateCritic(self.inputs, self.settings, choices=np.zeros(0))
        return ContinuousActionCritic(self.inputs, self.settings, self.task.actions)

    @property
    def _bootstraps(self) -> bool:
        if self.settings.bootstrap is None:
            return isinstance(self.task.actions, Continuous)
        return bool(self.settings.bootstrap)

    def _random_actions(self, count: int) -> np.ndarray:
        return self.task.actions.sample(count, self.rng)

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        outputs, space = self._actor(self.inputs(observations)), self.task.actions
        if isinstance(space, Continuous):
            return from_unit(space, self.rng.normal(np.tanh(outputs), self.settings.action_noise))
        # The Gumbel-max trick draws from softmax(outputs).
        drawn = (outputs + self.rng.gumbel(size=outputs.shape)).argmax(axis=1)
        return self._with_epsilon(drawn, space.count)

    def _absorb(self, episodes: list[Episode]) -> None:
        super()._absorb(episodes)
        visited = np.concatenate([episode.observations[:-1] for episode in episodes])
        visited = self.rng.permutation(visited)[:MEMORY]
        rate = annealed(self.settings.learning_rate, self.steps / self.budget)
        if isinstance(self.task.actions, Discrete):
            self._remember((visited, *self.critic.cases(visited)))
            self._improve_discrete(rate)
        else:
            self._remember((visited,))
            self._improve_continuous(rate)

    def _remember(self, new: Cases) -> None:
        old = self._memory or tuple(column[:0] for column in new)
        self._memory = tuple(np.concatenate(pair)[-MEMORY:] for pair in zip(old, new, strict=True))

    def _improve_discrete(self, rate: float) -> None:
        scored = self.rng.permutation(len(self._memory[0]))[:SCORED]
        observations, *cases = (column[scored] for column in self._memory)
        inputs, values = self.inputs(observations), self.critic.values(cases)
        for rows in self.rng.integers(len(scored), size=(self.settings.actor_steps, MINIBATCH)):
            logits = self._actor(inputs[rows])
            # Below exp(-30) a probability changes nothing, but could be a slow denormal number.
            logits = np.maximum(logits - logits.max(axis=1, keepdims=True), -30.0)
            probabilities = np.exp(logits)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            advantages = values[rows] - self.settings.entropy * logits
            advantages -= (probabilities * advantages).sum(axis=1, keepdims=True)
            self._adam.ascend(self._actor.gradient(probabilities * advantages), rate)

    def _improve_continuous(self, rate: float) -> None:
        for _ in range(self.settings.actor_steps):
            observations = self.rng.choice(self._memory[0], MINIBATCH)
            outputs = self._actor(self.inputs(observations))
            units = np.tanh(outputs, dtype=float)
            slopes = self.critic.slopes(observations, units)
            slopes /= np.sqrt((slopes**2).mean()) + 1e-12  # so that the reward's unit is immaterial
            ascent = slopes * (1 - units**2) - OUTPUT_PENALTY * outputs
            self._adam.ascend(self._actor.gradient(ascent), rate)

    def policy(self) -> ActorPolicy:
        """A frozen copy of the actor, without exploration noise."""
        return ActorPolicy(self.inputs, self._actor.copy())

    def arrays(self) -> Arrays:
        """The critic, the input scaling and the actor. Adam's moments are not saved."""
        return super().arrays() | {"actor": self._actor.parameters.copy()}

    def restore(self, arrays: Arrays) -> None:
        """Take over the critic and the actor. Adam and the memory of states start afresh."""
        super().restore(arrays)
        self._set_actor(Network(self._actor.sizes, arrays["actor"]))
