"""The settings of the controller."""

from dataclasses import dataclass

from arm_learning.settings import InputError, Settings, setting


@dataclass(frozen=True, kw_only=True)
class ControllerSettings(Settings):
    arm_compensates_gravity: bool | None = setting(
        None,
        "Whether the arm adds gravity torque itself, as UR, Franka and iiwa do. "
        "A real arm needs it set; in simulation it is false by default",
    )
    kp: tuple[float, ...] = setting(
        (),
        "Stiffness in place of the automatic one: one value, or one a joint",
        unit="N m/rad",
        low=0.001,
    )
    kd: tuple[float, ...] = setting(
        (),
        "Damping to go with kp; by default 1.6 sqrt(kp x the joint's inertia)",
        unit="N m s/rad",
        low=0,
    )
    max_torque_rate: tuple[float, ...] = setting(
        (),
        "One value, or one a joint; by default the whole torque limit in 0.1 s",
        unit="N m/s",
        low=0.001,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kd and not self.kp:
            raise InputError("kd needs kp as well; leave both out for automatic gains")
