"""The reports of `train` and `evaluate`: scores, learning curves and an animation."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from arm_learning.experiments.report import Report, new_figure
from arm_learning.experiments.training.scoring import Score, Stream, Watch
from arm_learning.experiments.training.trainer import Snapshot, Trainer
from arm_learning.learners.episodes import play
from arm_learning.learners.learner import Policy
from arm_learning.learners.task import Task
from arm_learning.settings import format_value

ANIMATED_EPISODES, MOST_FRAMES = 3, 300  # bound the size of report.html, and the time to write it


def training_report(trainer: Trainer, scores: Mapping[str, Score], watch: Watch) -> Report:
    """The best snapshot's scores and film, the learning curves, and the settings."""
    assert trainer.best is not None
    (policy, best), last, settings = trainer.best, trainer.history[-1], trainer.settings
    report = Report(f"{trainer.plan.task_name}, learned by {settings.method}")
    report.paragraph(
        f"Training took {last.steps:,} steps, {last.episodes:,} episodes and "
        f"{last.training_cpu_s:.2f} CPU-s. The best snapshot was taken after {best.steps:,} steps, "
        f"with {best.dictionary_size} dictionary entries."
    )
    _add_scores(report, trainer.scoring_task, scores)
    report.heading("Learning curves")
    report.paragraph(f"Each snapshot is run greedily from the same {settings.pool} starts.")
    report.figure(_curves(trainer.history, best, scores["random"]), "learning curves")
    _add_animation(report, trainer.scoring_task, policy, watch)
    report.heading("Settings")
    values = settings.to_values()
    report.table(["name", "value"], [(name, format_value(values[name])) for name in values])
    return report


def evaluation_report(
    name: str, task: Task, policy: Policy, scores: Mapping[str, Score], watch: Watch
) -> Report:
    """The policy's scores beside the baselines, and its film if the task renders."""
    report = Report(f"{name}, evaluated")
    _add_scores(report, task, scores)
    _add_animation(report, task, policy, watch)
    return report


def _add_scores(report: Report, task: Task, scores: Mapping[str, Score]) -> None:
    report.heading(f"On {scores['learned'].episodes:,} fresh starts")
    add_score_table(report, task, scores)


def add_score_table(report: Report, task: Task, scores: Mapping[str, Score]) -> None:
    """Add a row for each policy: its return and, if the task has a goal, success and time."""

    def time_to_goal(steps: float | None) -> str:
        if steps is None:
            return "-"
        seconds = f" ({steps * task.step_duration:.2f} s)" if task.step_duration else ""
        return f"{steps:.2f} steps{seconds}"

    header = ["policy", "mean return ± standard error", "success", "mean time to goal"]
    rows = [
        [
            name,
            f"{each.mean_return:.2f} ± {each.return_error:.2f}",
            "-" if each.success_rate is None else f"{each.success_rate:.1%}",
            time_to_goal(each.steps_to_goal),
        ]
        for name, each in scores.items()
    ]
    width = 2 if scores["learned"].success_rate is None else 4
    report.table(header[:width], [row[:width] for row in rows])


def _measures(score: Score) -> dict[str, float | None]:
    return {
        "mean return": score.mean_return,
        "success [%]": None if score.success_rate is None else 100 * score.success_rate,
        "mean time to goal [steps]": score.steps_to_goal,
    }


def _curves(history: Sequence[Snapshot], best: Snapshot, random_score: Score) -> Figure:
    points = [_measures(s.score) | {"dictionary entries": s.dictionary_size} for s in history]
    labels = [label for label in points[0] if any(point[label] is not None for point in points)]
    rows = (len(labels) + 1) // 2
    figure = new_figure(height=3.2 * rows)
    for index, label in enumerate(labels):
        axes = figure.add_subplot(rows, 2, index + 1, xlabel="training steps", ylabel=label)
        values = [float("nan") if (value := point[label]) is None else value for point in points]
        axes.plot([snapshot.steps for snapshot in history], values, ".-", label="snapshots")
        axes.axvline(best.steps, color="tab:green", linewidth=1, label="kept")
        if (level := _measures(random_score).get(label)) is not None:
            axes.axhline(level, color="grey", linestyle="--", label="random policy")
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    return figure


def _add_animation(report: Report, task: Task, policy: Policy, watch: Watch) -> None:
    if not task.frame_rate:
        return
    episodes = play(task, policy.actions, ANIMATED_EPISODES, Stream.FINAL.rng())
    frames = (frame for e in episodes for frame in task.animate(e.observations, e.actions))
    report.heading("The learned policy")
    add_film(report, frames, task.frame_rate, "greedy episodes from random starts", watch)


def add_film(
    report: Report, frames: Iterable[np.ndarray], rate: float, description: str, watch: Watch
) -> None:
    """Add up to `MOST_FRAMES` RGB frames as a looping GIF, at `rate` frames a second."""

    def images() -> Iterator[Image.Image]:  # one at a time, since Pillow keeps a copy of each
        for count, frame in enumerate(itertools.islice(frames, MOST_FRAMES), 1):
            watch(f"writing the report, frame {count}")
            yield Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE)

    content, rest = io.BytesIO(), images()
    next(rest).save(content, "GIF", save_all=True, append_images=rest, duration=1000 / rate, loop=0)
    report.image(content.getvalue(), "image/gif", description)
