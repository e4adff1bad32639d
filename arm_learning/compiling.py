"""Compiling with Numba where it is installed, and running the same code on NumPy where it is not.

Ubuntu 24.04 has no package of Numba. Code that must run there is written once, in one of two ways:

- Its inner loop runs over `each(count)`, which NumPy takes in one step.
- It calls primitives, such as a matrix product, that have a short BLAS `twin`.

All other compiled code calls `require_numba` first. Importing this module imports Numba, which is
slow: keep it off the path of `--help`.
"""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from arm_learning.progress import LOG_PERIOD
from arm_learning.settings import InputError

# Only this package looks in this folder. `--no-deps` keeps the system's NumPy, which ROS's own
# extension modules were built for.
NUMBA_FOLDER = f"~/.local/share/arm_learning/python{sys.version_info[0]}.{sys.version_info[1]}"
ADD_NUMBA = (
    f"python3 -m pip install --no-deps --target {NUMBA_FOLDER} numba==0.68.1 llvmlite==0.50.0"
)


@contextlib.contextmanager
def _without_coverage() -> Iterator[None]:
    """Numba hooks into coverage.py if it finds it, and fails on Ubuntu 24.04's, which is older."""
    loaded = sys.modules.get("coverage")
    sys.modules["coverage"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["coverage"]
        if loaded:
            sys.modules["coverage"] = loaded


sys.path.append(os.path.expanduser(NUMBA_FOLDER))
try:
    with _without_coverage():
        import numba
    from numba.core import event

    HAS_NUMBA = True
except ImportError:
    HAS_NUMBA = False

_log = logging.getLogger("arm_learning")  # with no handler of the user's, this is standard error


def require_numba(user: str) -> None:
    """Raise InputError, with the command that adds Numba, if `user` would have to do without."""
    if not HAS_NUMBA:
        raise InputError(f"{user} needs Numba; add it with: {ADD_NUMBA}")


def cached(twin: Callable[..., Any] | None = None, **options: Any) -> Any:
    """A decorator like `numba.njit(**options)`, whose machine code is kept between runs.

    Without Numba it gives `twin`, or else the function as it is. Numba recompiles only when the
    function's own file changes, not when one that it calls does.
    """
    if HAS_NUMBA:
        return numba.njit(cache=True, **options)
    return lambda function: twin or function


def _all_at_once(count: int) -> list[slice]:
    return [slice(count)]


# `for i in each(count)` is a loop over `range(count)` for Numba, and one pass for NumPy, in which
# `i` is a slice. So passes must not depend on each other, nor branch on their data. And as `x[i]`
# may be a view, the body must not change a local name in place.
each: Any = range if HAS_NUMBA else _all_at_once


if HAS_NUMBA:

    class _CompileNotice(event.Listener):
        """The first run after installing compiles for several seconds, which would look like a
        hang. Numba sends this event only for a function that its cache lacks."""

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
