"""A way round obstacles, as straight legs in joint space (RRT-Connect; Kuffner and LaValle)."""

import itertools

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.state import TURN

STRIDE = 0.7  # [rad] of one edge; shorter ones need more nodes, and longer ones mostly collide
ATTEMPTS = 400  # bounds the time spent on a goal that has no path
SHORT_WAY_ATTEMPTS = 80  # before joints may go the long way round, which makes a large motion
MOST_TWINS = 64  # goals that differ by whole turns; n joints could have 2^n


class _Tree:
    def __init__(self, roots: np.ndarray, scene: Scene, weights: np.ndarray):
        self._nodes, self._parents = roots, [-1] * len(roots)
        self._scene, self._weights = scene, weights

    def grow_toward(self, sample: np.ndarray, strides: int) -> np.ndarray | None:
        """Returns the last node that it added, which is `sample` itself if that was reached."""
        parent = int((((self._nodes - sample) * self._weights) ** 2).sum(axis=1).argmin())
        added = None
        while strides and added is not sample:
            start = self._nodes[parent]
            length = float(np.linalg.norm(sample - start))
            q = sample if length <= STRIDE else start + (sample - start) * STRIDE / length
            if not (self._scene.is_clear(q) and self._scene.is_line_clear(q, start)):
                break
            self._nodes = np.vstack([self._nodes, q])
            self._parents.append(parent)
            added, parent = q, len(self._parents) - 1
            strides -= 1
        return added

    def newest_branch(self) -> list[np.ndarray]:
        """From the root out."""
        branch, index = [], len(self._parents) - 1
        while index >= 0:
            branch.append(self._nodes[index])
            index = self._parents[index]
        return branch[::-1]


def find_path(
    arm: Arm, scene: Scene, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray] | None:
    """The configurations to pass after `start`, each (n_joints,) [rad]; None if no way was found.

    The last is `goal`, or its twin with some joints gone the long way round.
    """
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
            lower = np.minimum(lower, goals.min(axis=0))
            upper = np.maximum(upper, goals.max(axis=0))
        exploring, following = trees[attempt % 2], trees[1 - attempt % 2]
        q = exploring.grow_toward(rng.uniform(lower, upper), strides=2)
        if q is not None and following.grow_toward(q, strides=100) is q:
            from_start, from_goal = (tree.newest_branch() for tree in trees)
            return _straightened(scene, from_start + from_goal[-2::-1])  # they share their end
    return None


def _other_turns(arm: Arm, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """`goal`, and its twins in which joints arrive from the other side; the nearest first."""
    other = goal - np.copysign(TURN, goal - start)
    possible = ~arm.prismatic & (other >= arm.lower) & (other <= arm.upper)
    options = [
        (near, far) if may_turn else (near,)
        for near, far, may_turn in zip(goal, other, possible.tolist(), strict=True)
    ]
    twins = np.array(list(itertools.islice(itertools.product(*options), MOST_TWINS)))
    return twins[np.argsort((np.abs(twins - start) / arm.max_speed).sum(axis=1))]


def _straightened(scene: Scene, path: list[np.ndarray]) -> list[np.ndarray]:
    """From each node, go straight to the furthest one in sight."""
    kept, here = [], 0
    while here < len(path) - 1:
        further = range(len(path) - 1, here + 1, -1)
        here = next((k for k in further if scene.is_line_clear(path[here], path[k])), here + 1)
        kept.append(path[here])
    return kept
