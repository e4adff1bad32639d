"""Tasks small enough for their optimal values to be known."""

import dataclasses

import numpy as np

from arm_learning.learners.task import Continuous, Discrete, StepResult, Task
from arm_learning.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class GridSettings(Settings):
    side: int = setting(4, "cells along each side", low=2)


class Grid(Task):
    """Walk to the corner (0, 0); each step costs 1."""

    settings_type = GridSettings
    observation_size, actions, horizon = 2, Discrete(4), 12
    observation_bound, step_duration, frame_rate = 100.0, 0.5, 2.0
    MOVES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])

    def cells(self):
        side = self.settings.side
        return np.indices((side, side), dtype=float).reshape(2, -1).T[1:]

    def optimal_values(self, cells, discount):
        return -(1 - discount ** cells.sum(axis=1)) / (1 - discount)

    def start(self, count, rng):
        return rng.choice(self.cells(), count)

    def step(self, observations, actions):
        after = np.clip(observations + self.MOVES[actions], 0, self.settings.side - 1)
        home = ~after.any(axis=1)
        return StepResult(after, np.full(len(after), -1.0), home, home)

    def render(self, observation, action):
        picture = np.zeros((self.settings.side, self.settings.side, 3), np.uint8)
        picture[tuple(observation.astype(int))] = 255
        return picture


class Regulator(Task):
    """x' = x + u, r = -(x^2 + u^2): the scalar linear-quadratic regulator."""

    observation_size, horizon = 1, 6
    actions = Continuous(np.array([-1.0]), np.array([1.0]))
    observation_bound = 100.0

    @staticmethod
    def optimal(discount):
        """The cost p and gain k in V = -p x^2 and u = -k x, by the Riccati recursion."""
        cost = 0.0
        for _ in range(200):
            cost = 1 + discount * cost / (1 + discount * cost)
        return cost, cost - 1

    def start(self, count, rng):
        return rng.uniform(-1, 1, (count, 1))

    def step(self, observations, actions):
        rewards = -(observations**2 + actions**2)[:, 0]
        return StepResult(observations + actions, rewards, np.zeros(len(rewards), bool))
