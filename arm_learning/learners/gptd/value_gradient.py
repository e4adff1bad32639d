"""An actor that climbs a GPTD critic's gradient, carried back through the task's own model.

The actor ascends d(r + discount V(s')) / da: the deterministic policy gradient (Silver and
others, 2014) in its model-based form. With discount 0 there is no critic.
"""

import collections
import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from arm_learning.learners.episodes import Runner
from arm_learning.learners.gptd.goal_critic import GoalCritic
from arm_learning.learners.learner import Learner, Policy
from arm_learning.learners.methods import ValueGradientSettings
from arm_learning.learners.network import Adam, Network, annealed
from arm_learning.learners.task import GoalTask, Task
from arm_learning.settings import InputError
from arm_learning.storage import Arrays, nested, part

REMEMBERED_ROUNDS = 4  # whose states the actor is trained on
MINIBATCH = 256
RESTRAINT = 3e-4  # pull of the actor's outputs to 0
LARGEST_SLOPE = 5.0  # of one state, so that a few steep ones cannot steer a whole step


def _weighed(outputs: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return (outputs.reshape(terms.shape) * terms).sum(axis=1, dtype=float)


@dataclasses.dataclass(eq=False)
class GoalPolicy(Policy):
    """A network that weighs the terms which the task offers for each action."""

    kind: ClassVar[str] = "goal_actor"
    task: GoalTask
    network: Network
    signature: np.ndarray  # of the task that it was trained on

    def actions(self, observations: np.ndarray) -> np.ndarray:
        inputs, terms = self.task.actor_view(observations)
        return np.minimum(np.maximum(_weighed(self.network(inputs), terms), -1.0), 1.0)

    def saved(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {"parameters": self.network.parameters, "signature": self.signature}
        return arrays, {"sizes": self.network.sizes}

    @classmethod
    def restored(cls, task: Any, arrays: Arrays, values: Mapping[str, Any]) -> Policy:
        return cls(task, Network(values["sizes"], arrays["parameters"]), arrays["signature"])


class ValueGradient(Learner):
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
        impatient = copy.copy(task)
        impatient.horizon = min(task.horizon, settings.patience)
        self._runner = Runner(impatient, settings.batch, rng)
        self._memory: collections.deque[Any] = collections.deque(maxlen=REMEMBERED_ROUNDS)

    def _set_actor(self, actor: Network) -> None:
        self._actor, self._adam = actor, Adam(actor.parameters)

    def learn(self, step_limit: int) -> None:
        finished = self._runner.finished
        episodes = self._runner.run(self._explore, step_limit)
        visited = np.concatenate([episode.observations[:-1] for episode in episodes])
        self.steps += len(visited)
        self.episodes += self._runner.finished - finished
        self._memory.append((visited, *self.task.actor_view(visited)))
        if self.settings.discount:
            self.critic.absorb(episodes, self.task.critic_view, self.episodes, self.rng)
        memory = [np.concatenate(column) for column in zip(*self._memory, strict=True)]
        rate = annealed(self.settings.learning_rate, self.steps / self.budget)
        for rows in self.rng.integers(len(memory[0]), size=(self.settings.actor_steps, MINIBATCH)):
            self._improve(memory[0][rows], memory[1][rows], memory[2][rows], rate)

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        inputs, terms = self.task.actor_view(observations)
        noise = self.rng.normal(0.0, self.settings.action_noise, terms[:, 0].shape)
        return _weighed(self._actor(inputs), terms) + noise * terms[:, 0]

    def _improve(
        self, observations: np.ndarray, inputs: np.ndarray, terms: np.ndarray, rate: float
    ) -> None:
        outputs = self._actor(inputs)
        slopes = self.task.action_slopes(observations, _weighed(outputs, terms), self.critic.slopes)
        ascent = (terms * slopes[:, None].astype(terms.dtype)).reshape(outputs.shape)
        norms = np.sqrt(np.einsum("ij,ij->i", ascent, ascent))
        ascent *= (LARGEST_SLOPE / np.maximum(norms, LARGEST_SLOPE))[:, None]
        self._adam.ascend(self._actor.gradient(ascent - RESTRAINT * outputs), rate)

    def policy(self) -> GoalPolicy:
        return GoalPolicy(self.task, self._actor.copy(), self.task.signature)

    @property
    def dictionary_size(self) -> int:
        return len(self.critic.gp)

    def arrays(self) -> Arrays:
        return nested("critic", self.critic.gp.arrays()) | {"actor": self._actor.parameters.copy()}

    def restore(self, arrays: Arrays) -> None:
        self._set_actor(Network(self._actor.sizes, arrays["actor"]))
        self.critic.gp.restore(part("critic", arrays))
