"""From a user's values to the runs of a sweep."""

import dataclasses
import functools
import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import yaml

from arm_learning.experiments.registry import SCENARIOS, find_scenario
from arm_learning.experiments.sweep.inputs import InputDigests
from arm_learning.experiments.training import plan
from arm_learning.plain_yaml import describe_error, parse_yaml
from arm_learning.settings import InputError, Settings, declarations, format_value
from arm_learning.storage import load_model

MOST_RUNS = 10_000  # lists multiply, and a grid is checked whole before anything runs
LONGEST_LABEL = 80  # characters of a folder's name before its key; file systems limit names
_CHOOSERS = ("method", "load")  # they decide what other settings a training task has


@dataclasses.dataclass(frozen=True)
class Point:
    """One run of the grid."""

    task: str
    values: dict[str, Any]  # what the user gave for it
    varied: dict[str, str]  # those that have an axis, as text
    key: str  # the same for the same run, whatever grid it is in

    @property
    def name(self) -> str:
        """Of its folder, such as `seed=1+noise=0.01-3fa2c1d07b9e`. It can stand in a list."""
        label = "+".join(f"{name}={text}" for name, text in self.varied.items()) or "run"
        safe = re.sub(r"[^A-Za-z0-9_.=+-]+", "_", re.sub(r"[\[\] ]", "", label))
        return f"{safe[:LONGEST_LABEL]}-{self.key}"


def make_grid(task: str, values: Mapping[str, Any]) -> list[Point]:
    """Every combination of the user's values, checked.

    A list is an axis; for a setting that is itself a list, a list of lists is. A setting that only
    some of the swept methods have goes to those alone.
    """
    group_of, digests = functools.cache(settings_group), InputDigests()
    choices = [_axis(name, values.get(name), False) or [values.get(name)] for name in _CHOOSERS]
    groups = [group_of(task, *map(_text, each)) for each in itertools.product(*choices)]
    known = {name: each for group in groups for name, each in declarations(group).items()}
    axes = {k: _axis(k, value, k in known and known[k].is_list) for k, value in values.items()}
    axes = {name: axis for name, axis in axes.items() if axis}
    if (count := math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"this grid has {count} runs; the limit is {MOST_RUNS}")
    points: dict[str, Point] = {}
    for combination in itertools.product(*axes.values()):
        given = dict(values) | dict(zip(axes, combination, strict=True))
        group = group_of(task, *(_text(given.get(name)) for name in _CHOOSERS))
        others = known.keys() - declarations(group).keys()
        given = {name: value for name, value in given.items() if name not in others}
        settings = group.from_values(given)
        if task in SCENARIOS:
            _require_unattended(settings)
        checked = settings.to_values()
        varied = {name: format_value(checked[name]) for name in axes if name in given}
        key = _key(task, checked, list(given), digests.of_run(task, settings))
        points.setdefault(key, Point(task, given, varied, key))
    return list(points.values())


def settings_group(task: str, method: str = "", load: str = "") -> type[Settings]:
    """The settings of a scenario, or of training `task` by `method` or as the run `load` did."""
    if task in SCENARIOS:
        return find_scenario(task).settings
    if load and not method:
        method = load_model(load).metadata.get("training", {}).get("settings", {}).get("method")
    return plan.settings_group(task, method)


def _text(value: object) -> str:
    return str(value or "")


def _key(task: str, checked: dict[str, Any], given: list[str], digests: list[str]) -> str:
    if checked.get("load") and task not in SCENARIOS:  # the rest are the loaded run's
        checked = {name: checked[name] for name in given}
    content = json.dumps([task, checked, digests], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def _require_unattended(settings: Any) -> None:
    """A sweep has no ROS graph: nobody to publish a target, watch a window or stop a run."""
    if not getattr(settings, "in_lock_step", True):
        raise InputError(f"sweep needs backend builtin or gazebo, got {settings.backend}")
    attended = {"rviz": True, "gazebo_gui": True, "sensor": "external", "targets": 0}
    for name, value in attended.items():
        if getattr(settings, name, None) == value:
            raise InputError(
                f"sweep runs unattended, so it cannot have {name}:={format_value(value)}"
            )


def _axis(name: str, value: Any, is_list: bool) -> list[Any]:
    """The values that a setting takes in turn; none if it has just the one."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = parse_yaml(value)
        except yaml.YAMLError as error:
            cause = describe_error(error, value)
            raise InputError(f"{name} is not a list like [a, b]: {cause}") from None
    if not isinstance(value, list) or (is_list and not any(isinstance(v, list) for v in value)):
        return []
    if not value:
        raise InputError(f"{name} is an empty list, so the grid has no runs")
    return value
