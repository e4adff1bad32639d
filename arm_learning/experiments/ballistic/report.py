"""The run folder of `ballistic`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from arm_learning.experiments.ballistic.practice import Evaluation, Practice
from arm_learning.experiments.report import Report, add_legend, new_figure, use_log_scale
from arm_learning.learners.som import lattice_edges
from arm_learning.storage import write_json, write_text


def write_run(folder: Path, practice: Practice) -> dict[str, Any]:
    """Evaluation the map on fresh moves, and write all but the model. Returns the summary."""
    settings, before, final = practice.settings, practice.before_change, practice.test()
    summary = {
        "arm": practice.arm.name,
        "published": settings.published,
        "trials": practice.done,
        "interrupted": practice.done < settings.trials,
        "fresh_moves": len(final.errors),
        "velocity_error": final.errors.mean(),
        "model_velocity_error": final.model_error,
        "changed_at": None if before is None else settings.change_trial,
        "velocity_error_before_change": None if before is None else before.errors.mean(),
        "curve_trials": [done for done, _, _ in practice.curve],
        "curve_velocity_error": [error for _, error, _ in practice.curve],
    }
    write_json(folder / "summary.json", summary)
    rows = [f"{done},{ours:.6g},{model:.6g}\n" for done, ours, model in practice.curve]
    write_text(
        folder / "trace.csv", "".join(["trial,velocity_error,model_velocity_error\n", *rows])
    )
    _report(practice, final).write(folder)
    return summary


def _report(practice: Practice, final: Evaluation) -> Report:
    settings, before = practice.settings, practice.before_change
    report = Report(f"Ballistic movements: {practice.arm.name}")
    report.paragraph(
        f"A {' x '.join(map(str, settings.lattice))} map, "
        f"{'as published' if settings.published else 'in first-order form'}, learned from "
        f"{practice.done:,} trials. The error is |achieved - wanted| / |wanted| of the tool's "
        f"velocity, on {len(final.errors):,} fresh moves. The baseline computes each pulse from "
        "the arm's description, which the map does not know."
    )
    tests = {"at the end": final}
    if before is not None:
        tests = {f"before the mass changed, at trial {settings.change_trial:,}": before} | tests
    report.table(
        ["When", "Map: mean", "Map: worst", "Description: mean"],
        (
            [when, *(f"{e:.2%}" for e in (test.errors.mean(), test.errors.max(), test.model_error))]
            for when, test in tests.items()
        ),
    )
    if practice.curve:
        report.heading("Learning curve")
        report.figure(_curve(practice), "Velocity error against trials")
    report.heading("The lattice")
    report.figure(_lattices(practice), "The lattice as it unfolds")
    report.heading("Error across the region")
    report.figure(_error_map(final), "Each fresh move's error, at its start")
    return report


def _curve(practice: Practice) -> Figure:
    trials, ours, model = np.transpose(practice.curve)
    figure = new_figure(height=3.5)
    axes = figure.subplots()
    axes.plot(trials, 100 * ours, ".-", label="map")
    axes.plot(trials, 100 * model, color="0.6", label="computed from the description")
    if practice.before_change is not None:
        axes.axvline(practice.settings.change_trial or 0, color="C3", ls=":", label="mass changes")
    axes.set(xlabel="trials", ylabel="mean velocity error [%]")
    use_log_scale(axes)
    axes.grid(alpha=0.3)
    add_legend(axes)
    return figure


def _lattices(practice: Practice) -> Figure:
    lattices, size = practice.lattices | {practice.done: practice.lattice}, practice.arm.n_joints
    figure = new_figure(height=2.8 if size == 3 else 2.0)
    for index, (trials, lattice) in enumerate(lattices.items(), 1):
        axes: Any = figure.add_subplot(
            1, len(lattices), index, projection="3d" if size == 3 else None
        )
        edges = lattice_edges(lattice)
        broken = np.concatenate([edges, np.full((len(edges), 1, size), np.nan)], axis=1)
        axes.plot(*broken.reshape(-1, size).T, linewidth=0.4)
        for name, low, high in zip("xyz", practice.region.low, practice.region.high, strict=False):
            axes.set(**{f"{name}lim": (low, high)})
        axes.set(title=f"after {trials:,} trials", aspect="equal")
        axes.locator_params(nbins=3)
    return figure


def _error_map(test: Evaluation) -> Figure:
    figure = new_figure(width=7.0, height=3.5)
    axes = figure.subplots()
    dots = axes.scatter(test.places[:, 0], test.places[:, 1], c=100 * test.errors, s=14, vmin=0)
    axes.set(xlabel="first axis [m]", ylabel="second axis [m]", aspect="equal")
    figure.colorbar(dots, label="velocity error [%]")
    return figure
