"""The topics of `reach`, and the conversions for both ends of each."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from std_msgs.msg import Float64MultiArray, Header, MultiArrayDimension

from arm_learning.estimation.target import Estimate, Orientation
from arm_learning.nodes.common.base import EVERY, ScenarioNode
from arm_learning.nodes.common.frames import Frames, to_placement, to_pose
from arm_learning.nodes.common.messages import doubles, from_point, stamp_or_now, to_point, to_stamp
from arm_learning.simulation.sensor import FinishedTrial

OBSERVED = "target/observed"
OBSERVED_POSE = "target/observed_pose"
TRUE_TARGET = "target/true"
ESTIMATE = "target/estimate"
PROBABILITIES = "automata/probabilities"
UNKNOWN_VARIANCE = 1e6  # [rad^2] of an orientation that is not observed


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


def estimate_message(estimate: Estimate, frame: str) -> PoseWithCovarianceStamped:
    """The estimate, with its covariance as (6, 6): position [m^2], then orientation [rad^2]."""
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


def estimate_from_message(
    message: PoseWithCovarianceStamped,
) -> tuple[np.ndarray, np.ndarray, Orientation | None]:
    """The position (3,) [m], its covariance (3, 3) [m^2], and the orientation if that is known."""
    pose, covariance = message.pose.pose, message.pose.covariance.reshape(6, 6)
    orientation = None
    if covariance[3, 3] < UNKNOWN_VARIANCE:
        rotation = to_placement(pose.position, pose.orientation).rotation.copy()
        orientation = Orientation(rotation, covariance[3:, 3:])
    return from_point(pose.position), covariance[:3, :3], orientation


def probabilities_message(sweeps: np.ndarray) -> Float64MultiArray:
    """The automata's probabilities, (sweeps, joints, actions), with that layout."""
    message = Float64MultiArray(data=doubles(sweeps.ravel()))
    for axis, label in enumerate(("sweep", "joint", "action")):
        size, stride = sweeps.shape[axis], math.prod(sweeps.shape[axis:])
        message.layout.dim.append(MultiArrayDimension(label=label, size=size, stride=stride))
    return message


def trial_values(trial: FinishedTrial) -> dict[str, Any]:
    """A finished trial, as values of the sensor's status."""
    values = {"end_s": trial.time, "true_m": trial.true.tolist(), "floor_m": trial.noise_floor}
    if trial.rotation is not None:
        values["rotation"] = trial.rotation.ravel().tolist()
        values["floor_rad"] = trial.angle_noise_floor
    return values


def trial_from_values(values: dict[str, str]) -> FinishedTrial:
    """The inverse of `trial_values`, from the text of a status message."""
    true = np.array(json.loads(values["true_m"]))
    trial = FinishedTrial(float(values["end_s"]), true, float(values["floor_m"]))
    if "rotation" not in values:
        return trial
    rotation = np.reshape(json.loads(values["rotation"]), (3, 3))
    return trial._replace(rotation=rotation, angle_noise_floor=float(values["floor_rad"]))
