"""Changing the reference without a jump: joining a new trajectory on, and stopping."""

import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import MIN_PIECE, Trajectory, at_rest
from arm_learning.settings import InputError

STALE, PREMATURE = 1.0, 10.0  # [s] since a trajectory ended, and until it starts
SPEED_SLACK, ACCELERATION_SLACK = 1.1, 1.3  # room for catching up with a late trajectory
POSITION_SLACK = 1e-3  # [rad]
ROUNDING = 1.005  # by which a plan at a limit may exceed it between its knots
BRAKING_TICK = 0.02  # [s] between the knots of a stop
BRAKING_RAMP = 0.08  # [s] over which braking builds up and ends, so that torque does not jump


def splice(arm: Arm, old: Trajectory, new: Trajectory, now: float) -> Trajectory:
    """Follow `old` until `new` starts, then `new`. Where they differ, the difference fades out.

    Raises InputError if the result would break the arm's limits.
    """
    if new.end < now - STALE or new.start > now + PREMATURE:
        raise InputError(f"it is stamped {new.start:.3f} s, but the arm's clock reads {now:.3f} s")
    join = new.start if new.start > now + MIN_PIECE else now
    here = old.at(join)
    if arm.continuous.any():  # its sender may count whole turns from elsewhere
        knots = new.knots.copy()
        knots[:, 0] += arm.whole_turns(here[0] - new.at(join)[0])
        new = Trajectory(new.start, new.offsets, knots)
    if new.start + new.offsets[0] > join + MIN_PIECE:  # like ros2_control: lead to the first point
        offsets = np.append(0.0, new.offsets + (new.start - join))
        new = Trajectory(join, offsets, np.concatenate([here[None], new.knots]))
    new = new.after(join)
    rated_share = min(
        limits.speed / most for limits, most in zip(arm.limits, arm.max_speed, strict=True)
    )
    if rated_share < SPEED_SLACK:  # the slack is for catching up, and no licence to pass the rating
        _require_limits(arm, new, ROUNDING * rated_share)
    for patience in (1, 2, 4):
        joined = fade_into(arm, here, new, patience)
        problem = limit_violation(arm, joined, SPEED_SLACK, ACCELERATION_SLACK)
        if not problem:
            return prepend(old.after(now), joined) if join > now else joined
    raise InputError(problem)


def _require_limits(arm: Arm, trajectory: Trajectory, speed_slack: float) -> None:
    if problem := limit_violation(arm, trajectory, speed_slack, math.inf):
        raise InputError(problem)


def is_whole_move(arm: Arm, old: Trajectory, new: Trajectory, now: float) -> bool:
    """Whether `new` sets off from where `old` has come to rest, with none of it cut off."""
    gap = arm.difference(new.knots[0, 0], old.goal)
    on_time = old.end <= now <= new.start + new.offsets[0] + MIN_PIECE
    return len(new.offsets) > 1 and on_time and bool(np.abs(gap).max() < POSITION_SLACK)


def fade_into(arm: Arm, here: np.ndarray, new: Trajectory, patience: float = 1.0) -> Trajectory:
    """`new`, plus a quintic that starts at its difference from the knot `here` and ends at zero."""
    gap = here - new.knots[0]
    position, velocity, _ = np.abs(gap)
    if position.max() < 1e-5 and velocity.max() < 1e-3:
        return new
    # A quintic over T peaks at 1.88 d/T in speed and 5.77 d/T^2 in acceleration; take half of each.
    duration = patience * max(
        0.1,
        np.max(3.75 * position / arm.max_speed),
        np.sqrt(np.max(11.5 * position / arm.max_acceleration)),
        np.max(4.0 * velocity / arm.max_acceleration),
    )
    fade = Trajectory(new.start, np.array([0.0, duration]), np.array([gap, np.zeros_like(gap)]))
    offsets = np.sort(np.append(new.offsets[np.abs(new.offsets - duration) > MIN_PIECE], duration))
    return Trajectory(new.start, offsets, new.sample(offsets) + fade.sample(offsets))


def prepend(first: Trajectory, second: Trajectory) -> Trajectory:
    """`first` until `second` starts, which it must do from where `first` then is."""
    wait = second.start - first.start
    before = first.offsets < wait - MIN_PIECE / 2
    offsets = np.concatenate([first.offsets[before], wait + second.offsets])
    return Trajectory(first.start, offsets, np.concatenate([first.knots[before], second.knots]))


def limit_violation(
    arm: Arm, trajectory: Trajectory, speed_slack: float = 1.0, acceleration_slack: float = 1.0
) -> str:
    """The first limit that the motion breaks, in words, or "". It may start beyond a stop."""
    return first_violation(arm, trajectory, speed_slack, acceleration_slack)[1]


def first_violation(
    arm: Arm, trajectory: Trajectory, speed_slack: float = 1.0, acceleration_slack: float = 1.0
) -> tuple[float, str]:
    """`limit_violation`, with its offset [s]."""
    offsets = trajectory.dense_offsets()
    position, velocity, acceleration = trajectory.sample(offsets).swapaxes(0, 1)
    lower = np.minimum(arm.hard_lower, position[0]) - POSITION_SLACK
    upper = np.maximum(arm.hard_upper, position[0]) + POSITION_SLACK
    for name, values, low, high in (
        ("position", position, lower, upper),
        ("speed", np.abs(velocity), 0.0, speed_slack * arm.max_speed),
        ("acceleration", np.abs(acceleration), 0.0, acceleration_slack * arm.max_acceleration),
    ):
        within = (values >= low) & (values <= high)
        if not within.all():
            row, joint = np.argwhere(~within)[0]
            return offsets[row], (
                f"{arm.joint_names[joint]} would break its {name} limit, with "
                f"{values[row, joint]:.3g} at {offsets[row]:.2f} s"
            )
    return 0.0, ""


def stop_along(arm: Arm, trajectory: Trajectory, now: float, haste: float = 1.0) -> Trajectory:
    """Come to rest as soon as the limits allow, without leaving the path that was planned.

    The trajectory's own time s runs at a pace p = s' that falls from 1 to 0 at the rate b = -p':

        q' = v(s) p,    q'' = a(s) p^2 - v(s) b

    b is the most that keeps |q''| within the limit, or within what the path itself takes where
    that is more, so any motion can be stopped. A clock that runs slow needs `haste`, 1 / its rate.
    """
    left, tick, ramp = trajectory.after(now), BRAKING_TICK / haste, BRAKING_RAMP / haste
    progress, pace, braking = 0.0, 1.0, 0.0
    offsets, knots = [0.0], [left.knots[0]]
    while pace > 0.0:
        if progress >= left.offsets[-1]:
            return left
        if pace <= braking * ramp / 2:  # the last piece, in which braking eases off
            span, next_braking, next_pace = 2 * pace / braking, 0.0, 0.0
        else:
            ahead = left.at(now + progress + pace * tick)
            most = _hardest_braking(ahead, pace - braking * tick, haste * arm.max_acceleration)
            most = min(most, 1 / ramp)
            span, next_braking = tick, min(most, braking + most * tick / ramp)
            next_pace = pace - tick * (braking + next_braking) / 2
        progress += span * (pace - span * (2 * braking + next_braking) / 6)
        pace, braking = next_pace, next_braking
        position, velocity, acceleration = left.at(now + progress)
        offsets.append(offsets[-1] + span)
        knots.append(
            np.array([position, velocity * pace, acceleration * pace**2 - velocity * braking])
        )
    if offsets[-1] >= left.offsets[-1]:  # it was stopping anyway
        return left
    return Trajectory(now, np.array(offsets), np.array(knots))


def _hardest_braking(knot: np.ndarray, pace: float, max_acceleration: np.ndarray) -> float:
    """The largest b [1/s] with |a p^2 - v b| within each joint's limit."""
    _, velocity, acceleration = knot
    along = np.sign(velocity) * acceleration * pace**2
    limit = np.maximum(max_acceleration, 1.05 * np.abs(along))
    return float(np.min((limit + along) / np.maximum(np.abs(velocity), 1e-9)))


def stop_from(arm: Arm, state: ArmState) -> Trajectory:
    """Hold the measured pose; if the arm is moving, brake it first."""
    velocity = np.clip(state.velocity, -arm.max_speed, arm.max_speed)
    duration = 1.5 * float(np.max(np.abs(velocity) / arm.max_acceleration))
    if duration < 0.05:  # mere noise on the velocity
        return Trajectory.holding(state.time, state.position)
    lower = np.minimum(arm.hard_lower, state.position)
    upper = np.maximum(arm.hard_upper, state.position)
    end = np.clip(state.position + velocity * duration / 2, lower, upper)
    moving = at_rest(state.position)
    moving[1] = 2 * (end - state.position) / duration
    return Trajectory(state.time, np.array([0.0, duration]), np.array([moving, at_rest(end)]))
