"""Whole moves: knowing one again, and scoring how well it was followed."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from arm_learning.arm.trajectory import Trajectory

TAIL = 0.3  # [s] of rest after a move that still belong to it, as the arm settles
MOVES_REMEMBERED = 32
SAME_WITHIN = 1e-5  # [rad] and [s]
SIGNATURE_POSES = 61

T = TypeVar("T")


def signature(move: Trajectory) -> np.ndarray:
    """Its duration, and poses along it: the same whenever it starts."""
    poses = move.sample(np.linspace(0.0, move.offsets[-1], SIGNATURE_POSES))[:, 0]
    return np.append(move.offsets[-1], poses)


class MoveMemory(Generic[T]):
    """Something for each of the latest moves, found by signature."""

    def __init__(self) -> None:
        self.entries: list[tuple[np.ndarray, T]] = []

    def get(self, key: np.ndarray) -> T | None:
        return next((value for each, value in self.entries if _same(each, key)), None)

    def put(self, key: np.ndarray, value: T) -> None:
        others = [entry for entry in self.entries if not _same(entry[0], key)]
        self.entries = [(key, value), *others][:MOVES_REMEMBERED]


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(
        abs(first[0] - second[0]) < SAME_WITHIN
        and abs(first[-5] - second[-5]) < SAME_WITHIN  # a cheap way out for most
        and np.abs(first - second).max() < SAME_WITHIN
    )


class MoveResult(NamedTuple):
    start: float  # [s] on the arm's clock
    rms_error: float  # [rad] over all joints and states


class Attempt:
    """One pass along a move."""

    def __init__(self, move: Trajectory, lag: float):
        """The move is in path time, which is `lag` [s] behind the arm's clock."""
        self.move, self._lag = move, lag
        self.undisturbed = True  # learning has not paused
        self._squares, self._count, self._latest = 0.0, 0, -math.inf

    def add(self, time: float, error: np.ndarray) -> None:
        self._latest = time
        if self.move.start <= time <= self.move.end:
            self._squares += error.dot(error)
            self._count += len(error)

    def result(self, period: float) -> MoveResult | None:
        """None unless it has been followed to its end."""
        if not self._count or self._latest < self.move.end - period:
            return None
        return MoveResult(self.move.start + self._lag, math.sqrt(self._squares / self._count))
