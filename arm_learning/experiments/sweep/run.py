"""`sweep`: hand the grid's runs to workers, and collect their folders."""

import concurrent.futures
import contextlib
import dataclasses
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from arm_learning.claims import FolderClaim
from arm_learning.experiments.sweep.grid import Point, make_grid
from arm_learning.experiments.sweep.job import LOG_FILE, Result, Run, perform
from arm_learning.experiments.sweep.settings import SweepSettings
from arm_learning.experiments.sweep.workers import start_workers
from arm_learning.progress import Progress
from arm_learning.settings import InputError, declarations, one_line
from arm_learning.storage import atomic_file, write_text
from arm_learning.tasks.registry import task_label

SCRATCH = ".partial"  # in the sweep's folder: runs under way
HEADING = "# Written by arm_learning sweep.\n"


@dataclasses.dataclass(frozen=True)
class Outcome:
    """The sweep's folder, and every run of its grid: done, failed or not run."""

    folder: Path
    runs: list[Run]


def sweep(task: str, values: Mapping[str, Any]) -> Outcome:
    """Do each run of the grid that `out` does not hold yet, and compare them all.

    Ctrl-C ends it early, with a report on what is done.
    """
    own = declarations(SweepSettings)
    settings = SweepSettings.from_values({k: v for k, v in values.items() if k in own})
    swept = {name: value for name, value in values.items() if name not in own}
    points, label = make_grid(task, swept), task_label(task)
    if settings.out:
        _require_ours(Path(settings.out).expanduser())
    with FolderClaim(settings.out) as claim, Progress(f"sweeping {label}", len(points)) as progress:
        with start_workers(settings, progress.say) as executor:
            folder = claim.make(f"sweep-{label}")
            write_text(folder / "settings.yaml", HEADING + yaml.safe_dump(swept, sort_keys=False))
            runs = _find_runs(folder, points)
            done = sum(run.done for run in runs)
            progress.say(f"{len(runs)} runs, {done} done already; to resume, add out:={folder}")
            shutil.rmtree(folder / SCRATCH, ignore_errors=True)  # what a killed sweep left
            (folder / SCRATCH).mkdir(exist_ok=True)
            try:
                _do_runs(executor, runs, folder / SCRATCH, progress)
            except KeyboardInterrupt:
                progress.say("stopped")
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)
        progress.update(len(runs), "writing the report")
        from arm_learning.experiments.sweep.report import write_comparison  # Matplotlib is slow

        write_comparison(folder, task, runs)
    return Outcome(folder, runs)


def _require_ours(folder: Path) -> None:
    """Refuse to write over a single run, or over a user's own files."""
    with contextlib.suppress(OSError):
        if (folder / "settings.yaml").read_bytes().startswith(HEADING.encode()):
            return
    for name in ("settings.yaml", "runs.csv", "report.html", SCRATCH):
        if os.path.exists(folder / name):
            raise InputError(f"out: {folder / name} is not a sweep's; name another folder")


def _find_runs(folder: Path, points: list[Point]) -> list[Run]:
    """A run keeps its folder when the grid around it changes."""
    by_key = {each.name.rpartition("-")[2]: each for each in folder.iterdir() if each.is_dir()}
    return [Run(point, by_key.get(point.key, folder / point.name)) for point in points]


def _do_runs(
    executor: concurrent.futures.Executor, runs: list[Run], scratch: Path, progress: Progress
) -> None:
    waiting = {
        executor.submit(perform, run.point, Path.cwd(), scratch): run
        for run in runs
        if not run.done
    }
    errors: list[str] = []
    while waiting:  # waking each second, to show progress
        futures, _ = concurrent.futures.wait(waiting, 1.0, concurrent.futures.FIRST_COMPLETED)
        for future in futures:
            run = waiting.pop(future)
            _keep(run, _result_of(future), scratch)
            if run.error and run.error not in errors:
                progress.say(f"{run.point.name} failed: {run.error}")
            if run.error:
                errors.append(run.error)
        ended = len(runs) - len(waiting)
        progress.update(ended, f"{ended} of {len(runs)} runs, {len(errors)} failed")


def _result_of(future: "concurrent.futures.Future[Result]") -> Result:
    try:
        return future.result()
    except concurrent.futures.CancelledError:
        reason = "the scheduler was lost, or cancelled it"
    except Exception as error:  # its workers were lost, or lack this package
        reason = one_line(f"{type(error).__name__}: {error}")
    return Result({LOG_FILE: reason.encode()}, reason)


def _keep(run: Run, result: Result, scratch: Path) -> None:
    """The folder appears whole or not at all, so that one with a summary is a finished run."""
    run.error, run.bad_input = result.error, result.bad_input
    staged = Path(tempfile.mkdtemp(dir=scratch), "run")
    for name, content in result.files.items():
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(staged / name) as stream:
            stream.write(content)
    if not run.done:
        shutil.rmtree(run.folder, ignore_errors=True)  # the log of an attempt that failed
        os.rename(staged, run.folder)
    shutil.rmtree(staged.parent)
