"""Limits and rotor inertias from a `joint_limits.yaml` of MoveIt or ros2_control.

    joint_limits:
      elbow_joint: {max_velocity: 2.0, max_effort: 150, rotor_inertia: 0.8}

A value applies unless its `has_..._limits` flag is false. What is not obeyed is refused or noted.
"""

import dataclasses
import difflib
import math
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from arm_learning.arm.limits import length_scale, position_stops, read_limits
from arm_learning.arm.urdf import Chain, number
from arm_learning.settings import InputError, parse_bool, require_choice
from arm_learning.user_files import read_yaml, reading

SECTION = "joint_limits"
# Each value's key, and the flag that can switch it off.
FLAGS = {
    "min_position": "has_position_limits",
    "max_position": "has_position_limits",
    "soft_lower_limit": "has_soft_limits",
    "soft_upper_limit": "has_soft_limits",
    "k_position": "has_soft_limits",
    "k_velocity": "has_soft_limits",
    "max_velocity": "has_velocity_limits",
    "max_effort": "has_effort_limits",
    "max_acceleration": "has_acceleration_limits",
    "max_deceleration": "has_deceleration_limits",
    "max_jerk": "has_jerk_limits",
    "rotor_inertia": "",
}
SWITCHES = {*filter(None, FLAGS.values()), "angle_wraparound"}
KEYS = {*FLAGS, *SWITCHES}
UNUSED = ("max_jerk", "k_position", "k_velocity")
# MoveIt's factors, and the attribute of each <limit> that takes them.
SCALING = {
    "default_velocity_scaling_factor": "velocity_scaling",
    "default_acceleration_scaling_factor": "acceleration_scaling",
}
ROUNDING = 0.01  # [rad] by which a range may pass the URDF's stops, to be clipped to them
SMALLEST_LIMIT, LARGEST_NUMBER = 1e-9, 1e12  # in SI units; less counts as 0
LARGEST_ANGLE = 6 * math.pi  # [rad]: a limit beyond this is in degrees

Entry = dict[str, Any]  # a joint's keys and their values, as text


def apply_overrides(chain: Chain, file: str, use_scaling: bool = True) -> Chain:
    """Write the file's values into the <limit> of the chain's joints, and return the chain with
    its `notes`. Without `use_scaling`, MoveIt's default scaling factors are left out."""
    noted: dict[str, list[str]] = {}  # each remark, with the joints or keys that it is about
    with reading("joint_limits", file) as path:
        entries, others = _split(read_yaml(path), chain)
        for name, remark in _off_chain(entries, chain):
            noted.setdefault(remark, []).append(name)
        for joint in chain.joints:
            name = joint.attrib["name"]
            try:
                for remark in _apply(entries.get(name, {}), joint):
                    noted.setdefault(remark, []).append(name)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        for key, value in others.items():
            if key not in SCALING:
                noted.setdefault("these keys are not used", []).append(key)
            elif use_scaling:
                factor = _scale(chain, key, value)
                if factor < 1:
                    remark = "these slow the arm, unless you set speed_scale"
                    noted.setdefault(remark, []).append(f"{key} {factor:g}")
    notes = (f"joint_limits: {remark}: {', '.join(names)}" for remark, names in noted.items())
    return dataclasses.replace(chain, notes=tuple(notes))


def _split(content: Any, chain: Chain) -> tuple[dict[str, Entry], Entry]:
    """Each joint's entry, and the values outside `joint_limits:`."""
    entries: dict[str, Entry] = {}
    others: Entry = {}
    described = {joint.attrib["name"] for joint in chain.robot.findall("joint")}
    stray = []
    for path, value in _leaves(content if isinstance(content, dict) else {}):
        key = path[-1]
        if SECTION not in path:
            if key in KEYS or key in described:
                stray.append(".".join(path))
            owner = others
        elif key in SCALING:
            owner = others
        else:
            *parents, _ = path[path.index(SECTION) :]
            joint = ".".join(parents[1:])
            if value is None and key not in KEYS:  # an entry with nothing in it
                if key != SECTION and not joint:
                    entries.setdefault(key, {})
                    continue
                if key == SECTION:
                    continue
            if not joint or (len(parents) > 2 and joint not in described):
                raise InputError(f"{'.'.join(path)} is misindented; expected {SECTION}.JOINT.KEY")
            owner = entries.setdefault(joint, {})
        if owner.setdefault(key, value) != value and (owner is not others or key in SCALING):
            raise InputError(f"{'.'.join(path)} is given twice, with different values")
    if not entries and not others.keys() & SCALING.keys():
        raise InputError(f"it must hold `{SECTION}:`, and under it each joint's values")
    if stray:
        raise InputError(f"{stray[0]} must be indented under `{SECTION}:`")
    return entries, others


def _leaves(content: dict[str, Any]) -> Iterator[tuple[list[str], Any]]:
    """Each value with the keys that lead to it. As in ROS, `a.b: 1` is short for `a: {b: 1}`."""
    for key, value in content.items():
        if isinstance(value, dict) and value:
            for path, leaf in _leaves(value):
                yield [*key.split("."), *path], leaf
        else:
            yield key.split("."), None if value == {} else value


def _off_chain(entries: dict[str, Entry], chain: Chain) -> Iterator[tuple[str, str]]:
    """The entries that are not for the chain, each with a remark. Refuses a misspelt name."""
    moving = [joint.attrib["name"] for joint in chain.joints]
    described = {joint.attrib["name"] for joint in chain.robot.findall("joint")}
    unnamed = [name for name in moving if name not in entries]
    for name in entries:
        if name not in described:
            is_misspelt = difflib.get_close_matches(name.lower(), unnamed, cutoff=0.8)
            if is_misspelt or unnamed == moving:
                require_choice("joint", name, unnamed)
            yield name, "the description has no such joints"
        elif name not in moving:
            yield name, "these joints are off the chain, and locked"


def _apply(entry: Entry, joint: Element) -> Iterator[str]:
    """Change one joint's <limit>, and yield remarks on what is not obeyed or may be a mistake."""
    for key in entry:
        require_choice("key", key, KEYS)
    switches = {key: _switch(key, entry[key]) for key in entry if key in SWITCHES}
    values = {
        key: _number(key, entry[key])
        for key in entry
        if key in FLAGS and switches.get(FLAGS[key], True)
    }
    _apply_range(values, joint)
    limit = joint.findall("limit")[0]
    for kind in ("velocity", "effort", "acceleration", "deceleration"):
        key = f"max_{kind}"
        described = number(joint, "limit", kind)
        if key in values:
            value = abs(values[key]) if kind == "deceleration" else values[key]  # Pilz's is < 0
            if value < SMALLEST_LIMIT:
                raise InputError(
                    f"{key} must be above 0, got {value:g}; to leave it out, set "
                    f"{FLAGS[key]}: false"
                )
            limit.set(kind, repr(value))
            if 0 < described < 0.99 * value:
                yield f"{key} is above the URDF's limit, and is taken in SI units"
        elif switches.get(FLAGS[key]) is False and described:
            yield f"{FLAGS[key]} is false, but the URDF's limit stays"
        elif switches.get(FLAGS[key]) and not described:
            yield f"{FLAGS[key]} is true, but {key} is missing"
    if "rotor_inertia" in values:
        if values["rotor_inertia"] < 0:
            raise InputError(f"rotor_inertia must be at least 0, got {values['rotor_inertia']:g}")
        limit.set("rotor_inertia", repr(values["rotor_inertia"]))
    is_unlimited = switches.get("has_position_limits") is False or switches.get("angle_wraparound")
    if is_unlimited and joint.get("type") != "continuous":
        yield "position limits stay, as these joints are not continuous"
    for key in UNUSED:
        if key in values:
            yield f"{key} is not enforced"


def _apply_range(values: dict[str, float], joint: Element) -> None:
    """Narrow the joint's range to the file's position limits and soft limits."""
    stops = position_stops(joint)
    lower, upper = stops
    slack = ROUNDING * length_scale(joint)
    given = False
    for key in ("min_position", "max_position", "soft_lower_limit", "soft_upper_limit"):
        if key not in values:
            continue
        value, given = values[key], True
        is_angle = joint.get("type") != "prismatic"
        hint = f"if it is in degrees, write `!degrees {value:g}`" if is_angle else "use metres"
        if not stops[0] - slack <= value <= stops[1] + slack:
            raise InputError(
                f"{key} {value:g} is past the URDF's stops, {stops[0]:g} to {stops[1]:g}; {hint}"
            )
        if is_angle and math.isinf(stops[0]) and abs(value) > LARGEST_ANGLE:
            raise InputError(f"{key} {value:g} is {abs(value) / math.tau:.0f} turns; {hint}")
        if key in ("min_position", "soft_lower_limit"):
            lower = max(lower, value)
        else:
            upper = min(upper, value)
    if not given:
        return
    if math.isinf(lower) or math.isinf(upper):
        raise InputError("the URDF gives it no stops, so it needs min_position and max_position")
    if lower >= upper:
        raise InputError(
            f"min_position must be below max_position, got {lower:g} and {upper:g}; to lock a "
            "joint, make it fixed in the URDF"
        )
    soft = read_limits(joint).declared
    if math.isfinite(stops[0]) and (lower >= soft[1] or upper <= soft[0]):
        raise InputError(
            f"{lower:g} to {upper:g} is outside the URDF's soft limits, {soft[0]:g} to {soft[1]:g}"
        )
    joint.findall("limit")[0].attrib.update(lower=repr(lower), upper=repr(upper))
    if joint.get("type") == "continuous":
        joint.set("type", "revolute")


def _scale(chain: Chain, key: str, text: Any) -> float:
    """Give every joint one of MoveIt's scaling factors, and return it."""
    factor = _number(key, text)
    if not 0.001 <= factor <= 1:
        raise InputError(f"{key} must be from 0.001 to 1, got {factor:g}")
    for joint in chain.joints:
        joint.findall("limit")[0].set(SCALING[key], repr(factor))
    return factor


def _number(key: str, text: Any) -> float:
    try:
        value = float(text)
    except (TypeError, ValueError):
        value = math.nan
    if not abs(value) <= LARGEST_NUMBER:
        raise InputError(f"{key} must be a number, up to {LARGEST_NUMBER:g}, got {text!r}")
    return value


def _switch(key: str, text: Any) -> bool:
    try:
        return parse_bool(text)
    except ValueError:
        raise InputError(f"{key} must be true or false, got {text!r}") from None
