"""Value-gradient learning: an actor trained on a GPTD critic's gradient, through the task's model.

The actor ascends d(r + discount V(s')) / da: the deterministic policy gradient (Silver and others,
2014) in its model-based form. With discount 0 there is no critic.
"""

import collections
import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from arm_learning.learners.episodes import Runner
from arm_learning.learners.gptd.goal_critic import GoalCritic
from arm_learning.learners.learner import Arrays, Learner, Policy
from arm_learning.learners.methods import ValueGradientSettings
from arm_learning.learners.network import Adam, Network, annealed
from arm_learning.learners.task import GoalTask, Task
from arm_learning.settings import InputError
from arm_learning.storage import nested, part

REMEMBERED_ROUNDS = 4  # whose states the actor is trained on, so that it does not overfit the last
MINIBATCH = 256  # states in one Adam step
OUTPUT_PENALTY = 3e-4  # L2 weight on the actor's outputs, which could drift where actions saturate
LARGEST_SLOPE = 5.0  # of one state, so that a few steep ones cannot steer a whole step


def _weighted_sum(outputs: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return (outputs.reshape(terms.shape) * terms).sum(axis=1, dtype=float)


@dataclasses.dataclass(eq=False)
class GoalPolicy(Policy):
    """A network whose outputs weight the basis terms of the task's `actor_view`."""

    kind: ClassVar[str] = "goal_actor"
    task: GoalTask
    network: Network
    signature: np.ndarray  # of the task that it was trained on

    def actions(self, observations: np.ndarray) -> np.ndarray:
        """sum_b output_bj terms_bj, clipped to [-1, 1]: (n, a) for observations (n, d)."""
        inputs, terms = self.task.actor_view(observations)
        return np.minimum(np.maximum(_weighted_sum(self.network(inputs), terms), -1.0), 1.0)

    def saved(self) -> tuple[Arrays, dict[str, Any]]:
        """The network's parameters and the task's signature; the sizes of its layers."""
        arrays = {"parameters": self.network.parameters, "signature": self.signature}
        return arrays, {"sizes": self.network.sizes}

    @classmethod
    def restored(cls, task: Any, arrays: Arrays, values: Mapping[str, Any]) -> Policy:
        """Rebuild the network. It is the caller who compares `signature` with the task's."""
        return cls(task, Network(values["sizes"], arrays["parameters"]), arrays["signature"])


class ValueGradient(Learner):
    """Trains a `GoalPolicy` on a `GoalTask`, with episodes cut off after `patience` steps."""

    fixed_settings: ClassVar[tuple[str, ...]] = ("hidden", "length_scale", "variance")
    task: GoalTask

    def __init__(self, task: Task, settings: ValueGradientSettings, rng: np.random.Generator):
        if not isinstance(task, GoalTask):
            raise InputError("method value_gradient needs a differentiable task, such as Reach-v0")
        super().__init__(task, settings, rng)
        probe = task.start(1, rng)
        inputs, terms = task.actor_view(probe)
        self._set_actor(Network.untrained((inputs.size, *settings.hidden, terms.size), rng))
        self.critic = GoalCritic(settings, task.critic_view(probe).size)
        shortened = copy.copy(task)
        shortened.horizon = min(task.horizon, settings.patience)
        self._runner = Runner(shortened, settings.batch, rng)
        self._memory: collections.deque[Any] = collections.deque(maxlen=REMEMBERED_ROUNDS)

    def _set_actor(self, actor: Network) -> None:
        self._actor, self._adam = actor, Adam(actor.parameters)

    def learn(self, step_limit: int) -> None:
        """Play one noisy batch, condition the critic, and take `actor_steps` Adam steps."""
        finished = self._runner.finished
        episodes = self._runner.run(self._explore, step_limit)
        visited = np.concatenate([episode.observations[:-1] for episode in episodes])
        self.steps += len(visited)
        self.episodes += self._runner.finished - finished
        self._memory.append((visited, *self.task.actor_view(visited)))
        if self.settings.discount:
            self.critic.absorb(episodes, self.task.critic_view, self.episodes, self.rng)
        observations, inputs, terms = map(np.concatenate, zip(*self._memory, strict=True))
        rate = annealed(self.settings.learning_rate, self.steps / self.budget)
        for rows in self.rng.integers(len(inputs), size=(self.settings.actor_steps, MINIBATCH)):
            self._improve(observations[rows], inputs[rows], terms[rows], rate)

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        inputs, terms = self.task.actor_view(observations)
        noise = self.rng.normal(0.0, self.settings.action_noise, terms[:, 0].shape)
        return _weighted_sum(self._actor(inputs), terms) + noise * terms[:, 0]

    def _improve(
        self, observations: np.ndarray, inputs: np.ndarray, terms: np.ndarray, rate: float
    ) -> None:
        outputs = self._actor(inputs)
        slopes = self.task.action_slopes(
            observations, _weighted_sum(outputs, terms), self.critic.slopes
        )
        ascent = (terms * slopes[:, None].astype(terms.dtype)).reshape(outputs.shape)
        norms = np.sqrt(np.einsum("ij,ij->i", ascent, ascent))
        ascent *= (LARGEST_SLOPE / np.maximum(norms, LARGEST_SLOPE))[:, None]
        self._adam.ascend(self._actor.gradient(ascent - OUTPUT_PENALTY * outputs), rate)

    def policy(self) -> GoalPolicy:
        """A frozen copy of the actor, without exploration noise."""
        return GoalPolicy(self.task, self._actor.copy(), self.task.signature)

    @property
    def dictionary_size(self) -> int:
        """The number of entries in the critic's dictionary; 0 without a critic."""
        return len(self.critic.gp)

    def arrays(self) -> Arrays:
        """The critic's posterior and the actor. Adam's moments are not saved."""
        return nested("critic", self.critic.gp.arrays()) | {"actor": self._actor.parameters.copy()}

    def restore(self, arrays: Arrays) -> None:
        """Take over the critic and the actor. Adam starts afresh."""
        self._set_actor(Network(self._actor.sizes, arrays["actor"]))
        self.critic.gp.restore(part("critic", arrays))
