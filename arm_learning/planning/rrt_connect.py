"""A way round obstacles, as straight legs in joint space (RRT-Connect; Kuffner and LaValle)."""

import itertools

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.state import TURN

STRIDE = 0.7  # [rad]
ATTEMPTS, SHORT_WAY_ATTEMPTS = 400, 80
MOST_TURNS = 64


class _Tree:
    def __init__(self, roots: np.ndarray, scene: Scene, weights: np.ndarray):
        self._poses, self._parents = roots, [-1] * len(roots)
        self._scene, self._weights = scene, weights

    def grow_toward(self, aim: np.ndarray, strides: int) -> np.ndarray | None:
        """Returns the last pose that it added, which is `aim` itself if that was reached."""
        parent = int((((self._poses - aim) * self._weights) ** 2).sum(axis=1).argmin())
        added = None
        while strides and added is not aim:
            start = self._poses[parent]
            length = float(np.linalg.norm(aim - start))
            pose = aim if length <= STRIDE else start + (aim - start) * STRIDE / length
            if not (self._scene.is_clear(pose) and self._scene.is_line_clear(pose, start)):
                break
            self._poses = np.vstack([self._poses, pose])
            self._parents.append(parent)
            added, parent, strides = pose, len(self._parents) - 1, strides - 1
        return added

    def newest_branch(self) -> list[np.ndarray]:
        """From the root out."""
        branch, index = [], len(self._parents) - 1
        while index >= 0:
            branch.append(self._poses[index])
            index = self._parents[index]
        return branch[::-1]


def find_path(
    arm: Arm, scene: Scene, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray] | None:
    """The poses to pass after `start`, or None if no way was found. The last is `goal`, or the
    same pose with some joints gone the long way round."""
    goals = _other_turns(arm, start, goal)
    lower = np.maximum(arm.lower, np.minimum(start, goal) - np.pi)
    upper = np.minimum(arm.upper, np.maximum(start, goal) + np.pi)
    weights = arm.levers + 0.1  # a shoulder's turn matters more than a wrist's
    trees = [_Tree(roots, scene, weights) for roots in (start[None], goal[None])]
    for attempt in range(ATTEMPTS):
        if attempt == SHORT_WAY_ATTEMPTS and len(goals) > 1:
            direct = next((each for each in goals if scene.is_line_clear(start, each)), None)
            if direct is not None:
                return [direct]
            trees[1] = _Tree(goals, scene, weights)
            lower, upper = (
                np.minimum(lower, goals.min(axis=0)),
                np.maximum(upper, goals.max(axis=0)),
            )
        exploring, following = trees[attempt % 2], trees[1 - attempt % 2]
        pose = exploring.grow_toward(rng.uniform(lower, upper), strides=2)
        if pose is not None and following.grow_toward(pose, strides=100) is pose:
            return _straightened(scene, trees[0].newest_branch() + trees[1].newest_branch()[-2::-1])
    return None


def _other_turns(arm: Arm, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """`goal`, and its twins in which joints arrive from the other side; the nearest first."""
    other = goal - np.copysign(TURN, goal - start)
    possible = ~arm.prismatic & (other >= arm.lower) & (other <= arm.upper)
    options = [
        (near, far)[: 1 + ok] for near, far, ok in zip(goal, other, possible.tolist(), strict=True)
    ]
    twins = np.array(list(itertools.islice(itertools.product(*options), MOST_TURNS)))
    return twins[np.argsort((np.abs(twins - start) / arm.max_speed).sum(axis=1))]


def _straightened(scene: Scene, path: list[np.ndarray]) -> list[np.ndarray]:
    """From each pose, go straight to the furthest one in sight."""
    kept, here = [], 0
    while here < len(path) - 1:
        further = range(len(path) - 1, here + 1, -1)
        here = next((k for k in further if scene.is_line_clear(path[here], path[k])), here + 1)
        kept.append(path[here])
    return kept
