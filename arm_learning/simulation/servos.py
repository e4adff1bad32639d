"""Simulated arms that take trajectories, and close their own feedback loop."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from arm_learning.arm.command import Command, ServoReport
from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.arm.urdf import add_ball_inertia, linked
from arm_learning.simulation.plant import Plant
from arm_learning.simulation.settings import PlantSettings

BANDWIDTH = 80.0  # [rad/s] of the position servo, which so trails by 25 ms
STRONG = 1e6  # [N m]
TorqueLaw = Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]


class TrajectoryPlayback:
    """What joint_trajectory_controller does with its trajectories, whoever sends them.

    A new one replaces the last with no blending, and is sampled at the present time. From there its
    clock runs at `scaling` times the arm's. The last point is held, its effort included.
    """

    def __init__(self, state: ArmState):
        self.scaling = 1.0
        self._last_given: Command | None = None
        self.hold(state)

    def hold(self, state: ArmState) -> None:
        """As on activation: rest at the measured position, with no feed-forward."""
        self.receive(Command(Trajectory.holding(state.time - 1e-3, state.position)))

    def receive(self, command: Command) -> None:
        """A message or an action goal."""
        self.command = command
        self._time: float | None = None  # [s] on its own clock, once it has been sampled

    def receive_once(self, command: Command | None) -> None:
        """A command that stands from state to state is one message."""
        if command is not None and command is not self._last_given:
            self._last_given = command
            self.receive(command)

    def update(self, time: float, period: float) -> None:
        """Begin the control cycle at `time` [s] on the arm's clock."""
        self._time = time if self._time is None else self._time + self.scaling * period
        motion = self.command.motion
        position, velocity, _ = motion.at(self._time)
        where = motion.start, self._time - motion.start, self.scaling
        self.report = ServoReport(time, *where, position, bool(velocity.any()))

    def desired(self, ahead: float = 0.0) -> np.ndarray:
        """Position, velocity and acceleration, `ahead` [s] of this cycle: (3, n_joints)."""
        assert self._time is not None
        return self.command.motion.at(self._time + ahead)

    def effort(self) -> np.ndarray | float:
        """The feed-forward of this cycle [N m]."""
        assert self._time is not None
        return 0.0 if self.command.effort is None else self.command.effort_at(self._time)


class EffortServo(Plant):
    """tau = the command's effort + feedback(q, e, e', period), once for each state."""

    def __init__(self, feedback: TorqueLaw, *plant: Any):
        super().__init__(*plant)
        self._feedback, self.playback = feedback, TrajectoryPlayback(self.state)

    def step(self, command: Command | None) -> ArmState:
        time, position, velocity, _ = self.state
        self.playback.receive_once(command)
        self.playback.update(time, self.period)
        desired = self.playback.desired()
        feedback = self._feedback(
            position, desired[0] - position, desired[1] - velocity, self.period
        )
        return super().step(self.playback.effort() + feedback)


class PositionServo(Plant):
    """q'' = w^2 (q_wanted - q) - 2 w q', whatever the load: it needs no inertias, and friction
    and payload do not show. Wanted positions take the place of a plant's torques.
    """

    def __init__(self, arm: Arm, settings: PlantSettings, rng: np.random.Generator, engine: str):
        unloaded: dict[str, Any] = dict.fromkeys(
            ("payload", "actuator_lag", "stribeck", "ripple", "friction_scatter")
        )
        settings = dataclasses.replace(settings, friction=(), damping=(), **unloaded)
        super().__init__(stand_in(arm), settings, rng, engine)
        self.playback = TrajectoryPlayback(self.state)

    def step(self, command: Command | None) -> ArmState:
        self.playback.receive_once(command)
        self.playback.update(self.state.time, self.period)
        return super().step(self.playback.desired(self.period)[0])

    def _drive(self, torque: np.ndarray) -> None:
        position, velocity = self.engine.position, self.engine.velocity
        acceleration = BANDWIDTH * (BANDWIDTH * (torque - position) - 2 * velocity)
        self.engine.step(self._arm.inverse_dynamics(position, velocity, acceleration))


def stand_in(arm: Arm) -> Arm:
    """The same kinematics with token inertias, no friction, and all the torque that it needs."""
    chain = copy.deepcopy(arm.chain)
    links = {link.get("name"): link for link in chain.robot.findall("link")}
    for joint in chain.joints:
        joint.findall("limit")[0].set("effort", repr(STRONG))
        joint.findall("dynamics")[0].attrib.update(friction="0", damping="0")
        link = links[linked(joint, "child")]
        for given in link.findall("inertial"):
            link.remove(given)
        add_ball_inertia(link)
    return Arm(chain, arm.settings)
