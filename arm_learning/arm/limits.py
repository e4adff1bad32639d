"""What each joint may do: from the URDF where it says, and cautious values where it does not."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from arm_learning.arm.urdf import number
from arm_learning.settings import InputError

MARGIN = 0.02  # [rad] kept from a hard stop; a sliding joint keeps a tenth of this, in metres
ASSUMED_SPEED = 1.0  # [rad/s] where the URDF gives none; a tenth of this for a sliding joint


@dataclass(frozen=True)
class JointLimits:
    """One joint, in radians and N m (metres and N if it slides)."""

    hard: tuple[float, float]  # the mechanical stops; infinite for a continuous joint
    declared: tuple[float, float]  # the stops, narrowed by the URDF's soft limits
    planned: tuple[float, float]  # where plans stay: also a margin away from the stops
    speed: float
    torque: float  # 0 if unknown
    missing: tuple[str, ...]  # which of "position", "velocity" and "effort" the URDF lacks


def read_limits(joint: Element) -> JointLimits:
    unit = 0.1 if joint.get("type") == "prismatic" else 1.0
    lower, upper, speed, torque = (
        number(joint, "limit", name) for name in ("lower", "upper", "velocity", "effort")
    )
    if joint.get("type") == "continuous":
        lower, upper = -math.inf, math.inf
    if lower > upper:
        raise InputError(f"joint {joint.get('name')!r}: lower limit {lower} is above upper {upper}")
    given = {"position": lower < upper, "velocity": speed > 0, "effort": torque > 0}
    if lower == upper:  # exporters write 0 and 0 when nobody filled them in
        lower, upper = lower - math.pi * unit, upper + math.pi * unit
    soft = [number(joint, "safety_controller", f"soft_{end}_limit") for end in ("lower", "upper")]
    declared = (max(lower, soft[0]), min(upper, soft[1]))
    if not (declared[0] < declared[1] and math.isfinite(lower)):
        declared = (lower, upper)
    margin = min(MARGIN * unit, (declared[1] - declared[0]) / 10)
    return JointLimits(
        hard=(lower, upper),
        declared=declared,
        planned=(max(declared[0], lower + margin), min(declared[1], upper - margin)),
        speed=speed if given["velocity"] else ASSUMED_SPEED * unit,
        torque=max(torque, 0.0),
        missing=tuple(name for name, known in given.items() if not known),
    )
