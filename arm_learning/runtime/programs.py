"""The processes of a run: how one is started and stopped, and what its exit code means."""

import dataclasses
import signal
from collections.abc import Container

PACKAGE = "arm_learning"
DONE, GOAL_MISSED, BAD_INPUT, FAILED = 0, 1, 2, 3  # exit codes
# A program gets SIGTERM when what started it dies, however that happens.
TIED_TO_PARENT = ["setpriv", "--pdeathsig", "TERM"]
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE = 30  # [s] to stop the arm and write the run folder, before a program is killed


@dataclasses.dataclass(frozen=True)
class Program:
    """One process to start."""

    package: str  # the ROS package that holds it, or "" for one on the PATH
    executable: str
    arguments: list[str]
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    label: str = ""  # where a run has two of one executable
    may_exit: Container[int] = range(-255, 256)  # with any other code, it fails the run

    @property
    def name(self) -> str:
        """What the run calls it."""
        return self.label or self.executable


def note_signals(signals: list[int]) -> None:
    """From now on, append each stop signal to `signals` and carry on, so as to end in order."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))
