"""Where the runs happen. Local processes and a Dask cluster are the same `Executor` to a sweep."""

import contextlib
import importlib.util
import logging
import multiprocessing.resource_tracker
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from arm_learning.experiments.sweep.settings import SweepSettings
from arm_learning.settings import InputError, one_line

ATTEMPTS = 3  # at a run whose process dies; a Dask scheduler has its own such count
CONNECT_TIMEOUT = 5.0  # [s], so that a mistyped address fails quickly


@contextlib.contextmanager
def start_workers(settings: SweepSettings, say: Callable[[str], None]) -> Iterator[Executor]:
    """An executor on local processes or a Dask cluster. Leaving it abandons unfinished runs."""
    if settings.scheduler:
        with _connect(settings.scheduler) as client:
            count = len(client.nthreads())
            say(f"{count} Dask workers at {settings.scheduler}{'' if count else '; waiting'}")
            yield client.get_executor(pure=False)
    else:
        count = settings.workers or len(os.sched_getaffinity(0))
        with contextlib.closing(_Processes(count)) as processes:
            yield processes


def _connect(address: str) -> Any:
    if importlib.util.find_spec("distributed") is None:
        raise InputError("scheduler needs Dask: install the extra [dask]")
    import distributed

    for name in ("distributed", "distributed.client"):  # we report each failure in one line
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"scheduler: cannot connect to {address}: {one_line(error)}") from None


class WorkerLost(RuntimeError):
    """A run's process died at every attempt, or the sweep stopped first."""


class _Processes(Executor):
    """Each thread hands its calls to a process of its own, and replaces that if it dies. (One
    death in a ProcessPoolExecutor fails every call, and does not say whose it was.)"""

    def __init__(self, count: int):
        self._threads = ThreadPoolExecutor(count)
        self._workers: dict[int, tuple[BaseProcess, Connection]] = {}  # by thread
        self._lock, self._closed = threading.Lock(), False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return self._threads.submit(self._call, (function, arguments, named))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
            for process, _ in self._workers.values():
                process.kill()
        self._threads.shutdown()
        for process, _ in self._workers.values():
            process.join()

    def _call(self, call: object) -> Any:
        for _ in range(ATTEMPTS):
            process, pipe = self._own_worker()
            with contextlib.suppress(EOFError, OSError):
                pipe.send(call)
                return pipe.recv()
            process.join()
        raise WorkerLost(f"its process died {ATTEMPTS} times, last with code {process.exitcode}")

    def _own_worker(self) -> tuple[BaseProcess, Connection]:
        with self._lock:
            if self._closed:
                raise WorkerLost("the sweep has stopped")
            thread = threading.get_ident()
            if thread not in self._workers or not self._workers[thread][0].is_alive():
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(theirs,))
                # The child inherits this thread's mask: Ctrl-C is for the sweep alone to act on,
                # or a run that it cut short would pass for a finished one.
                multiprocessing.resource_tracker.ensure_running()  # which would unblock it
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                process.start()
                theirs.close()
                self._workers[thread] = process, ours
            return self._workers[thread]


def _serve(pipe: Connection) -> None:
    for pool in ("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):  # the other cores have other runs
        os.environ.setdefault(pool, "1")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments, named = pipe.recv()
            pipe.send(function(*arguments, **named))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
