"""The assembly of `reach`: its sensor, its planner and the nodes that it starts."""

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.experiments.parts import arm_layout, make_arm, make_scene, random_stream
from arm_learning.experiments.reach.policy_source import planner_file
from arm_learning.experiments.reach.settings import SEARCHES, ReachSettings
from arm_learning.planning.automata import AutomataSearch, PublishedAutomata
from arm_learning.planning.goals import GoalChooser, PoseSearch
from arm_learning.planning.least_squares import LeastSquaresRefinement
from arm_learning.planning.planner import Planner
from arm_learning.planning.settings import PlannerSettings
from arm_learning.runtime.scenario import Layout
from arm_learning.settings import InputError
from arm_learning.simulation.sensor import TargetSensor
from arm_learning.simulation.settings import SensorSettings


def make_sensor(arm: Arm, settings: ReachSettings) -> TargetSensor:
    """The simulated camera, whose random targets are clear in the run's scene."""
    rng, scene = random_stream(settings, "sensor"), make_scene(arm, settings)
    return TargetSensor(arm, settings.group(SensorSettings), rng, scene)


def make_planner(arm: Arm, settings: ReachSettings) -> Planner:
    """The planner, with the search that `planner` names."""
    rng, scene = random_stream(settings, "planner"), make_scene(arm, settings)
    of_automata = settings.group(PlannerSettings)
    if settings.published and settings.planner == "automata":
        return Planner(arm, PublishedAutomata(arm, of_automata, rng), rng, scene)
    automata = AutomataSearch(arm, of_automata, rng, scene)
    search: PoseSearch = automata
    if settings.planner in SEARCHES:
        search = SEARCHES.load(settings.planner)(arm, settings, rng)
    fallback = LeastSquaresRefinement(arm, automata, scene)
    return Planner(arm, GoalChooser(arm, search, rng, scene, fallback), rng, scene)


def take_probabilities(planner: Planner) -> np.ndarray:
    """The automata's probabilities since the last call, (sweeps, joints, actions); may be empty."""
    goals = planner.goals
    source = goals.search if isinstance(goals, GoalChooser) else goals
    if not isinstance(source, AutomataSearch | PublishedAutomata):
        return np.zeros(0)
    sweeps = np.array(source.history)
    source.history.clear()
    return sweeps


def lay_out(settings: ReachSettings) -> Layout:
    """Check all input by building the parts once, and name the nodes."""
    arm = make_arm(settings)
    if not arm.dimensions:
        raise InputError(f"no joint moves the origin of tip {arm.chain.tip!r}; set tool_offset")
    nodes = ["planner", "monitor"]
    if settings.sensor_is_simulated:
        make_sensor(arm, settings)
        nodes.insert(0, "target_sensor")
    else:
        make_scene(arm, settings)
    _check_policy_files(settings)
    return arm_layout(arm, settings, nodes)


def _check_policy_files(settings: ReachSettings) -> None:

    if settings.planner != "gptd":
        if settings.load and not settings.controller_load:
            raise InputError(f"load: {settings.load} holds a policy alone; add planner:=gptd")
    elif file := planner_file(settings.load):
        from arm_learning.experiments.reach.policy import check_policy  # Numba is slow to load

        check_policy(file, settings)
