"""The settings that pick an arm, and say what stands around it."""

from dataclasses import dataclass

from arm_learning.settings import InputError, Settings, setting

BUNDLED = "A bundled arm (planar2, six_axis, seven_axis, point_mass2, point_mass3)"


@dataclass(frozen=True, kw_only=True)
class ArmSettings(Settings):
    robot: str = setting("six_axis", f"{BUNDLED}, or a URDF or xacro file")
    base: str = setting("", "The link that the chain and targets start from; by default the root")
    tip: str = setting("", "The link that must reach the target; by default the only leaf")
    tool_offset: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "The tool point in the tip link's frame", unit="m", low=-100, high=100
    )
    gravity_direction: tuple[float, ...] = setting(
        (),
        "Which way is down, as x, y, z of any length in the base frame: [0, 0, 1] on a ceiling; by "
        "default down the z axis of the URDF's root",
    )
    xacro_args: str = setting("", "Arguments of a xacro file, such as 'ur_type:=ur5e name:=ur'")
    package_path: str = setting(
        "", "Folders that hold the packages which the description names, separated by colons"
    )
    joint_limits: str = setting(
        "", "A joint_limits.yaml of MoveIt or ros2_control, which may also give rotor inertias"
    )
    max_acceleration: tuple[float, ...] = setting(
        (),
        "One value, or one a joint; by default what the torque limits leave beside gravity",
        unit="rad/s^2",
        low=0.01,
    )
    rotor_inertia: tuple[float, ...] = setting(
        (),
        "Reflected motor inertia, which URDF lacks: one value, or one a joint",
        unit="kg m^2",
        low=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.tool_offset) != 3:
            raise InputError(f"tool_offset must be [x, y, z], got {list(self.tool_offset)}")
        down = self.gravity_direction
        if down and (len(down) != 3 or not any(down)):
            raise InputError(f"gravity_direction must be [x, y, z], not all 0, got {list(down)}")


@dataclass(frozen=True, kw_only=True)
class SceneSettings(Settings):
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
        "Height of a floor in the base frame; by default a real arm's mounting plane, unless it "
        "starts below that, and none in simulation. Set -100 to have none",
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
    srdf: str = setting(
        "", "A MoveIt SRDF, or a xacro of one; the pairs of links that it disables are not checked"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.avoid_collisions and (self.obstacles or self.floor is not None):
            raise InputError("floor and obstacles need avoid_collisions:=true")
