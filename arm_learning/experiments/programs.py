"""One process of a run."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Program:
    package: str  # the ROS package that holds it, or "" for one on the PATH
    executable: str
    arguments: list[str]
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    label: str = ""  # where a run has two of one executable
    vital: bool = False  # not a node of ours, but the run fails with it

    @property
    def name(self) -> str:
        return self.label or self.executable
