"""A user's move, from a CSV file or a JointTrajectory in YAML, checked before anything moves."""

import csv
import io
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.trajectory import MIN_PIECE, Trajectory
from arm_learning.control.learning.ilc import LONGEST_MOVE
from arm_learning.control.splicing import first_violation
from arm_learning.planning.moves import first_collision
from arm_learning.settings import InputError, one_line

LARGEST_FILE = 20 * 2**20  # [bytes]
TIME_COLUMNS = ("time", "time_s", "t", "time_from_start")
KNOT_SPACING = 0.04  # [s]: between closer rows, rounded positions would read as acceleration
DENSE = 0.2  # [s] between rows, below which they are samples of a motion and not waypoints


class Points(NamedTuple):
    places: list[str]  # of each point in the file, such as "row 7"
    times: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray | None = None
    accelerations: np.ndarray | None = None


def read_move(name: str, arm: Arm, scene: Scene | None = None) -> Trajectory:
    path = Path(name).expanduser()
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"it is larger than {LARGEST_FILE // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
        parse = _from_yaml if path.suffix.lower() in (".yaml", ".yml", ".json") else _from_csv
        return _checked(parse(text, arm.joint_names), arm, scene)
    except UnicodeDecodeError:
        raise InputError(f"move {path}: it is not UTF-8 text; save it as CSV UTF-8") from None
    except (InputError, OSError, csv.Error, yaml.YAMLError) as error:
        raise InputError(f"move {path}: {one_line(error)}") from None


def _from_csv(text: str, joints: list[str]) -> Points:
    """Rows count as a spreadsheet shows them. Whatever stands above the header is skipped."""
    delimiter = max(",;\t", key=next((s for s in text.splitlines() if joints[0] in s), text).count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(f"row {n}", [cell.strip() for cell in row]) for n, row in enumerate(reader, 1)]
    rows = [(place, row) for place, row in rows if any(row)]
    for index, (place, row) in enumerate(rows):
        names = [cell.lower().lstrip("# ").removeprefix("position_") for cell in row]
        time = next((name for name in TIME_COLUMNS if name in names), None)
        if time is not None:
            columns = _columns(place, names, [time, *(joint.lower() for joint in joints)])
            body = [each for each in rows[index + 1 :] if not each[1][0].startswith("# ")]
            values = [_cells(*each, columns, row, delimiter) for each in body]
            table = np.reshape(values, (-1, len(columns)))
            return Points([place for place, _ in body], table[:, 0], table[:, 1:])
    raise InputError(f"it needs a header row: time, {', '.join(joints)}")


def _columns(place: str, names: list[str], wanted: list[str]) -> list[int]:
    absent = [name for name in wanted if name not in names]
    if absent:
        raise InputError(f"{place} lacks {', '.join(absent)} (it names {', '.join(names)})")
    twice = [name for name in wanted if names.count(name) > 1]
    if twice:
        raise InputError(f"{place} names {twice[0]} twice")
    return [names.index(name) for name in wanted]


def _cells(
    place: str, row: list[str], columns: list[int], header: list[str], delimiter: str
) -> list[float]:
    if any(row[len(header) :]):
        raise InputError(f"{place} has {len(row)} cells, but the header has {len(header)}")
    cells = row + [""] * (len(header) - len(row))
    if delimiter != ",":
        cells = [cell.replace(",", ".") for cell in cells]
    return [_number(f"{place}: {header[column]}", cells[column]) for column in columns]


def _number(place: str, value: Any) -> float:
    try:
        if math.isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{place} must be a number, got {value!r}")


def _from_yaml(text: str, joints: list[str]) -> Points:
    """As `ros2 topic echo --once --full-length` prints it."""
    message = next(yaml.load_all(text, yaml.CBaseLoader), None)
    try:
        message = message.get("trajectory", message)  # type: ignore[union-attr]
        names, points = [str(name) for name in message["joint_names"]], message["points"]
        columns = _columns("joint_names", names, joints)
        places = [f"point {n}" for n in range(1, len(points) + 1)]
        if "..." in points:
            raise InputError("its points were cut short; echo it with --full-length")

        def field(name: str) -> np.ndarray | None:
            if name != "positions" and not any(point.get(name) for point in points):
                return None
            rows = [_point(*each, name, len(names)) for each in zip(places, points, strict=True)]
            return np.reshape(rows, (-1, len(names)))[:, columns]

        times = [_seconds(*each) for each in zip(places, points, strict=True)]
        fields: list[Any] = [field(name) for name in ("positions", "velocities", "accelerations")]
        return Points(places, np.array(times), *fields)
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            "it must hold a JointTrajectory: joint_names, and points with positions and "
            "time_from_start"
        ) from None


def _point(place: str, point: dict[str, Any], name: str, count: int) -> list[float]:
    values = point.get(name, [])
    if len(values) != count:
        raise InputError(f"{place} has {len(values)} {name} for {count} joints")
    return [_number(f"{place}: each of its {name}", value) for value in values]


def _seconds(place: str, point: dict[str, Any]) -> float:
    time = point["time_from_start"]
    if isinstance(time, dict) and set(time) - {"sec", "nanosec"}:
        raise InputError(f"{place}: time_from_start takes sec and nanosec, got {', '.join(time)}")
    parts = (time.get("sec", 0), time.get("nanosec", 0)) if isinstance(time, dict) else (time, 0)
    whole, nanoseconds = (_number(f"{place}: time_from_start", part) for part in parts)
    return whole + 1e-9 * nanoseconds


def _checked(points: Points, arm: Arm, scene: Scene | None) -> Trajectory:
    if len(points.times) < 2:
        raise InputError(f"it needs at least 2 points, got {len(points.times)}")
    _check_times(points)
    points = points._replace(times=points.times - points.times[0])
    if np.median(np.diff(points.times)) < DENSE:  # a recording may wrap at the seam
        unwrapped = np.unwrap(points.positions, axis=0)
        points = points._replace(positions=np.where(arm.continuous, unwrapped, points.positions))
    _check_rows(points, arm)
    move = _interpolate(points)
    offset, problem = first_violation(arm, move)
    if not problem:
        offset, problem = first_collision(scene, move)
    if problem:
        raise InputError(f"{points.places[np.abs(points.times - offset).argmin()]}: {problem}")
    return move


def _check_times(points: Points) -> None:
    places, times = points.places, points.times
    for index in np.flatnonzero(np.diff(times) <= 0)[:1] + 1:
        raise InputError(
            f"{places[index]}: times must increase, but {times[index]:g} follows "
            f"{times[index - 1]:g}"
        )
    for index in np.flatnonzero(times - times[0] > LONGEST_MOVE)[:1]:
        raise InputError(f"{places[index]}: a move may last {LONGEST_MOVE:g} s; times are seconds")


def _check_rows(points: Points, arm: Arm) -> None:
    """Each row, including those that the interpolation will pass over."""
    places, times, positions = points[:3]
    for row, joint in np.argwhere((positions < arm.hard_lower) | (positions > arm.hard_upper))[:1]:
        raise InputError(
            f"{places[row]}: {arm.joint_names[joint]} must be from {arm.hard_lower[joint]:g} to "
            f"{arm.hard_upper[joint]:g} (radians or metres), got {positions[row, joint]:g}"
        )
    speeds = np.abs(np.diff(positions, axis=0)) / np.maximum(np.diff(times), MIN_PIECE)[:, None]
    for row, joint in np.argwhere(speeds > 1.05 * arm.max_speed)[:1]:
        raise InputError(
            f"{places[row + 1]}: {arm.joint_names[joint]} would break its speed limit of "
            f"{arm.max_speed[joint]:.3g}, with {speeds[row, joint]:.3g}"
        )
    for row in (0, -1) if points.velocities is not None else ():
        if np.abs(points.velocities[row]).max() > 1e-3:  # type: ignore[index]
            raise InputError(f"{places[row]}: a move must begin and end at rest")


def _interpolate(points: Points) -> Trajectory:
    from scipy.interpolate import CubicSpline, PchipInterpolator

    kept = _thinned(points.times)
    times, positions = points.times[kept], points.positions[kept]
    if points.velocities is not None:
        velocities = points.velocities[kept]
    elif np.median(np.diff(times)) < DENSE:
        velocities = CubicSpline(times, positions, bc_type="clamped")(times, 1)
    else:  # between waypoints a spline would overshoot, and leave a dwell
        velocities = PchipInterpolator(times, positions)(times, 1)
    velocities[[0, -1]] = 0.0
    if points.accelerations is not None:
        accelerations = points.accelerations[kept]
    elif np.median(np.diff(times)) < DENSE:
        accelerations = CubicSpline(times, velocities)(times, 1)
    else:
        accelerations = np.zeros_like(velocities)
    accelerations[0] = 0.0
    return Trajectory.from_points(0.0, times, positions, velocities, accelerations)


def _thinned(times: np.ndarray) -> list[int]:
    kept, moments = [0], times.tolist()
    for index, time in enumerate(moments[:-1]):
        if min(time - moments[kept[-1]], moments[-1] - time) > 0.999 * KNOT_SPACING:
            kept.append(index)
    return [*kept, len(moments) - 1]
