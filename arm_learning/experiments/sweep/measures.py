"""What a sweep compares in each kind of run folder, and its statistics over seeds."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from arm_learning.experiments.trace import running_mean

SMOOTHING = 25  # octopus trials in a running success rate


class Measure(NamedTuple):
    """A learning curve, and the one figure that stands for the run."""

    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray
    name: str  # of the figure
    figure: float
    is_error: bool  # lower is better, and ratios matter more than differences


def read_summary(folder: Path) -> dict[str, Any]:
    """The content of a run folder's summary.json."""
    summary: dict[str, Any] = json.loads((folder / "summary.json").read_bytes())
    return summary


def measure(task: str, folder: Path) -> Measure:
    """Read the curve and the result of a finished run of a scenario or of training."""
    readers = {"reach": _reach, "track": _track, "ballistic": _ballistic, "octopus": _octopus}
    return readers.get(task, _training)(folder, read_summary(folder))


def _reach(folder: Path, summary: dict[str, Any]) -> Measure:
    time, error = _columns(folder, "time_s", "error_m")
    rms = float(np.sqrt(np.mean(_numbers(summary["error_m"]) ** 2)))
    return Measure("time [s]", "distance to the target [m]", time, error, "rms_error_m", rms, True)


def _track(_: Path, summary: dict[str, Any]) -> Measure:
    errors = _numbers(summary["rms_error_rad"])
    curve = "repetition", "RMS joint error [rad]", 1.0 + np.arange(len(errors)), errors
    return Measure(*curve, "last_rms_error_rad", errors[-1], True)


def _ballistic(_: Path, summary: dict[str, Any]) -> Measure:
    trials, errors = _numbers(summary["curve_trials"]), _numbers(summary["curve_velocity_error"])
    curve = "trial", "relative velocity error", trials, errors
    return Measure(*curve, "velocity_error", _numbers([summary["velocity_error"]])[0], True)


def _octopus(_: Path, summary: dict[str, Any]) -> Measure:
    hits = _numbers(summary["hit"])
    trials = 1.0 + np.arange(len(hits))
    rate = running_mean(hits, SMOOTHING)
    curve = "trial", f"success over the last {SMOOTHING} trials", trials, rate
    return Measure(
        *curve, "recent_success_rate", summary["recent"]["learned"]["success_rate"], False
    )


def _training(folder: Path, summary: dict[str, Any]) -> Measure:
    fresh = summary["fresh"]["learned"]
    name = "mean_return" if fresh["success_rate"] is None else "success_rate"
    curve = "training steps", name.replace("_", " "), *_columns(folder, "steps", name)
    return Measure(*curve, f"fresh_{name}", fresh[name], False)


def _numbers(values: list[Any]) -> np.ndarray:
    return np.array(values, dtype=float)  # null becomes NaN


def _columns(folder: Path, first: str, second: str) -> tuple[np.ndarray, np.ndarray]:
    """Of `trace.csv`. Both come before any column that the user's joints name."""
    with (folder / "trace.csv").open(encoding="utf-8") as stream:
        header = stream.readline().strip().split(",")
        wanted = [header.index(first), header.index(second)]
        rows = np.genfromtxt(stream, delimiter=",", usecols=wanted).reshape(-1, 2)
    return rows[:, 0], rows[:, 1]


CONFIDENCE = 0.95
MOST_POINTS = 400  # of a curve; more would not show in a plot
LEAST_ERROR = 1e-12  # stands for zero, which has no logarithm


class Band(NamedTuple):
    """A mean over seeds, and its confidence interval."""

    mean: np.ndarray
    low: np.ndarray  # NaN where there is only one run
    high: np.ndarray


def band(samples: np.ndarray, geometric: bool) -> Band:
    """The mean over the first axis of n samples, +- t s / sqrt(n) by Student's t.

    With `geometric`, which suits errors, it is taken over their logarithms.
    """
    if geometric:
        return Band(*np.exp(band(np.log(np.maximum(samples, LEAST_ERROR)), False)))
    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return Band(mean, mean * np.nan, mean * np.nan)
    width = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * samples.std(axis=0, ddof=1) / count**0.5
    return Band(mean, mean - width, mean + width)


def curve_band(measures: Sequence[Measure]) -> tuple[np.ndarray, Band]:
    """A common x axis, and the band of the runs' curves on it.

    A run that ended early, as at its goal, keeps its last value.
    """
    x = np.unique(np.concatenate([each.x for each in measures]))
    if len(x) > MOST_POINTS:
        x = np.linspace(x[0], x[-1], MOST_POINTS)
    curves = np.array([np.interp(x, each.x, each.y) for each in measures])
    return x, band(curves, measures[0].is_error)
