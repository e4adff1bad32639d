"""Limits and rotor inertias from a YAML file, where the URDF lacks them or has them wrong.

The file has the layout of MoveIt's and Universal Robots' `joint_limits.yaml`, so those load as they
are:

    joint_limits:
      elbow_joint: {max_velocity: 2.0, max_effort: 150, rotor_inertia: 0.8}
"""

import math
from pathlib import Path
from typing import Any

import yaml

from arm_learning.arm.urdf import Chain
from arm_learning.settings import InputError, one_line, require_choice

# Each key, the flag that can switch it off, and the attribute of <limit> that it replaces.
_KEYS = {
    "min_position": ("has_position_limits", "lower"),
    "max_position": ("has_position_limits", "upper"),
    "max_velocity": ("has_velocity_limits", "velocity"),
    "max_effort": ("has_effort_limits", "effort"),
    "max_acceleration": ("has_acceleration_limits", "acceleration"),
    "rotor_inertia": ("", "rotor_inertia"),
}
_UNUSED = ("max_jerk", "has_jerk_limits", "max_deceleration", "has_deceleration_limits")


class _Loader(yaml.SafeLoader):
    """Also reads `!degrees 180`, as xacro does."""


_Loader.add_constructor("!degrees", lambda _, node: math.radians(float(str(node.value))))


def apply_overrides(chain: Chain, file: str) -> None:
    """Write the file's values into the <limit> of the chain's joints."""
    entries = _read(Path(file).expanduser())
    known = [joint.attrib["name"] for joint in chain.robot.findall("joint")]
    moving = {joint.attrib["name"]: joint for joint in chain.joints}
    for name, entry in entries.items():
        try:
            require_choice("joint", name, known)
            values = _checked(entry)
        except InputError as error:
            raise InputError(f"joint_limits: {file}: {name}: {error}") from None
        if name in moving:
            moving[name].findall("limit")[0].attrib.update(values)
            if {"lower", "upper"} <= set(values) and moving[name].get("type") == "continuous":
                moving[name].set("type", "revolute")


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            entries = yaml.load(stream, _Loader)["joint_limits"]
        return {str(name): dict(entry) for name, entry in entries.items()}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"joint_limits: cannot read {path}: {one_line(error)}") from None
    except (TypeError, KeyError, AttributeError, ValueError):
        raise InputError(
            f"joint_limits: {path} must hold `joint_limits:`, and under it each joint's values"
        ) from None


def _checked(entry: dict[str, Any]) -> dict[str, str]:
    values = {}
    for key, value in entry.items():
        require_choice(
            "key", key, {*_KEYS, *_UNUSED, *(flag for flag, _ in _KEYS.values() if flag)}
        )
        if key not in _KEYS or not entry.get(_KEYS[key][0], True):
            continue
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number) or (number < 0 and "position" not in key):
            raise InputError(f"{key} must be a number, and only a position negative; got {value!r}")
        values[_KEYS[key][1]] = repr(number)
    return values
