"""A JointTrajectory in a YAML file, as `ros2 topic echo --once --full-length` prints it."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.arm.tables.table import JointTable
from arm_learning.settings import InputError
from arm_learning.user_files import MEGABYTE, read_yaml

SUFFIXES = (".yaml", ".yml", ".json")
MAX_FILE_BYTES = 20 * MEGABYTE
EXPECTED = (
    "it must hold a JointTrajectory: joint_names, and points with positions and time_from_start"
)

Point = dict[str, Any]


def read_trajectory(path: Path, joints: list[str]) -> tuple[JointTable, np.ndarray | None]:
    """Its points as a table, and their accelerations (T, n_joints) if it gives them."""
    names, points = _names_and_points(read_yaml(path, MAX_FILE_BYTES))
    absent = [joint for joint in joints if joint not in names]
    if absent:
        raise InputError(f"joint_names lacks {', '.join(absent)} (it names {', '.join(names)})")
    for joint in joints:
        if names.count(joint) > 1:
            raise InputError(f"joint_names names {joint} twice")
    columns = [names.index(joint) for joint in joints]

    def required(field: str) -> np.ndarray:
        rows = [_values(point, n, field, len(names)) for n, point in enumerate(points, 1)]
        return np.reshape(rows, (-1, len(names)))[:, columns]

    def optional(field: str) -> np.ndarray | None:
        return required(field) if any(point.get(field) for point in points) else None

    table = JointTable(
        times=np.array([_seconds(point, n) for n, point in enumerate(points, 1)]),
        positions=required("positions"),
        row_numbers=np.arange(len(points)) + 1,
        row_name="point",
        velocities=optional("velocities"),
    )
    return table, optional("accelerations")


def _names_and_points(message: Any) -> tuple[list[str], list[Point]]:
    if isinstance(message, dict) and "trajectory" in message:  # an action's goal
        message = message["trajectory"]
    if not isinstance(message, dict):
        raise InputError(EXPECTED)
    names, points = message.get("joint_names"), message.get("points")
    if not (isinstance(names, list) and isinstance(points, list)):
        raise InputError(EXPECTED)
    if "..." in points:
        raise InputError("its points were cut short; echo it with --full-length")
    if not all(isinstance(point, dict) and "time_from_start" in point for point in points):
        raise InputError(EXPECTED)
    return [str(name) for name in names], points


def _values(point: Point, number: int, field: str, count: int) -> list[float]:
    values = point.get(field) or []
    if not isinstance(values, list):
        raise InputError(f"point {number}: {field} must be a list")
    if len(values) != count:
        raise InputError(f"point {number} has {len(values)} {field} for {count} joints")
    return [_number(f"point {number}: each of its {field}", value) for value in values]


def _seconds(point: Point, number: int) -> float:
    time, place = point["time_from_start"], f"point {number}: time_from_start"
    if not isinstance(time, dict):
        return _number(place, time)
    if set(time) - {"sec", "nanosec"}:
        raise InputError(f"{place} takes sec and nanosec, got {', '.join(time)}")
    return _number(place, time.get("sec", 0)) + 1e-9 * _number(place, time.get("nanosec", 0))


def _number(place: str, text: Any) -> float:
    try:
        value = float(text)
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{place} must be a number, got {text!r}")
    return value
