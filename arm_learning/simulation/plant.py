"""A simulated arm: a physics engine behind drives and encoders."""

import collections
import copy
import importlib
import math
from typing import Protocol
from xml.etree.ElementTree import SubElement

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.urdf import spaced
from arm_learning.settings import InputError
from arm_learning.simulation.settings import ENGINES, PlantSettings

LONGEST_STEP = 0.002  # [s] of physics; a slower state rate takes several


class Engine(Protocol):
    """Rigid-body physics. It is made as `Engine(true_arm, start_pose, step_seconds)`."""

    position: np.ndarray
    velocity: np.ndarray

    def step(self, torque: np.ndarray) -> None:
        """Advance by one physics step."""

    def close(self) -> None: ...


class Plant:
    """`state` is what the encoders read; `step` applies one command for one period."""

    def __init__(
        self,
        arm: Arm,
        settings: PlantSettings,
        rng: np.random.Generator,
        engine: str = "builtin",
        compensates_gravity: bool = False,
    ):
        arm.require_dynamics()
        self._arm, self._settings, self._rng = arm, settings, rng
        self._compensates_gravity = compensates_gravity
        self.period = 1 / settings.rate
        self._substeps = math.ceil(self.period / LONGEST_STEP - 1e-9)
        module, _, name = ENGINES[engine].partition(":")
        self.engine: Engine = getattr(importlib.import_module(module), name)(
            true_arm(arm, settings), start_pose(arm, settings), self.period / self._substeps
        )
        self._late: collections.deque[np.ndarray] = collections.deque()
        self._steps = 0
        self._encoder_error = self._draw_encoder_error()
        self.state = self._read()

    def step(self, torque: np.ndarray) -> ArmState:
        if torque.shape != (self._arm.n_joints,) or not math.isfinite(sum(torque.tolist())):
            raise InputError(f"a command needs {self._arm.n_joints} finite torques, got {torque}")
        # The first command also fills the delay line, as if it had been streaming before.
        self._late.extend([torque.copy()] * (self._settings.delay + 1 - len(self._late)))
        torque = self._late.popleft()
        if self._compensates_gravity:
            torque = torque + self._arm.gravity_torque(self.engine.position)
        torque = np.minimum(np.maximum(torque, -self._arm.max_torque), self._arm.max_torque)
        for _ in range(self._substeps):
            self.engine.step(torque)
        self._steps += 1
        self.state = self._read()
        return self.state

    def close(self) -> None:
        self.engine.close()

    def _draw_encoder_error(self) -> np.ndarray:
        return self._rng.normal(0.0, self._settings.encoder_noise, self._arm.n_joints)

    def _read(self) -> ArmState:
        position, velocity = self.engine.position.copy(), self.engine.velocity.copy()
        if self._settings.encoder_noise:  # a drive takes its velocity from the same encoder
            earlier, self._encoder_error = self._encoder_error, self._draw_encoder_error()
            position += self._encoder_error
            velocity += (self._encoder_error - earlier) / self.period
        # Time starts at 1 s, because a stamp of zero means "now" in ROS.
        return ArmState(1.0 + self._steps * self.period, position, velocity)


def start_pose(arm: Arm, settings: PlantSettings) -> np.ndarray:
    pose = arm.per_joint("start", settings.start) if settings.start else arm.home
    for name, value, limits in zip(arm.joint_names, pose, arm.limits, strict=True):
        lower, upper = limits.hard
        if not lower <= value <= upper:
            raise InputError(f"start: {name} must be from {lower:g} to {upper:g}, got {value:g}")
    return pose


def true_arm(arm: Arm, settings: PlantSettings) -> Arm:
    """The arm as it really is: its description, plus the payload and friction that that lacks."""
    chain = copy.deepcopy(arm.chain)
    for name, values in (
        ("friction", arm.friction + arm.per_joint("friction", settings.friction)),
        ("damping", arm.damping + arm.per_joint("damping", settings.damping)),
    ):
        for joint, value in zip(chain.joints, values.tolist(), strict=True):
            joint.findall("dynamics")[0].set(name, repr(value))
    if settings.payload:
        inertial = SubElement(SubElement(chain.robot, "link", name="held_payload"), "inertial")
        SubElement(inertial, "mass", value=repr(settings.payload))
        moment = repr(0.4 * settings.payload * 0.03**2)  # a ball of 3 cm radius
        SubElement(
            inertial, "inertia", ixx=moment, iyy=moment, izz=moment, ixy="0", ixz="0", iyz="0"
        )
        grip = SubElement(chain.robot, "joint", name="held_payload_grip", type="fixed")
        SubElement(grip, "parent", link=chain.tip)
        SubElement(grip, "child", link="held_payload")
        SubElement(grip, "origin", xyz=spaced(list(arm.settings.tool_offset)))
    return Arm(chain, arm.settings)
