"""Trials on the builtin plant: from rest, one pulse, and the tool's velocity after it."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.experiments.ballistic.region import Region
from arm_learning.simulation.builtin import BuiltinEngine

SPEEDS = (0.2, 1.0)  # that are asked for, in half diagonals of the region a second


class Moves(NamedTuple):
    places: np.ndarray  # (n, dimensions) [m]
    poses: np.ndarray  # (n, n_joints) [rad]
    wanted: np.ndarray  # (n, dimensions) [m/s]


def draw_moves(region: Region, count: int, rng: np.random.Generator) -> Moves:
    places = rng.uniform(region.low, region.high, (count, len(region.low)))
    directions = rng.normal(size=places.shape)
    speeds = rng.uniform(*SPEEDS, count) * np.linalg.norm(region.high - region.low) / 2
    wanted = directions * (speeds / np.linalg.norm(directions, axis=1))[:, None]
    return Moves(places, region.poses(places), wanted)


def model_impulses(arm: Arm, region: Region, moves: Moves) -> np.ndarray:
    """M J^-1 u from the arm's description: the baseline, which is exact until the mass changes."""
    return np.array(
        [
            arm.mass_matrix(pose) @ np.linalg.solve(region.axes @ arm.tip_jacobian(pose), wanted)
            for pose, wanted in zip(moves.poses, moves.wanted, strict=True)
        ]
    )


class TrialPlant:
    """A pulse lasts one physics step. It adds to the torque that held the arm at rest, and no
    torque limit applies to it."""

    def __init__(self, described: Arm, region: Region, pulse: float):
        self._arm, self._axes = Arm(described.chain, described.settings), region.axes
        self._engine, self._pulse = BuiltinEngine(self._arm, described.home, pulse), pulse

    def change_mass(self, share: float, payload: float) -> None:
        model = self._arm.model
        for joint, old in enumerate(list(model.inertias)):
            grown = pin.Inertia((1 + share) * old.mass, old.lever, (1 + share) * old.inertia)
            model.inertias[joint] = grown
        tool = model.frames[self._arm.tool_frame]
        held = pin.Inertia(payload, tool.placement.translation, np.zeros((3, 3)))
        model.inertias[tool.parentJoint] = model.inertias[tool.parentJoint] + held
        self._engine = BuiltinEngine(self._arm, self._arm.home, self._pulse)  # it copies the model

    def velocity(self, pose: np.ndarray, impulse: np.ndarray) -> np.ndarray:
        """The tool's velocity [m/s] after `impulse` [N m s]."""
        engine, arm = self._engine, self._arm
        engine.position, engine.velocity = pose, np.zeros(len(pose))
        engine.step(arm.gravity_torque(pose) + impulse / self._pulse)
        return self._axes @ (arm.tip_jacobian(engine.position) @ engine.velocity)

    def errors(self, moves: Moves, impulses: np.ndarray) -> np.ndarray:
        """|achieved - wanted| / |wanted| for each move."""
        achieved = np.array([*map(self.velocity, moves.poses, impulses)])
        return np.linalg.norm(achieved - moves.wanted, axis=1) / np.linalg.norm(
            moves.wanted, axis=1
        )
