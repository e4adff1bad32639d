"""What the monitor keeps of the trials, and the run folder that it writes from them."""

import collections
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from arm_learning import storage
from arm_learning.experiments.octopus.settings import RECENT, OctopusRunSettings
from arm_learning.experiments.octopus.world import TrialState, make_octopus_task
from arm_learning.experiments.trace import running_mean
from arm_learning.experiments.training.scoring import (
    Score,
    Stream,
    Watch,
    baseline_scores,
    unwatched,
)
from arm_learning.tasks.octopus.base import FRAME_PERIOD

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILMED_TRIALS = 3
CURVE_WINDOW = 20  # [trials]


class Trial(NamedTuple):
    """The outcome of one finished trial."""

    total_reward: float
    steps: int
    hit: bool


class OctopusRecord:
    """Every trial's outcome, and the states of the last few for the report's film."""

    def __init__(self, settings: OctopusRunSettings):
        self._settings = settings
        self.task_name, self.task = make_octopus_task(settings)
        self.trials: list[Trial] = []
        self._open: list[TrialState] = []
        self._latest: collections.deque[list[TrialState]] = collections.deque(maxlen=FILMED_TRIALS)

    def add(self, state: TrialState) -> None:
        """Note a trial's first state, or that after a decision, but not a frame for display."""
        self._open = [*self._open, state] if state.step else [state]
        if state.over:
            total = sum(each.reward for each in self._open)
            self.trials.append(Trial(total, state.step, state.hit))
            self._latest.append(self._open)

    @property
    def recent(self) -> Score | None:
        """The score of the last `RECENT` trials; None before the first has ended."""
        return Score.of(self.trials[-RECENT:]) if self.trials else None

    @property
    def goal_met(self) -> bool:
        """Whether the recent success rate reaches `goal_success`; true if that is unset."""
        goal, recent = self._settings.goal_success, self.recent
        return goal is None or (recent is not None and recent.meets(None, goal))

    def write(self, folder: Path, watch: Watch = unwatched) -> Path:
        """Write the summary, the trace and the report, and return the report's path."""
        scores, learns = {}, self._settings.learns
        if self.recent is not None:
            starts = (RECENT, Stream.FINAL, self._settings.seed)
            scores = {"learned": self.recent} | baseline_scores(self.task, *starts, watch)
        summary = {
            "task": self.task_name,
            "learning": learns,
            "hit": [trial.hit for trial in self.trials],
            "steps": [trial.steps for trial in self.trials],
            "recent": {name: dataclasses.asdict(each) for name, each in scores.items()},
        }
        storage.write_json(folder / "summary.json", summary)
        rows = (
            f"{n},{r:g},{steps},{int(hit)}\n" for n, (r, steps, hit) in enumerate(self.trials, 1)
        )
        storage.write_text(folder / "trace.csv", "trial,return,steps,hit\n" + "".join(rows))
        return self._report(folder, scores, watch)

    def _report(self, folder: Path, scores: dict[str, Score], watch: Watch) -> Path:
        from arm_learning.experiments.report import Report  # Matplotlib is slow to load
        from arm_learning.experiments.training.report import add_film, add_score_table

        learns = self._settings.learns
        report = Report(f"{self.task_name}, {'learned live' if learns else 'replayed'}")
        report.paragraph(f"{len(self.trials)} trials were finished.")
        if self.trials:
            report.heading(f"The last {scores['learned'].episodes} trials")
            report.paragraph(
                ("These include the random actions that learning takes. " if learns else "")
                + f"The baselines ran from {RECENT} other starts."
            )
            add_score_table(report, self.task, scores)
            report.figure(self._curves(scores), "success and steps, trial by trial")
            report.heading("The last trials")
            frames = (frame for trial in self._latest for frame in self._film(trial))
            add_film(report, frames, 1 / FRAME_PERIOD, "the last trials", watch)
        return report.write(folder)

    def _film(self, trial: list[TrialState]) -> Iterator[np.ndarray]:
        observations = np.array([state.observation for state in trial])
        return self.task.film(observations, np.array([state.inputs for state in trial[1:]]))

    def _curves(self, scores: dict[str, Score]) -> "Figure":
        from arm_learning.experiments.report import new_figure

        figure = new_figure()
        _, steps, hits = np.array(self.trials).T
        numbers = np.arange(1, len(hits) + 1)
        left, right = figure.subplots(1, 2)
        for axes, values, label in ((left, 100 * hits, "success [%]"), (right, steps, "steps")):
            means = running_mean(values, CURVE_WINDOW)
            axes.plot(numbers, means, label=f"last {CURVE_WINDOW} trials")
            axes.set(xlabel="trial", ylabel=label)
            axes.grid(alpha=0.3)
        for (name, each), style in zip(list(scores.items())[1:], (":", "-.", "--"), strict=False):
            left.axhline(100 * (each.success_rate or 0), color="grey", linestyle=style, label=name)
        left.set_ylim(-2, 102)
        left.legend()
        return figure
