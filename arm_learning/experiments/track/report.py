"""The run folder of a track run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arm_learning.arm.model import Arm
from arm_learning.experiments.conditions import conditions_in_words
from arm_learning.experiments.report import Report, add_legend, new_figure, use_log_scale
from arm_learning.experiments.track.record import Repetition, TrackRecord
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.storage import write_json


def write_run(folder: Path, record: TrackRecord, settings: TrackSettings) -> Path:
    """Write the numbers first, as they take no time. Returns the report's path."""
    write_json(folder / "summary.json", record.summary())
    record.trace.write(folder)
    report = Report(f"Track: {record.arm.name}")
    report.paragraph(_outcome(record, settings))
    for paragraph in conditions_in_words(settings, record.learning.learning):
        report.paragraph(paragraph)
    if record.learning.in_words():
        report.paragraph(record.learning.in_words())
    if record.errors:
        report.heading("Learning curve")
        report.figure(_curve(record.errors), "RMS error of each repetition")
    if record.first is not None and record.last is not None:
        repetitions = [record.first, record.last]
        report.heading("Before and after")
        report.figure(_errors(record.arm, repetitions), "Each joint's error, first and last")
        report.figure(_paths(record.arm, repetitions), "The tool's path and error, first and last")
    return report.write(folder)


def _outcome(record: TrackRecord, settings: TrackSettings) -> str:
    if not record.errors:
        return "No repetition was completed."
    start = "with the loaded model" if settings.load else "without learned torque"
    return (
        f"The RMS joint error was {1000 * record.errors[0]:.3g} mrad in the first repetition, "
        f"{start}, and {1000 * record.errors[-1]:.3g} mrad in repetition {len(record.errors)}, "
        f"with feedforward {record.learning.learning} on backend {settings.backend}."
    )


def _curve(errors: list[float]) -> Figure:
    figure = new_figure(height=3.5)
    axes = figure.subplots()
    axes.plot(np.arange(1, len(errors) + 1), 1000 * np.maximum(errors, 1e-9), "o-", markersize=4)
    axes.set(xlabel="repetition", ylabel="RMS joint error [mrad]")
    use_log_scale(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3, which="both")
    return figure


def _errors(arm: Arm, repetitions: list[Repetition]) -> Figure:
    figure = new_figure(height=3.5)
    for axes, each in zip(figure.subplots(1, 2), repetitions, strict=True):
        lines = axes.plot(each.times, 1000 * (each.desired - each.measured), linewidth=1)
        axes.set(xlabel="time [s]", ylabel="error [mrad]", title=f"repetition {each.number}")
        axes.grid(alpha=0.3)
    add_legend(axes, lines, arm.joint_names)
    return figure


def _paths(arm: Arm, repetitions: list[Repetition]) -> Figure:
    figure = new_figure()
    path, distance = figure.subplots(1, 2)
    tips = [(_tips(arm, each.desired), _tips(arm, each.measured)) for each in repetitions]
    first, second = np.sort(np.argsort(np.ptp(tips[-1][0], axis=0))[1:])  # the two widest axes
    for each, (desired, actual), colour in zip(repetitions, tips, ("C1", "C0"), strict=True):
        path.plot(desired[:, first], desired[:, second], color="0.75", linewidth=4, zorder=1)
        path.plot(actual[:, first], actual[:, second], color=colour, linewidth=1)
        gap = 1000 * np.linalg.norm(desired - actual, axis=1)
        distance.plot(each.times, gap, color=colour, label=f"repetition {each.number}")
    path.set(xlabel=f"{'xyz'[first]} [m]", ylabel=f"{'xyz'[second]} [m]")
    path.set_title("tool path; the desired one in grey")
    path.set_aspect("equal", adjustable="datalim")
    distance.set(xlabel="time [s]", ylabel="distance [mm]", title="tool error")
    distance.grid(alpha=0.3)
    distance.legend(frameon=False)
    return figure


def _tips(arm: Arm, configurations: np.ndarray) -> np.ndarray:
    return np.array([arm.tip_position(q) for q in configurations])
