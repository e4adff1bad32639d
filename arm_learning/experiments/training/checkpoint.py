"""A run's `model.npz`: its best policy, and beside it the latest learner, to resume from.

Both are in one file, so that a kill can never leave them out of step.
"""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arm_learning.experiments.training.plan import make_plan, resumed_plan
from arm_learning.experiments.training.policy_file import KIND, restored_policy, saved_policy
from arm_learning.experiments.training.scoring import Score
from arm_learning.experiments.training.trainer import Snapshot, Trainer
from arm_learning.learners.checks import finite
from arm_learning.settings import InputError
from arm_learning.storage import (
    MODEL_FILE,
    SavedModel,
    intact,
    load_model,
    nested,
    part,
    save_model,
)
from arm_learning.tasks.registry import GYM_PREFIX, any_task_type


def save_checkpoint(folder: Path, trainer: Trainer) -> None:
    """Write the best policy, the learner and the history to the model file in `folder`.

    Call it right after a snapshot, while the learner is as the last of the history says.
    """
    assert trainer.best is not None
    policy, best = trainer.best
    model = saved_policy(policy, trainer.plan.task_name)
    training = {
        "settings": trainer.settings.to_values() | {"out": "", "load": ""},
        "budget": trainer.learner.budget,
        "history": [dataclasses.asdict(snapshot) for snapshot in trainer.history],
        "best": dataclasses.asdict(best),
    }
    arrays = model.arrays | nested("learner", trainer.learner.arrays())
    metadata = model.metadata | {"training": training}
    save_model(folder / MODEL_FILE, SavedModel(KIND, arrays, metadata))


def make_trainer(task_name: str, values: Mapping[str, Any]) -> Trainer:
    """A new trainer or, if `values` has `load`, one that goes on from that run's last snapshot."""
    if not values.get("load"):
        return Trainer(make_plan(task_name, values))
    any_task_type(task_name.removeprefix(GYM_PREFIX))  # a missing Gymnasium is no damaged file
    path = str(values["load"])
    saved = load_model(path, KIND)
    if "training" not in saved.metadata:
        raise InputError(f"load: {path} holds a policy alone; give its run folder to resume")
    with intact(path):
        training = saved.metadata["training"]
        history, best = tuple(map(_snapshot, training["history"])), _snapshot(training["best"])
        earlier = make_plan(saved.metadata["task"]["name"], training["settings"])
        steps_left = max(0, int(training["budget"]) - history[-1].steps)
    trainer = Trainer(resumed_plan(task_name, values, earlier, steps_left), history)
    policy = restored_policy(saved, path, trainer.scoring_task)
    with intact(path):
        arrays = part("learner", saved.arrays)
        for name, array in arrays.items():
            finite(name, array)
        trainer.learner.restore(arrays)
    trainer.restore_best(policy, best)
    return trainer


def _snapshot(values: dict[str, Any]) -> Snapshot:
    counts = {name: value for name, value in values.items() if name != "score"}
    return Snapshot(**counts, score=Score(**values["score"]))
