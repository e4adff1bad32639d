"""One run of a sweep, as a worker does it. The worker may be on another machine."""

import contextlib
import dataclasses
import os
import tempfile
import threading
import traceback
from pathlib import Path
from typing import NamedTuple

from arm_learning.experiments.registry import SCENARIOS, find_scenario
from arm_learning.experiments.sweep.grid import Point
from arm_learning.experiments.training.run import train
from arm_learning.settings import InputError, one_line
from arm_learning.storage import WriteError, write_settings

LOG_FILE = "log.txt"

# The working folder, the standard streams, CPU time and Matplotlib each belong to a whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclasses.dataclass
class Run:
    """A point of the grid as the sweep tracks it: its folder, and its error if it failed."""

    point: Point
    folder: Path
    error: str = ""
    bad_input: bool = False

    @property
    def done(self) -> bool:
        """Whether its folder holds a finished run, from this sweep or an earlier one."""
        return (self.folder / "summary.json").exists()

    @property
    def status(self) -> str:
        """Its state, as runs.csv gives it."""
        if self.done:
            return "done"
        return "failed" if self.error else "not run"


class Result(NamedTuple):
    """What a worker sends back: the run's files by relative path, and its error if it failed."""

    files: dict[str, bytes]  # the run folder; workers need share no disk with the sweep
    error: str = ""
    bad_input: bool = False


def perform(point: Point, home: Path, scratch: Path) -> Result:
    """Do one run in a temporary folder under `scratch`. A failure is returned, not raised.

    `home` is where the user's relative paths start.
    """
    try:
        return _perform(point, home, scratch)
    except OSError as error:  # not even its log could be written
        return Result({LOG_FILE: one_line(error).encode()}, one_line(error))


def _perform(point: Point, home: Path, scratch: Path) -> Result:
    with (
        _ONE_AT_A_TIME,
        tempfile.TemporaryDirectory(dir=scratch if os.access(scratch, os.W_OK) else None) as made,
    ):
        folder, before = Path(made), Path.cwd()
        os.chdir(home if home.is_dir() else folder)
        try:
            error = _logged_run(point, folder)
        finally:
            os.chdir(before)
        paths = [folder / LOG_FILE, folder / "settings.yaml"] if error else folder.rglob("*")
        files = {str(p.relative_to(folder)): p.read_bytes() for p in paths if p.is_file()}
    if isinstance(error, InputError):
        return Result(files, str(error), bad_input=True)
    return Result(files, one_line(f"{type(error).__name__}: {error}") if error else "")


def _logged_run(point: Point, folder: Path) -> Exception | None:
    with (
        (folder / LOG_FILE).open("w", encoding="utf-8") as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        try:
            _run(point, folder)
        except Exception as error:
            print(error if isinstance(error, InputError | WriteError) else traceback.format_exc())
            return error
    return None


def _run(point: Point, folder: Path) -> None:
    if point.task in SCENARIOS:
        scenario = find_scenario(point.task)
        settings = scenario.settings.from_values(point.values)
        write_settings(folder, settings)
        scenario.lay_out(settings)  # which refuses what `run` would
        scenario.simulate(settings, folder)
    else:
        train(point.task, point.values | {"out": str(folder)})
