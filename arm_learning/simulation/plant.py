"""A simulated arm: a physics engine behind drives and encoders."""

import collections
import copy
import dataclasses
import math
from collections.abc import Callable
from typing import Any, Protocol
from xml.etree.ElementTree import SubElement

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.urdf import add_ball_inertia, spaced
from arm_learning.settings import InputError
from arm_learning.simulation.settings import ENGINES, PlantSettings
from arm_learning.simulation.wear import Wear

LONGEST_STEP = 0.002  # [s] of physics, for accuracy; a slower state rate takes several


class Engine(Protocol):
    """Rigid-body physics. To add a plant, write one of these and name it in `ENGINES`.

    It is made as `Engine(arm, start, step)`: the arm as it really is, its configuration (n_joints,)
    [rad], and the length of a physics step [s].
    """

    position: np.ndarray  # (n_joints,) [rad]
    velocity: np.ndarray  # (n_joints,) [rad/s]

    def step(self, torque: np.ndarray, more_friction: np.ndarray | None = None) -> None:
        """Advance by one physics step, with any Coulomb friction [N m] beyond the arm's own."""

    def close(self) -> None:
        """Release whatever the engine holds."""


class Diverged(InputError):
    """The simulation's state is no longer finite, so no later command can help."""


class Plant:
    """An `Engine` behind a delay, a torque limit, a first-order lag, wear and noisy encoders.

    `state` is what the encoders read; `step` applies one command for one `period` [s].
    """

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
        self._engine_type: Callable[[Arm, np.ndarray, float], Engine] = ENGINES.load(engine)
        self._pickup_step = round(settings.payload_time * settings.rate)
        at_first = dataclasses.replace(settings, payload=0.0) if self._pickup_step else settings
        truth = true_arm(arm, at_first)
        self._substep = self.period / self._substeps
        self.engine: Engine = self._engine_type(
            truth, start_configuration(arm, settings), self._substep
        )
        worn = settings.stribeck or settings.ripple or settings.friction_scatter
        self._wear = Wear(truth, settings, rng.spawn(1)[0]) if worn else None
        lag = settings.actuator_lag
        self._lag_memory = math.exp(-self._substep / lag) if lag else 0.0
        self._drive_torque: np.ndarray | None = None
        self._delay_line: collections.deque[np.ndarray] = collections.deque()
        self._steps = 0
        self._encoder_error = self._draw_encoder_error()
        self.state = self._read()

    def step(self, command: Any) -> ArmState:
        """The command is a torque, (n_joints,) [N m]; a servo takes its own kind."""
        torque: np.ndarray = command
        if torque.shape != (self._arm.n_joints,) or not math.isfinite(sum(torque.tolist())):
            raise InputError(f"a command needs {self._arm.n_joints} finite torques, got {torque}")
        # The first command also fills the delay line, as if it had been streaming before.
        while len(self._delay_line) <= (self._settings.delay or 0):
            self._delay_line.append(torque.copy())
        torque = self._delay_line.popleft()
        if self._compensates_gravity:
            torque = torque + self._arm.gravity_torque(self.engine.position)
        torque = np.minimum(np.maximum(torque, -self._arm.max_torque), self._arm.max_torque)
        for _ in range(self._substeps):
            self._drive(torque)
        if not math.isfinite(sum(self.engine.velocity.tolist())):
            raise Diverged(
                f"the simulation diverged at {self.state.time:.2f} s; links this light need "
                "rotor_inertia, or a higher rate"
            )
        self._steps += 1
        if self._steps == self._pickup_step:
            self.hold_payload(self._settings.payload or 0.0)
        self.state = self._read()
        return self.state

    def step_braked(self) -> ArmState:
        """One period in which brakes hold the arm, as they do while no controller is active."""
        self.engine.velocity[:] = 0.0
        self._steps += 1
        self.state = self._read()
        return self.state

    def close(self) -> None:
        """Release the engine."""
        self.engine.close()

    def hold_payload(self, mass: float) -> None:
        """From now on the tool holds this mass [kg], which moves with it. Not in Gazebo."""
        truth = true_arm(self._arm, dataclasses.replace(self._settings, payload=mass))
        old = self.engine
        self.engine = self._engine_type(truth, old.position, self._substep)
        self.engine.velocity = old.velocity
        old.close()

    def _drive(self, torque: np.ndarray) -> None:
        if self._lag_memory and self._drive_torque is not None:
            torque = torque + self._lag_memory * (self._drive_torque - torque)
        self._drive_torque = torque
        if self._wear is None:
            self.engine.step(torque)
        else:
            engine = self.engine
            more, friction = self._wear.torques(engine.position, engine.velocity, self._substep)
            engine.step(torque + more, friction)

    def _draw_encoder_error(self) -> np.ndarray:
        return self._rng.normal(0.0, self._settings.encoder_noise or 0.0, self._arm.n_joints)

    def _read(self) -> ArmState:
        position, velocity = self.engine.position.copy(), self.engine.velocity.copy()
        if self._settings.encoder_noise:  # a drive takes its velocity from the same encoder
            earlier, self._encoder_error = self._encoder_error, self._draw_encoder_error()
            position += self._encoder_error
            velocity += (self._encoder_error - earlier) / self.period
        # Time starts at 1 s, because a stamp of zero means "now" in ROS.
        return ArmState(1.0 + self._steps * self.period, position, velocity)


def start_configuration(arm: Arm, settings: PlantSettings) -> np.ndarray:
    """The setting `start`, or else `arm.home`: (n_joints,) [rad]. Refuses one past a stop."""
    q = arm.per_joint("start", settings.start) if settings.start else arm.home
    for name, value, limits in zip(arm.joint_names, q, arm.limits, strict=True):
        lower, upper = limits.hard
        if not lower <= value <= upper:
            raise InputError(f"start: {name} must be from {lower:g} to {upper:g}, got {value:g}")
    return q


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
        link = SubElement(chain.robot, "link", name="held_payload")
        add_ball_inertia(link, settings.payload, 0.4 * settings.payload * 0.03**2)  # 3 cm radius
        grip = SubElement(chain.robot, "joint", name="held_payload_grip", type="fixed")
        SubElement(grip, "parent", link=chain.tip)
        SubElement(grip, "child", link="held_payload")
        place = np.add(arm.settings.tool_offset, settings.payload_offset or 0.0)
        SubElement(grip, "origin", xyz=spaced(place.tolist()))
    return Arm(chain, arm.settings)
