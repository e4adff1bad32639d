"""Declaring and checking settings.

A group of settings is a frozen dataclass whose fields come from `setting`; groups combine by
inheritance. The command line, ROS parameters, launch arguments, `--help` and the reference page
all read that one declaration. This module imports nothing heavy, so that `--help` answers at once.
"""

import dataclasses
import difflib
import math
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import yaml

from arm_learning.plain_yaml import parse_yaml

TRUE_WORDS, FALSE_WORDS = ("true", "yes", "on", "y"), ("false", "no", "off", "n")


class InputError(ValueError):
    """The user's input cannot be used. The message is one line that names the cause."""


def setting(
    default: Any,
    meaning: str,
    *,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] = (),
) -> Any:
    """Declare one field. Bounds are inclusive, and apply to each element of a list.

    The field's annotation is its type: bool, int, float, str, a `tuple[X, ...]` of one of those,
    or any of them `| None` where leaving it unset means something.
    """
    details = {"meaning": meaning, "unit": unit, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=details)


@dataclasses.dataclass(frozen=True)
class Declaration:
    """All that is known about one setting."""

    name: str
    scalar: type
    is_list: bool
    optional: bool
    default: Any
    meaning: str
    unit: str
    low: float | None
    high: float | None
    choices: Sequence[str]

    @property
    def valid(self) -> str:
        """The valid values, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        noun = {bool: "true or false", int: "whole number", float: "number", str: "text"}
        text = noun[self.scalar]
        if self.is_list:
            text = f"a list of {text}s"
        elif self.scalar in (int, float):
            text = f"a {text}"
        if self.low is not None and self.high is not None:
            text += f" from {self.low:g} to {self.high:g}"
        elif self.low is not None:
            text += f" of at least {self.low:g}"
        elif self.high is not None:
            text += f" of at most {self.high:g}"
        return f"{text} [{self.unit}]" if self.unit else text

    def check(self, value: Any) -> Any:
        """Return `value`, given as text or as itself, in the declared type."""
        try:
            if self.optional and (value is None or (isinstance(value, str) and not value)):
                return None
            if self.is_list:
                return tuple(self._check_scalar(item) for item in _as_list(value))
            return self._check_scalar(value)
        except (ValueError, TypeError, OverflowError, yaml.YAMLError):
            raise InputError(f"{self.name} must be {self.valid}, got {value!r}") from None

    def _check_scalar(self, value: Any) -> Any:
        if self.scalar is bool:
            return parse_bool(value)
        if self.scalar is str:
            if value is None or isinstance(value, list | dict):
                raise TypeError
            if (self.choices and value not in self.choices) or "\0" in str(value):
                raise ValueError
            return str(value)
        number = float(value)
        if isinstance(value, bool) or not math.isfinite(number):
            raise ValueError
        if self.low is not None and number < self.low:
            raise ValueError
        if self.high is not None and number > self.high:
            raise ValueError
        if self.scalar is int and not number.is_integer():
            raise ValueError
        return self.scalar(number)


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):  # "[1, 2]" or "1, 2"
        text = value if value.lstrip().startswith("[") else f"[{value}]"
        value = parse_yaml(text)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, dict) else [value]


def declarations(group: type) -> dict[str, Declaration]:
    """The settings of a group, by name."""
    found = {}
    for field in dataclasses.fields(group):
        kind: Any = field.type
        optional = isinstance(kind, types.UnionType)
        if optional:
            kind = typing.get_args(kind)[0]
        is_list = typing.get_origin(kind) is tuple
        scalar = typing.get_args(kind)[0] if is_list else kind
        found[field.name] = Declaration(
            field.name, scalar, is_list, optional, field.default, **field.metadata
        )
    return found


S = TypeVar("S", bound="Settings")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every group. An instance holds checked values only, however it was made."""

    def __post_init__(self) -> None:
        for name, declaration in declarations(type(self)).items():
            object.__setattr__(self, name, declaration.check(getattr(self, name)))

    @classmethod
    def from_values(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build the group from a user's names and values, refusing names that it does not have."""
        for name in values:
            require_choice("setting", name, declarations(cls))
        return cls(**values)

    def group(self, kind: type[S]) -> S:
        """The values of one inherited group alone, for the part that this group configures."""
        return kind(**{field.name: getattr(self, field.name) for field in dataclasses.fields(kind)})

    def to_values(self) -> dict[str, Any]:
        """Plain values for YAML or JSON; `from_values` restores the group from them."""
        values = dataclasses.asdict(self)
        return {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}


def require_choice(kind: str, name: str, valid: Iterable[str]) -> None:
    """Refuse an unknown name, with the likeliest intended one and all the valid ones."""
    valid = sorted(valid)
    if name not in valid:
        close = difflib.get_close_matches(str(name), valid, n=1)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise InputError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(valid)}")


def parse_bool(value: Any) -> bool:
    """True or false, or another of ROS's words for them. Raises ValueError."""
    word = str(value).lower()
    if word not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError(f"expected true or false, got {value!r}")
    return word in TRUE_WORDS


def format_value(value: Any) -> str:
    """A value as the user would type it after `name:=`."""
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(format_value, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def help_text(group: type) -> str:
    """Each setting with its default, meaning and valid values."""
    return "\n".join(
        f"  {each.name}:={format_value(each.default)}\n      {each.meaning} ({each.valid})"
        for each in declarations(group).values()
    )


def one_line(error: object) -> str:
    """A library's message, which may span lines, as one."""
    return " ".join(str(error).split())
