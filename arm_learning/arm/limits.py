"""Each joint's limits: from the URDF where it gives them, and cautious values where it does not."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from arm_learning.arm.urdf import number
from arm_learning.settings import InputError

# For a prismatic joint, each of these is scaled by `length_scale`.
MARGIN = 0.02  # [rad] that plans keep from a hard stop
ASSUMED_SPEED = 1.0  # [rad/s] where the URDF gives none
ASSUMED_RANGE = math.pi  # [rad] each way, where the URDF gives no stops


@dataclass(frozen=True)
class JointLimits:
    """One joint, in radians and N m (metres and N if it is prismatic)."""

    hard: tuple[float, float]  # the mechanical stops; infinite for a continuous joint
    declared: tuple[float, float]  # the stops, narrowed by the URDF's soft limits
    planned: tuple[float, float]  # where plans stay: also a margin away from the stops
    speed: float
    torque: float  # 0 if unknown
    missing: tuple[str, ...]  # which of "position", "velocity" and "effort" the URDF lacks


def length_scale(joint: Element) -> float:
    """What counts as one radian for this joint: 1 [rad], or 0.1 [m] if it is prismatic."""
    return 0.1 if joint.get("type") == "prismatic" else 1.0


def position_stops(joint: Element) -> tuple[float, float]:
    """The lower and upper limit [rad or m]; infinite if the joint is continuous or has none."""
    lower, upper = number(joint, "limit", "lower"), number(joint, "limit", "upper")
    is_blank = lower == upper == 0  # as exporters write when nobody filled them in
    if joint.get("type") == "continuous" or is_blank:
        return -math.inf, math.inf
    if lower >= upper:
        raise InputError(
            f"joint {joint.get('name')!r}: lower limit {lower} must be below upper {upper}; to "
            "lock a joint, make it fixed"
        )
    return lower, upper


def read_limits(joint: Element) -> JointLimits:
    """The limits of a moving <joint>."""
    scale = length_scale(joint)
    lower, upper = position_stops(joint)
    speed, torque = number(joint, "limit", "velocity"), number(joint, "limit", "effort")
    given = {
        "position": math.isfinite(lower) or joint.get("type") == "continuous",
        "velocity": speed > 0,
        "effort": torque > 0,
    }
    if not given["position"]:
        lower, upper = -ASSUMED_RANGE * scale, ASSUMED_RANGE * scale
    declared = _within_soft_limits(joint, lower, upper)
    margin = min(MARGIN * scale, (declared[1] - declared[0]) / 10)
    return JointLimits(
        hard=(lower, upper),
        declared=declared,
        planned=(max(declared[0], lower + margin), min(declared[1], upper - margin)),
        speed=speed if given["velocity"] else ASSUMED_SPEED * scale,
        torque=max(torque, 0.0),
        missing=tuple(name for name, known in given.items() if not known),
    )


def _within_soft_limits(joint: Element, lower: float, upper: float) -> tuple[float, float]:
    """The range, narrowed by <safety_controller> unless that would leave none of it."""
    soft_lower = max(lower, number(joint, "safety_controller", "soft_lower_limit"))
    soft_upper = min(upper, number(joint, "safety_controller", "soft_upper_limit"))
    if soft_lower < soft_upper and math.isfinite(lower):
        return soft_lower, soft_upper
    return lower, upper
