"""The settings of Reach-v0."""

from dataclasses import dataclass

from arm_learning.arm.settings import ArmSettings
from arm_learning.settings import InputError, setting


@dataclass(frozen=True, kw_only=True)
class ReachTaskSettings(ArmSettings):
    goal_radius: float = setting(
        0.001, "How near the tool must come to the target", unit="m", low=1e-6, high=10
    )
    target: tuple[float, ...] = setting(
        (),
        "One target for all episodes, as x, y, z; by default the tool point of a random pose",
        unit="m",
        low=-1000,
        high=1000,
    )
    reward: str = setting(
        "log_distance",
        "How the cost of a step grows with the distance that is left",
        choices=("log_distance", "distance"),
    )
    time_cost: float = setting(
        0.2, "Share of a step's cost that is fixed; with 1, only time counts", low=0, high=1
    )
    horizon: int = setting(50, "Steps after which an episode is truncated", low=1, high=10_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.target) not in (0, 3):
            raise InputError(f"target must be [x, y, z], got {list(self.target)}")
