"""The settings of the controller."""

from dataclasses import dataclass

from arm_learning.settings import InputError, Settings, setting

# Each learner of feed-forward in control/learning/: its default class, then its published one.
LEARNERS = {
    "none": ("feedforward", "FeedForward", "FeedForward"),
    "ilc": ("ilc", "ILC", "PublishedILC"),
    "cmac": ("cmac", "AdditiveCMAC", "PublishedCMAC"),
    "feedback_error": ("feedback_error", "FeedbackError", "PublishedFeedbackError"),
    "auto": ("auto", "Auto", "Auto"),
}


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
    use_model: bool = setting(
        True, "Add the torque of the URDF's model; if false, feedback and learning carry the arm"
    )
    servo_bandwidth: float = setting(
        15.0,
        "What ILC assumes of a servo whose gains it cannot know: about 0.75 / its lag",
        unit="rad/s",
        low=1,
        high=35,
    )
    max_following_error: float = setting(
        0.15,
        "The arm is stopped once a joint is this far from its reference, beyond a lag of 0.2 s, "
        "and a resting position servo is released once it is moved by a fifth of this; a tenth "
        "of it, in metres, for a sliding joint",
        unit="rad",
        low=0.001,
    )
    max_force: float | None = setting(
        None,
        "Under torque, the contact force at which the arm yields and stops; by default 30% of "
        "what its weakest joint gives the tool at full reach, or up to 60% to make it 10 N",
        unit="N",
        low=0.1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kd and not self.kp:
            raise InputError("kd needs kp as well; leave both out for automatic gains")


@dataclass(frozen=True, kw_only=True)
class LearningSettings(Settings):
    feedforward: str | None = setting(
        None,
        "What learns the torque that the model gets wrong; by default that of `load`, "
        "else auto in simulation and none on a real arm",
        choices=tuple(LEARNERS),
    )
    load: str = setting("", "An earlier run folder, or its model.npz, to go on from")
    learn: bool = setting(
        True, "Keep learning; if false, replay what `load` holds, and leave it as it is"
    )
    max_learned_share: float | None = setting(
        None,
        "Bound on learned torque, as a share of each joint's limit; by default 0.6, "
        "or 0.9 without use_model",
        low=0.01,
        high=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.learn or self.load):
            raise InputError(
                "learn:=false replays a model, so it needs load; or set feedforward:=none"
            )
