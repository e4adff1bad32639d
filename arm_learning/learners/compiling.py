"""Compiling with Numba: a cache on disk, and log lines while that cache is being filled.

The first run after installing compiles for several seconds, which would look like a hang. Importing
this module imports Numba, which is slow: keep it off the path of `--help`.
"""

import logging
import time
from typing import Any

import numba
from numba.core import event

from arm_learning.progress import LOG_PERIOD

_log = logging.getLogger("arm_learning")  # with no handler of the user's, this is standard error


def cached(**options: Any) -> Any:
    """A decorator like `numba.njit(**options)`, whose machine code is kept between runs.

    Numba recompiles only when the function's own file changes, not when one that it calls does.
    """
    return numba.njit(cache=True, **options)


class _CompileNotice(event.Listener):
    """Numba sends this event only for a function that its cache lacks."""

    _last_logged: float | None = None

    def on_start(self, start: Any) -> None:
        function, now = start.data["dispatcher"].py_func, time.monotonic()
        if not function.__module__.startswith("arm_learning."):
            return
        if self._last_logged is None:
            _log.warning("arm_learning: compiling on first use; later runs skip this")
        elif now - self._last_logged > LOG_PERIOD:
            _log.warning("arm_learning: compiling %s", function.__name__)
        else:
            return
        self._last_logged = now

    def on_end(self, end: Any) -> None: ...


event.register("numba:compile", _CompileNotice())
