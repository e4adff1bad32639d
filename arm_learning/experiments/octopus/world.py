"""The simulated side of the scenario: placing each target, and running the arm's trials."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from arm_learning.experiments.octopus.settings import (
    DEFAULT_TASK,
    TRIALS_TO_LEARN,
    OctopusRunSettings,
)
from arm_learning.experiments.training.policy_file import KIND
from arm_learning.learners.task import StepResult
from arm_learning.settings import InputError
from arm_learning.storage import intact, load_model
from arm_learning.tasks.octopus.base import DECISION_PERIOD, FRAME_PERIOD, OctopusTask
from arm_learning.tasks.registry import make_task

_TARGETS, _ARMS = 100, 101  # streams of random numbers, apart from those of `train`


def make_octopus_task(settings: OctopusRunSettings) -> tuple[str, OctopusTask]:
    """The task's id and the task. Settings that the user left unset come from the loaded run."""
    name, values = settings.task or DEFAULT_TASK, {}
    if settings.load:
        saved = load_model(settings.load, KIND)
        with intact(settings.load):
            name, values = saved.metadata["task"]["name"], dict(saved.metadata["task"]["settings"])
        if name not in TRIALS_TO_LEARN or settings.task not in (None, name):
            wanted = settings.task or "an octopus task"
            raise InputError(f"load: {settings.load} was trained on {name}, not on {wanted}")
    task = make_task(name, values | settings.task_values())
    assert isinstance(task, OctopusTask)
    return name, task


@dataclasses.dataclass(frozen=True)
class TrialState:
    """The arm, its target and the progress of the trial, at one time."""

    time: float  # [s]
    trial: int  # from 1
    step: int  # decisions completed in this trial
    reward: float  # of the last of those
    hit: bool
    over: bool  # by a hit or a time-out; otherwise the arm waits for its next input
    inputs: np.ndarray  # those that led here
    observation: np.ndarray

    def row(self) -> np.ndarray:
        """All fields in order as one flat array, the layout of a message."""
        head = [self.time, self.trial, self.step, self.reward, self.hit, self.over]
        return np.concatenate([head, self.inputs, self.observation])

    @classmethod
    def from_row(cls, task: OctopusTask, row: Sequence[float]) -> "TrialState":
        """The inverse of `row`. The task says where the inputs end and the observation begins."""
        time, trial, step, reward, hit, over = row[:6]
        inputs, observation = np.split(np.array(row[6:]), [task.simulator.input_size])
        return cls(time, int(trial), int(step), reward, bool(hit), bool(over), inputs, observation)


class TargetPlacer:
    """Draws each trial's target, unless the user has asked for a place."""

    def __init__(self, task: OctopusTask, seed: int):
        self._task, self._rng = task, np.random.default_rng([_TARGETS, seed])
        self._asked: np.ndarray | None = None

    def ask(self, place: np.ndarray) -> None:
        """Put the next target at `place` (2,) [m]."""
        inner, outer = self._task.contact.inner, self._task.contact.outer
        if not self._task.observed:
            raise InputError("this task's goal never moves; try task:=OctopusAnyGoal-v0")
        if not inner <= np.linalg.norm(place) <= outer:
            raise InputError(f"it must be {inner:g} to {outer:g} m from the base")
        self._asked = place

    def next(self) -> np.ndarray:
        """The next trial's target row (5,): at the place asked for, once, or else at random."""
        target = self._task.draw_targets(1, self._rng)[0]
        if self._asked is not None:
            target[:2], self._asked = self._asked, None
        return target


class World:
    """One simulated arm, trial after trial. `now` is its latest state."""

    def __init__(self, task: OctopusTask, seed: int):
        self._task, self._rng = task, np.random.default_rng([_ARMS, seed])
        self._rest = np.zeros(task.simulator.input_size)
        self.now = TrialState(
            0.0, 0, 0, 0.0, False, True, self._rest, np.zeros(task.observation_size)
        )

    def begin(self, target: np.ndarray) -> TrialState:
        """Start the next trial toward `target` (5,), from a random bend of the arm."""
        (observation,) = self._task.start_toward(target[None], self._rng)
        trial = self.now.trial + 1
        self.now = TrialState(self.now.time, trial, 0, 0.0, False, False, self._rest, observation)
        return self.now

    def hold(self, inputs: np.ndarray, in_frames: bool = False) -> Iterator[TrialState]:
        """Hold `inputs` (input_size,) for one decision, and yield its outcome.

        With `in_frames`, states `FRAME_PERIOD` apart come before the outcome, for display.
        """
        task, before = self._task, self.now
        if before.over:
            raise InputError("no trial is running")
        task.simulator.checked_inputs(inputs[None], 1)
        if inputs[-1] and not task.rotating:
            raise InputError("this task's base is fixed, so the last input must be 0")
        if in_frames:
            *frames, last = task.frames(before.observation, inputs)
        else:
            frames, last = [], task.hold(before.observation[None], inputs[None], DECISION_PERIOD)
        self.now = self._after(before, inputs, last)
        for count, frame in enumerate(frames, 1):
            time, seen = before.time + count * FRAME_PERIOD, frame.observations[0]
            yield dataclasses.replace(before, time=time, inputs=inputs, observation=seen)
        yield self.now

    def _after(self, before: TrialState, inputs: np.ndarray, step: StepResult) -> TrialState:
        time, count = before.time + DECISION_PERIOD, before.step + 1
        reward, hit = float(step.rewards[0]), bool(step.terminated[0])
        over = hit or count == self._task.horizon
        return TrialState(
            time, before.trial, count, reward, hit, over, inputs, step.observations[0]
        )
