"""Trials on the builtin plant: from rest, one pulse, and the tool's velocity after it."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.experiments.ballistic.region import Region
from arm_learning.simulation.builtin import BuiltinEngine

SPEEDS = (0.2, 1.0)  # that are asked for, in half diagonals of the region a second


class Moves(NamedTuple):
    """n starts at rest, each with the tool velocity that is wanted from it."""

    places: np.ndarray  # (n, dimensions) [m]
    configurations: np.ndarray  # (n, n_joints) [rad]
    wanted: np.ndarray  # (n, dimensions) [m/s]


def draw_moves(region: Region, count: int, rng: np.random.Generator) -> Moves:
    """Uniformly random places in the region, directions, and speeds within `SPEEDS`."""
    places = rng.uniform(region.low, region.high, (count, len(region.low)))
    directions = rng.normal(size=places.shape)
    speeds = rng.uniform(*SPEEDS, count) * np.linalg.norm(region.high - region.low) / 2
    wanted = directions * (speeds / np.linalg.norm(directions, axis=1))[:, None]
    return Moves(places, region.configurations(places), wanted)


def model_impulses(arm: Arm, region: Region, moves: Moves) -> np.ndarray:
    """p = M J^-1 u, (n, n_joints) [N m s], from the URDF: exact until the mass changes."""
    return np.array(
        [
            arm.mass_matrix(q) @ np.linalg.solve(region.axes @ arm.tip_jacobian(q), wanted)
            for q, wanted in zip(moves.configurations, moves.wanted, strict=True)
        ]
    )


class TrialPlant:
    """A copy of the arm that is put at rest anywhere, and given one pulse of `pulse` [s].

    A pulse lasts one physics step. It adds to the gravity torque that held the arm, and no torque
    limit applies to it.
    """

    def __init__(self, described: Arm, region: Region, pulse: float):
        self._arm, self._axes = Arm(described.chain, described.settings), region.axes
        self._engine, self._pulse = BuiltinEngine(self._arm, described.home, pulse), pulse

    def change_mass(self, share: float, payload: float) -> None:
        """Scale each link's inertia by 1 + `share`, and add a point `payload` [kg] at the tool."""
        model = self._arm.model
        for joint, old in enumerate(list(model.inertias)):
            grown = pin.Inertia((1 + share) * old.mass, old.lever, (1 + share) * old.inertia)
            model.inertias[joint] = grown
        tool = model.frames[self._arm.tool_frame]
        held = pin.Inertia(payload, tool.placement.translation, np.zeros((3, 3)))
        model.inertias[tool.parentJoint] = model.inertias[tool.parentJoint] + held
        self._engine = BuiltinEngine(self._arm, self._arm.home, self._pulse)  # it copies the model

    def velocity(self, q: np.ndarray, impulse: np.ndarray) -> np.ndarray:
        """The tool's velocity [m/s] after `impulse` [N m s], from rest at `q` [rad]."""
        engine, arm = self._engine, self._arm
        engine.position, engine.velocity = q, np.zeros(len(q))
        engine.step(arm.gravity_torque(q) + impulse / self._pulse)
        return self._axes @ (arm.tip_jacobian(engine.position) @ engine.velocity)

    def errors(self, moves: Moves, impulses: np.ndarray) -> np.ndarray:
        """|achieved - wanted| / |wanted| for each move."""
        achieved = np.array(list(map(self.velocity, moves.configurations, impulses)))
        errors = np.linalg.norm(achieved - moves.wanted, axis=1)
        return errors / np.linalg.norm(moves.wanted, axis=1)
