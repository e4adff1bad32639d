"""Building the sensor and the planner of `reach`."""

from collections.abc import Callable

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.experiments.parts import random_stream
from arm_learning.experiments.reach.scenario import ReachSettings
from arm_learning.planning.automata import AutomataSearch, PublishedAutomata
from arm_learning.planning.goals import GoalChooser, PoseSearch
from arm_learning.planning.planner import Planner
from arm_learning.simulation.sensor import TargetSensor

SEARCHES: dict[str, Callable[[Arm, ReachSettings, np.random.Generator], PoseSearch]] = {
    "automata": AutomataSearch,
}


def make_sensor(arm: Arm, settings: ReachSettings) -> TargetSensor:
    return TargetSensor(arm, settings, random_stream(settings, "sensor"))


def make_planner(arm: Arm, settings: ReachSettings) -> Planner:
    rng = random_stream(settings, "planner")
    if settings.published and settings.planner == "automata":
        return Planner(arm, PublishedAutomata(arm, settings, rng))
    return Planner(arm, GoalChooser(arm, SEARCHES[settings.planner](arm, settings, rng), rng))


def take_probabilities(planner: Planner) -> np.ndarray:
    """The automata's probabilities since the last call, (sweeps, joints, actions); may be empty."""
    goals = planner.goals
    source = goals.search if isinstance(goals, GoalChooser) else goals
    if not isinstance(source, AutomataSearch | PublishedAutomata):
        return np.zeros(0)
    sweeps = np.array(source.history)
    source.history.clear()
    return sweeps
