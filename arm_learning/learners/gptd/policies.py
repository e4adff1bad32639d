"""The greedy policies that the kernel methods produce."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.gptd.inputs import Inputs, from_unit
from arm_learning.learners.gptd.kernels import Kernel, described_kernel
from arm_learning.learners.learner import Arrays, Policy
from arm_learning.learners.network import Network
from arm_learning.learners.task import Continuous, StepResult, Task, look_ahead


class Expansion:
    """A frozen posterior mean: offset + kernel(x, points) weights [reward].

    `points` is (m, d). `weights` is (m,) for V, or (m, k) for the Q of k choices.
    """

    def __init__(self, kernel: Kernel, points: np.ndarray, weights: np.ndarray, offset: float):
        self.kernel, self.offset = kernel, offset
        # Copies in one layout, so that a saved expansion rounds just as the original does.
        self.points = np.array(finite("points", points, (None, None)), order="C")
        self.weights = np.array(finite("weights", weights), order="C")
        self._covariances = kernel.against(self.points) if len(points) else None

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        if self._covariances is None:
            return np.full((len(inputs), *self.weights.shape[1:]), self.offset)
        return self._covariances(inputs) @ self.weights + self.offset


def backed_up(
    outcomes: StepResult, next_values: np.ndarray, discount: float, choices: int
) -> np.ndarray:
    """Q = r + discount V(s'), (n, k), from n k outcomes ordered as `look_ahead` gives them.

    Where a choice reaches the goal in this step, the others are capped just below it, so that no
    error in V can make the policy pass it by.
    """
    values = outcomes.rewards + discount * np.where(outcomes.terminated, 0.0, next_values)
    values = values.reshape(-1, choices)
    if outcomes.success is None:
        return values
    hits = (outcomes.success & outcomes.terminated).reshape(-1, choices)
    best_hit = np.where(hits, values, -np.inf).max(axis=1, keepdims=True)
    ceiling = np.where(hits.any(axis=1, keepdims=True), np.nextafter(best_hit, -np.inf), np.inf)
    return np.where(hits, values, np.minimum(values, ceiling))


@dataclasses.dataclass(eq=False)
class ActionValuePolicy(Policy):
    """Takes the choice of highest Q(s, a)."""

    kind: ClassVar[str] = "action_value"
    inputs: Inputs
    choices: np.ndarray
    expansion: Expansion
    discount: float

    def __post_init__(self) -> None:
        self.task = self.inputs.task

    def action_values(self, observations: np.ndarray) -> np.ndarray:
        """The value [reward] of each of `choices`, (n, k)."""
        return self.expansion(self.inputs(observations))

    def actions(self, observations: np.ndarray) -> np.ndarray:
        """The choice argmax_a Q(s, a) for each of the observations (n, d)."""
        return self.choices[self.action_values(observations).argmax(axis=1)]

    def saved(self) -> tuple[Arrays, dict[str, Any]]:
        """The expansion, the choices and the input scaling; the kernel and the discount."""
        mean = self.expansion
        arrays = {"choices": self.choices, "points": mean.points, "weights": mean.weights}
        values = {"kernel": mean.kernel.describe(), "offset": mean.offset}
        return arrays | self.inputs.arrays(), values | {"discount": self.discount}

    @classmethod
    def restored(cls, task: Task, arrays: Arrays, values: Mapping[str, Any]) -> Policy:
        """Rebuild it. Raises ValueError if the saved choices do not fit the task's actions."""
        kernel = described_kernel(values["kernel"])
        mean = Expansion(kernel, arrays["points"], arrays["weights"], values["offset"])
        choices, space = arrays["choices"], task.actions
        if isinstance(space, Continuous):
            finite("choices", choices, (None, len(space.low)))
        elif not np.array_equal(choices, np.arange(space.count)):
            raise ValueError(f"its choices are not the task's {space.count} actions")
        if mean.weights.shape[1:] not in ((), (len(choices),)):
            raise ValueError("its weights do not match its choices")
        return cls(Inputs.restored(task, arrays), choices, mean, values["discount"])


class LookAheadPolicy(ActionValuePolicy):
    """Simulates each choice with the task's model, and takes the best r + discount V(s')."""

    kind: ClassVar[str] = "look_ahead"

    def action_values(self, observations: np.ndarray) -> np.ndarray:
        """r + discount V(s') [reward] for each of `choices`, (n, k)."""
        outcomes = look_ahead(self.task, observations, self.choices)
        next_values = self.expansion(self.inputs(outcomes.observations))
        return backed_up(outcomes, next_values, self.discount, len(self.choices))


@dataclasses.dataclass(eq=False)
class ActorPolicy(Policy):
    """A network whose outputs are logits or, through tanh, continuous actions."""

    kind: ClassVar[str] = "actor"
    inputs: Inputs
    network: Network

    def __post_init__(self) -> None:
        self.task = self.inputs.task

    def actions(self, observations: np.ndarray) -> np.ndarray:
        """The likeliest discrete action (n,), or tanh(outputs) in the task's range (n, a)."""
        outputs = self.network(self.inputs(observations))
        if isinstance(self.task.actions, Continuous):
            return from_unit(self.task.actions, np.tanh(outputs))
        return outputs.argmax(axis=1)

    def saved(self) -> tuple[Arrays, dict[str, Any]]:
        """The network's parameters and the input scaling; the sizes of its layers."""
        arrays = {"parameters": self.network.parameters} | self.inputs.arrays()
        return arrays, {"sizes": self.network.sizes}

    @classmethod
    def restored(cls, task: Task, arrays: Arrays, values: Mapping[str, Any]) -> Policy:
        """Rebuild the network and its input scaling."""
        return cls(Inputs.restored(task, arrays), Network(values["sizes"], arrays["parameters"]))
