"""Poses in messages, and bringing stamped data into the base frame through tf2."""

import collections
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.time import Time
from std_msgs.msg import Header

from arm_learning.nodes.common.base import EVERY, STATUS_HISTORY, ScenarioNode
from arm_learning.nodes.common.messages import from_point, to_point
from arm_learning.settings import InputError, one_line

LONGEST_WAIT = 1.0  # [s] for a transform: tf often trails the data that needs it
MOST_WAITING = 500  # bounds the memory while a frame is unknown


class _Waiting(NamedTuple):
    since: float
    header: Header
    what: str
    then: Callable[[pin.SE3], None]


def to_placement(position: Point | Vector3, orientation: Quaternion) -> pin.SE3:
    """A message's pose in SE(3). Raises InputError unless its quaternion is about unit length."""
    parts = np.array([orientation.x, orientation.y, orientation.z, orientation.w])
    if not 0.9 < np.linalg.norm(parts) < 1.1:  # also NaN
        raise InputError(f"its orientation {parts.tolist()} is no unit quaternion")
    return pin.SE3(pin.Quaternion(parts).normalized().matrix(), from_point(position))


def to_pose(position: np.ndarray, rotation: np.ndarray) -> Pose:
    """`position` (3,) [m] and `rotation` (3, 3) as a message."""
    x, y, z, w = pin.Quaternion(rotation).normalized().coeffs().tolist()
    return Pose(position=to_point(position), orientation=Quaternion(x=x, y=y, z=z, w=w))


class Frames:
    """Transforms at the data's own stamp, so that a wrist camera's motion cancels.

    tf2 is loaded and listened to only once data comes in another frame: following /tf is not
    free, and an installation from PyPI has no tf2.
    """

    def __init__(self, node: ScenarioNode, base: str, quiet: bool = False):
        self._node, self._base, self._quiet = node, base, quiet
        self._buffer: Any = None
        self._waiting: collections.deque[_Waiting] = collections.deque(maxlen=MOST_WAITING)

    def resolve(self, header: Header, what: str, then: Callable[[pin.SE3], None]) -> None:
        """Call `then` with the place of the header's frame, now or from a later `catch_up`; or
        say why `what` is dropped. An empty frame_id stands for the base frame."""
        self._waiting.append(_Waiting(time.monotonic(), header, what, then))
        self.catch_up()

    def catch_up(self) -> None:
        """Deliver, in order, what can now be transformed."""
        while self._waiting:
            first = self._waiting[0]
            try:
                last_try = time.monotonic() - first.since > LONGEST_WAIT
                placement = self._look_up(first.header, last_try)
                if placement is None:
                    return
                first.then(placement)
            except InputError as error:
                if not self._quiet:
                    self._node.warn_rarely(first.what, f"dropped {first.what}: {error}")
            self._waiting.popleft()

    def _look_up(self, header: Header, last_try: bool) -> pin.SE3 | None:
        frame = header.frame_id.lstrip("/")
        if frame in ("", self._base):
            return pin.SE3.Identity()
        try:
            import tf2_ros
        except ImportError:
            raise InputError(
                f"it is in frame {frame!r}, not {self._base!r}, and tf2_ros is not installed"
            ) from None
        if self._buffer is None:
            self._listen(tf2_ros)
        try:
            found = self._buffer.lookup_transform(self._base, frame, Time.from_msg(header.stamp))
        except tf2_ros.TransformException as error:
            if last_try:
                raise InputError(f"no transform from frame {frame!r}: {one_line(error)}") from None
            return None
        return to_placement(found.transform.translation, found.transform.rotation)

    def _listen(self, tf2_ros: Any) -> None:
        from tf2_msgs.msg import TFMessage

        node, self._buffer = self._node, tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        if node.resolve_topic_name("tf") != node.resolve_topic_name("/tf"):  # an arm's own tree
            node.create_subscription(TFMessage, "tf", self._listener.callback, EVERY)
            node.create_subscription(
                TFMessage, "tf_static", self._listener.static_callback, STATUS_HISTORY
            )
