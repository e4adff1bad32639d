"""Checks on a learner's arguments. One NaN in an update would spoil all that it has learned.

Each check raises `InputError`, and calls the argument `name` in its message.
"""

import functools
from typing import Any

import numpy as np

from arm_learning.settings import InputError

LARGEST = 1e30  # far from overflow when squared, and far above any measurement


def finite(name: str, values: Any, shape: tuple[int | None, ...] | None = None) -> np.ndarray:
    """Return `values` as a float array, checked to be finite and to have `shape`.

    None in `shape` stands for any length. The array is not copied if it is of floats already.
    """
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers in a regular array") from None
    if shape is not None and array.shape != shape and not _fits(array.shape, shape):
        expected = str(shape).replace("None", "n")
        raise InputError(f"{name} must have shape {expected}, got {array.shape}")
    if not np.vdot(array, array) < LARGEST**2:  # the quickest test, and false for NaN
        worst = array.flat[np.abs(array).argmax()]
        raise InputError(f"{name} must be finite and below {LARGEST:g} in size, got {worst}")
    return array


@functools.lru_cache  # this runs at every step
def _fits(shape: tuple[int, ...], pattern: tuple[int | None, ...]) -> bool:
    pairs = zip(shape, pattern, strict=False)
    return len(shape) == len(pattern) and all(wanted in (None, got) for got, wanted in pairs)


def positive(name: str, values: Any) -> None:
    """Require every element of `values` to be finite and above 0."""
    if not (finite(name, values) > 0).all():
        raise InputError(f"{name} must be positive, got {values}")


def fraction(name: str, value: float) -> None:
    """Require a single number from 0 to 1, both included."""
    if not 0.0 <= finite(name, value, ()) <= 1.0:
        raise InputError(f"{name} must be from 0 to 1, got {value}")
