"""The two topics that a target is observed on."""

from collections.abc import Callable

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import PointStamped, PoseStamped

from arm_learning.nodes.common.base import EVERY, ScenarioNode
from arm_learning.nodes.common.frames import Frames, to_placement
from arm_learning.nodes.common.messages import from_point, stamp_or_now

OBSERVED, OBSERVED_POSE = "target/observed", "target/observed_pose"


def subscribe_observations(
    node: ScenarioNode,
    frames: Frames,
    observe: Callable[[float, np.ndarray, np.ndarray | None], None],
) -> None:
    """Calls `observe(stamp, point, rotation or None)` in the base frame."""

    def on_point(message: PointStamped) -> None:
        stamp, point = stamp_or_now(message.header), from_point(message.point)
        frames.resolve(
            message.header, "an observation", lambda frame: observe(stamp, frame.act(point), None)
        )

    def on_pose(message: PoseStamped) -> None:
        stamp = stamp_or_now(message.header)

        def then(frame: pin.SE3) -> None:
            pose = frame * to_placement(message.pose.position, message.pose.orientation)
            observe(stamp, pose.translation.copy(), pose.rotation.copy())

        frames.resolve(message.header, "an observation", then)

    node.create_subscription(PointStamped, OBSERVED, on_point, EVERY)
    node.create_subscription(PoseStamped, OBSERVED_POSE, on_pose, EVERY)
