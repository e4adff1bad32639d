"""The settings of the planners."""

from dataclasses import dataclass

from arm_learning.settings import InputError, Settings, setting


@dataclass(frozen=True, kw_only=True)
class PlannerSettings(Settings):
    planner: str = setting(
        "automata", "What finds a pose for the target", choices=("automata", "gptd")
    )
    scheme: str = setting(
        "dl_rp", "How an automaton learns", choices=("dl_rp", "l_rp", "nonlinear")
    )
    automata_rate: float | None = setting(
        None, "An automaton's learning rate; by default the scheme's own", low=0, high=1
    )
    published_step: float = setting(
        0.02, "The fixed joint step of the published automata", unit="rad", low=1e-5, high=0.5
    )
    avoid_collisions: bool = setting(True, "Keep the arm clear of itself, the floor and obstacles")
    clearance: float = setting(
        0.02,
        "Distance to keep from the floor and obstacles; a quarter of it between links",
        unit="m",
        low=0.004,
        high=0.5,
    )
    floor: float | None = setting(
        None,
        "Height of a floor in the base frame; by default there is none",
        unit="m",
        low=-100,
        high=100,
    )
    obstacles: tuple[str, ...] = setting(
        (),
        "In the base frame, each 'sphere X Y Z radius', 'box X Y Z x y z' or "
        "'cylinder X Y Z radius length'",
        unit="m",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.avoid_collisions and (self.obstacles or self.floor is not None):
            raise InputError("floor and obstacles need avoid_collisions:=true")
