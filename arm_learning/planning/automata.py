"""One learning automaton per joint: a search on the arm's model, and the published planner."""

import collections
import math

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.estimation.target import Estimate
from arm_learning.learners.automata import SCHEMES
from arm_learning.planning.settings import PlannerSettings
from arm_learning.planning.task_error import TaskError

ACTIONS = ("forward", "backward", "hold")
DIRECTIONS = (1.0, -1.0, 0.0)
HOLD = 2
LARGEST_STEP = 0.1  # [rad]
STEP_PER_METRE = (0.05, 4.0)  # [rad/m] bounds of a step, for the distance that is left
GROWTH, SHRINKAGE = 1.5, 0.6  # of a joint's step, on reward and on penalty
PATIENCE = 3  # failed moves after which holding is the right action
STALL_SWEEPS, STALL_GAIN = 25, 0.02


class JointAutomata:
    """The automata of one arm, and their probabilities after each of the latest sweeps."""

    def __init__(self, arm: Arm, settings: PlannerSettings, rng: np.random.Generator):
        self._arm, self._rng = arm, rng
        self._settings = settings
        self.history: collections.deque[list[list[float]]] = collections.deque(maxlen=400)
        self._forget()

    def _forget(self) -> None:
        scheme = SCHEMES[self._settings.scheme]
        rate = self._settings.automata_rate
        self._automata = [scheme(len(ACTIONS), rate) for _ in range(self._arm.n_joints)]

    def _record(self) -> None:
        self.history.append([automaton.probabilities for automaton in self._automata])


class AutomataSearch(JointAutomata):
    """Each joint in turn draws an action and tries it on the model. A move that brings the tool
    nearer without a collision is kept and rewarded; any other is undone and penalised. No
    derivative is used.
    """

    def __init__(
        self,
        arm: Arm,
        settings: PlannerSettings,
        rng: np.random.Generator,
        scene: Scene | None = None,
    ):
        super().__init__(arm, settings, rng)
        self._scene = scene
        self._limits = list(zip(arm.lower.tolist(), arm.upper.tolist(), strict=True))
        self._steps = [LARGEST_STEP] * arm.n_joints
        self._failures = [0] * arm.n_joints

    def descend(self, start: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        pose, aim = start.copy(), TaskError(self._arm, target)
        joints, distance = np.flatnonzero(aim.joints).tolist(), aim.norm(start)
        earlier = collections.deque([math.inf], maxlen=STALL_SWEEPS)
        self._forget()  # the last search's directions say nothing about this one's
        span = 2 * float(self._arm.levers.max())  # no search can gain more, however far the target
        while tolerance < distance < earlier[0] - STALL_GAIN * min(earlier[0], span):
            earlier.append(distance)
            for joint, draw in zip(joints, self._rng.random(len(joints)).tolist(), strict=True):
                if distance > tolerance:
                    distance = self._play(joint, draw, pose, aim, distance)
            self._record()
        return pose

    def _play(
        self, joint: int, draw: float, pose: np.ndarray, aim: TaskError, distance: float
    ) -> float:
        """One joint's turn, which may move `pose`. Returns the distance that is left [m]."""
        automaton = self._automata[joint]
        action = automaton.choose(draw)
        if action == HOLD:
            automaton.update(action, self._failures[joint] >= PATIENCE)
            self._failures[joint] = 0
            return distance
        least, most = STEP_PER_METRE
        step = min(max(self._steps[joint], least * distance), most * distance, LARGEST_STEP)
        before, (lower, upper) = pose.item(joint), self._limits[joint]
        pose[joint] = after = min(max(before + DIRECTIONS[action] * step, lower), upper)
        tried = distance if after == before else aim.norm(pose)
        nearer = tried < distance and (self._scene is None or self._scene.is_clear(pose))
        automaton.update(action, nearer)
        self._steps[joint] = step * (GROWTH if nearer else SHRINKAGE)
        self._failures[joint] = 0 if nearer else self._failures[joint] + 1
        if not nearer:
            pose[joint] = before
        return tried if nearer else distance


class PublishedAutomata(JointAutomata):
    """Tsoularis, Kambhampati and Warwick's planner: with each observation every joint takes one
    real step, and all are rewarded if the tool's distance to the newest observation fell.
    """

    def __init__(self, arm: Arm, settings: PlannerSettings, rng: np.random.Generator):
        super().__init__(arm, settings, rng)
        self._actions: list[int] = []
        self._distance = math.inf
        self.unreachable = False  # it cannot tell

    def reconsider(self) -> None:
        self._actions, self._distance = [], math.inf

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        distance = math.dist(self._arm.tip_position(goal), observation)
        for automaton, action in zip(self._automata, self._actions, strict=False):
            automaton.update(action, distance < self._distance)
        self._record()
        self._distance = distance
        self._actions = [automaton.choose(self._rng.random()) for automaton in self._automata]
        step = self._settings.published_step * np.take(DIRECTIONS, self._actions)
        return np.clip(goal + step, self._arm.lower, self._arm.upper)
