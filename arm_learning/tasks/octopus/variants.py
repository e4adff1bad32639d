"""The five octopus tasks.

Fixed and Tip are the published two, whose goal never changes. In the others the target appears
anywhere in a ring about the base. Their features show the arm in the frame of its aim, the point
that it is heading for, so that what is learned at one bearing serves at every other. Only gravity
tells bearings apart, and weakly.
"""

from typing import Any, ClassVar

import numpy as np

from arm_learning.settings import InputError
from arm_learning.simulation.octopus.body import CARRIED, VX, VY, X, Y
from arm_learning.tasks.octopus.base import OctopusTask
from arm_learning.tasks.octopus.settings import (
    AnyGoalSettings,
    ChaseSettings,
    FetchSettings,
    FixedSettings,
    TipSettings,
)

# Weights of the target's features in the kernel's distance. Saved policies rely on them.
DISTANCE_WEIGHT = 6.0  # [1 / arm length]: or the arm's many features would drown this one
BEARING_WEIGHT = 0.3  # small, so that what is learned at one bearing serves at the others
DRIFT_WEIGHT = 4.0  # [s / arm length]: a target's speed is small, and would not tell states apart
CARRIED_WEIGHT = 10.0  # large, so that values before and after the food sticks do not mix
LEAD_TIME = 0.4  # [s] one decision: the arm aims where a moving target will be, and not behind it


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


def _complex(rows: np.ndarray) -> np.ndarray:
    """Rows of x, y, x, y, ... as x + iy, so that a product is a rotation."""
    return np.ascontiguousarray(rows, float).view(complex)


class AnyGoal(OctopusTask):
    """The goal stands still, at a new place in the ring for each episode."""

    settings_type = AnyGoalSettings
    observed = 2
    learning: ClassVar = {
        "discount": 0.85,
        "noise_std": 2.5,
        "novelty": 0.015,
        "max_size": 800,
        "batch": 64,
        "steps": 24_000,
        "snapshot_steps": 2000,
        "snapshot_growth": 0.6,
        "pool": 400,
    }

    def __init__(self, settings: Any = None):
        super().__init__(settings)
        inner, outer = self.settings.scaled(self.settings.ring, (0.16, 0.26)).tolist()
        self.contact = self.contact._replace(inner=inner, outer=outer)

    def draw_targets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Targets (count, 5) at rest, uniform over the ring's area."""
        radii = np.sqrt(rng.uniform(self.contact.inner**2, self.contact.outer**2, count))
        targets = np.zeros((count, 5))
        targets[:, [X, Y]] = _in_random_directions(radii, rng)
        return targets

    def features(self, observations: np.ndarray) -> np.ndarray:
        """The arm in the goal's frame, then the goal's distance and its bearing's cos and sin."""
        return self._in_aim_frame(_complex(self.targets(observations)[:, [X, Y]]), observations)

    def _in_aim_frame(self, aims: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """The arm turned so that `aims` (n, 1) lie along +x, then their distance and bearing."""
        bearings = np.exp(1j * np.angle(aims))
        arms = _complex(super().features(observations)) * bearings.conj()
        distances = DISTANCE_WEIGHT * np.abs(aims) / self.length
        return np.hstack([arms.view(float), distances, BEARING_WEIGHT * bearings.view(float)])


class Chase(AnyGoal):
    """The goal moves in a straight line, and reflects off the edges of the ring."""

    settings_type = ChaseSettings
    observed = 4
    learning: ClassVar = AnyGoal.learning | {"novelty": 0.025}

    def draw_targets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Targets (count, 5) in the ring, moving in random directions within `goal_speed`."""
        targets = super().draw_targets(count, rng)
        slowest, fastest = self.settings.goal_speed
        speeds = rng.uniform(slowest, fastest, count)
        targets[:, [VX, VY]] = _in_random_directions(speeds, rng)
        return targets

    def features(self, observations: np.ndarray) -> np.ndarray:
        """As for AnyGoal, aimed `LEAD_TIME` ahead of the goal; then its velocity in that frame."""
        place, velocity = np.hsplit(_complex(observations[:, self.arm_size :]), 2)
        aims = place + LEAD_TIME * velocity
        drift = velocity * np.exp(-1j * np.angle(aims)) * (DRIFT_WEIGHT / self.length)
        return np.hstack([self._in_aim_frame(aims, observations), drift.view(float)])


class Fetch(AnyGoal):
    """Food sticks to the tip, and must be brought to the mouth."""

    settings_type = FetchSettings
    horizon = 20
    full_curls = True
    observed = 5
    learning: ClassVar = Chase.learning | {"discount": 0.95, "noise_std": 3.0, "pool": 200}

    def __init__(self, settings: Any = None):
        super().__init__(settings)
        if self.settings.touch != "tip":
            raise InputError("food sticks only to the tip, so this task needs touch:=tip")
        self._mouth = self.settings.scaled(self.settings.mouth, (0.0, 0.1))
        x, y = self._mouth.tolist()
        self.contact = self.contact._replace(sticky=True, mouth_x=x, mouth_y=y)

    def distances(self, observations: np.ndarray) -> np.ndarray:
        """The distance [m] to the mouth once carrying; before that, to the food plus 1 m.

        The offset makes picking the food up count as progress.
        """
        targets = self.targets(observations)
        to_mouth = np.linalg.norm(targets[:, [X, Y]] - self._mouth, axis=1)
        return np.where(targets[:, CARRIED], to_mouth, super().distances(observations) + 1)

    def features(self, observations: np.ndarray) -> np.ndarray:
        """As for AnyGoal, aimed at the food or, once carrying, at the mouth; then that flag."""
        targets = self.targets(observations)
        carried = targets[:, [CARRIED]]
        aims = _complex(np.where(carried, self._mouth, targets[:, [X, Y]]))
        return np.hstack([self._in_aim_frame(aims, observations), CARRIED_WEIGHT * carried])


def _in_random_directions(lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    turned = lengths * np.exp(1j * rng.uniform(-np.pi, np.pi, len(lengths)))
    return turned[:, None].view(float)
