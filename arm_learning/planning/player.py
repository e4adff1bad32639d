"""The player of `track`: it sends each move once the controller has learned from the last."""

import contextlib
import enum
import math

import numpy as np

from arm_learning.arm.command import ReferenceStatus
from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.state import ArmState, Stillness
from arm_learning.arm.trajectory import Trajectory, at_rest
from arm_learning.planning.backing_out import MOST_LEGS
from arm_learning.planning.moves import (
    gentle_leg,
    leg_out,
    require_above_default_floor,
    require_clear,
)

REST = 0.2  # [s] of idling before the next move, so that one's settling is not the next's error
TIMEOUT = 10.0  # [s] beyond a trajectory's duration, after which it counts as lost or refused


class PlayerPhase(enum.Enum):
    """The values are the player's phases on `status`."""

    WAITING = "waiting"  # the controller takes no references: it is connecting, stopped or released
    PLAYING = "playing"
    DONE = "done"


class Player:
    """Brings the arm to the start of the moves, and sends them in turn.

    Every decision is made here, for the node and the seeded loop alike. It waits while the
    controller is not active. After a stop, or a trajectory that was refused or lost, it leads the
    arm back to the start and repeats that move. Its trajectories start at time 0, which means "on
    arrival", so that no delay cuts one short.
    """

    def __init__(
        self, arm: Arm, moves: list[Trajectory], repetitions: int, scene: Scene | None = None
    ):
        self._arm, self._moves, self._repetitions = arm, moves, repetitions
        self._scene, self._stillness = scene, Stillness()
        self._controller = ReferenceStatus()
        self._idle_since: float | None = None  # as it was when the last trajectory went out
        self._completed: int | None = None  # likewise, if that was a move
        self._deadline = -math.inf  # [s] by which the controller must have taken it
        self._last_busy = -math.inf  # [s]
        self._at_start = False
        self._legs_out = 0  # in a row; an arm that does not follow them is not asked for ever
        self.finished = 0  # repetitions

    @property
    def done(self) -> bool:
        """Whether every repetition has been made."""
        return self.finished >= self._repetitions

    @property
    def phase(self) -> PlayerPhase:
        """Whether it plays, waits for the controller, or is done."""
        if self.done:
            return PlayerPhase.DONE
        return PlayerPhase.PLAYING if self._controller.accepting else PlayerPhase.WAITING

    def hear(self, controller: ReferenceStatus) -> None:
        """Take the controller's status. After a stop or a dropped move the arm may be anywhere."""
        before, self._controller = self._controller, controller
        if controller._replace(clock=before.clock) != before:
            self._at_start = False

    def next(self, state: ArmState, completed: int, idle_since: float | None) -> Trajectory | None:
        """The trajectory to send now, if there is one.

        The controller has followed `completed` moves whole, and has been idle since `idle_since`
        [s], which is None while it is busy. Raises InputError if the way from where the arm is to
        the start of the move is not clear.
        """
        still = self._stillness.update(state)
        if idle_since is None or self.phase is not PlayerPhase.PLAYING:
            self._last_busy = state.time
            return None
        if idle_since == self._idle_since:  # the controller has not taken it yet
            if state.time < self._deadline:
                return None
            self._at_start, self._completed = False, None
        self._count_move(completed)
        rested = state.time - max(idle_since, self._last_busy)
        if self.done or rested < REST or not (still or rested > TIMEOUT):
            return None
        trajectory = self._moves[self.finished % len(self._moves)]
        if self._at_start:
            self._completed = completed
        elif (leg := self._back_out(state)) is not None:
            trajectory = leg
        else:
            trajectory = self._approach(state, trajectory.knots[0, 0])
            self._at_start = True
        self._idle_since = idle_since
        self._deadline = state.time + trajectory.offsets[-1] + TIMEOUT
        return trajectory

    def _count_move(self, completed: int) -> None:
        """If the last trajectory was a move, it counts unless it was interrupted."""
        if self._completed is None:
            return
        if completed > self._completed:
            self.finished += 1
        else:
            self._at_start = False
        self._completed = None

    def _back_out(self, state: ArmState) -> Trajectory | None:
        """One point on the way out, if the arm is too near something."""
        if self._scene is None:
            return None
        require_above_default_floor(self._scene, state.position, self._moves)
        leg = leg_out(self._arm, self._scene, state.position)
        if leg is None or self._legs_out >= MOST_LEGS:
            self._legs_out = 0
            return None
        self._legs_out += 1
        return Trajectory(0.0, leg.offsets[1:], leg.knots[1:])

    def _approach(self, state: ArmState, q: np.ndarray) -> Trajectory:
        """One point: the controller leads to it from wherever its reference is."""
        leg, scene = gentle_leg(self._arm, state.position, q), self._scene
        place = "on the way to the move's start (bring the arm nearer; in simulation, set start)"
        with scene.leaving(state.position) if scene else contextlib.nullcontext():
            require_clear(scene, leg, place)
        return Trajectory(0.0, leg.offsets[1:], at_rest(q)[None])
