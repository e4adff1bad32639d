"""`train`: run a trainer, and keep its snapshots, summary and report in a run folder."""

import contextlib
import csv
import dataclasses
import functools
import io
import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from arm_learning import storage
from arm_learning.claims import FolderClaim
from arm_learning.experiments.training.checkpoint import make_trainer, save_checkpoint
from arm_learning.experiments.training.policy_file import saved_policy
from arm_learning.experiments.training.scoring import Score, Stream, Watch, score_beside_baselines
from arm_learning.experiments.training.trainer import Snapshot, Trainer
from arm_learning.learners.learner import Policy
from arm_learning.progress import Progress
from arm_learning.tasks.registry import task_label


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What `train` returns. `summary` is the content of summary.json."""

    folder: Path
    policy: Policy  # the best snapshot
    scores: dict[str, Score]  # its own ("learned") and the baselines', on fresh starts
    summary: dict[str, Any]


def train(task_name: str, values: Mapping[str, Any]) -> Outcome:
    """Train with the settings `values`, and fill the run folder. Ctrl-C ends the training early."""
    trainer = make_trainer(task_name, values)
    label = task_label(trainer.plan.task_name)
    progress = Progress(f"training {label}", trainer.learner.budget)
    with contextlib.closing(trainer), FolderClaim(trainer.settings.out) as claim, progress:
        trainer.watch = lambda line: progress.update(trainer.learner.steps, _state(trainer, line))
        snapshots = trainer.snapshots()
        # A task that cannot run fails at its first snapshot, before anything is written.
        first = [] if trainer.history else [next(snapshots)]
        folder = claim.make(label)
        _set_aside_other_run(folder, trainer.settings.load, progress)
        storage.write_settings(folder, trainer.settings)
        interrupted = _save_each(itertools.chain(first, snapshots), trainer, folder, progress)
        watch = functools.partial(progress.update, trainer.learner.steps)
        return _finish(trainer, folder, interrupted, watch)


def _state(trainer: Trainer, line: str) -> str:
    if not trainer.history:
        return f"scoring the untrained policy, {line}"
    return f"{trainer.learner.steps} steps, {trainer.history[-1].score}"


def _set_aside_other_run(folder: Path, load: str, progress: Progress) -> None:
    """Naming an old run's folder again must not cost what that run learned."""
    model, loaded = folder / storage.MODEL_FILE, Path(load).expanduser().resolve()
    if not model.exists() or (load and loaded in (folder.resolve(), model.resolve())):
        return
    candidates = (folder / f"earlier-{n}" for n in itertools.count(1))
    aside = next(each for each in candidates if not each.exists())
    aside.mkdir()
    for name in ("settings.yaml", "summary.json", "trace.csv", "report.html", "snapshots", model):
        if (path := folder / name).exists():
            path.rename(aside / path.name)
    progress.say(f"moved the run that was in {folder} to {aside}")


def _save_each(
    snapshots: Iterable[tuple[Policy, Snapshot]], trainer: Trainer, folder: Path, progress: Progress
) -> bool:
    """Returns whether the user interrupted. Work since the last snapshot is then dropped."""
    (folder / "snapshots").mkdir(exist_ok=True)
    save_checkpoint(folder, trainer)
    try:
        for policy, snapshot in snapshots:
            save_checkpoint(folder, trainer)
            model = saved_policy(policy, trainer.plan.task_name)
            storage.save_model(folder / "snapshots" / f"{snapshot.steps}.npz", model)
            storage.write_text(folder / "trace.csv", _trace(trainer.history))
    except KeyboardInterrupt:
        progress.say(f"stopped; resume with load:={folder}")
        return True
    return False


def _row(snapshot: Snapshot) -> dict[str, Any]:
    row = dataclasses.asdict(snapshot)
    score = row.pop("score")
    return row | {name: score[name] for name in score if name not in ("episodes", "steps")}


def _trace(history: list[Snapshot]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(_row(history[0])), lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_row, history))
    return text.getvalue()


def _finish(trainer: Trainer, folder: Path, interrupted: bool, watch: Watch) -> Outcome:
    """Score the best snapshot on starts that chose nothing, and write the summary and report."""
    assert trainer.best is not None
    (policy, _), settings = trainer.best, trainer.settings
    starts = (settings.fresh, Stream.FINAL, settings.seed)
    scores = score_beside_baselines(trainer.scoring_task, policy.actions, *starts, watch)
    summary = _summary(trainer, scores, interrupted)
    storage.write_json(folder / "summary.json", summary)
    storage.write_text(folder / "trace.csv", _trace(trainer.history))
    watch("writing the report")
    from arm_learning.experiments.training.report import training_report  # Matplotlib is slow

    training_report(trainer, scores, watch).write(folder)
    return Outcome(folder, policy, scores, summary)


def _summary(trainer: Trainer, scores: Mapping[str, Score], interrupted: bool) -> dict[str, Any]:
    assert trainer.best is not None
    (_, best), last, settings = trainer.best, trainer.history[-1], trainer.settings
    return {
        "task": trainer.plan.task_name,
        "method": settings.method,
        "interrupted": interrupted,
        "goal_met": trainer.goal_met if trainer.has_goal else None,
        "steps": last.steps,
        "episodes": last.episodes,
        "training_cpu_s": last.training_cpu_s,
        "evaluation_steps": trainer.evaluation_steps + sum(s.steps for s in scores.values()),
        "best": _row(best),
        "fresh": {name: dataclasses.asdict(each) for name, each in scores.items()},
    }
