"""The run folder of a reach."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from arm_learning.experiments.conditions import conditions_in_words
from arm_learning.experiments.reach.record import SUCCESS_NOISE_FLOORS, ReachRecord, TargetResult
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.report import Report, add_legend, new_figure, use_log_scale
from arm_learning.planning.automata import ACTIONS
from arm_learning.storage import write_json

RESULTS_LISTED = 200  # keeps the page of a long run readable; summary.json has them all
COLUMNS = (
    "Target",
    "Position [m]",
    "Error [mm]",
    "Noise floor [mm]",
    "Angle / noise floor [mrad]",
    "Reached",
)


def write_run(folder: Path, record: ReachRecord, settings: ReachSettings) -> Path:
    """Write the numbers first, as they take no time. Returns the report's path."""
    summary = record.summary()
    write_json(folder / "summary.json", summary)
    record.trace.write(folder)
    report = Report(f"Reach: {record.arm.name}")
    report.paragraph(
        f"{sum(summary['reached'])} of {len(record.results)} targets reached, with planner "
        f"{settings.planner} on backend {settings.backend}. Errors are measured to the "
        f"{summary['error_measured_to']}. The noise floor is the RMS error of the best unbiased "
        "estimate from the same observations; a target counts as reached within "
        f"{SUCCESS_NOISE_FLOORS:g} noise floors, or 1 mm."
    )
    for paragraph in conditions_in_words(settings, record.learning.learning):
        report.paragraph(paragraph)
    if record.learning.in_words():
        report.paragraph(record.learning.in_words())
    listed = enumerate(record.results[:RESULTS_LISTED], 1)
    report.table(COLUMNS, (_row(count, result) for count, result in listed))
    if len(record.trace.rows):
        for title, draw in (("Error", _error), ("Path", _path), ("Torques", _torques)):
            report.heading(title)
            report.figure(draw(record), title)
    else:
        report.paragraph("No joint state arrived.")
    if len(record.probabilities):
        report.heading("Action probabilities")
        report.figure(_probabilities(record), "Each joint's action probabilities")
    return report.write(folder)


def _row(count: int, result: TargetResult) -> list[object]:
    position = ", ".join(f"{value:.3f}" for value in result.target)
    error, noise_floor = f"{1000 * result.error:.2f}", f"{1000 * result.noise_floor:.2f}"
    angle = ""
    if result.angle is not None:
        angle = f"{1000 * result.angle:.1f} / {1000 * result.angle_noise_floor:.1f}"
    return [count, position, error, noise_floor, angle, "yes" if result.reached else "no"]


def _error(record: ReachRecord) -> Figure:
    time, error, standard_error = record.trace.rows[:, :3].T
    figure = new_figure(height=3.5)
    axes = figure.subplots()
    axes.plot(time, 1000 * error, label="tool to target")
    axes.plot(time, 1000 * standard_error, color="0.6", label="standard error of the estimate")
    floors = np.array([(each.time, 1000 * each.noise_floor) for each in record.results]).reshape(
        -1, 2
    )
    axes.plot(*floors.T, "k_", markersize=16, markeredgewidth=2, label="noise floor")
    top = 2 * np.nanmax([*(1000 * error), 10.0])
    bottom = np.clip(np.nanmin([*(1000 * error), 1.0]) / 2, 0.01, None)
    use_log_scale(axes)
    axes.set(xlabel="time [s]", ylabel="distance [mm]", ylim=(bottom, top))
    axes.grid(alpha=0.3)
    add_legend(axes)
    return figure


def _path(record: ReachRecord) -> Figure:
    tip = record.trace.select("tip_")
    targets = np.reshape([result.target for result in record.results], (-1, 3))
    figure = new_figure()
    space: Any = figure.add_subplot(1, 2, 1, projection="3d")
    above = figure.add_subplot(1, 2, 2)
    skeleton = record.arm.skeleton(record.trace.select("position_")[-1])
    for axes, dimensions in ((space, 3), (above, 2)):
        axes.plot(*skeleton.T[:dimensions], "o-", color="0.6", linewidth=3, label="arm at the end")
        axes.plot(*tip.T[:dimensions], label="tool")
        axes.plot(*tip[:1].T[:dimensions], "o", color="C0", label="start")
        axes.plot(*targets.T[:dimensions], "*", color="C3", markersize=12, label="targets")
        axes.set(xlabel="x [m]", ylabel="y [m]")
        axes.locator_params(nbins=5)
    space.set(zlabel="z [m]")
    space.set_aspect("equal", adjustable="datalim")
    above.set_aspect("equal", adjustable="datalim")
    above.set_title("from above")
    above.legend(frameon=False)
    return figure


def _torques(record: ReachRecord) -> Figure:
    figure = new_figure(height=3.5)
    axes = figure.subplots()
    shares = 100 * record.trace.select("torque_") / record.arm.max_torque
    lines = axes.plot(record.trace.rows[:, 0], shares, linewidth=1)
    axes.set(xlabel="time [s]", ylabel="torque [% of limit]", ylim=(-105, 105))
    axes.grid(alpha=0.3)
    limits = zip(record.arm.joint_names, record.arm.max_torque, record.arm.prismatic, strict=True)
    labels = [f"{name} ({limit:g} {'N' if slides else 'N m'})" for name, limit, slides in limits]
    add_legend(axes, lines, labels)
    return figure


def _probabilities(record: ReachRecord) -> Figure:
    figure = new_figure(height=1.0 + 0.7 * record.arm.n_joints)
    rows = figure.subplots(record.arm.n_joints, sharex=True, squeeze=False)[:, 0]
    sweeps = np.arange(len(record.probabilities))
    for joint, (axes, name) in enumerate(zip(rows, record.arm.joint_names, strict=True)):
        areas = axes.stackplot(
            sweeps, record.probabilities[:, joint].T, colors=["C0", "C1", "0.85"]
        )
        axes.set_ylabel(name, rotation=0, ha="right", va="center", parse_math=False)
        axes.set(ylim=(0, 1), yticks=[0, 1])
        axes.margins(x=0)
    rows[-1].set_xlabel("sweep (each joint acts once), from the start of the run")
    rows[0].legend(areas, ACTIONS, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return figure
