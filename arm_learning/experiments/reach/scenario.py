"""The assembly of `reach`: its sensor, its planner and the nodes that it starts."""

import pkgutil

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.experiments.parts import arm_layout, make_arm, make_scene, random_stream
from arm_learning.experiments.reach.policy_source import planner_file
from arm_learning.experiments.reach.settings import SEARCHES, ReachSettings
from arm_learning.planning.automata import AutomataSearch, PublishedAutomata
from arm_learning.planning.goals import GoalChooser
from arm_learning.planning.least_squares import LeastSquaresRefinement
from arm_learning.planning.planner import Planner
from arm_learning.runtime.scenario import Layout
from arm_learning.settings import InputError
from arm_learning.simulation.sensor import TargetSensor


def make_sensor(arm: Arm, settings: ReachSettings) -> TargetSensor:
    return TargetSensor(arm, settings, random_stream(settings, "sensor"), make_scene(arm, settings))


def make_planner(arm: Arm, settings: ReachSettings) -> Planner:
    rng, scene = random_stream(settings, "planner"), make_scene(arm, settings)
    if settings.published and settings.planner == "automata":
        return Planner(arm, PublishedAutomata(arm, settings, rng), rng, scene)
    search = automata = AutomataSearch(arm, settings, rng, scene)
    if settings.planner in SEARCHES:
        search = pkgutil.resolve_name(SEARCHES[settings.planner])(arm, settings, rng)
    goals = GoalChooser(
        arm, search, rng, scene, fallback=LeastSquaresRefinement(arm, automata, scene)
    )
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


def lay_out(settings: ReachSettings) -> Layout:

    arm = make_arm(settings)
    if not arm.dimensions:
        raise InputError(f"no joint moves the origin of tip {arm.chain.tip!r}; set tool_offset")
    (make_sensor if settings.sensor_is_simulated else make_scene)(arm, settings)
    _check_policy_files(settings)
    sensor = ["target_sensor"] if settings.sensor_is_simulated else []
    return arm_layout(arm, settings, [*sensor, "planner", "monitor"])


def _check_policy_files(settings: ReachSettings) -> None:

    if settings.planner != "gptd":
        if settings.load and not settings.controller_load:
            raise InputError(f"load: {settings.load} holds a policy alone; add planner:=gptd")
    elif file := planner_file(settings.load):
        from arm_learning.experiments.reach.policy import check_policy

        check_policy(file, settings)
