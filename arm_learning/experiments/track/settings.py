"""The settings of `track`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from arm_learning.arm.settings import SceneSettings
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.settings import InputError, setting
from arm_learning.user_files import read_yaml, reading


@dataclass(frozen=True, kw_only=True)
class TrackSettings(SceneSettings, ArmRunSettings):
    """All the settings of `track`."""

    move: str = setting(
        "",
        "The move to repeat: a CSV file (time, and a column for each joint), a bag, or a "
        "JointTrajectory in a YAML file; by default one is generated, in simulation only",
    )
    move_speed: float = setting(
        1.0, "How fast to play `move`, as a share of its own pace", low=0.01, high=10
    )
    moves: int = setting(1, "How many different generated moves to take in turn", low=1, high=1000)
    repetitions: int = setting(15, "How many moves to make in all", low=1, high=100_000)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "TrackSettings":
        """The seed draws the moves and the simulated arm's wear, so a run that is given `load`
        and no seed takes the loaded run's."""
        if values.get("load") and "seed" not in values:
            values = {"seed": _seed_of_run(str(values["load"])), **values}
        return super().from_values(values)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.move or self.simulated):
            raise InputError("track needs your own move on a real arm: set move:=FILE.csv")
        if self.move and self.moves > 1:
            raise InputError("moves counts generated moves; leave it out when move is set")
        if self.move_speed != 1 and not self.move:
            raise InputError("move_speed is for your own move; slow a generated one by speed_scale")

    @property
    def pace(self) -> float:
        """`speed`; by default as fast as possible, unless someone is watching."""
        return float(self.rviz or self.gazebo_gui) if self.speed is None else self.speed

    @property
    def plant_name(self) -> str:
        """`plant`; by default the benchmark, in simulation."""
        return self.plant or ("benchmark" if self.simulated else "described")

    @property
    def first_move_is_baseline(self) -> bool:
        """The first repetition shows the error without learned torque."""
        return True


def _seed_of_run(load: str) -> Any:
    """From the settings.yaml of the run folder that `load` is, or is in; else the default."""
    with reading("load", load) as path:
        file = (path.parent if path.is_file() else path) / "settings.yaml"
        saved = read_yaml(file) if file.is_file() else None
    return saved.get("seed", TrackSettings.seed) if isinstance(saved, dict) else TrackSettings.seed
