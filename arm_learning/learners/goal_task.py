"""What the value-gradient method needs of a task: a goal, and a model that it can differentiate."""

import abc
from collections.abc import Callable

import numpy as np

from arm_learning.learners.task import Task

ValueSlopes = Callable[[np.ndarray], np.ndarray]
"""From a critic's inputs (n, k) to the slopes of the discounted value along them, (n, k)."""


class GoalTask(Task):
    """Actions are continuous, from -1 to 1, and an episode terminates only at the goal."""

    signature: np.ndarray  # the numbers that tell this system from any other

    @abc.abstractmethod
    def actor_view(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An actor's inputs (n, f), and the terms (n, b, a) that its outputs weigh to an action.

        The first term of each action is a plain gain, which vanishes at the goal.
        """

    @abc.abstractmethod
    def critic_view(self, observations: np.ndarray) -> np.ndarray:
        """A critic's inputs (n, k). The first is 0 at the goal, and about 1 far from it."""

    @abc.abstractmethod
    def action_slopes(
        self, observations: np.ndarray, actions: np.ndarray, value_slopes: ValueSlopes
    ) -> np.ndarray:
        """d(reward + discounted value of what follows) / d action, (n, a)."""
