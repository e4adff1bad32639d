"""The settings of `ballistic`."""

import math
from dataclasses import dataclass

from arm_learning.arm.settings import ArmSettings
from arm_learning.runtime.settings import RunSettings
from arm_learning.settings import InputError, setting

MOST_UNITS = 20_000  # every trial visits every unit, so a mistyped lattice would stall the run
USUAL_TRIALS = 3000


@dataclass(frozen=True, kw_only=True)
class BallisticSettings(ArmSettings, RunSettings):
    """The arm, the map, the trials, and an optional change of mass partway through."""

    robot: str = setting(
        "point_mass2",
        "Two joints in a plane or three in space: point_mass2, point_mass3, planar2, "
        "or a URDF or xacro file",
    )
    backend: str = setting("builtin", "The arm; only builtin can be put at rest anywhere at once")
    trials: int = setting(USUAL_TRIALS, "Pulses to learn from", low=0, high=10_000_000)
    published: bool | None = setting(
        None, "One matrix a unit, and not the first-order form; by default as in `load`, else false"
    )
    lattice: tuple[int, ...] = setting(
        (), "Units along each side; by default [15, 24], or [8, 8, 8] in space", low=1, high=1000
    )
    region: tuple[float, ...] = setting(
        (),
        "Where trials start: lowest and highest x, then y (and z); by default around `start`",
        unit="m",
        low=-1000,
        high=1000,
    )
    start: tuple[float, ...] = setting(
        (),
        "A configuration with the elbow on the side to use; by default a bent one",
        unit="rad",
        low=-99,
        high=99,
    )
    pulse: float = setting(0.001, "Duration of a pulse", unit="s", low=1e-5, high=0.05)
    mass_change: float = setting(
        0.0, "Share by which each link's mass grows at change_at, such as 0.5", low=-0.9, high=10
    )
    payload: float = setting(0.0, "A mass picked up at change_at", unit="kg", low=0, high=1000)
    change_at: int | None = setting(
        None, "Trials before the arm's mass changes; by default half of them", low=0
    )
    load: str = setting("", "An earlier run folder, or its model.npz, to go on from")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.backend != "builtin":
            raise InputError(
                f"ballistic needs backend builtin, got {self.backend}: its trials start anywhere "
                "at once, and its random pulses would wreck a real arm"
            )
        if math.prod(self.lattice) > MOST_UNITS:
            raise InputError(f"lattice may have {MOST_UNITS} units, got {math.prod(self.lattice)}")
        if self.change_at is not None and not (self.mass_change or self.payload):
            raise InputError("change_at needs a change: set mass_change or payload")
        if (self.change_at or 0) > self.trials:
            raise InputError(
                f"change_at must be at most trials, {self.trials}, got {self.change_at}"
            )

    @property
    def change_trial(self) -> int | None:
        """After how many trials the mass changes, if it does."""
        if not (self.mass_change or self.payload):
            return None
        return self.trials // 2 if self.change_at is None else self.change_at

    @property
    def pace(self) -> float:
        """`speed`; by default real time with RViz, and otherwise 0: as fast as possible."""
        if self.speed is not None:
            return self.speed
        return 1.0 if self.rviz else 0.0
