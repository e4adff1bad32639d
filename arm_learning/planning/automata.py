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
LARGEST_STEP = 0.1  # [rad]: a longer step could jump over an obstacle or a minimum
# [rad/m] bounds of a step, for the distance that is left. Below the first a joint that has often
# failed would never recover; above the second every step would overshoot.
STEP_PER_METRE = (0.05, 4.0)
GROWTH, SHRINKAGE = 1.5, 0.6  # of a joint's step on reward and on penalty; one of each shrinks it
FAILURES_BEFORE_HOLD = 3  # holding is rewarded only after these, or it would become a habit
STALL_SWEEPS, STALL_GAIN = 25, 0.02  # so many sweeps that gain under this share: a local minimum
SWEEPS_KEPT = 400  # of probabilities; bounds the memory if nobody takes them


class JointAutomata:
    """The automata of one arm, and their probabilities after each of the latest sweeps.

    In a sweep each joint acts once. The update rules, such as DL_RP, are in `learners/automata.py`.
    """

    def __init__(self, arm: Arm, settings: PlannerSettings, rng: np.random.Generator):
        self._arm, self._rng = arm, rng
        self._settings = settings
        self.history: collections.deque[list[list[float]]] = collections.deque(maxlen=SWEEPS_KEPT)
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
        """See `PoseSearch.descend`. `target` may also be a `pose_vector`."""
        q, task = start.copy(), TaskError(self._arm, target)
        joints = np.flatnonzero(task.joints).tolist()
        distance = task.norm(start)
        earlier = collections.deque([math.inf], maxlen=STALL_SWEEPS)
        self._forget()  # the last search's directions say nothing about this one's
        span = 2 * float(self._arm.levers.max())  # no search can gain more, however far the target
        while tolerance < distance < earlier[0] - STALL_GAIN * min(earlier[0], span):
            earlier.append(distance)
            for joint, draw in zip(joints, self._rng.random(len(joints)).tolist(), strict=True):
                if distance > tolerance:
                    distance = self._play(joint, draw, q, task, distance)
            self._record()
        return q

    def _play(
        self, joint: int, draw: float, q: np.ndarray, task: TaskError, distance: float
    ) -> float:
        """One joint's turn, which may move `q`. Returns the distance that is left [m]."""
        automaton = self._automata[joint]
        action = automaton.choose(draw)
        if action == HOLD:
            automaton.update(action, self._failures[joint] >= FAILURES_BEFORE_HOLD)
            self._failures[joint] = 0
            return distance
        least, most = STEP_PER_METRE
        step = min(max(self._steps[joint], least * distance), most * distance, LARGEST_STEP)
        lower, upper = self._limits[joint]
        before = q.item(joint)
        after = min(max(before + DIRECTIONS[action] * step, lower), upper)
        q[joint] = after
        tried = distance if after == before else task.norm(q)
        nearer = tried < distance and (self._scene is None or self._scene.is_clear(q))
        automaton.update(action, nearer)
        if nearer:
            self._steps[joint], self._failures[joint] = step * GROWTH, 0
            return tried
        self._steps[joint] = step * SHRINKAGE
        self._failures[joint] += 1
        q[joint] = before
        return distance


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
        """Forget the last step, so that it is neither rewarded nor penalised."""
        self._actions, self._distance = [], math.inf

    def reject_goal(self) -> None:
        """It keeps no list of goals: the next step starts from where the arm is."""

    def next_goal(
        self, goal: np.ndarray, observation: np.ndarray, estimate: Estimate | None, lag: float
    ) -> np.ndarray:
        """`goal`, moved by one step of each joint. The estimate is not used."""
        distance = math.dist(self._arm.tip_position(goal), observation)
        for automaton, action in zip(self._automata, self._actions, strict=False):
            automaton.update(action, distance < self._distance)
        self._record()
        self._distance = distance
        self._actions = [automaton.choose(self._rng.random()) for automaton in self._automata]
        step = self._settings.published_step * np.take(DIRECTIONS, self._actions)
        return self._arm.within_limits(goal + step)
