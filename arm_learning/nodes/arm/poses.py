"""Messages that hold a rotation. They need Pinocchio, which the octopus's nodes do without."""

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import Pose, PoseWithCovarianceStamped, Quaternion, Vector3
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from arm_learning.estimation.target import Estimate
from arm_learning.nodes.common.markers import Colour, new_marker
from arm_learning.nodes.common.messages import to_point, to_stamp

UNKNOWN_VARIANCE = 1e6  # [rad^2]


def to_pose(position: np.ndarray, rotation: np.ndarray) -> Pose:
    x, y, z, w = pin.Quaternion(rotation).normalized().coeffs().tolist()
    return Pose(position=to_point(position), orientation=Quaternion(x=x, y=y, z=z, w=w))


def estimate_message(estimate: Estimate, frame: str) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped(
        header=Header(stamp=to_stamp(estimate.time), frame_id=frame)
    )
    message.pose.pose.position = to_point(estimate.position)
    covariance = UNKNOWN_VARIANCE * np.eye(6)
    covariance[:3, :3] = estimate.covariance
    if estimate.orientation is not None:
        message.pose.pose = to_pose(estimate.position, estimate.orientation.rotation)
        covariance[3:, 3:] = estimate.orientation.covariance
    message.pose.covariance = covariance.ravel()
    return message


def ellipsoid_marker(
    name: str, frame: str, centre: np.ndarray, covariance: np.ndarray, colour: Colour
) -> Marker:
    """Three standard deviations of a Gaussian, and never too small to draw."""
    marker = new_marker(name, frame, Marker.SPHERE, colour)
    if not (np.isfinite(centre).all() and np.isfinite(covariance).all()):
        marker.action = Marker.DELETE
        return marker
    variances, axes = np.linalg.eigh(covariance)
    marker.pose = to_pose(centre, axes * np.linalg.det(axes))
    x, y, z = (2 * 3 * np.sqrt(np.maximum(variances, 1e-7))).tolist()
    marker.scale = Vector3(x=x, y=y, z=z)
    return marker
