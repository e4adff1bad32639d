"""The box in which trials start, and the inverse kinematics that puts the tool there."""

import itertools
from collections.abc import Sequence

import numpy as np

from arm_learning.arm.kinematics import BatchKinematics
from arm_learning.arm.model import Arm
from arm_learning.settings import InputError

BUNDLED_REGIONS = {  # [m]
    "point_mass2": (-0.9, 0.9, 0.5, 1.4),
    "point_mass3": (0.6, 1.3, -0.6, 0.6, 0.2, 1.0),
}
WORST_CONDITION = 30.0  # of the Jacobian: near a singularity no finite pulse is right
WAYPOINTS = 10  # Newton steps along the line to a place; one long step could flip the elbow
REFINEMENTS = 4  # further steps once there, to converge
LARGEST_STEP = 0.5  # [rad] of one Newton step, which near a singularity has no bound


class Region:
    """A box of places that the tool can reach from the configuration `start` [rad].

    A place is the tool point's coordinates [m]: x, y and z, or two in a planar arm's plane.
    `bounds` has the lowest and highest value on each axis in turn. The box must be within the joint
    limits and clear of singularities, or `InputError` is raised.
    """

    def __init__(self, arm: Arm, start: np.ndarray, bounds: Sequence[float] = ()):
        if not 2 <= arm.n_joints == arm.dimensions:
            raise InputError(
                "ballistic needs two joints that move the tool in a plane or three in space, but "
                f"{arm.name} has {arm.n_joints} for {arm.dimensions} directions; choose another tip"
            )
        self._arm, self._kinematics, self._home = arm, BatchKinematics(arm), start
        jacobian, tip = arm.tip_jacobian(start), arm.tip_position(start)
        if not np.linalg.cond(jacobian) < WORST_CONDITION:
            raise InputError("start is a nearly singular configuration; give one with a bent elbow")
        self.axes = _axes(jacobian)  # (dimensions, 3)
        self._origin = tip - self.axes @ tip @ self.axes
        bounds = bounds or BUNDLED_REGIONS.get(arm.settings.robot) or self._around(self.axes @ tip)
        if len(bounds) != 2 * arm.n_joints or not np.less(bounds[::2], bounds[1::2]).all():
            raise InputError(
                f"region needs a lowest and a higher value on each of {arm.n_joints} axes, "
                f"got {list(bounds)}"
            )
        self.low, self.high = np.array(bounds[::2]), np.array(bounds[1::2])
        if (place := self._first_bad_place(self.low, self.high)) is not None:
            raise InputError(
                f"region: from start, the tool cannot get to {place.round(3).tolist()} within the "
                "joint limits and clear of singularities"
            )

    @property
    def bounds(self) -> list[float]:
        """The lowest and highest value [m] on each axis in turn, as in the setting `region`."""
        return np.column_stack([self.low, self.high]).ravel().tolist()

    def scaled(self, places: np.ndarray) -> np.ndarray:
        """Places as the map sees them: 0 at the centre, and 1 away from it at the corners."""
        return (2 * places - self.low - self.high) / np.linalg.norm(self.high - self.low)

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        """The inverse of `scaled`: places [m]."""
        return (scaled * np.linalg.norm(self.high - self.low) + self.low + self.high) / 2

    def in_space(self, places: np.ndarray) -> np.ndarray:
        """Places (..., dimensions) as points of the base frame (..., 3)."""
        return self._origin + places @ self.axes

    def configurations(self, places: np.ndarray) -> np.ndarray:
        """Inverse kinematics: (n, n_joints) [rad] for places (n, dimensions) [m].

        Only the set-up of a trial uses this; the map never sees a configuration.
        """
        return self._through_centre(self.low, self.high, places)

    def _through_centre(self, low: np.ndarray, high: np.ndarray, places: np.ndarray) -> np.ndarray:
        centre = self._track_line(self._home, (low + high)[None] / 2)[0]
        return self._track_line(centre, places)

    def _track_line(self, start: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Follow straight lines in small steps, which keeps the elbow on its side."""
        configurations = np.tile(start, (len(places), 1))
        for steps_left in [*range(WAYPOINTS, 0, -1), *[1] * REFINEMENTS]:
            here, jacobians = self._places(configurations)
            step = _solve(jacobians, (places - here) / steps_left)
            configurations += np.clip(step, -LARGEST_STEP, LARGEST_STEP)
        return configurations

    def _places(self, configurations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tips, columns = self._kinematics(configurations)
        return tips @ self.axes.T, self.axes @ columns.swapaxes(1, 2)

    def _first_bad_place(self, low: np.ndarray, high: np.ndarray) -> np.ndarray | None:
        """A point of a grid over the box that is unreachable, past a limit or singular, if any."""
        places = np.array(list(itertools.product(*np.linspace(low, high, 9).T)))
        configurations = self._through_centre(low, high, places)
        here, jacobians = self._places(configurations)
        arm = self._arm
        side = np.linalg.det(self._places(self._home[None])[1])
        good = (np.abs(here - places).max(axis=1) < 1e-6) & (side * np.linalg.det(jacobians) > 0)
        good &= ((arm.lower <= configurations) & (configurations <= arm.upper)).all(axis=1)
        good &= np.linalg.cond(jacobians) < WORST_CONDITION
        return None if good.all() else places[good.argmin()]

    def _around(self, place: np.ndarray) -> list[float]:
        """A square or cube around `place`, well inside the largest that the arm can cover."""
        half = float(self._arm.levers.max())
        while half > 1e-4 and self._first_bad_place(place - half, place + half) is not None:
            half *= 0.85
        return np.add.outer(place, [-0.8 * half, 0.8 * half]).ravel().tolist()


def _solve(jacobians: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """J'(J J')^-1 errors, slightly damped so that a singularity just fails to converge."""
    gram = jacobians @ jacobians.swapaxes(1, 2) + 1e-12 * np.eye(errors.shape[1])
    return (jacobians.swapaxes(1, 2) @ np.linalg.solve(gram, errors[..., None]))[..., 0]


def _axes(jacobian: np.ndarray) -> np.ndarray:
    """The base frame's axes; in a plane, the two that lie best in it, made to lie in it."""
    if jacobian.shape[1] == 3:
        return np.eye(3)
    normal = np.cross(*jacobian.T)
    normal /= np.linalg.norm(normal)
    flattened = np.delete(np.eye(3) - np.outer(normal, normal), np.abs(normal).argmax(), axis=0)
    return np.linalg.solve(np.linalg.cholesky(flattened @ flattened.T), flattened)
