"""The benchmark plant: a worn arm with a payload, about which the controller is told nothing."""

import dataclasses
import functools
from typing import Any

import numpy as np

from arm_learning.arm.model import GRAVITY, load_arm
from arm_learning.control.feedback import MAX_BANDWIDTH
from arm_learning.experiments.arm_settings import ArmRunSettings

# All these values are invented. They are fixed, so that results stay comparable.
ANY_ARM = {
    "stribeck": 0.3,
    "ripple": 0.1,
    "friction_scatter": 0.02,
    "delay": 1,
    "actuator_lag": 0.004,
    "encoder_noise": 2e-5,
}
SIX_AXIS = {
    "rotor_inertia": (0.8, 0.8, 0.8, 0.15, 0.15, 0.15),
    "kp": (2000, 2000, 1000, 200, 200, 100),
    "friction": (8, 8, 6, 2, 2, 2),
    "damping": (6, 6, 4, 1.5, 1.5, 1.5),
    "payload": 2.5,
    "payload_offset": (0, 0, 0.18 - 0.0823),  # 0.18 m from the last joint
    "start": (0, -1.2, 1.4, -1.5, -1.2, 0),
}
# Another arm gets about the same as shares of its torque limits, and the automatic gains.
ROTOR_SHARE, FRICTION_SHARE, PAYLOAD_SHARE = 0.0053, 0.055, 0.16
VISCOUS_PER_COULOMB = 0.75  # [s/rad]
LARGEST_SAG = 0.02  # [rad] that friction or payload may cost a joint before learning


@functools.lru_cache(maxsize=8)
def with_plant_filled_in(settings: ArmRunSettings) -> ArmRunSettings:
    """The settings, with the benchmark plant's value for each that the user has left unset."""
    if settings.plant_name != "benchmark":
        return settings
    has_rotors = settings.backend == "builtin"
    fixed = settings.robot == "six_axis" and has_rotors and not (settings.base or settings.tip)
    preset: dict[str, Any] = dict(ANY_ARM)
    if settings.output_name != "trajectory":  # a position servo hides friction and payload
        preset |= SIX_AXIS if fixed else _scaled(settings, has_rotors)
    unset = {name: value for name, value in preset.items() if getattr(settings, name) in (None, ())}
    return dataclasses.replace(settings, **unset)


def _scaled(settings: ArmRunSettings, has_rotors: bool) -> dict[str, Any]:
    arm = load_arm(settings)
    arm.require_dynamics()
    rotors = np.zeros(arm.n_joints)
    if has_rotors and not settings.rotor_inertia:
        rotors = ROTOR_SHARE * arm.max_torque
    stiffness = MAX_BANDWIDTH**2 * (arm.mass_matrix(arm.home).diagonal() + rotors)
    friction = np.minimum(FRICTION_SHARE * arm.max_torque, LARGEST_SAG * stiffness)
    spare = np.minimum(PAYLOAD_SHARE * arm.max_torque, 2 * LARGEST_SAG * stiffness)
    return {
        "rotor_inertia": tuple(rotors.tolist()),
        "friction": tuple(friction.tolist()),
        "damping": tuple((VISCOUS_PER_COULOMB * friction).tolist()),
        "payload": min(float(np.min(spare / (GRAVITY * np.maximum(arm.levers, 1e-3)))), 100.0),
    }
