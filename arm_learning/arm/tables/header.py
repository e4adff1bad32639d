"""The meaning of a table's column names: which joint, which quantity and which unit."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arm_learning.arm.tables.table import (
    CURRENT,
    EFFORT,
    POSITION,
    VELOCITY,
    TableRequest,
    choose_topic,
)
from arm_learning.settings import InputError

# All names and units here are as `_words` spells them.
TIME_NAMES = ("time", "t", "time from start", "timestamp", "stamp", "elapsed time", "seconds")
QUANTITY_NAMES = {
    POSITION: ("position", "pos", "angle", "q"),
    VELOCITY: ("velocity", "vel", "speed"),
    EFFORT: ("effort", "torque", "force", "tau"),
    CURRENT: ("current",),
}
_ANGLES = {
    **dict.fromkeys(("rad", "radian", "radians"), 1.0),
    **dict.fromkeys(("deg", "degree", "degrees"), math.pi / 180),
    **{"mrad": 1e-3, "rev": math.tau},
}
_LENGTHS = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 1e-2, "mm": 1e-3}
_TIMES = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **{"us": 1e-6, "\N{GREEK SMALL LETTER MU}s": 1e-6, "ns": 1e-9, "min": 60.0},
}
# For each SI unit, the factor by which each of its kind converts to it.
UNITS = {
    "": {},
    "s": _TIMES,
    "rad": _ANGLES,
    "m": _LENGTHS,
    "rad/s": {f"{unit} s": factor for unit, factor in _ANGLES.items()} | {"rpm": math.tau / 60},
    "m/s": {f"{unit} s": factor for unit, factor in _LENGTHS.items()},
    "N m": {"nm": 1.0, "n m": 1.0, "mnm": 1e-3, "mn m": 1e-3},
    "N": {"n": 1.0},
    "A": {"a": 1.0, "ma": 1e-3},
}
_REVOLUTE = {POSITION: "rad", VELOCITY: "rad/s", EFFORT: "N m", CURRENT: "A"}
_PRISMATIC = {POSITION: "m", VELOCITY: "m/s", EFFORT: "N", CURRENT: "A"}
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
LONGEST_NAME = 200  # characters; a longer cell is no column's name
NAMES_LISTED = 12


class Column(NamedTuple):
    cell: int  # its index in a row
    factor: float  # to SI units
    name: str  # as the file spells it


class Columns(NamedTuple):
    """Where each value is in a row."""

    time: list[Column]  # none, one, or seconds and nanoseconds, which add up
    quantities: dict[str, list[Column]]  # one for each joint; positions come first
    extras: dict[str, Column]

    @property
    def in_order(self) -> list[Column]:
        of_joints = [column for columns in self.quantities.values() for column in columns]
        return [*self.time, *of_joints, *self.extras.values()]


class _Label(NamedTuple):
    """One reading of a column's name: a topic, then the words that name it, then a unit."""

    cell: int
    text: str
    topic: str
    unit: str
    is_unit_bracketed: bool


class Header:
    """A row of cells, read as column names. Case, punctuation and spacing do not matter.

    A joint's position may be `elbow`, `elbow [deg]`, `elbow_deg`, `position_elbow`,
    `elbow/position` or `/joint_states/elbow/position`, and its other quantities likewise.
    """

    def __init__(self, cells: Sequence[str], request: TableRequest):
        self._cells, self._request = cells, request
        self._labels: dict[str, list[_Label]] = {}
        for index, cell in enumerate(cells):
            if len(cell) <= LONGEST_NAME:
                for words, label in _readings(index, cell):
                    self._labels.setdefault(words, []).append(label)

    @property
    def score(self) -> int:
        """How many of the wanted columns it names."""
        joints = sum(bool(self._of_joint(joint, POSITION)) for joint in self._request.joints)
        extras = sum(bool(self._named(name)) for name in self._request.extras)
        return joints + extras + any(map(self._named, TIME_NAMES))

    def columns(self) -> Columns:
        """Raises InputError if a joint is absent or named twice, or a unit is unknown."""
        request = self._request
        absent = [joint for joint in request.joints if not self._of_joint(joint, POSITION)]
        if absent:
            names = [cell[:LONGEST_NAME] for cell in self._cells if cell]
            listed = ", ".join(names[:NAMES_LISTED]) + ", ..." * (len(names) > NAMES_LISTED)
            raise InputError(f"lacks {', '.join(absent)} (it names {listed})")
        topic = self._topic()
        quantities = {}
        for quantity in (POSITION, *request.quantities):
            found = {
                joint: [each for each in self._of_joint(joint, quantity) if each.topic == topic]
                for joint in request.joints
            }
            absent = [joint for joint, labels in found.items() if not labels]
            if not absent:
                quantities[quantity] = [
                    _column(labels, joint, self._si_unit(joint, quantity))
                    for joint, labels in found.items()
                ]
            elif len(absent) < len(found):
                raise InputError(f"has the {quantity} of some joints, but not {', '.join(absent)}")
        extras = {
            name: _column(labels, name, unit)
            for name, unit in request.extras.items()
            if (labels := self._named(name))
        }
        time = next(filter(None, map(self._named, TIME_NAMES)), None)
        return Columns([_column(time, "the time", "s")] if time else [], quantities, extras)

    def _named(self, name: str) -> list[_Label]:
        """The columns of this name that are in no topic."""
        return [each for each in self._labels.get(_words(name), []) if not each.topic]

    def _si_unit(self, joint: str, quantity: str) -> str:
        return (_PRISMATIC if joint in self._request.prismatic else _REVOLUTE)[quantity]

    def _of_joint(self, joint: str, quantity: str) -> list[_Label]:
        """Beside a joint's bare name, the unit tells the quantity; with none it is the position."""
        name, units = _words(joint), UNITS[self._si_unit(joint, quantity)]
        labels = [
            label
            for word in QUANTITY_NAMES[quantity]
            for words in (f"{name} {word}", f"{word} {name}")
            for label in self._labels.get(words, [])
        ]
        bare = self._named(joint)
        labels += [each for each in bare if each.unit in units]
        if quantity == POSITION:
            labels += [each for each in bare if not each.unit]
        if quantity == POSITION and not labels:  # so that `_column` can name a wrong unit
            return [each for each in bare if each.is_unit_bracketed]
        return labels

    def _topic(self) -> str:
        """The prefix of the joints' columns, which PlotJuggler writes; else ""."""
        joints = self._request.joints
        topics = [{each.topic for each in self._of_joint(joint, POSITION)} for joint in joints]
        shared = set.intersection(*topics) if topics else {""}
        if not shared:
            raise InputError("has the joints on different topics; one must hold them all")
        return choose_topic(shared, self._request.topic)


def with_units(names: Sequence[str], units: Sequence[str]) -> list[str] | None:
    """The names with the units of the row below them, if that is a row of units."""
    words = [_words(cell) for cell in units]  # a dash stands for no unit
    if any(words) and not any(map(_is_unit, words)):
        return None
    if any(re.match(r"[-+]?[.,]?\d", cell) for cell in units):
        return None
    below = [cell.strip("()[]- ") for cell in units] + [""] * len(names)
    return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, below, strict=False)]


def _words(text: str) -> str:
    """In lower case, with single spaces in place of punctuation."""
    text = text.replace("\N{MASCULINE ORDINAL INDICATOR}", "°").replace("°", " deg ")
    text = unicodedata.normalize("NFKC", text).lower().replace("%", " percent ")
    return " ".join(re.findall(r"[^\W_]+", text))


def _is_unit(words: str) -> bool:
    return any(words in units for units in UNITS.values())


def _readings(index: int, cell: str) -> Iterator[tuple[str, _Label]]:
    """Each way to split a column's name into a topic, words and a unit, by those words."""
    slashes = [each.start() for each in re.finditer("/", cell)] if cell.startswith("/") else []
    for topic, name in [("", cell), *((cell[:at], cell[at:]) for at in slashes[1:])]:
        words = _words(name).split()
        yield " ".join(words), _Label(index, cell, topic, "", False)
        if bracketed := _BRACKETS.search(name):
            unit = _words(bracketed[1]).removeprefix("in ")
            yield _words(name[: bracketed.start()]), _Label(index, cell, topic, unit, True)
            continue
        for count in (1, 2):
            if _is_unit(unit := " ".join(words[-count:])):
                stem = " ".join(words[:-count]).removesuffix(" in")
                yield stem, _Label(index, cell, topic, unit, False)


def _column(labels: list[_Label], what: str, si_unit: str) -> Column:
    label, *others = labels
    if any(other.cell != label.cell for other in others):
        raise InputError(f"names {what} twice: {', '.join(each.text for each in labels)}")
    units = UNITS[si_unit]
    if label.unit and label.unit not in units:
        choices = ", ".join(unit.replace(" s", "/s") for unit in units) or "none"
        raise InputError(f"has a unit that is not known for {label.text!r}; choose from {choices}")
    return Column(label.cell, units.get(label.unit, 1.0), label.text)
