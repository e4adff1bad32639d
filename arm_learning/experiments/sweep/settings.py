"""The settings of `sweep` itself, apart from its code so that `--help` need not import NumPy."""

import dataclasses
import re

from arm_learning.settings import InputError, Settings, setting

_ADDRESS = re.compile(r"((tcp|tls|ws|wss)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    """Where the runs happen, and where their folders go. Other settings belong to the task."""

    workers: int | None = setting(None, "Local processes; by default one a core", low=1, high=1024)
    scheduler: str = setting("", "A Dask scheduler to use instead, such as tcp://10.0.0.5:8786")
    out: str = setting(
        "", "The sweep's folder; by default a new one under runs/. Name it again to resume"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and not _ADDRESS.fullmatch(self.scheduler):
            raise InputError(f"scheduler must be like tcp://HOST:PORT, got {self.scheduler!r}")
        if self.scheduler and self.workers:
            raise InputError("workers counts local processes; leave it out when scheduler is set")
