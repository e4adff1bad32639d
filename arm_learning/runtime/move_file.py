"""A user's move, from a table of joint data or a JointTrajectory, checked before anything moves."""

import decimal
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from arm_learning.arm.limits import length_scale
from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.tables.reader import read_table
from arm_learning.arm.tables.table import JointTable, TableRequest
from arm_learning.arm.trajectory import MIN_PIECE, Trajectory
from arm_learning.control.learning.ilc import LONGEST_MOVE
from arm_learning.control.splicing import first_violation
from arm_learning.planning.moves import first_collision
from arm_learning.runtime import trajectory_file
from arm_learning.settings import InputError
from arm_learning.user_files import reading

LARGEST_MISS = 0.03  # [rad] between a row and the move, beyond which the row is no jitter
LARGEST_VALUE = 1e6  # of a continuous joint's position, or any derivative, in SI units
SLOWEST = 0.01  # the least `move_speed`
HEADROOM = 1.02  # of a limit that is suggested, over the peak that it must allow
ROWS_AT_ONCE = 20_000


def read_move(
    name: str,
    arm: Arm,
    scene: Scene | None = None,
    speed: float = 1.0,
    topic: str = TableRequest.topic,
) -> Trajectory:
    """The move in the file `name`, from time 0, played at `speed` times its own pace.

    Raises InputError, with the row, unless it is within the arm's limits and clear in `scene`.
    """
    with reading("move", name) as path:
        table, accelerations = _read(path, arm, topic)
        times = _times(table, arm)
        _require_within_stops(table, arm)
        move, row_times = _trajectory(table, times, accelerations, arm)
        move, row_times = _at_speed(move, speed), row_times / speed
        if move.end > LONGEST_MOVE:
            raise InputError(
                f"it would last {move.end:.4g} s, but a move may last {LONGEST_MOVE:g} s; raise "
                "move_speed, or cut it"
            )
        offset, problem = _excess(arm, move, speed)
        if not problem:
            offset, problem = first_violation(arm, move)
        if not problem:
            offset, problem = first_collision(scene, move)
        if problem:
            raise InputError(
                f"{table.place(np.abs(row_times - offset - 1e-9).argmin())}: {problem}"
            )
        return move


def _read(path: Path, arm: Arm, topic: str) -> tuple[JointTable, np.ndarray | None]:
    """The rows, and any accelerations. Velocities in a recording are measurements, and not read."""
    if path.suffix.lower() in trajectory_file.SUFFIXES:
        return trajectory_file.read_trajectory(path, arm.joint_names)
    prismatic = list(itertools.compress(arm.joint_names, arm.prismatic))
    request = TableRequest(arm.joint_names, prismatic, topic=topic, enough=LONGEST_MOVE)
    return read_table(path, request), None


def _times(table: JointTable, arm: Arm) -> np.ndarray:
    """Of each row, from 0, (T,) [s]."""
    if table.times is None:
        raise InputError(f"its header needs a time column: time, {', '.join(arm.joint_names)}")
    if len(table.times) < 2:
        raise InputError(f"it needs at least 2 points, got {len(table.times)}")
    late = np.flatnonzero(table.times - table.times[0] > LONGEST_MOVE)
    if late.size:
        raise InputError(
            f"{table.place(late[0])}: a move may last {LONGEST_MOVE:g} s; times are in seconds "
            "unless the header says otherwise, as in `time [ms]`"
        )
    times = table.times - table.times[0]
    if times[-1] < MIN_PIECE:
        raise InputError(f"it lasts {times[-1]:.3g} s, but must last at least {MIN_PIECE:g} s")
    return times


def _require_within_stops(table: JointTable, arm: Arm) -> None:
    lower = np.maximum(arm.hard_lower, -LARGEST_VALUE)
    upper = np.minimum(arm.hard_upper, LARGEST_VALUE)
    outside = np.argwhere((table.positions < lower) | (table.positions > upper))
    if outside.size:
        row, joint = outside[0]
        name = arm.joint_names[joint]
        unit, other = ("m", "mm") if arm.prismatic[joint] else ("rad", "deg")
        hint = f"; for other units, head the column `{name} [{other}]`"
        raise InputError(
            f"{table.place(row)}: {name} must be from {lower[joint]:g} to {upper[joint]:g} {unit}, "
            f"got {table.positions[row, joint]:g}{hint if table.row_name == 'row' else ''}"
        )


def _trajectory(
    table: JointTable, times: np.ndarray, accelerations: np.ndarray | None, arm: Arm
) -> tuple[Trajectory, np.ndarray]:
    """The move at its own pace, and the times (T,) [s] at which it passes the rows."""
    from arm_learning.arm import interpolation  # SciPy's splines are slow to load

    is_dense = np.diff(times) < interpolation.DENSE
    positions = table.positions.copy()
    turns = arm.whole_turns(np.diff(positions, axis=0)) * is_dense[:, None]
    positions[1:] -= turns.cumsum(axis=0)  # a recording may wrap at a continuous joint's seam
    scale = np.array([length_scale(joint) for joint in arm.chain.joints])
    if table.velocities is None:
        move, times, _ = interpolation.interpolate(times, positions, scale)
    else:
        derivatives = _given_derivatives(table, accelerations)
        move = interpolation.through_states(times, positions, *derivatives)
    _require_near(table, move, times, positions, arm, scale)
    return move, times


def _given_derivatives(
    table: JointTable, accelerations: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    assert table.velocities is not None
    for row in (0, -1):
        if np.abs(table.velocities[row]).max() > 1e-3:
            raise InputError(f"{table.place(row)}: a move must begin and end at rest")
    for values in (table.velocities, accelerations):
        if values is not None and np.abs(values).max() > LARGEST_VALUE:
            row = np.abs(values).max(axis=1).argmax()
            raise InputError(f"{table.place(row)}: its velocities or accelerations are too large")
    return table.velocities, accelerations


def _require_near(
    table: JointTable,
    move: Trajectory,
    times: np.ndarray,
    positions: np.ndarray,
    arm: Arm,
    scale: np.ndarray,
) -> None:
    """Refuse a row that the move passes over, such as a glitch in a recording."""
    for start in range(0, len(times), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        misses = np.abs(move.sample(times[rows])[:, 0] - positions[rows])
        row, joint = np.unravel_index((misses / scale).argmax(), misses.shape)
        if misses[row, joint] > LARGEST_MISS * scale[joint]:
            raise InputError(
                f"{table.place(start + row)}: {arm.joint_names[joint]} is {misses[row, joint]:.2g} "
                "away from any smooth motion through the rows around it; remove the jump"
            )


def _at_speed(move: Trajectory, speed: float) -> Trajectory:
    return Trajectory(0.0, move.offsets / speed, move.knots * speed ** np.arange(3.0)[:, None])


def _excess(arm: Arm, move: Trajectory, speed: float) -> tuple[float, str]:
    """When [s] the move is furthest over a speed or acceleration limit, and that in words with the
    settings that would do; else "" for them."""
    offsets = move.dense_offsets()
    derivatives = np.abs(move.sample(offsets)[:, 1:])  # (samples, 2, n_joints)
    limits = np.array([arm.max_speed, arm.max_acceleration])
    # Playing a move slower by a factor divides its speeds by that, and its accelerations twice.
    slowing = (derivatives / limits) ** np.array([[1.0], [0.5]])
    is_over = slowing.max(axis=(0, 2)) > 1
    if not is_over.any():
        return 0.0, ""
    order = int(is_over.argmax())
    sample, joint = np.unravel_index(slowing[:, order].argmax(), slowing[:, order].shape)
    remedies = []
    slower = _rounded(speed / slowing.max() * (1 - 1e-9), decimal.ROUND_DOWN)
    if slower >= SLOWEST and move.end * speed / slower <= LONGEST_MOVE:
        remedies.append(f"set move_speed:={slower:g}")
    higher = _higher_limits(arm, *derivatives.max(axis=0))
    remedies.append(f"if that is safe, {' and '.join(higher)}")
    unit = ("m" if arm.prismatic[joint] else "rad") + ("/s", "/s^2")[order]
    return offsets[sample], (
        f"{arm.joint_names[joint]} would break its {('speed', 'acceleration')[order]} limit of "
        f"{limits[order, joint]:.4g} {unit}, with {derivatives[sample, order, joint]:.4g} at "
        f"{offsets[sample]:.2f} s; {', or '.join(remedies)}"
    )


def _higher_limits(arm: Arm, speeds: np.ndarray, accelerations: np.ndarray) -> Iterator[str]:
    """The settings that allow these peaks, each (n_joints,)."""
    if (speeds > arm.max_speed).any():
        share = np.max(HEADROOM * speeds / [limits.speed for limits in arm.limits])
        if share <= 1:
            yield f"speed_scale:={_rounded(share, decimal.ROUND_UP):g}"
        else:
            yield "a higher max_velocity in joint_limits:=FILE"
    if (accelerations > arm.max_acceleration).any():
        needed = np.maximum(HEADROOM * accelerations, arm.max_acceleration)
        values = ",".join(f"{_rounded(each, decimal.ROUND_UP):g}" for each in needed)
        yield f"max_acceleration:=[{values}]"


def _rounded(value: float, rounding: str) -> float:
    """To two significant digits."""
    return float(decimal.Context(2, rounding).create_decimal(float(value)))
