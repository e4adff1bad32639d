"""The last centimetres toward a full pose."""

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.planning.goals import PoseSearch
from arm_learning.planning.task_error import TaskError

NEAR = 0.08  # of the arm's reach
STEPS, LONGEST_STEP = 60, 0.3  # [rad]
# Of the arm's reach. J^T J is singular on a redundant arm, or with a joint at its limit, and the
# square of a smaller damping would be lost in its rounding.
LEAST_DAMPING = 1e-5


class LeastSquaresRefinement:
    """A search whose full poses are finished by damped least squares (Levenberg-Marquardt).

    Position and orientation together lie in a narrow valley, which single joints can only zigzag
    along. Targets that are points are left to the search alone.
    """

    def __init__(self, arm: Arm, search: PoseSearch, scene: Scene | None):
        self._arm, self._search, self._scene = arm, search, scene

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        aim = TaskError(self._arm, target)
        if not aim.has_orientation:
            return self._search.descend(start, target, tolerance)
        pose = self._search.descend(start, target, max(tolerance, NEAR * self._arm.levers.max()))
        miss, caution = aim.norm(pose), 1.0
        for _ in range(STEPS):
            if miss <= tolerance or caution > 1e3:
                break
            tried = self._step(pose, aim, caution * miss)
            tried_miss = aim.norm(tried)
            if tried_miss < 0.999 * miss and (self._scene is None or self._scene.is_clear(tried)):
                pose, miss, caution = tried, tried_miss, caution / 3
            else:
                caution *= 10
        return pose

    def _step(self, pose: np.ndarray, aim: TaskError, damping: float) -> np.ndarray:
        arm, tool = self._arm, self._arm.tip_pose(pose)
        turn = pin.log3(aim.rotation @ tool.rotation.T)
        weights = np.repeat([1.0, aim.turn_length], 3)
        gap = weights * np.concatenate([aim.point - tool.translation, turn])
        jacobian = weights[:, None] * arm.pose_jacobian(pose)
        pull = gap @ jacobian
        jacobian *= np.where(pull > 0, pose < arm.upper, pose > arm.lower)  # not into a limit
        damping = max(damping, LEAST_DAMPING * float(arm.levers.max()))
        normal = jacobian.T @ jacobian + damping**2 * np.eye(arm.n_joints)
        step = np.linalg.solve(normal, gap @ jacobian)
        step *= LONGEST_STEP / max(np.abs(step).max(), LONGEST_STEP)
        return np.minimum(np.maximum(pose + step, arm.lower), arm.upper)
