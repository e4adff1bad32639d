"""A pose search that follows a trained actor on the arm's model. It inverts no Jacobian."""

import math
from collections.abc import Callable

import numpy as np

from arm_learning.arm.kinematics import BatchKinematics
from arm_learning.arm.model import Arm
from arm_learning.arm.state import TURN

Actor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From poses (n, n_joints) and targets (n, 3) to the poses one step later, within the limits."""

FREE_STEPS, CAREFUL_STEPS = 50, 60
FAR = 0.25  # [arm sizes] from which a target is worth several lanes
LANES, SCATTER = 16, 0.25  # how many, and how far apart they start, as a share of each range
FARTHEST = 2.0  # [arm sizes]: a target beyond this is shown to the actor at this distance
# A pose that misses by this share more than the best is as good, or noise on a target out of reach
# could throw the arm about. It is a share of the best miss, or of the arm's size if that is less.
AS_NEAR = 0.05
LONGEST_LURE = 0.1  # [arm sizes]
LURES = np.array([1.0, 1 / 4, 1 / 16, 1 / 64])  # shares of the distance that is left
STRETCHES = np.array([1 / 4, 1.0, 3.0, 10.0, 30.0])  # of the actor's step
STALL_GAIN = 1e-4  # share of the distance that a careful step must gain
DESCENT_STEPS = 0.4 * 0.5 ** np.arange(10)  # [rad] of the joint that moves most, down the gradient


class ActorSearch:
    """First the actor runs free, as it may have to move away to get around a joint limit.

    If that misses, the target is at the rim of the workspace or past it, where the actor has seen
    few or none. It is then lured by points on the way there, and only steps that gain are kept.
    Near the stretched, singular configuration the actor's steps stop gaining up to centimetres
    short, so a step down the gradient of the distance competes with them.
    """

    def __init__(self, arm: Arm, actor: Actor, size: float, rng: np.random.Generator):
        """`size` [m] is the radius of the arm's workspace."""
        self._arm, self._actor, self._size = arm, actor, size
        self._rng = rng
        self._kinematics = BatchKinematics(arm)
        self._scatter = SCATTER * np.minimum(arm.upper - arm.lower, TURN) * (arm.levers > 1e-6)

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        pose, distance = self._run_free(start, target, tolerance)
        for _ in range(CAREFUL_STEPS):
            if distance <= tolerance:
                break
            nearer, left = self._careful_step(pose, target)
            if not left < distance - STALL_GAIN * min(distance, self._size):
                break
            pose, distance = nearer, left
        return pose

    def _run_free(
        self, start: np.ndarray, target: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, float]:
        """The soonest reached of the poses that hit, or else come as near as any; and its miss."""
        tip = self._arm.tip_position(start)
        distance = math.dist(tip, target)
        poses = self._lanes(start) if distance > FAR * self._size else start[None]
        shown = tip + (target - tip) * min(1.0, FARTHEST * self._size / (distance + 1e-12))
        shown = np.tile(shown, (len(poses), 1))
        path, misses = [start[None]], [np.array([distance])]
        while misses[-1][0] > tolerance and len(path) <= FREE_STEPS:
            poses = self._actor(poses, shown)
            path.append(poses)
            misses.append(self._distances(poses, target))
        visited, distances = np.concatenate(path), np.concatenate(misses)
        times = (np.abs(visited - start) / self._arm.max_speed).max(axis=1)
        least = distances.min()
        slack = 0.0 if least <= tolerance else least + AS_NEAR * min(least, self._size)
        good = distances <= slack + tolerance
        best = np.where(good, times, np.inf).argmin()
        return visited[best], float(distances[best])

    def _lanes(self, start: np.ndarray) -> np.ndarray:
        """`start`, and poses around it, from which the actor may find a shorter move."""
        offsets = self._scatter * self._rng.uniform(-1.0, 1.0, (LANES, len(start)))
        offsets[0] = 0.0
        return self._within_limits(start + offsets)

    def _careful_step(self, pose: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
        """The best of a line search along the actor's steps and the gradient; and its miss [m]."""
        tip = self._arm.tip_position(pose)
        way = (target - tip) * min(1.0, LONGEST_LURE * self._size / math.dist(tip, target))
        steps = self._actor(np.tile(pose, (len(LURES), 1)), tip + LURES[:, None] * way) - pose
        steps = np.concatenate([*(STRETCHES[:, None, None] * steps), self._descents(pose, way)])
        tried = self._within_limits(pose + steps)
        distances = self._distances(tried, target)
        return tried[distances.argmin()], float(distances.min())

    def _descents(self, pose: np.ndarray, way: np.ndarray) -> np.ndarray:
        """Steps along J^T way, (len(DESCENT_STEPS), n_joints) [rad], none of them into a limit."""
        direction = way @ self._arm.tip_jacobian(pose)
        direction *= np.where(direction > 0, pose < self._arm.upper, pose > self._arm.lower)
        return np.outer(DESCENT_STEPS, direction / (np.abs(direction).max() + 1e-12))

    def _distances(self, poses: np.ndarray, target: np.ndarray) -> np.ndarray:
        errors = self._kinematics(poses)[0] - target
        return np.sqrt(np.einsum("ij,ij->i", errors, errors))

    def _within_limits(self, poses: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(poses, self._arm.lower), self._arm.upper)
