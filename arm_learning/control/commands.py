"""From the reference to the motion that a trajectory controller is sent."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.trajectory import MIN_PIECE, Trajectory, at_rest
from arm_learning.control.splicing import prepend, stop_along

WINDOW = 1.0  # [s] that a command follows the reference, before it brakes
SPACING = 0.02  # [s] between the points of a shifted motion, or one with torques
SHORTEST = 0.5  # [s]: ros2_control refuses a trajectory that has ended when it arrives
CATCH_UP = 0.1  # [s] of rest after a motion, for torque whose rate was limited


def shifted(arm: Arm, reference: Trajectory, shift: Trajectory | None, now: float) -> Trajectory:
    """reference + shift from `now` on. The shift takes no joint beyond where plans may go."""
    if shift is None:
        return reference
    offsets = _grid(max(reference.end, shift.end) - now)
    plain = reference.sample(offsets + (now - reference.start))
    knots = plain + shift.sample(offsets + (now - shift.start))
    lower, upper = np.minimum(arm.lower, plain[:, 0]), np.maximum(arm.upper, plain[:, 0])
    knots[:, 1:] *= ((lower <= knots[:, 0]) & (knots[:, 0] <= upper))[:, None]
    knots[:, 0] = np.clip(knots[:, 0], lower, upper)
    knots[-1, 1:] = 0.0
    return Trajectory(now, offsets, knots)


def next_window(arm: Arm, motion: Trajectory, now: float) -> Trajectory:
    """The next second of the motion, then a stop along its path: all that an arm does once
    nothing renews its command."""
    window = motion.after(now)
    if window.offsets[-1] > WINDOW + SHORTEST:
        return prepend(window, stop_along(arm, window, now + WINDOW))
    if window.offsets[-1] < SHORTEST - MIN_PIECE:
        knots = np.concatenate([window.knots, [at_rest(window.goal)]])
        return Trajectory(now, np.append(window.offsets, SHORTEST), knots)
    return window


def densely(motion: Trajectory) -> Trajectory:
    """The same motion, with knots so close that torque may be linear between them."""
    if (motion.knots == motion.knots[-1]).all():
        return motion
    offsets = _grid(motion.offsets[-1] + CATCH_UP)
    return Trajectory(motion.start, offsets, motion.sample(offsets))


def _grid(duration: float) -> np.ndarray:
    return SPACING * np.arange(max(int(duration / SPACING), 0) + 2)
