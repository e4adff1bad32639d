"""From goal configurations to trajectories; none is sent unless it is clear of collisions."""

import copy
import math
from typing import NamedTuple

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.smoothing import Smoother
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.planning.backing_out import find_way_out, slow_share
from arm_learning.planning.rrt_connect import find_path

CORRECTION = 0.3  # [rad]: a goal that moves less than this keeps its route, or noise would void it


class NoPath(NamedTuple):
    """The result of routing when no clear path leads to the goal. The arm stays where it is."""

    reason: str  # which two shapes are in the way


class Router:
    """Tries the straight way first. If that is not clear, the arm stops, and a detour is found
    from where it rests. An arm that rests too near something first backs out slowly. Without a
    scene every way is clear.
    """

    def __init__(self, arm: Arm, scene: Scene | None, state: ArmState, rng: np.random.Generator):
        self._arm, self._scene, self._rng = arm, scene, rng
        if scene is not None:
            scene.start_from(state.position)
        self.smoother = Smoother(arm, state.time, state.position)
        self.goal = state.position.copy()
        self.failure: NoPath | None = None  # of the last goal, until another is under way
        self._route: list[np.ndarray] = []  # the configurations still to head for
        self._on_detour = self._must_recheck = False
        self._due = -math.inf  # [s] when to head for the next of them
        self._backing_out = False  # whether the trajectory is a leg of the way out
        self._leg_out: np.ndarray | None = None  # the end of such a leg that has yet to start
        self._deferred_at: float | None = None  # [s] when a trajectory was made, and kept back

    @property
    def is_busy(self) -> bool:
        """Whether some of the route has yet to be turned into a trajectory."""
        return bool(self._route)

    @property
    def has_deferred(self) -> bool:
        """Whether the smoother's trajectory has been kept back, and must not be sent as it is."""
        return self._deferred_at is not None

    def head_for(self, goal: np.ndarray) -> None:
        """Make this configuration, (n_joints,) [rad], the goal from the next `update` on."""
        is_correction = self._scene is not None and np.abs(goal - self.goal).max() < CORRECTION
        self.goal = goal
        if is_correction and self._route:
            self._route[-1] = goal
        else:  # a correction can wait until the prefilter's input has arrived, which saves a check
            self._route, self._on_detour = [goal], False
            self._due = self.smoother.input_arrival if is_correction else -math.inf

    def scene_changed(self) -> None:
        """Have the next `update` check the motion under way, and stop it if it is obstructed."""
        self._must_recheck = True

    def take_deferred(self, now: float) -> Trajectory | None:
        """The trajectory that `update` kept back, if it did, shifted to start from `now` [s]."""
        if self._deferred_at is None:
            return None
        delay, self._deferred_at = now - self._deferred_at, None
        self._due += delay
        return self.smoother.postpone(delay)

    def update(self, now: float) -> Trajectory | NoPath | None:
        """The trajectory to send at the time `now` [s], or `NoPath` if the goal has been given up.

        None if there is nothing new. A long move from rest is kept back for `take_deferred`:
        checking it has taken time, and an arm cannot catch up with a move at its limits.
        """
        before = self.smoother.trajectory
        result = self._advance(now)
        from_rest = self._scene is not None and now >= before.end
        if from_rest and isinstance(result, Trajectory):
            is_long = np.abs(result.goal - before.goal).max() > CORRECTION
            if is_long:
                self._deferred_at = now
                return None
        return result

    def _advance(self, now: float) -> Trajectory | NoPath | None:
        scene = self._scene
        if scene is None:
            return self.smoother.move_to(self._route.pop(), now) if self._route else None
        if self._must_recheck and (stop := self._stop_if_obstructed(scene, now)):
            return stop
        is_moving = now < self.smoother.trajectory.end
        self._backing_out &= is_moving
        if not self._route or now < self._due or self._backing_out:
            return None
        if is_moving:
            return self._try_next(scene, now) or self._come_to_rest(scene, now)
        return self._start_from_rest(scene, now)

    def _start_from_rest(self, scene: Scene, now: float) -> Trajectory | NoPath | None:
        here = self.smoother.trajectory.goal
        if scene.is_clear(here):
            return self._set_off(scene, here, now)
        if (end := self._leg_out) is not None:
            self._leg_out, self._backing_out, self.failure = None, True, None
            with scene.leaving(here, unfolding=True):
                if scene.is_line_clear(here, end):  # obstacles may have come meanwhile
                    return self.smoother.move_to(end, now, slow_share(self._arm, end - here))
        if way_out := find_way_out(self._arm, scene, here):
            self._leg_out = way_out[0]  # it starts with the next state: finding it has taken time
            return None
        with scene.leaving(here):  # no clear configuration is close by, but the goal may have a way
            return self._set_off(scene, here, now)

    def _set_off(self, scene: Scene, here: np.ndarray, now: float) -> Trajectory | NoPath | None:
        trajectory = self._try_next(scene, now)
        if trajectory is None:
            return self._find_detour(scene, here)
        return trajectory

    def _try(self, scene: Scene, q: np.ndarray, now: float) -> Trajectory | None:
        smoother = copy.copy(self.smoother)
        if not scene.is_motion_clear(smoother.move_to(q, now)):
            return None
        self.smoother = smoother
        return smoother.trajectory

    def _try_next(self, scene: Scene, now: float) -> Trajectory | None:
        trajectory = self._try(scene, self._route[0], now)
        if trajectory is not None:
            del self._route[0]
            self._due, self.failure = self.smoother.input_arrival, None
        return trajectory

    def _come_to_rest(self, scene: Scene, now: float) -> Trajectory | None:
        """On a detour, that is at the end of this leg, whose corner cannot be cut."""
        stop = None if self._on_detour else self._try(scene, self.smoother.stopping_goal(now), now)
        self._due = self.smoother.trajectory.end
        return stop

    def _find_detour(self, scene: Scene, here: np.ndarray) -> NoPath | None:
        """It starts with the next state, since finding it has taken time."""
        in_the_way = scene.contact
        path = None
        if scene.is_clear(self.goal):
            path = find_path(self._arm, scene, here, self.goal, self._rng)
        self._route, self._on_detour = path or [], True
        if path:
            self.goal, self.failure = path[-1], None
        else:
            self.goal, self.failure = here, NoPath(in_the_way)
        return self.failure

    def _stop_if_obstructed(self, scene: Scene, now: float) -> Trajectory | None:
        self._must_recheck = False
        left = self.smoother.trajectory.after(now)
        if len(left.offsets) == 1 or scene.is_motion_clear(left):
            return None
        if self._backing_out:
            with scene.leaving(left.knots[0, 0], unfolding=True):
                if scene.is_motion_clear(left):
                    return None
        stop = self.smoother.move_to(self.smoother.stopping_goal(now), now)  # the best that is left
        self._route, self._on_detour, self._due = [self.goal], False, stop.end
        return stop
