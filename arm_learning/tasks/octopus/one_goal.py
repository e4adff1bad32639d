"""The two published tasks, whose goal never changes."""

from typing import Any, ClassVar

import numpy as np

from arm_learning.tasks.octopus.base import OctopusTask
from arm_learning.tasks.octopus.settings import FixedSettings, TipSettings


class _OneGoal(OctopusTask):
    default_goal: ClassVar[tuple[float, float]]

    def __init__(self, settings: Any = None):
        super().__init__(settings)
        self._target = np.pad(self.settings.scaled(self.settings.goal, self.default_goal), (0, 3))

    def draw_targets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.tile(self._target, (count, 1))

    def targets(self, observations: np.ndarray) -> np.ndarray:
        return np.tile(self._target, (len(observations), 1))


class Fixed(_OneGoal):
    """The base is fixed, and any mass may touch the goal."""

    settings_type = FixedSettings
    rotating = False
    default_goal = (0.19, 0.175)
    learning: ClassVar = {
        "transitions": "deterministic",
        "discount": 0.9,
        "length_scale": 2.0,
        "noise_std": 1.0,
        "novelty": 0.005,
        "batch": 8,
        "steps": 1500,
        "snapshot_steps": 150,
    }


class Tip(_OneGoal):
    """The base rotates, and only the tip may touch the goal."""

    settings_type = TipSettings
    default_goal = (0.12, 0.14)
