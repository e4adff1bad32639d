"""The scenario's planners: one replays a saved policy, and one learns as the trials go by."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.octopus.world import TrialState, make_octopus_task
from arm_learning.experiments.training.checkpoint import make_trainer, save_checkpoint
from arm_learning.experiments.training.policy_file import KIND, restored_policy
from arm_learning.learners.gptd.kernel_learner import KernelLearner
from arm_learning.settings import InputError
from arm_learning.storage import load_model


class Replaying:
    """Acts greedily by the policy that `settings.load` names, and learns nothing."""

    def __init__(self, settings: OctopusRunSettings):
        if not settings.load:
            raise InputError("learn:=false needs load:=, a run folder whose policy to replay")
        if unused := ", ".join(settings.method_values()):
            raise InputError(f"a replay has no use for {unused}; add learn:=true to go on learning")
        _, self.task = make_octopus_task(settings)
        self._policy = restored_policy(load_model(settings.load, KIND), settings.load, self.task)

    def answer(self, state: TrialState) -> np.ndarray | None:
        """The arm's next input row (input_size,), or None once the trial is over."""
        if state.over:
            return None
        return self.task.inputs(self._policy.actions(state.observation[None]))[0]

    def status(self) -> tuple[str, dict[str, Any]]:
        """The planner's phase and figures, for its node's status."""
        return "replaying", {}

    def save(self, folder: Path, only_if_due: bool = False) -> None:
        """There is nothing new to save."""


class Learning:
    """Explores, updates after each trial, and keeps its best snapshot just as `train` does."""

    def __init__(self, settings: OctopusRunSettings):
        name, self.task = make_octopus_task(settings)
        values = settings.task_values() | settings.method_values()
        self._trainer = make_trainer(name, values | {"seed": settings.seed, "load": settings.load})
        assert isinstance(self._trainer.learner, KernelLearner)
        self._learner = self._trainer.learner
        self._saved_steps = self._learner.steps
        self._last: tuple[TrialState, Any] | None = None  # and the action taken there
        self.task.start(1, np.random.default_rng(0))  # a goal that allows no start fails here

    def answer(self, state: TrialState) -> np.ndarray | None:
        """Learn from the step that led to `state`; return the next input row, or None if over."""
        start = time.process_time()
        self._record(state)
        actions, self._last = None, None
        if not state.over:
            actions = self._learner.explore(state.observation[None])
            self._last = state, actions[0]
        self._trainer.training_cpu_s += time.process_time() - start
        return None if actions is None else self.task.inputs(actions)[0]

    def _record(self, state: TrialState) -> None:
        if self._last is None:
            return
        before, action = self._last
        if state.step != before.step + 1:  # it does not follow from that action
            return
        learner = self._learner
        # The end is not known, so an actor's learning rate must not anneal toward one.
        learner.budget = max(learner.budget, 2 * learner.steps)
        truncated = state.over and not state.hit
        learner.record(
            before.observation, action, state.reward, state.observation, state.hit, truncated
        )

    def status(self) -> tuple[str, dict[str, Any]]:
        """The planner's phase and the size of its dictionary, for its node's status."""
        return "learning", {"dictionary_size": self._learner.dictionary_size}

    def save(self, folder: Path, only_if_due: bool = False) -> None:
        """Take a snapshot of anything new, and write the model file."""
        settings, saved = self._trainer.settings, self._saved_steps
        gap = 1  # [steps]
        if only_if_due:
            gap = max(settings.snapshot_steps, settings.snapshot_growth * saved)
        if self._learner.steps >= saved + gap:
            self._trainer.snapshot()
            save_checkpoint(folder, self._trainer)
            self._saved_steps = self._learner.steps


def make_planner(settings: OctopusRunSettings) -> Learning | Replaying:
    """The planner that `learn` and `load` ask for."""
    return Learning(settings) if settings.learns else Replaying(settings)
