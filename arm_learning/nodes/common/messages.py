"""Between ROS messages and the library's arrays."""

import array
import time

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, PointStamped
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from arm_learning.arm.trajectory import Trajectory
from arm_learning.settings import InputError


def seconds(stamp: Time | Duration) -> float:
    """A stamp or a duration as a number [s]."""
    return float(stamp.sec + 1e-9 * stamp.nanosec)


def stamp_or_now(header: Header) -> float:
    """An unstamped message counts as sent now, on the clock that all processes here share."""
    return seconds(header.stamp) or time.time()


def to_stamp(value: float, kind: type = Time) -> Time | Duration:
    """A number [s] as a `Time`, or as a `Duration` if that is the `kind`."""
    whole, nanoseconds = divmod(round(value * 1e9), 10**9)
    return kind(sec=whole, nanosec=nanoseconds)


def doubles(values: np.ndarray) -> array.array:
    """The one type that a float64[] field takes without checking each element."""
    return array.array("d", values.tolist())


def to_point(position: np.ndarray) -> Point:
    """(3,) [m] as a message."""
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)


def from_point(point: Point) -> np.ndarray:
    """A message as (3,) [m]."""
    return np.array([point.x, point.y, point.z])


def point_message(time: float, frame: str, position: np.ndarray) -> PointStamped:
    """`position` (3,) [m] in `frame`, stamped `time` [s]."""
    return PointStamped(
        header=Header(stamp=to_stamp(time), frame_id=frame), point=to_point(position)
    )


def trajectory_message(
    trajectory: Trajectory, joint_names: list[str], effort: np.ndarray | None = None
) -> JointTrajectory:
    """One point for each knot, with feed-forward `effort` (knots, n_joints) [N m] if given."""
    message = JointTrajectory(joint_names=joint_names)
    message.header.stamp = to_stamp(trajectory.start)
    for index, offset in enumerate(trajectory.offsets.tolist()):
        point = JointTrajectoryPoint(time_from_start=to_stamp(offset, Duration))
        point.positions, point.velocities, point.accelerations = map(
            doubles, trajectory.knots[index]
        )
        if effort is not None:
            point.effort = doubles(effort[index])
        message.points.append(point)
    return message


def trajectory_from_message(
    message: JointTrajectory, joint_names: list[str], now: float
) -> Trajectory:
    """Joints are matched by name, and a zero stamp means `now`, as in ros2_control."""
    absent = [name for name in joint_names if name not in message.joint_names]
    if absent:
        raise InputError(f"it lacks {', '.join(absent)}")
    if not message.points:
        raise InputError("it has no points")
    columns = [message.joint_names.index(name) for name in joint_names]

    def field(name: str) -> np.ndarray:
        rows = [getattr(point, name) for point in message.points]
        for count, row in enumerate(rows, 1):
            if len(row) != len(message.joint_names):
                raise InputError(
                    f"point {count} has {len(row)} {name} for {len(message.joint_names)} joints"
                )
        return np.array(rows)[:, columns]

    first = message.points[0]
    return Trajectory.from_points(
        seconds(message.header.stamp) or now,
        np.array([seconds(point.time_from_start) for point in message.points]),
        field("positions"),
        field("velocities") if first.velocities else None,
        field("accelerations") if first.accelerations else None,
    )
