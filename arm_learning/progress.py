"""Showing progress: a live bar on a terminal, and a line now and then in a log."""

import time
from types import TracebackType

import rich.console
import rich.progress

LOG_PERIOD = 2.0  # [s] between lines where there is no terminal


class Progress:
    """Progress toward `total` (None if unknown), on standard error. Use it in a `with`."""

    def __init__(self, title: str, total: float | None = None):
        self._title, self._total = title, total
        self._console = rich.console.Console(stderr=True, markup=False, highlight=False)
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(bar_width=20),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task(title, total=total, detail="")
        self._last_line = time.monotonic()

    def __enter__(self) -> "Progress":
        self._bar.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def update(self, completed: float, detail: str = "") -> None:
        """Show that `completed` of the total is done, with `detail` beside the bar."""
        self._bar.update(self._task, completed=completed, detail=detail)
        if not self._console.is_terminal and time.monotonic() - self._last_line > LOG_PERIOD:
            share = f" {completed / self._total:.0%}" if self._total else ""
            self.say(f"{self._title}{share}: {detail}")

    def say(self, line: str) -> None:
        """Print a line that stays, above the bar."""
        self._console.print(line, soft_wrap=True)
        self._last_line = time.monotonic()
