"""The settings of the octopus tasks. Places left unset scale with the arm's length."""

import dataclasses
from typing import Any

import numpy as np

from arm_learning.settings import InputError, Settings, setting

_group = dataclasses.dataclass(frozen=True, kw_only=True)


def _radius(default: float) -> Any:
    return setting(default, "the goal's radius", unit="m", low=1e-4, high=1.0)


def _touch(default: str) -> Any:
    meaning = "what may touch the goal: any mass, or the two at the tip"
    return setting(default, meaning, choices=("any", "tip"))


def _place(meaning: str, default: str, low: float = -10.0) -> Any:
    return setting(None, f"{meaning}; {default} for 10 segments", unit="m", low=low, high=10.0)


@_group
class OctopusSettings(Settings):
    """The arm, its actions and its rewards: what all five tasks have."""

    radius: float = _radius(0.02)
    touch: str = _touch("tip")
    step_reward: float = setting(-1.0, "the reward of a step that misses", low=-1e6, high=1e6)
    hit_reward: float = setting(10.0, "the reward of the step that hits", low=-1e6, high=1e6)
    gravity: float = setting(9.8, "gravity, before buoyancy", unit="m/s^2", low=0.0, high=100.0)
    segments: int = setting(10, "the arm's compartments, each 24 mm long", low=1, high=200)
    continuous: bool = setting(False, "act on every muscle at once, not from a set of activations")
    activations: tuple[float, ...] | None = setting(
        None,
        "your own set of activations, one row after another: each dorsal, ventral and transverse "
        "muscle from base to tip (0 to 1), then the base's rate [rad/s]",
        low=-1.0,
        high=1.0,
    )

    def __post_init__(self) -> None:
        given: Any = self.activations
        nested = isinstance(given, list | tuple | np.ndarray) and all(map(np.iterable, given))
        if nested:
            object.__setattr__(self, "activations", [value for row in given for value in row])
        super().__post_init__()
        for name in ("goal", "ring", "goal_speed", "mouth"):
            _require_pair(name, getattr(self, name, None))
        if self.activations is not None:
            self._check_activations({len(row) for row in given} if nested else set())

    def _check_activations(self, row_lengths: set[int]) -> None:
        size, count = 3 * self.segments + 1, len(self.activations or ())
        if self.continuous:
            raise InputError("give either activations or continuous:=true, not both")
        if count == 0 or count % size or row_lengths - {size}:
            raise InputError(
                f"activations must be rows of {size} numbers ({size - 1} muscles and the base's "
                f"rate), got {count} numbers"
            )

    def scaled(self, given: tuple[float, ...] | None, default: tuple[float, float]) -> np.ndarray:
        """A place [m] as the user gave it, or else the default at this arm's length."""
        return np.array(default) * self.segments / 10 if given is None else np.array(given)


def _require_pair(name: str, value: tuple[float, ...] | None) -> None:
    if value is not None and len(value) != 2:
        raise InputError(f"{name} must be two numbers, got {list(value)}")
    if value is not None and name in ("ring", "goal_speed") and value[0] > value[1]:
        raise InputError(f"{name} must be the lower and then the upper bound, got {list(value)}")


@_group
class FixedSettings(OctopusSettings):
    """OctopusFixed-v0: one small goal, which any mass may touch."""

    goal: tuple[float, ...] | None = _place("the goal's x and y", "[0.19, 0.175]")
    radius: float = _radius(0.01)
    touch: str = _touch("any")


@_group
class TipSettings(OctopusSettings):
    """OctopusTip-v0: one goal, for the tip."""

    goal: tuple[float, ...] | None = _place("the goal's x and y", "[0.12, 0.14]")


@_group
class AnyGoalSettings(OctopusSettings):
    """OctopusAnyGoal-v0: the ring in which goals appear."""

    ring: tuple[float, ...] | None = _place(
        "the least and greatest distance of the goal from the base", "[0.16, 0.26]", low=1e-3
    )


@_group
class ChaseSettings(AnyGoalSettings):
    """OctopusChase-v0: the ring, and the speed of the goal in it."""

    goal_speed: tuple[float, ...] = setting(
        (0.02, 0.05), "the goal's least and greatest speed", unit="m/s", low=0.0, high=1.0
    )


@_group
class FetchSettings(AnyGoalSettings):
    """OctopusFetch-v0: the ring in which food appears, and the mouth."""

    mouth: tuple[float, ...] | None = _place("the mouth's x and y", "[0, 0.1]")
