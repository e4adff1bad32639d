"""A smooth trajectory from rows of positions, which never strays from the span of its rows.

Rows under DENSE apart are samples of a motion: they are smoothed within their own jitter. Other
rows are waypoints, which it passes through. One table may hold both.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from arm_learning.arm.denoising import smooth
from arm_learning.arm.trajectory import MIN_PIECE, Trajectory

DENSE = 0.2  # [s]
KNOT_SPACING = 0.04  # [s] at least; between closer knots, rounding would read as acceleration
FEWEST_SAMPLES = 4  # knots in a stretch of samples; fewer count as waypoints
JITTER_DEVIATIONS = 3.0  # the jitter, in standard deviations of the rows' noise
CREST = 1e-3  # [rad] by which sampled motion may pass its rows where it turns round between two
EASING = 1.0  # [rad/s^2] with which to start or stop a recording that is in motion
LONGEST_RAMP = 1.0  # [s] for that
PARTS = 8  # of a piece, each bounded on its own, which is tighter than bounding the whole
PASSES = 8  # of limiting only the pieces that stray, before limiting all


class Interpolation(NamedTuple):
    trajectory: Trajectory  # from time 0, at rest at both ends
    row_times: np.ndarray  # (T,) [s] at which it passes each row
    jitter: np.ndarray  # (n_joints,) [rad]: the most that any stretch of samples has


def interpolate(times: np.ndarray, positions: np.ndarray, scale: np.ndarray) -> Interpolation:
    """The trajectory through `positions` (T, n_joints), at `times` (T,) [s], which increase from 0
    to at least MIN_PIECE. `scale` (n_joints,) is what counts as a radian for each joint.

    Between two knots, each joint stays within the span of the rows from the one to the other, plus
    their jitter, plus CREST where samples turn round.
    """
    rows = _thinned(times)
    knots = np.zeros((len(rows), 3, positions.shape[1]))
    knots[:, 0] = positions[rows]
    with np.errstate(over="ignore"):  # a vanishing slope gives the velocity 0
        knots[:, 1] = PchipInterpolator(times[rows], knots[:, 0])(times[rows], 1)
    jitter = np.zeros((len(rows) - 1, positions.shape[1]))  # of each piece
    crest = np.zeros_like(jitter)
    row_times = times.copy()
    for first, last in _stretches(times[rows]):
        samples, span = slice(rows[first], rows[last] + 1), slice(first, last + 1)
        knots[span], noise = smooth(times[samples], positions[samples], times[rows[span]], scale)
        touched = slice(max(first - 1, 0), last + 1)  # its end rows also bound the pieces beyond
        jitter[touched] = np.maximum(jitter[touched], JITTER_DEVIATIONS * noise)
        crest[first:last] = CREST * scale * (knots[first:last, 1] * knots[span][1:, 1] < 0)
        _ease_ends(row_times, rows, knots, first, last, EASING * scale)
    knots[[0, -1], 1:] = 0.0
    ends = positions[rows[1:]]
    lower = np.minimum(np.minimum.reduceat(positions[:-1], rows[:-1]), ends) - jitter - crest
    upper = np.maximum(np.maximum.reduceat(positions[:-1], rows[:-1]), ends) + jitter + crest
    trajectory = _confined(row_times[rows], knots, lower, upper)
    return Interpolation(trajectory, row_times, jitter.max(axis=0))


def through_states(
    times: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray,
    accelerations: np.ndarray | None,
) -> Trajectory:
    """The trajectory through points that state their own velocities, each (T, n_joints). Where they
    lack accelerations, samples take them from the velocities, and waypoints have none."""
    rows = _thinned(times)
    knots = np.stack([positions[rows], velocities[rows], 0 * positions[rows]], axis=1)
    if accelerations is not None:
        knots[:, 2] = accelerations[rows]
    else:
        for first, last in _stretches(times[rows]):
            span = slice(first, last + 1)
            knots[span, 2] = np.gradient(knots[span, 1], times[rows[span]], axis=0)
    knots[[0, -1], 1:] = 0.0
    return Trajectory(0.0, times[rows], knots)


def _thinned(times: np.ndarray) -> np.ndarray:
    """The indices of the rows that get a knot: KNOT_SPACING apart, but also at both ends of the
    table and of each longer interval, unless those are under MIN_PIECE apart."""
    breaks = np.flatnonzero(np.diff(times) >= 2 * KNOT_SPACING)
    spacing, kept = 0.999 * KNOT_SPACING, []
    for first, last in zip([0, *(breaks + 1)], [*breaks, len(times) - 1], strict=True):
        kept.append(first)
        index = times.searchsorted(times[first] + spacing)
        while index < last and times[last] - times[index] >= spacing:
            kept.append(index)
            index = times.searchsorted(times[index] + spacing)
        if times[last] - times[first] >= MIN_PIECE:
            kept.append(last)
    kept[-1] = len(times) - 1
    return np.array(kept)


def _stretches(offsets: np.ndarray) -> list[tuple[int, int]]:
    """The first and last knot of each stretch of samples."""
    is_dense = np.diff(offsets) < 0.999 * DENSE
    edges = np.flatnonzero(np.diff(is_dense, prepend=False, append=False)).reshape(-1, 2)
    return [(first, last) for first, last in edges.tolist() if last - first + 1 >= FEWEST_SAMPLES]


def _ease_ends(
    row_times: np.ndarray,
    rows: np.ndarray,
    knots: np.ndarray,
    first: int,
    last: int,
    easing: np.ndarray,
) -> None:
    """Where a stretch starts or ends in motion that the rows beyond do not carry on, slow its time
    so that it starts or ends at rest on the same path. Changes `row_times` and `knots`.

    Over a ramp of duration T, the recording's own time s runs at the pace s' = t / T:

        s = t^2 / (2 T),    q' = v s',    q'' = a s'^2 + v / T
    """
    for end, inward in ((first, 1), (last, -1)):
        offsets, velocity = row_times[rows], knots[end, 1]
        beyond = end - inward
        carried = np.zeros_like(velocity)  # the speed that the next piece can take over
        if 0 <= beyond < len(rows):
            slope = (knots[beyond, 0] - knots[end, 0]) / (offsets[beyond] - offsets[end])
            carried = np.maximum(2.5 * slope * np.sign(velocity), 0.0)
        # Losing a speed v within one quintic piece of duration h takes an acceleration of 4 v / h.
        piece = abs(offsets[end + inward] - offsets[end])
        if (4 * (np.abs(velocity) - carried) / piece < easing).all():
            continue
        ramp = min(float(np.max(np.abs(velocity) / easing)), LONGEST_RAMP)
        ramp = min(max(ramp, 6 * piece), offsets[last] - offsets[first])
        distance = inward * (row_times - offsets[end])  # [s] into the stretch
        eased = np.sqrt(2 * ramp * np.clip(distance, 0.0, ramp / 2))
        row_times += inward * (eased - np.clip(distance, 0.0, ramp / 2))
        row_times -= row_times[0]
        ramping = (distance[rows] >= 0) & (distance[rows] < ramp / 2)
        pace = eased[rows][ramping, None] / ramp
        knots[ramping, 2] = knots[ramping, 2] * pace**2 + inward * knots[ramping, 1] / ramp
        knots[ramping, 1] *= pace
        knots[end, 2] = 0.0


def _confined(
    offsets: np.ndarray, knots: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> Trajectory:
    """The trajectory through the knots (k, 3, n_joints), changed only as needed to keep each piece
    within its bounds, (k - 1, n_joints)."""
    for side in (slice(None, -1), slice(1, None)):
        knots[side, 0] = np.clip(knots[side, 0], lower, upper)
    limited = _limited(offsets, knots, lower, upper)
    for _ in range(PASSES):
        trajectory = Trajectory(0.0, offsets, knots)
        strays = _strays(trajectory, lower, upper)
        if not strays.any():
            return trajectory
        at_knots = np.pad(strays, ((0, 1), (0, 0))) | np.pad(strays, ((1, 0), (0, 0)))
        knots = np.where(at_knots[:, None], limited, knots)
    return Trajectory(0.0, offsets, limited)


def _strays(trajectory: Trajectory, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Whether each joint leaves its bounds in each piece, (k - 1, n_joints)."""
    offsets = trajectory.dense_offsets(PARTS)
    position, velocity, acceleration = trajectory.sample(offsets).swapaxes(0, 1)
    spans = np.diff(offsets)[:, None]
    points = []  # the Bezier points of each part of each piece: see `_limited`
    for end, span in ((slice(None, -1), spans), (slice(1, None), -spans)):
        q, step = position[end], velocity[end] * span / 5
        points += [q, q + step, q + 2 * step + acceleration[end] * span**2 / 20]
    by_piece = np.reshape(points, (6, len(lower), PARTS, -1))
    return (by_piece.min(axis=(0, 2)) < lower - 1e-9) | (by_piece.max(axis=(0, 2)) > upper + 1e-9)


def _limited(
    offsets: np.ndarray, knots: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The knots with velocities and accelerations so clipped that no piece can leave its bounds.

    A quintic lies within the span of its Bezier points. Those beside a knot (q, v, a) are
    q + v h / 5 and q + 2 v h / 5 + a h^2 / 20, with h the piece's duration, negated at its end.
    """
    limited, spans = knots.copy(), np.diff(offsets)[:, None]
    sides = [(limited[:-1], spans), (limited[1:], -spans)]
    for side, span in sides:
        reach = 2.5 * (np.array([lower, upper]) - side[:, 0]) / span
        side[:, 1] = np.clip(side[:, 1], reach.min(axis=0), reach.max(axis=0))
    for side, span in sides:
        low, high = 20 * (np.array([lower, upper]) - side[:, 0] - 0.4 * side[:, 1] * span) / span**2
        side[:, 2] = np.clip(side[:, 2], low, high)
    return limited
