"""Serialised JointState messages as arrays, many at a time.

Deserialising each of an hour's messages would take a minute. But a publisher's messages differ only
in their stamps and numbers, so one is deserialised, and the others are sliced as it is laid out.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arm_learning.arm.tables.table import EFFORT, POSITION, VELOCITY

ENCAPSULATION = 4  # bytes before the message, which name its byte order


class Batch(NamedTuple):
    """Messages that name the same joints, and fill the same arrays."""

    indices: np.ndarray  # (k,) among the messages that were given
    names: list[str]
    stamps: np.ndarray  # (k,) [s]
    arrays: dict[str, np.ndarray]  # each quantity, (k, len(names)) unless a driver leaves it out


def batches(messages: Sequence[bytes], deserialise: Callable[[bytes], Any]) -> Iterator[Batch]:
    """Each message is in exactly one."""
    lengths = np.array([len(message) for message in messages])
    for length in np.unique(lengths):
        indices = np.flatnonzero(lengths == length)
        content = b"".join([messages[index] for index in indices.tolist()])
        rows = np.frombuffer(content, np.uint8).reshape(-1, length)
        while len(indices):
            first = deserialise(messages[indices[0]])
            layout = _CdrLayout(first)
            alike = (rows[:, layout.shared] == rows[0, layout.shared]).all(axis=1)
            order = "<" if rows[0, 1] else ">"
            stamps = rows[alike, layout.stamp].view(f"{order}i4") @ [1.0, 1e-9]
            arrays = {
                name: rows[alike, at].view(f"{order}f8") for name, at in layout.arrays.items()
            }
            yield Batch(indices[alike], list(first.name), stamps, arrays)
            indices, rows = indices[~alike], rows[~alike]


class _CdrLayout:
    """Where a message's fields are among its bytes. In CDR each value is aligned to its own size,
    a string or an array follows its length, and a string ends with a zero."""

    def __init__(self, message: Any):
        self._end = 0
        self.shared = list(range(ENCAPSULATION))  # the bytes of its lengths and strings
        self.stamp = self._take(8, alignment=4)
        self._take_shared(len(message.header.frame_id.encode()) + 1)
        self._take_shared()
        for name in message.name:
            self._take_shared(len(name.encode()) + 1)
        self.arrays = {}
        for quantity in (POSITION, VELOCITY, EFFORT):
            self._take_shared()
            count = len(getattr(message, quantity))
            self.arrays[quantity] = self._take(8 * count, alignment=8 if count else 1)

    def _take(self, size: int, alignment: int) -> slice:
        start = self._end + -self._end % alignment
        self._end = start + size
        return slice(ENCAPSULATION + start, ENCAPSULATION + self._end)

    def _take_shared(self, text_size: int = 0) -> None:
        """A length, and any text after it."""
        field = self._take(4 + text_size, alignment=4)
        self.shared += range(field.start, field.stop)
