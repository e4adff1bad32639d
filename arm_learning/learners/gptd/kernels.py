"""Prior covariances k(x, y) of values. A length scale is one number, or one for each input."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from arm_learning.learners.checks import fraction, positive
from arm_learning.learners.gptd.stationary import gaussian, matern, squared_distances
from arm_learning.settings import InputError

Against = Callable[[np.ndarray], np.ndarray]
"""k(x, y) from states (n, d) to fixed points (m, d), as a new (n, m) array."""


class Kernel(abc.ABC):
    """A covariance function [reward^2]. `kernel(states, points)` is its matrix, (n, m)."""

    @abc.abstractmethod
    def against(self, points: np.ndarray) -> Against:
        """The function from states (n, d) to k(states, points), (n, m), for m >= 1 fixed points.

        Work that depends on the points alone is done once, here.
        """

    @abc.abstractmethod
    def diagonal(self, states: np.ndarray) -> np.ndarray:
        """k(x, x), (n,)."""

    @abc.abstractmethod
    def gradient(self, states: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """d/dx of sum_j weights_j k(x, points_j), (n, d)."""

    def __call__(self, states: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.against(points)(states)

    def describe(self) -> dict[str, Any]:
        """Plain values, from which `described_kernel` builds the kernel again."""
        fields = {k: v.describe() if isinstance(v, Kernel) else v for k, v in vars(self).items()}
        return {"type": type(self).__name__} | fields


@dataclasses.dataclass(frozen=True, eq=False)
class _Scaled(Kernel):
    length_scale: Any = 1.0  # [input]
    variance: float = 1.0  # [reward^2]

    def __post_init__(self) -> None:
        positive("length_scale", self.length_scale)
        positive("variance", self.variance)
        object.__setattr__(self, "variance", float(self.variance))
        scale = np.array(self.length_scale, float)
        object.__setattr__(self, "length_scale", scale if scale.ndim else float(scale))

    def _scaled(self, states: np.ndarray) -> np.ndarray:
        scale = self.length_scale
        if not isinstance(scale, float) and scale.shape != states.shape[1:]:
            raise InputError(f"got {scale.size} length scales for {states.shape[1]} inputs")
        return states / scale


class _Stationary(_Scaled):
    """A function of s = |(x - y) / length_scale|^2."""

    @abc.abstractmethod
    def _profile(self, squares: np.ndarray) -> np.ndarray:
        """k(s). It may overwrite its argument."""

    @abc.abstractmethod
    def _slope(self, squares: np.ndarray) -> np.ndarray:
        """dk/ds. It may overwrite its argument."""

    def _squares_to(self, points: np.ndarray) -> Against:
        columns = np.ascontiguousarray(self._scaled(points).T)
        scales = np.full(len(columns), 1 / self.length_scale)

        def squares(states: np.ndarray) -> np.ndarray:
            if states.shape[1:] != scales.shape:
                raise InputError(f"states must have shape (n, {len(scales)}), got {states.shape}")
            return squared_distances(np.ascontiguousarray(states, float), scales, columns)

        return squares

    def against(self, points: np.ndarray) -> Against:
        squares = self._squares_to(points)
        return lambda states: self._profile(squares(states))

    def diagonal(self, states: np.ndarray) -> np.ndarray:
        return np.full(len(states), self.variance)

    def gradient(self, states: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighted = self._slope(self._squares_to(points)(states)) * weights
        return (
            2 * (weighted.sum(axis=1)[:, None] * states - weighted @ points) / self.length_scale**2
        )


class Gaussian(_Stationary):
    """k = variance exp(-|x - y|^2 / (2 length_scale^2))."""

    def _profile(self, squares: np.ndarray) -> np.ndarray:
        return gaussian(squares, self.variance)

    def _slope(self, squares: np.ndarray) -> np.ndarray:
        return gaussian(squares, -0.5 * self.variance)


@dataclasses.dataclass(frozen=True, eq=False)
class Matern(_Stationary):
    """With u = sqrt(2 smoothness) |x - y| / length_scale:

    k = variance (1 + u) exp(-u) at smoothness 1.5, and variance (1 + u + u^2/3) exp(-u) at 2.5.
    """

    smoothness: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.smoothness not in (1.5, 2.5):
            raise InputError(f"smoothness must be 1.5 or 2.5, got {self.smoothness}")

    def _profile(self, squares: np.ndarray) -> np.ndarray:
        k = self.variance
        return matern(squares, self.smoothness, k, k, 0.0 if self.smoothness == 1.5 else k / 3)

    def _slope(self, squares: np.ndarray) -> np.ndarray:
        if self.smoothness == 1.5:
            return matern(squares, 1.5, -1.5 * self.variance, 0.0, 0.0)
        return matern(squares, 2.5, -5 / 6 * self.variance, -5 / 6 * self.variance, 0.0)


@dataclasses.dataclass(frozen=True, eq=False)
class Polynomial(_Scaled):
    """k = variance (1 + x.y / length_scale^2)^degree."""

    degree: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree not in range(1, 11):
            raise InputError(f"degree must be a whole number from 1 to 10, got {self.degree}")

    def against(self, points: np.ndarray) -> Against:
        """The function from states (n, d) to k(states, points), (n, m)."""
        right = self._scaled(self._scaled(points)).T
        return lambda states: self.variance * (1 + states @ right) ** self.degree

    def diagonal(self, states: np.ndarray) -> np.ndarray:
        """k(x, x), (n,), which grows with |x|."""
        return self.variance * (1 + (self._scaled(states) ** 2).sum(axis=1)) ** self.degree

    def gradient(self, states: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """d/dx of sum_j weights_j k(x, points_j), (n, d)."""
        right = self._scaled(self._scaled(points))
        slopes = self.variance * self.degree * (1 + states @ right.T) ** (self.degree - 1)
        return (slopes * weights) @ right


@dataclasses.dataclass(frozen=True, eq=False)
class StateAction(Kernel):
    """k((s, a), (s', a')) = state_kernel(s, s') (1 if a = a' else similarity).

    The last input is the index of the action.
    """

    state_kernel: Kernel
    similarity: float

    def __post_init__(self) -> None:
        fraction("action_similarity", self.similarity)

    def between_actions(self, actions: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The action factor of k, (n, m), for action indices (n,) and (m,)."""
        return np.where(actions[:, None] == others, 1.0, self.similarity)

    def against(self, points: np.ndarray) -> Against:
        """The function from state-action pairs (n, d + 1) to k(pairs, points), (n, m)."""
        between_states, actions = self.state_kernel.against(points[:, :-1]), points[:, -1].copy()
        return lambda x: between_states(x[:, :-1]) * self.between_actions(x[:, -1], actions)

    def diagonal(self, states: np.ndarray) -> np.ndarray:
        """k(x, x), (n,), which is the state kernel's."""
        return self.state_kernel.diagonal(states[:, :-1])

    def gradient(self, states: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient by the state, with a last column of zeros for the action: (n, d + 1)."""
        weights = weights * self.between_actions(states[:, -1], points[:, -1])
        by_state = self.state_kernel.gradient(states[:, :-1], points[:, :-1], weights)
        return np.column_stack([by_state, np.zeros(len(states))])


def described_kernel(description: Mapping[str, Any]) -> Kernel:
    """Rebuild one of this module's kernels from what its `describe` returned."""
    kinds = {kind.__name__: kind for kind in (Gaussian, Matern, Polynomial, StateAction)}
    fields: dict[str, Any] = {
        k: described_kernel(v) if isinstance(v, dict) else v for k, v in description.items()
    }
    kernel: Kernel = kinds[fields.pop("type")](**fields)
    return kernel
