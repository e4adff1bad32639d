"""Putting several objects' arrays in one model file, and taking them out again."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from arm_learning.settings import InputError, one_line

Arrays = dict[str, np.ndarray]


def nested(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """What `nested` put under `prefix`."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


@contextlib.contextmanager
def intact(path: str | Path) -> Iterator[None]:
    """Blame the file at `path` for any entry that turns out to be missing or misshapen."""
    try:
        yield
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
        raise InputError(f"the model in {path} is damaged: {cause}") from None
