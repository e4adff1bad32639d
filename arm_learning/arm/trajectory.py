"""A motion of the joints in time."""

import bisect
import functools

import numpy as np

from arm_learning.settings import InputError

MIN_PIECE = 1e-3  # [s]: a shorter piece would turn the rounding of stamps into acceleration

# Coefficients of s^0..s^5 from (q, q', q'') at s = 0 and at s = 1.
_HERMITE = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0.5, 0, 0, 0],
        [-10, -6, -1.5, 10, -4, 0.5],
        [15, 8, 1.5, -15, 7, -1],
        [-6, -3, -0.5, 6, -3, 0.5],
    ]
)
_DERIVATIVE = np.diag(np.arange(1.0, 6.0), k=1)
_ORDERS = np.array([np.eye(6), _DERIVATIVE, _DERIVATIVE @ _DERIVATIVE])
_POWERS = np.arange(6.0)


class Trajectory:
    """Quintic pieces through knots, as joint_trajectory_controller interpolates them.

    `start` [s] is on the arm's clock and `offsets` (k,) [s] count from it. `knots` is
    (k, 3, n_joints): position, velocity and acceleration. Outside its span it keeps its end knots.
    """

    def __init__(self, start: float, offsets: np.ndarray, knots: np.ndarray):
        self.start, self.offsets, self.knots = start, offsets, knots
        self._offsets: list[float] = offsets.tolist()

    @classmethod
    def holding(cls, time: float, position: np.ndarray) -> "Trajectory":
        """At rest at `position`, (n_joints,) [rad], from `time` [s] on."""
        return cls(time, np.zeros(1), at_rest(position)[None])

    @classmethod
    def from_points(
        cls,
        start: float,
        offsets: np.ndarray,
        positions: np.ndarray,
        velocities: np.ndarray | None = None,
        accelerations: np.ndarray | None = None,
    ) -> "Trajectory":
        """Check a user's points, each array (k, n_joints), and fill in the derivatives that they
        leave out. Raises InputError unless they are finite, in order, and end at rest.
        """
        late = np.flatnonzero(~(np.diff(offsets) > 0))
        if late.size:
            raise InputError(f"times must increase, but point {late[0] + 2} is not the later one")
        if velocities is None:
            velocities = _slopes(positions, offsets)
        if accelerations is None:
            accelerations = _slopes(velocities, offsets)
        knots = np.stack([positions, velocities, accelerations], axis=1)
        broken = np.flatnonzero(~np.isfinite(knots).all(axis=(1, 2)))
        if broken.size:
            raise InputError(f"point {broken[0] + 1} is not finite")
        if np.abs(velocities[-1]).max() > 1e-6:
            raise InputError("a trajectory must end at rest")
        knots[-1, 1:] = 0.0
        return cls(start, offsets, knots)

    @property
    def end(self) -> float:
        """The time [s] of the last knot, on the arm's clock."""
        return self.start + self._offsets[-1]

    @property
    def goal(self) -> np.ndarray:
        """The last configuration, (n_joints,) [rad]."""
        return self.knots[-1, 0]

    @functools.cached_property
    def _polynomials(self) -> np.ndarray:
        """(k - 1, 3, n_joints, 6): each derivative, in powers of the time since the knot."""
        spans = np.diff(self.offsets)[:, None, None]
        scale = spans ** _POWERS[:3, None]
        ends = np.concatenate([self.knots[:-1] * scale, self.knots[1:] * scale], axis=1)
        coefficients = _HERMITE @ ends / spans ** _POWERS[:, None]
        return np.ascontiguousarray((_ORDERS @ coefficients[:, None]).swapaxes(2, 3))

    def at(self, time: float) -> np.ndarray:
        """Position, velocity and acceleration, (3, n_joints). Do not write to the result."""
        offset = time - self.start
        piece = bisect.bisect_right(self._offsets, offset) - 1
        if piece < 0 or piece == len(self._offsets) - 1:
            return self.knots[max(piece, 0)]
        return self._polynomials[piece].dot((offset - self._offsets[piece]) ** _POWERS)

    def sample(self, offsets: np.ndarray) -> np.ndarray:
        """`at` for many times, which count from `start`: (len(offsets), 3, n_joints)."""
        if len(self.offsets) == 1:
            return self.knots.repeat(len(offsets), axis=0)
        inside = np.clip(offsets, self.offsets[0], self.offsets[-1])
        pieces = np.searchsorted(self.offsets[1:-1], inside, side="right")
        powers = (inside - self.offsets[pieces])[:, None] ** _POWERS
        samples = np.einsum("kdjp,kp->kdj", self._polynomials[pieces], powers)
        samples[offsets >= self.offsets[-1]] = self.knots[-1]
        return samples

    def dense_offsets(self, per_piece: int = 8) -> np.ndarray:
        """Evenly spaced times within each piece: enough to find a quintic's peaks within 4%."""
        count = len(self.offsets)
        where = np.linspace(0, count - 1, per_piece * (count - 1) + 1)
        return np.interp(where, np.arange(count), self.offsets)

    def delayed(self, delay: float) -> "Trajectory":
        """The same motion, that much later [s]."""
        return Trajectory(self.start + delay, self.offsets, self.knots) if delay else self

    def after(self, time: float) -> "Trajectory":
        """What is left of the motion from `time` on."""
        ahead = self.offsets - (time - self.start)
        later = ahead > MIN_PIECE
        if not later.any():
            return Trajectory.holding(time, self.goal)
        knots = np.concatenate([self.at(time)[None], self.knots[later]])
        return Trajectory(time, np.append(0.0, ahead[later]), knots)


def at_rest(position: np.ndarray) -> np.ndarray:
    """The knot, (3, n_joints), that holds `position`."""
    knot = np.zeros((3, len(position)))
    knot[0] = position
    return knot


def _slopes(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    slopes = np.zeros_like(values)
    if len(values) > 2:
        slopes[1:-1] = np.gradient(values, offsets, axis=0)[1:-1]
    return slopes
