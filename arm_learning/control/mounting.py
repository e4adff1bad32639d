"""Noticing that an arm hangs on a wall or a ceiling, although the settings put it on a floor."""

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import GRAVITY, Arm
from arm_learning.control.learning.samples import Sample

DIRECTIONS = np.concatenate([np.eye(3), -np.eye(3)]) + 0.0
UNEXPLAINED = 0.1  # norm of torque / limit: more than the friction of geared joints can hold
BETTER = 2.5  # how many times less another direction must leave unexplained
MASSES = (0.7, 1.5)  # of the description's


def mounting_problem(arm: Arm, sample: Sample) -> str:
    """In words, which other direction of gravity explains the torque of this sample; or ""."""
    needed = (sample.acting - arm.inverse_dynamics(*sample.measured)) / arm.max_torque
    if needed.dot(needed) < UNEXPLAINED**2:
        return ""
    position = sample.measured[0]
    as_described = arm.gravity_torque(position) / arm.max_torque
    needed += as_described
    payload = -arm.model.gravity.linear.dot(arm.tip_jacobian(position)) / arm.max_torque
    loads = np.column_stack([as_described, payload])
    amounts = np.maximum(np.linalg.lstsq(loads, needed, rcond=None)[0], 0.0)
    misfit_as_set = np.linalg.norm(needed - loads.dot(amounts))

    # Gravity torque is -m J' g, with the Jacobian of the centre of mass.
    jacobian = pin.jacobianCenterOfMass(arm.model, arm.model.createData(), position).reshape(3, -1)
    weight = GRAVITY * pin.computeTotalMass(arm.model)
    torques = -weight * DIRECTIONS.dot(jacobian) / arm.max_torque
    scales = np.clip(torques.dot(needed) / ((torques**2).sum(axis=1) + 1e-12), *MASSES)
    misfits = np.linalg.norm(needed - scales[:, None] * torques, axis=1)
    if misfit_as_set < max(UNEXPLAINED, BETTER * misfits.min()):
        return ""
    direction = ", ".join(f"{each:g}" for each in DIRECTIONS[misfits.argmin()])
    return f"the arm hangs as on a wall or a ceiling; set gravity_direction, such as [{direction}]"
