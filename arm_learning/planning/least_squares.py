"""Damped least squares, for the last centimetres toward a full pose."""

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.planning.goals import PoseSearch
from arm_learning.planning.task_error import TaskError

HANDOVER = 0.08  # error, as a share of the arm's reach, below which single joints would zigzag
MOST_STEPS = 60  # bounds the time spent on a pose that is out of reach
LONGEST_STEP = 0.3  # [rad]: further than this, the Jacobian no longer describes the arm
LEAST_PROGRESS = 0.999  # a step must leave less than this share of the error, or it would crawl
# The damping is a factor times the error. Past this factor steps are too short to help.
LARGEST_DAMPING_FACTOR = 1e3
# Of the arm's reach. J^T J is singular on a redundant arm, or with a joint at its limit, and the
# square of a smaller damping would be lost in its rounding.
LEAST_DAMPING = 1e-5


class LeastSquaresRefinement:
    """A `PoseSearch` whose full poses are finished by Levenberg-Marquardt steps:

        dq = (J^T J + damping^2 I)^-1 J^T e

    e (6,) [m] is the task error and J (6, n_joints) [m/rad] the Jacobian, both with their rows of
    orientation scaled by the characteristic length. Position and orientation together lie in a
    narrow valley, which single joints can only zigzag along. Points are left to `search` alone.
    """

    def __init__(self, arm: Arm, search: PoseSearch, scene: Scene | None):
        self._arm, self._search, self._scene = arm, search, scene

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        """See `PoseSearch.descend`. A step that collides is not taken."""
        task = TaskError(self._arm, target)
        if not task.has_orientation:
            return self._search.descend(start, target, tolerance)
        handover = max(tolerance, HANDOVER * self._arm.levers.max())
        q = self._search.descend(start, target, handover)
        error, damping_factor = task.norm(q), 1.0
        for _ in range(MOST_STEPS):
            if error <= tolerance or damping_factor > LARGEST_DAMPING_FACTOR:
                break
            tried = self._step(q, task, damping_factor * error)
            tried_error = task.norm(tried)
            gains = tried_error < LEAST_PROGRESS * error
            if gains and (self._scene is None or self._scene.is_clear(tried)):
                q, error = tried, tried_error
                damping_factor /= 3
            else:
                damping_factor *= 10
        return q

    def _step(self, q: np.ndarray, task: TaskError, damping: float) -> np.ndarray:
        arm = self._arm
        tool = arm.tip_pose(q)
        rotation_error = pin.log3(task.rotation @ tool.rotation.T)
        weights = np.repeat([1.0, task.length], 3)
        error = weights * np.concatenate([task.point - tool.translation, rotation_error])
        jacobian = weights[:, None] * arm.pose_jacobian(q)
        descent = error @ jacobian
        jacobian *= np.where(descent > 0, q < arm.upper, q > arm.lower)  # not into a limit
        damping = max(damping, LEAST_DAMPING * float(arm.levers.max()))
        normal = jacobian.T @ jacobian + damping**2 * np.eye(arm.n_joints)
        step = np.linalg.solve(normal, error @ jacobian)
        step *= LONGEST_STEP / max(np.abs(step).max(), LONGEST_STEP)
        return arm.within_limits(q + step)
