"""What is asked of a file of joint data, and the table that comes back."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from arm_learning.settings import InputError

POSITION, VELOCITY, EFFORT, CURRENT = QUANTITIES = ("position", "velocity", "effort", "current")
MAX_VALUES = 100_000_000  # 800 MB; an hour of 7 joints' full states at 1 kHz has 79 million


@dataclass(frozen=True)
class TableRequest:
    """Which columns to read. Positions must be there; all else is read if it is."""

    joints: Sequence[str]
    prismatic: Collection[str] = ()  # those of the joints that are in metres
    quantities: Sequence[str] = ()  # beside position: any of velocity, effort and current
    extras: Mapping[str, str] = field(default_factory=dict)  # each name's SI unit: {"x": "m"}
    topic: str = "joint_states"  # to read, where a file holds the joints on several
    enough: float = math.inf  # [s]: reading ends soon after the rows span more than this


@dataclass(frozen=True)
class JointTable:
    """Rows in the file's order, in SI units, with the joints in the order that was asked for.

    Times and positions are finite. Any other value is NaN where its cell is blank.
    """

    times: np.ndarray | None  # (T,) [s], increasing; None if the file has none
    positions: np.ndarray  # (T, n_joints) [rad or m]
    row_numbers: np.ndarray  # (T,), as a spreadsheet shows them
    row_name: str = "row"  # or "message", or "point"
    velocities: np.ndarray | None = None  # (T, n_joints) [rad/s or m/s]
    efforts: np.ndarray | None = None  # (T, n_joints) [N m or N]
    currents: np.ndarray | None = None  # (T, n_joints) [A]
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # each (T,)

    def __post_init__(self) -> None:
        if self.times is None:
            return
        late = np.flatnonzero(self.times[1:] <= self.times[:-1]) + 1
        if late.size:
            earlier, later = self.times[late[0] - 1 : late[0] + 1]
            raise InputError(
                f"{self.place(late[0])}: times must increase, but {later:.15g} follows "
                f"{earlier:.15g}"
            )

    def place(self, index: int | np.integer) -> str:
        """Where a row is in the file, such as "row 7"."""
        return f"{self.row_name} {self.row_numbers[index]}"


class TableBuilder:
    """Collects blocks of rows in one array, so that a long log is in memory only once.

    A block's columns are any time, each of `quantities` for every joint, and `extras`.
    """

    def __init__(
        self,
        capacity: int,
        n_joints: int,
        has_time: bool,
        quantities: Sequence[str],
        extras: Sequence[str] = (),
    ):
        self._n_joints, self._has_time = n_joints, has_time
        self._quantities, self._extras = quantities, extras
        width = has_time + n_joints * len(quantities) + len(extras)
        if capacity * width > MAX_VALUES:
            raise InputError(
                f"it has {capacity} rows of {width} values to read, but the limit is {MAX_VALUES} "
                "values in all; cut or thin it"
            )
        self._values = np.empty((capacity, width))
        self._numbers = np.empty(capacity, np.int32)
        self._count = 0

    @property
    def duration(self) -> float:
        """[s] from the first row to the last so far; 0 without times."""
        if not (self._has_time and self._count):
            return 0.0
        return float(self._values[self._count - 1, 0] - self._values[0, 0])

    def add(self, values: np.ndarray, row_numbers: np.ndarray) -> None:
        """Append (k, width) values. A timed row that only repeats the one before is left out."""
        if self._has_time and len(values):
            key = slice(1 + self._n_joints)
            last = self._values[self._count - 1, key] if self._count else np.nan * values[0, key]
            is_new = (values[:, key] != np.vstack([last, values[:-1, key]])).any(axis=1)
            values, row_numbers = values[is_new], row_numbers[is_new]
        end = self._count + len(values)
        if end > len(self._values):
            raise InputError("it has grown while it was read; stop the recording first")
        self._values[self._count : end], self._numbers[self._count : end] = values, row_numbers
        self._count = end

    def finish(self, row_name: str = "row") -> JointTable:
        """The table, without any quantity or extra that is blank throughout."""
        values, start = self._values[: self._count], int(self._has_time)
        found = {}
        for quantity in self._quantities:
            block, start = values[:, start : start + self._n_joints], start + self._n_joints
            if quantity == POSITION or not np.isnan(block).all():
                found[quantity] = block
        extras = zip(self._extras, values[:, start:].T, strict=True)
        return JointTable(
            times=values[:, 0] if self._has_time else None,
            positions=found[POSITION],
            row_numbers=self._numbers[: self._count],
            row_name=row_name,
            velocities=found.get(VELOCITY),
            efforts=found.get(EFFORT),
            currents=found.get(CURRENT),
            extras={name: column for name, column in extras if not np.isnan(column).all()},
        )


def choose_topic(topics: Collection[str], wanted: str) -> str:
    """Of the topics that hold the joints: the only one, or the one that `wanted` names."""
    named = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    if len(topics) > 1 and not named:
        raise InputError(
            f"it has the joints on {', '.join(sorted(topics))}; choose one with joint_states:=TOPIC"
        )
    return next(iter(named or topics))
