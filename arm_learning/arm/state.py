"""The measured state of an arm, from joint readings as drivers really send them."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arm_learning.arm.model import Arm

TURN = 2 * np.pi
ENCODER_SLACK = 0.02  # [rad] by which noise, backlash and uneven stamps may part two readings
LEAST_RATED_SPEED = 2.0  # [rad/s]: a URDF may understate a joint's speed, or leave it out
ABSURD_SPEED = 100.0  # [rad/s]
FROZEN_SPEED = 0.05  # [rad/s]; a slower arm may repeat the readings of a coarse encoder
LONG_GAP = 0.1  # [s] between states, after which one reading is not enough to place the arm
LASTING_JUMP = 1.0  # [s]
SMOOTHING = 0.002  # [s]: it tames encoder steps, and stamps that arrive microseconds apart
MOST_LAYOUTS = 16  # orders of names that are remembered, against a driver that shuffles them


class ArmState(NamedTuple):
    """The joints' positions and velocities at one time."""

    time: float  # [s] on the arm's clock
    position: np.ndarray  # (n_joints,) [rad], in chain order
    velocity: np.ndarray  # (n_joints,) [rad/s]
    estimated: bool = False  # whether the velocity is from positions, and so a little late


class StateReader:
    """The one check on joint states: every node and loop reads them through it.

    It merges messages that each name some of the arm's joints, unwraps continuous joints, and
    estimates missing velocities. What the arm cannot have done is no data: a jump, or a moving arm
    whose readings repeat bit for bit.
    """

    def __init__(self, arm: Arm):
        self._joint_names = arm.joint_names
        self._whole_turns = arm.whole_turns if arm.continuous.any() else None
        self._rated_speed = np.maximum([each.speed for each in arm.limits], LEAST_RATED_SPEED)
        self._credible_speed = 2 * float(self._rated_speed.min())  # [rad/s], with no more ado
        self._layouts: dict[tuple[str, ...], tuple[list[int], list[int]]] = {}
        self._parts = np.full((2, arm.n_joints), np.nan)  # positions and velocities, as they come
        self._awaited = np.ones(arm.n_joints, dtype=bool)
        self._previous: ArmState | None = None
        self._period = 0.0  # [s] between states, averaged
        self._was_moving = False  # whether the last state's positions were new
        self._has_been_read = False  # false while all positions have been zero, as drivers start
        self._stray: ArmState | None = None  # the last of a run of readings from elsewhere
        self._stray_until = 0.0  # [s] after which that run is believed
        self.refused = False  # whether the last message was the arm's, but no data
        self.problem = ""  # why the last message that gave no state did not

    def read(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> ArmState | None:
        """The state, if this message completes one that the arm can be in."""
        joints, columns = self._layout(tuple(names))
        self.refused = False
        if len(joints) and len(positions) != len(names):
            return self._refuse(f"it has {len(positions)} positions for {len(names)} names")
        if len(velocities) != len(names):
            velocities = [math.nan] * len(names)
        if len(joints) == len(self._joint_names):
            return self._check(
                time, [positions[i] for i in columns], [velocities[i] for i in columns]
            )
        if len(joints):
            self._parts[:, joints] = np.array([positions, velocities])[:, columns]
            self._awaited[joints] = False
        if self._awaited.any():
            absent = ", ".join(itertools.compress(self._joint_names, self._awaited))
            self.problem = f"it lacks {absent} (it names {', '.join(names) or 'none'})"
            return None
        self._awaited[:] = True
        return self._check(time, *self._parts.tolist())

    def _layout(self, names: tuple[str, ...]) -> tuple[list[int], list[int]]:
        """Which joints of the chain a message with these names has, and in which columns."""
        if names not in self._layouts:
            if len(self._layouts) >= MOST_LAYOUTS:
                self._layouts.clear()
            joints = [index for index, name in enumerate(self._joint_names) if name in names]
            columns = [names.index(self._joint_names[index]) for index in joints]
            self._layouts[names] = joints, columns
        return self._layouts[names]

    def _check(
        self, time: float, positions: list[float], velocities: list[float]
    ) -> ArmState | None:
        if not math.isfinite(sum(positions)):
            return self._refuse("its positions are not finite")
        position = np.array(positions, dtype=float)
        state, previous = (
            ArmState(time, position, np.array(velocities, dtype=float)),
            self._previous,
        )
        speed = math.hypot(*velocities)  # NaN if the driver gives none
        if previous is None:
            if not speed < ABSURD_SPEED:
                state = ArmState(time, position, np.zeros(len(position)), True)
            self._previous = state
            return state
        if self._whole_turns is not None:
            position -= self._whole_turns(position - previous.position)
        distance = math.dist(position.tolist(), previous.position.tolist())
        if distance == 0.0 and self._is_frozen(state, previous, speed):
            return self._refuse("they repeat bit for bit, although the arm is moving")
        if not (speed < self._credible_speed or self._velocity_is_credible(state, previous)):
            state = ArmState(time, position, _differentiate(state, previous), True)
        self._has_been_read = self._has_been_read or bool(previous.position.any())
        may_be_stray = self._has_been_read and (distance > ENCODER_SLACK or self._stray is not None)
        if may_be_stray and (problem := self._jump(state, previous)):
            return self._refuse(problem)
        if time > previous.time:
            self._period += 0.2 * (min(time - previous.time, 2 * LONG_GAP) - self._period)
            self._was_moving = distance > 0.0
        self._previous, self._stray = state, None
        return state

    def _is_frozen(self, state: ArmState, previous: ArmState, speed: float) -> bool:
        is_copy = state.time != previous.time and (state.velocity == previous.velocity).all()
        return bool(self._was_moving and speed > FROZEN_SPEED and is_copy)

    def _velocity_is_credible(self, state: ArmState, previous: ArmState) -> bool:
        """A speed far above the rated one must show in the positions too."""
        elapsed = max(abs(state.time - previous.time), SMOOTHING)
        shown = np.abs(state.position - previous.position) / elapsed
        most = np.minimum(2 * self._rated_speed + 4 * shown, ABSURD_SPEED)
        return bool((np.abs(state.velocity) <= most).all())

    def _jump(self, state: ArmState, previous: ArmState) -> str:
        """Why the arm cannot have got from `previous` to `state`, or "" if it can have.

        After a long gap it may be anywhere, and a second reading confirms where. A true jump, as
        when encoders are referenced anew, is believed once it has lasted. A jump to all zeros
        never is: drivers send them when they have not read the hardware.
        """
        stray, elapsed = self._stray, abs(state.time - previous.time)
        distance = math.dist(state.position, previous.position)
        if stray is not None and math.dist(state.position, stray.position) < distance:
            if state.time >= self._stray_until and state.position.any():
                return ""
        elif self._excess(state, previous, min(elapsed, LONG_GAP)).max() <= 0.0:
            return ""
        else:
            is_possible = self._excess(state, previous, elapsed).max() <= 0.0
            self._stray_until = state.time + (0.0 if is_possible else LASTING_JUMP)
        self._stray = state
        if not state.position.any():
            return "their positions have jumped to all zeros"
        gaps = np.abs(state.position - previous.position)
        return f"{self._joint_names[gaps.argmax()]} has jumped by {gaps.max():.2g}"

    def _excess(self, state: ArmState, previous: ArmState, elapsed: float) -> np.ndarray:
        """How much further each joint has gone than it can in that time [rad]."""
        speed = np.abs(previous.velocity)
        if not state.estimated:
            speed = np.maximum(speed, np.abs(state.velocity))
        reach = (1.2 * self._rated_speed + 2 * speed) * max(elapsed, self._period)
        return np.abs(state.position - previous.position) - reach - ENCODER_SLACK

    def _refuse(self, problem: str) -> ArmState | None:
        self.refused, self.problem = True, problem
        return None


def _differentiate(state: ArmState, previous: ArmState) -> np.ndarray:
    """The velocity from two positions, through a low-pass of time constant SMOOTHING."""
    elapsed = state.time - previous.time
    if elapsed <= 0:
        return previous.velocity
    travel = state.position - previous.position
    return (travel + SMOOTHING * previous.velocity) / (elapsed + SMOOTHING)


class Stillness:
    """Tells whether the arm is nearly at rest. It reads positions, since velocities are noisy."""

    RANGE = 0.01  # [rad]
    DURATION = 0.1  # [s]

    def __init__(self) -> None:
        self._anchor: ArmState | None = None
        self.still = False

    def update(self, state: ArmState) -> bool:
        anchor = self._anchor
        if anchor is None or state.time < anchor.time:
            self._anchor, self.still = state, False
        elif state.time - anchor.time >= self.DURATION - 1e-6:
            self.still = bool(np.abs(state.position - anchor.position).max() < self.RANGE)
            self._anchor = state
        return self.still
