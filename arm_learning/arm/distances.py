"""Distances between pairs of shapes, computed as seldom as their lower bounds allow.

A joint that turns by dq moves a shape by at most its lever times dq. So a bound is carried from one
configuration to the next, and a distance is computed only where its bound has run out.
"""

from collections.abc import Sequence

import coal
import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.shapes import Shape
from arm_learning.settings import InputError

Pair = tuple[int, int]  # indices of two shapes, of which the second is further out along the arm


def require_coal_in_pinocchio() -> None:
    """Raise InputError if Pinocchio cannot take coal's shapes. Its version does not tell: Jazzy's
    3.9 is built on hpp-fcl, while PyPI's and conda-forge's are built on coal."""
    try:
        pin.GeometryObject("probe", 0, pin.SE3.Identity(), coal.Sphere(1.0))
    except TypeError:
        raise InputError(
            f"Pinocchio {pin.__version__} is not built on coal; Jazzy's is from 4.0 on: "
            "sudo apt update && sudo apt install ros-jazzy-pinocchio"
        ) from None


class PairDistances:
    """Keeps a lower bound on each pair's distance. Arrays are (n_pairs,), in metres.

    `levers` (n_pairs, n_joints) [m/rad] bounds how fast each joint can close each pair.
    """

    def __init__(self, arm: Arm, shapes: Sequence[Shape], pairs: Sequence[Pair]):
        self._arm, self._data = arm, arm.model.createData()
        self.pairs = np.array(pairs, dtype=int).reshape(-1, 2)  # (n_pairs, 2)
        self._geometry = pin.GeometryModel()
        for index, shape in enumerate(shapes):
            shape.geometry.computeLocalAABB()
            self._geometry.addGeometryObject(
                pin.GeometryObject(str(index), shape.body, shape.placement, shape.geometry)
            )
        for pair in pairs:
            self._geometry.collisionPairs.append(pin.CollisionPair(*pair))
        self._results = pin.GeometryData(self._geometry)

        self._ball_radii = np.array([shape.geometry.aabb_radius for shape in shapes])
        self._ball_centres = [  # the floor's ball has no bound, and so no centre
            shape.geometry.aabb_center.copy() if np.isfinite(radius) else np.zeros(3)
            for shape, radius in zip(shapes, self._ball_radii, strict=True)
        ]
        levers = {outer: _levers(arm, shapes[outer]) for outer in {pair[1] for pair in pairs}}
        joints = np.arange(arm.n_joints)
        # The joints that carry both shapes do not change their distance.
        rows = [levers[outer] * (joints >= shapes[inner].body) for inner, outer in pairs]
        self.levers = np.reshape(rows, (len(pairs), arm.n_joints))

        self._q = arm.home  # at which the bounds hold
        self.bounds = np.full(len(pairs), -1.0)
        self._renewed = self.bounds.copy()  # what each bound was when it was last renewed

    def exact(self, q: np.ndarray, indices: Sequence[int]) -> np.ndarray:
        """The distances [m] of these pairs at `q`; negative where the shapes overlap."""
        self._place(q)
        return np.array([self._distance(index) for index in indices])

    def bounds_at(self, q: np.ndarray) -> np.ndarray:
        """What is known at `q` without computing any distance."""
        return self.bounds - self.levers @ np.abs(q - self._q)

    def find_too_close(self, q: np.ndarray, least: np.ndarray) -> int | None:
        """Move the bounds to `q`, and return a pair that is nearer than its `least`, if any is."""
        self.bounds, self._q = self.bounds_at(q), q.copy()
        if (self.bounds >= least).all():
            return None
        self._place(q)
        # Renew also the bounds that are half spent, or each would force a check of its own soon.
        due = np.flatnonzero(2 * self.bounds < least + np.maximum(self._renewed, least))
        if len(due) > len(self._ball_radii):  # or the balls cost more than they save
            due = self._renew_distant(due, least)
        for index in due.tolist():
            self.bounds[index] = self._renewed[index] = distance = self._distance(index)
            if distance < least[index]:
                return int(index)
        return None

    def _renew_distant(self, due: np.ndarray, least: np.ndarray) -> np.ndarray:
        """Bound at once the pairs whose enclosing balls are well apart. Returns the others."""
        centres = np.array(list(map(pin.SE3.act, self._results.oMg, self._ball_centres)))
        first, second = self.pairs[due].T
        radii = self._ball_radii[first] + self._ball_radii[second]
        apart = centres[first] - centres[second]
        gaps = np.sqrt(np.einsum("ij,ij->i", apart, apart)) - radii
        distant = gaps > radii + least[due]
        self.bounds[due[distant]] = self._renewed[due[distant]] = gaps[distant]
        return due[~distant]

    def _place(self, q: np.ndarray) -> None:
        pin.updateGeometryPlacements(self._arm.model, self._data, self._geometry, self._results, q)

    def _distance(self, index: int) -> float:
        return float(pin.computeDistance(self._geometry, self._results, index).min_distance)


def _levers(arm: Arm, shape: Shape) -> np.ndarray:
    """The furthest that a unit of each joint can move any point of the shape, (n_joints,)."""
    levers = np.zeros(arm.n_joints)
    centre = shape.placement.act(shape.geometry.aabb_center)
    reach = np.linalg.norm(centre) + shape.geometry.aabb_radius  # [m] from the joint in hand
    for joint in reversed(range(shape.body)):
        if arm.prismatic[joint]:
            levers[joint] = 1.0
            reach += max(abs(arm.hard_lower[joint]), abs(arm.hard_upper[joint]))
        else:
            levers[joint] = reach
        reach += np.linalg.norm(arm.model.jointPlacements[joint + 1].translation)
    return levers
