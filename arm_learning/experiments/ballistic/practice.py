"""The ballistic scenario without ROS: a map, a plant, and the trials between them."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arm_learning.arm.model import load_arm
from arm_learning.experiments.ballistic.model_file import SavedMap, load_map, save_map
from arm_learning.experiments.ballistic.region import Region
from arm_learning.experiments.ballistic.settings import USUAL_TRIALS, BallisticSettings
from arm_learning.experiments.ballistic.trials import Moves, TrialPlant, draw_moves, model_impulses
from arm_learning.experiments.parts import random_stream
from arm_learning.learners.matrix_map import MatrixMap, Schedules
from arm_learning.learners.som import KohonenMap
from arm_learning.settings import InputError
from arm_learning.storage import MODEL_FILE

LATTICES = {2: (15, 24), 3: (8, 8, 8)}  # by the number of joints
SCHEDULES = {True: Schedules(), False: Schedules(matrix_width=(4.0, 1.0))}  # by `published`
DRAWN_AT_ONCE = 500  # moves; inverse kinematics for one at a time would dominate a trial's cost
CURVE_POINTS, CURVE_MOVES = 30, 100  # of the learning curve; each of its moves costs a trial
FRESH_MOVES = 1000  # behind a reported error


class Trial(NamedTuple):
    """One pulse: where the tool started, and the velocity that it was to get and got."""

    place: np.ndarray  # [m]
    configuration: np.ndarray  # [rad]
    wanted: np.ndarray  # [m/s]
    achieved: np.ndarray  # [m/s]


class Evaluation(NamedTuple):
    """Relative velocity errors (n,) on fresh moves from `places`, which nothing learns from."""

    places: np.ndarray
    errors: np.ndarray
    model_error: float  # the mean, for pulses computed from the arm's description


class Practice:
    """One run of the scenario. Making it checks all input; iterating over `trials()` runs it."""

    def __init__(self, settings: BallisticSettings):
        self.arm = arm = load_arm(settings)
        saved = load_map(settings, arm) if settings.load else None
        self.settings = settings = saved.settings if saved else settings
        start = arm.per_joint("start", settings.start) if settings.start else arm.home
        self.region = Region(arm, start, settings.region)
        if arm.massless_joints:
            raise InputError(f"{', '.join(arm.massless_joints)} move no mass; add an <inertial>")
        self._plant = TrialPlant(arm, self.region, settings.pulse)
        self._rng = random_stream(settings, f"trials after {saved.trials if saved else 0}")
        self._test_rng = random_stream(settings, "tests")
        saved = saved or self._random_map(start)
        self.settings, self._earlier = saved.settings, saved.trials
        schedules = SCHEDULES[bool(saved.settings.published)]
        self.map = MatrixMap(KohonenMap(saved.places), saved.matrices, schedules)
        # A new map settles by the end, or by the change of mass. A loaded one that was given less
        # than the usual time settles again.
        planned = self._earlier + (settings.change_trial or settings.trials)
        self._annealing = max(saved.annealing, min(planned, USUAL_TRIALS), 1)
        self.done = 0  # [trials] of this run
        self.curve: list[tuple[int, float, float]] = []  # trials; the map's and the model's error
        self.lattices: dict[int, np.ndarray] = {}  # at a few numbers of trials
        self.before_change: Evaluation | None = None

    def _random_map(self, start: np.ndarray) -> SavedMap:
        arm, region, settings, size = self.arm, self.region, self.settings, self.arm.n_joints
        filled = dataclasses.replace(
            settings,
            published=bool(settings.published),
            lattice=settings.lattice or LATTICES[size],
            region=tuple(region.bounds),
            start=tuple(start),
        )
        corners = region.scaled(region.low), region.scaled(region.high)
        places = KohonenMap.random(filled.lattice, *corners, self._rng).weights
        terms = 1 if filled.published else 1 + size
        matrices = np.zeros((places.size // size, terms, size, size))
        # Only their order of magnitude comes from the description: a first pulse that was far too
        # strong would move the arm a long way within its one step.
        scale = np.linalg.eigvalsh(arm.mass_matrix(start))[0] / arm.levers.max()
        matrices[:, 0] = self._rng.normal(0.0, scale, matrices[:, 0].shape)
        return SavedMap(filled, places, matrices, 0, settings.change_trial or settings.trials)

    def trials(self) -> Iterator[Trial]:
        """Run the trials, yielding each: pulse p = A(x) u, measure the velocity, update the map."""
        self._record_progress()
        for place, q, wanted in itertools.islice(self._moves(), self.settings.trials):
            scaled = self.region.scaled(place)
            impulse = self.map.actions(scaled[None], wanted[None])[0]
            achieved = self._plant.velocity(q, impulse)
            progress = (self._earlier + self.done) / self._annealing
            self.map.learn(scaled, impulse, achieved, progress)
            self.done += 1
            self._record_progress()
            yield Trial(place, q, wanted, achieved)

    def _moves(self) -> Iterator[tuple[np.ndarray, ...]]:
        while True:
            yield from zip(*draw_moves(self.region, DRAWN_AT_ONCE, self._rng), strict=True)

    def _record_progress(self) -> None:
        settings, done = self.settings, self.done
        if done in (0, settings.trials // 100, settings.trials // 10):
            self.lattices[done] = self.lattice
        if done == settings.change_trial:
            self.before_change = self._add_to_curve(self.test())
            self._plant.change_mass(settings.mass_change, settings.payload)
        curve_period = max(settings.trials // CURVE_POINTS, 1)
        if done == settings.change_trial or done % curve_period == 0:
            self._add_to_curve(self.test(CURVE_MOVES))

    def _add_to_curve(self, test: Evaluation) -> Evaluation:
        self.curve.append((self.done, float(test.errors.mean()), test.model_error))
        return test

    def test(self, count: int = FRESH_MOVES) -> Evaluation:
        """Evaluate the map, and the pulses computed from the URDF, on `count` fresh moves."""
        moves: Moves = draw_moves(self.region, count, self._test_rng)
        learned = self.map.actions(self.region.scaled(moves.places), moves.wanted)
        by_model = self._plant.errors(moves, model_impulses(self.arm, self.region, moves))
        return Evaluation(moves.places, self._plant.errors(moves, learned), float(by_model.mean()))

    @property
    def lattice(self) -> np.ndarray:
        """Each unit's place, (*lattice shape, dimensions) [m]."""
        return self.region.unscaled(self.map.places.weights)

    def save(self, folder: Path) -> None:
        """Write the map to the model file in `folder`."""
        arrays = self.map.places.weights, self.map.matrices
        saved = SavedMap(self.settings, *arrays, self._earlier + self.done, self._annealing)
        save_map(folder / MODEL_FILE, saved, self.arm)
