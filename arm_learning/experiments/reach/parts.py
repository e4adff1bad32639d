"""Building the sensor and the planner of `reach`."""

from collections.abc import Callable

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.shapes import MOST_OBSTACLES, Obstacle
from arm_learning.experiments.parts import random_stream
from arm_learning.experiments.reach.scenario import ReachSettings
from arm_learning.planning.automata import AutomataSearch, PublishedAutomata
from arm_learning.planning.goals import GoalChooser, PoseSearch
from arm_learning.planning.planner import Planner
from arm_learning.planning.polish import Polished
from arm_learning.settings import InputError
from arm_learning.simulation.sensor import TargetSensor


def _actor_search(arm: Arm, settings: ReachSettings, rng: np.random.Generator) -> PoseSearch:
    from arm_learning.experiments.reach.policy import find_policy, search_with  # imports Numba

    return search_with(arm, find_policy(settings), rng)


# The planners besides the automata, which also stand behind each of these for poses and obstacles.
SEARCHES: dict[str, Callable[[Arm, ReachSettings, np.random.Generator], PoseSearch]] = {
    "gptd": _actor_search,
}


def make_scene(arm: Arm, settings: ReachSettings) -> Scene | None:
    if not settings.avoid_collisions:
        return None
    if len(settings.obstacles) > MOST_OBSTACLES:
        raise InputError(f"obstacles has {len(settings.obstacles)}; the limit is {MOST_OBSTACLES}")
    obstacles = [Obstacle.parse(text) for text in settings.obstacles]
    return Scene(arm, settings.clearance, settings.floor, obstacles)


def make_sensor(arm: Arm, settings: ReachSettings) -> TargetSensor:
    return TargetSensor(arm, settings, random_stream(settings, "sensor"), make_scene(arm, settings))


def make_planner(arm: Arm, settings: ReachSettings) -> Planner:
    rng, scene = random_stream(settings, "planner"), make_scene(arm, settings)
    if settings.published and settings.planner == "automata":
        return Planner(arm, PublishedAutomata(arm, settings, rng), rng, scene)
    automata = AutomataSearch(arm, settings, rng, scene)
    search = (
        SEARCHES[settings.planner](arm, settings, rng) if settings.planner in SEARCHES else automata
    )
    goals = GoalChooser(arm, search, rng, scene, careful=Polished(arm, automata, scene))
    return Planner(arm, goals, rng, scene)


def take_probabilities(planner: Planner) -> np.ndarray:
    """The automata's probabilities since the last call, (sweeps, joints, actions); may be empty."""
    goals = planner.goals
    source = goals.search if isinstance(goals, GoalChooser) else goals
    if not isinstance(source, AutomataSearch | PublishedAutomata):
        return np.zeros(0)
    sweeps = np.array(source.history)
    source.history.clear()
    return sweeps
