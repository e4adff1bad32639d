"""Comparing the runs of a sweep: `report.html` and `runs.csv`."""

import csv
import io
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from arm_learning.experiments.report import Report, add_legend, new_figure, use_log_scale
from arm_learning.experiments.sweep.job import Run
from arm_learning.experiments.sweep.measures import (
    CONFIDENCE,
    Band,
    Measure,
    band,
    curve_band,
    measure,
    read_summary,
)
from arm_learning.settings import one_line
from arm_learning.storage import write_text

CURVES_SHOWN = 10  # as many as there are colours
_FORMULA = re.compile(r"\s*[=+@-]")


class Group(NamedTuple):
    """The finished runs that differ in nothing but their seed."""

    label: str
    measures: list[Measure]
    result: Band


def write_comparison(folder: Path, task: str, runs: list[Run]) -> None:
    """Write runs.csv and report.html. A run that cannot be read gets an `error`."""
    measures = {}
    for run in (each for each in runs if each.done):
        try:
            measures[run.folder] = measure(task, run.folder)
        except (OSError, ValueError, KeyError) as error:
            run.error = f"cannot be read; delete its folder to run it again: {one_line(error)}"
    write_text(folder / "runs.csv", _listing(runs, measures))
    report, groups = Report(f"Sweep: {task}"), _groups(runs, measures)
    report.paragraph(f"{len(measures)} of {len(runs)} runs are compared. runs.csv lists each one.")
    if groups:
        first = groups[0].measures[0]
        means = "geometric means" if first.is_error else "means"
        text = (
            f"Runs that differ only in their seed count as one setting. Lines are {means} over "
            f"seeds; bands are {CONFIDENCE:.0%} confidence intervals of those means (Student's t), "
            "and need two seeds or more."
        )
        if len(groups) > CURVES_SHOWN:
            text += f" The best {CURVES_SHOWN} settings are drawn."
        report.paragraph(text)
        report.figure(_curves(groups[:CURVES_SHOWN]), "The learning curve of each setting")
        header = ["Setting, best first", "Runs", first.name, f"{CONFIDENCE:.0%} interval"]
        report.table(header, map(_result_row, groups))
    if failed := [run for run in runs if run.error]:
        report.heading("Failed runs")
        report.table(["Folder", "Error"], ([run.folder.name, run.error] for run in failed))
    report.write(folder)


def _groups(runs: list[Run], measures: Mapping[Path, Measure]) -> list[Group]:
    found: dict[str, list[Measure]] = {}
    for run in runs:
        if run.folder in measures:
            words = [f"{name}:={text}" for name, text in run.point.varied.items() if name != "seed"]
            found.setdefault(" ".join(words) or "all runs", []).append(measures[run.folder])
    groups = [
        Group(label, each, band(np.array([m.figure for m in each], float), each[0].is_error))
        for label, each in found.items()
    ]
    costs = [each.result.mean * (1 if each.measures[0].is_error else -1) for each in groups]
    return [groups[index] for index in np.argsort(costs, kind="stable")]


def _result_row(group: Group) -> list[object]:
    mean, low, high = group.result
    interval = f"{low:.4g} to {high:.4g}" if np.isfinite(low) else ""
    return [group.label, len(group.measures), f"{mean:.4g}", interval]


def _curves(groups: list[Group]) -> Figure:
    figure = new_figure(height=5.5)
    axes, first = figure.subplots(), groups[0].measures[0]
    bands = [curve_band(group.measures) for group in groups]
    lines = [axes.plot(x, each.mean, "o" if len(x) == 1 else "-")[0] for x, each in bands]
    axes.set(xlabel=first.x_label, ylabel=first.y_label)
    if first.is_error:
        use_log_scale(axes)
    axes.margins(y=0.15)
    axes.set_ylim(axes.get_ylim())  # the band of two seeds can dwarf the means
    for line, (x, each) in zip(lines, bands, strict=True):
        axes.fill_between(x, each.low, each.high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.grid(alpha=0.3)
    add_legend(axes, lines, [textwrap.fill(group.label, 36, max_lines=3) for group in groups])
    return figure


def _listing(runs: list[Run], measures: Mapping[Path, Measure]) -> str:
    rows = []
    for run in runs:
        row: dict[str, Any] = {"folder": run.folder.name, "status": run.status, **run.point.varied}
        if (found := measures.get(run.folder)) is not None:
            row[found.name] = found.figure
            row |= {k: v for k, v in _scalars(read_summary(run.folder)) if k not in row}
        rows.append({name: _as_text(cell) for name, cell in (row | {"error": run.error}).items()})
    names = dict.fromkeys(
        ["folder", "status", *(name for run in runs for name in run.point.varied)]
    )
    names |= dict.fromkeys(name for row in rows for name in row if name != "error")
    text = io.StringIO()
    writer = csv.DictWriter(text, [*names, "error"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _scalars(content: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from _scalars(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, value


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from reading a user's text as a formula."""
    if not (isinstance(cell, str) and _FORMULA.match(cell)):
        return cell
    return cell if re.fullmatch(r"-[\d.]+(e[+-]?\d+)?", cell) else f"'{cell}"
