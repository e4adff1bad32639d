"""Locks that give a run folder to one run at a time."""

import contextlib
import fcntl
import os
import weakref
from collections.abc import Iterator
from pathlib import Path

from arm_learning.settings import InputError
from arm_learning.storage import make_run_folder


class FolderClaim:
    """One run's hold on the folder `out`, until it is dropped, its `with` ends or its process dies.

    A folder that exists is claimed at once, so that what a run finds in it cannot change.
    """

    def __init__(self, out: str):
        self._out = out
        self._held = contextlib.ExitStack()
        self._is_locked = False
        weakref.finalize(self, self._held.close)
        if out and os.path.isdir(folder := os.path.expanduser(out)):
            self._lock(Path(folder))

    def make(self, label: str) -> Path:
        """The folder, as `make_run_folder` gives it."""
        folder = make_run_folder(self._out, label)
        if not self._is_locked:
            self._lock(folder)
        return folder

    def __enter__(self) -> "FolderClaim":
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _lock(self, folder: Path) -> None:
        self._held.enter_context(_locked(folder, os.O_RDONLY, f"{folder} is in use by another run"))
        self._is_locked = True


@contextlib.contextmanager
def node_claim(out: str, node: str) -> Iterator[None]:
    """Keep a second node of this name out of the folder `out`, if one is named. Nodes that are
    started one by one share a folder, with no run to claim it."""
    if not out:
        yield
        return
    file = make_run_folder(out, node) / f".{node}.lock"
    with _locked(file, os.O_WRONLY | os.O_CREAT, f"{file.parent} is in use by another {node}"):
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(path: Path, flags: int, refusal: str) -> Iterator[None]:
    descriptor = os.open(path, flags, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"out: {refusal}; stop that, or name another folder") from None
        except OSError:
            pass  # some network file systems have no locks, and must still take a run
        yield
    finally:
        os.close(descriptor)
