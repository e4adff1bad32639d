"""One process of a run, and what its exit code means."""

import dataclasses
from collections.abc import Container

PACKAGE = "arm_learning"
DONE, GOAL_MISSED, BAD_INPUT, FAILED = 0, 1, 2, 3  # exit codes
# A program gets SIGTERM when what started it dies, however that happens.
TIED_TO_PARENT = ["setpriv", "--pdeathsig", "TERM"]


@dataclasses.dataclass(frozen=True)
class Program:
    package: str  # the ROS package that holds it, or "" for one on the PATH
    executable: str
    arguments: list[str]
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    label: str = ""  # where a run has two of one executable
    may_exit: Container[int] = range(-255, 256)  # with any other code, it fails the run

    @property
    def name(self) -> str:
        return self.label or self.executable
