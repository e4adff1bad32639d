"""`evaluate`: a saved policy on fresh episodes, beside the baselines."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arm_learning import storage
from arm_learning.claims import FolderClaim
from arm_learning.experiments.training.policy_file import KIND, restored_policy
from arm_learning.experiments.training.scoring import Score, Stream, Watch, score_beside_baselines
from arm_learning.experiments.training.settings import EvaluateSettings
from arm_learning.learners.learner import Policy
from arm_learning.progress import Progress
from arm_learning.settings import InputError, declarations, require_choice
from arm_learning.storage import intact
from arm_learning.tasks.registry import any_task_type, make_any_task


def evaluate(run: str | Path, values: Mapping[str, Any]) -> tuple[dict[str, Score], bool]:
    """The scores, and whether the goal was met. `values` may also change the task's settings."""
    saved = storage.load_model(run, KIND)
    with intact(run):
        name, trained_with = saved.metadata["task"]["name"], saved.metadata["task"]["settings"]
    own = declarations(EvaluateSettings)
    for each in values:
        require_choice("setting", each, {*own, *declarations(any_task_type(name).settings_type)})
    settings = EvaluateSettings(**{k: v for k, v in values.items() if k in own})
    if settings.out and (Path(settings.out).expanduser() / storage.MODEL_FILE).exists():
        raise InputError(f"out: {settings.out} holds a training run; name another folder")
    changes = {k: v for k, v in values.items() if k not in own}
    task, progress = make_any_task(name, trained_with | changes), Progress(f"evaluating {name}")
    with contextlib.closing(task), FolderClaim(settings.out) as claim, progress:
        policy, watch = restored_policy(saved, run, task), functools.partial(progress.update, 0)
        folder = claim.make(name) if settings.out else None
        starts = (settings.episodes, Stream.EVALUATION, settings.seed)
        scores = score_beside_baselines(task, policy.actions, *starts, watch)
        if folder:
            storage.write_settings(folder, settings)
            _write_results(folder, name, policy, scores, watch)
    return scores, scores["learned"].meets(settings.goal_return, settings.goal_success)


def _write_results(
    folder: Path, name: str, policy: Policy, scores: Mapping[str, Score], watch: Watch
) -> None:
    from arm_learning.experiments.training.report import evaluation_report  # Matplotlib is slow

    fresh = {label: dataclasses.asdict(each) for label, each in scores.items()}
    summary = {"task": name, "task_settings": policy.task.settings.to_values(), "fresh": fresh}
    storage.write_json(folder / "summary.json", summary)
    evaluation_report(name, policy.task, policy, scores, watch).write(folder)
