"""The settings of the simulated sensor and plants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from arm_learning.registry import Registry
from arm_learning.settings import InputError, Settings, setting

# The physics of each simulated backend, imported only when it is used. Each is an `Engine`
# (plant.py); its name here becomes a choice of the setting `backend`.
ENGINES: Registry[Callable[..., Any]] = Registry(
    {
        "builtin": "arm_learning.simulation.builtin:BuiltinEngine",
        "gazebo": "arm_learning.simulation.gazebo:GazeboEngine",
    }
)


@dataclass(frozen=True, kw_only=True)
class SensorSettings(Settings):
    """What the simulated camera shows, and how badly."""

    noise: float = setting(0.02, "Standard deviation on each axis", unit="m", low=0, high=1)
    orientation: bool = setting(False, "Show full poses, on target/observed_pose")
    angle_noise: float = setting(
        0.02, "Standard deviation of an orientation about each axis", unit="rad", low=0, high=0.3
    )
    outliers: float = setting(
        0.0, "Share of observations that fall anywhere within 0.5 m on each axis", low=0, high=0.4
    )
    dropouts: float = setting(0.0, "Share of observations that are lost", low=0, high=0.9)
    sensor_rate: float = setting(30.0, "Observations a second", unit="Hz", low=1, high=500)
    targets: int = setting(
        4, "How many targets to show in turn; 0 keeps the first until stopped", low=0, high=100_000
    )
    observations: int = setting(
        120, "Observations of a target before it jumps to the next", low=10, high=1_000_000
    )
    target: tuple[float, ...] = setting(
        (),
        "The first targets, as x, y, z, x, ... in the base frame; the rest are random",
        unit="m",
        low=-1000,
        high=1000,
    )
    drift: float = setting(
        0.0, "Speed at which each target drifts, in a straight line", unit="m/s", low=0, high=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.target) % 3:
            raise InputError(f"target must hold x, y and z of each point, got {list(self.target)}")


@dataclass(frozen=True, kw_only=True)
class PlantSettings(Settings):
    """What a simulated arm has beyond its description. The controller is told none of it."""

    rate: float = setting(500.0, "Joint states a second", unit="Hz", low=20, high=2000)
    start: tuple[float, ...] = setting(
        (), "The configuration to start in; by default a bent one", unit="rad", low=-1000, high=1000
    )
    friction: tuple[float, ...] = setting(
        (), "Coulomb friction: one value, or one a joint", unit="N m", low=0
    )
    damping: tuple[float, ...] = setting(
        (), "Viscous friction: one value, or one a joint", unit="N m s", low=0
    )
    stribeck: float | None = setting(
        None, "How much higher Coulomb friction is near rest, as a share of it", low=0, high=2
    )
    ripple: float | None = setting(
        None, "Torque ripple along each joint's travel, as a share of its friction", low=0, high=1
    )
    friction_scatter: float | None = setting(
        None, "Standard deviation of friction between runs, as a share of it", low=0, high=0.2
    )
    payload: float | None = setting(None, "A mass that the tool holds", unit="kg", low=0, high=1000)
    payload_offset: tuple[float, ...] = setting(
        (), "From the tool point to the payload, in the tip link's frame", unit="m", low=-2, high=2
    )
    payload_time: float = setting(0.0, "When the payload is picked up", unit="s", low=0)
    delay: int | None = setting(None, "States by which each command is late", low=0, high=100)
    actuator_lag: float | None = setting(
        None, "Time constant with which torque follows its command", unit="s", low=0, high=1
    )
    encoder_noise: float | None = setting(
        None, "Standard deviation of each position reading", unit="rad", low=0, high=0.001
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.payload_offset) not in (0, 3):
            raise InputError(f"payload_offset must be [x, y, z], got {list(self.payload_offset)}")
