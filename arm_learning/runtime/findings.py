"""What is right and wrong with an arm's description and its controller, each fault with its fix.

`arm_learning check` prints these. A run refuses the problems, and repeats the warnings.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from arm_learning.arm.model import Arm
from arm_learning.arm.urdf import number
from arm_learning.runtime.settings import DriverSettings

OK, WARNING, PROBLEM = "ok", "warning", "problem"
STOPPED_VELOCITY = 0.01  # [rad/s]: joint_trajectory_controller's default tolerance at a goal
_LIMITS = {
    "position": ("half a turn each way is assumed", "min_position and max_position"),
    "velocity": ("a slow speed is assumed", "max_velocity"),
}


class Finding(NamedTuple):
    """One line of `check`; `level` is OK, WARNING or PROBLEM."""

    level: str
    text: str


@dataclasses.dataclass
class ControllerInfo:
    """A ros2_control controller. Without a manager to ask, only its parameters are known."""

    name: str
    state: str = "active"
    kind: str = ""
    claimed: list[str] = dataclasses.field(default_factory=list)  # such as "elbow/effort"
    required: list[str] = dataclasses.field(default_factory=list)
    parameters: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def joints(self) -> list[str]:
        """Those that it drives, in its own order."""
        return list(self.parameters.get("joints") or [])

    @property
    def interfaces(self) -> list[str]:
        """The kinds of command that it writes, such as "effort"."""
        single = self.parameters.get("interface_name")
        return [single] if single else list(self.parameters.get("command_interfaces") or [])

    @property
    def takes_trajectories(self) -> bool:
        """Whether it is a joint_trajectory_controller."""
        return "command_interfaces" in self.parameters

    def drives(self, arm: Arm) -> bool:
        """Whether it has claimed a joint of this arm."""
        return any(each.rpartition("/")[0] in arm.joint_names for each in self.claimed)

    def aborting_tolerances(self) -> list[str]:
        """The parameters by which a joint_trajectory_controller gives up a trajectory from its
        topic, and holds the measured position with no feed-forward torque.

        A path tolerance does so by itself. `goal_time` needs a goal tolerance to miss, and
        `stopped_velocity_tolerance` is one that is on by default.
        """
        values = {"constraints.stopped_velocity_tolerance": STOPPED_VELOCITY} | self.parameters

        def enforced(*names: str) -> list[str]:
            keys = (f"constraints.{name}" for name in names)
            return [key for key in keys if (values.get(key) or 0) > 0]

        found = enforced(*(f"{joint}.trajectory" for joint in self.joints))
        if enforced("stopped_velocity_tolerance", *(f"{joint}.goal" for joint in self.joints)):
            found += enforced("goal_time")
        return found

    def gains(self, arm: Arm) -> tuple[list[float], list[float]] | None:
        """kp and kd in chain order, if its torque is our feed-forward plus that PD law."""
        p, i, d = (
            [float(self.parameters.get(f"gains.{joint}.{term}") or 0) for joint in arm.joint_names]
            for term in "pid"
        )
        return (p, d) if self.interfaces == ["effort"] and min(p) > 0 and not any(i) else None


def description_findings(arm: Arm, settings: DriverSettings) -> Iterator[Finding]:
    """What the description lacks for this output."""
    yield from (Finding(WARNING, note) for note in arm.chain.notes)
    for kind, (assumption, keys) in _LIMITS.items():
        if names := ", ".join(arm.lacking(kind)):
            text = f"no {kind} limit for {names}, so {assumption}; set {keys} in joint_limits:=FILE"
            yield Finding(WARNING, text)
    if settings.output_name == "trajectory":
        return
    yield from (Finding(PROBLEM, each) for each in arm.dynamics_problems())
    clamped = [
        name
        for name, joint in zip(arm.joint_names, arm.chain.joints, strict=True)
        if joint.find("safety_controller") is not None
        and not number(joint, "safety_controller", "k_velocity")
    ]
    if clamped:
        yield Finding(
            WARNING,
            f"k_velocity is 0 for {', '.join(clamped)}, so ros2_control's soft limits clamp all "
            "torque to 0; raise it in <safety_controller>, or turn enforce_command_limits off",
        )


def controller_problems(
    controller: ControllerInfo,
    arm: Arm,
    settings: DriverSettings,
    learns_torque: bool,
    gains_given: bool = False,
) -> Iterator[str]:
    """Why this controller cannot take our output. `gains_given`: the user has set kp and kd."""
    name, output, parameters = controller.name, settings.output_name, controller.parameters
    if sorted(controller.joints) != sorted(arm.joint_names):
        yield (
            f"{name} drives {', '.join(controller.joints) or 'no joints'}, but the chain is "
            f"{', '.join(arm.joint_names)}; set base, tip or joint_prefix, or its `joints`"
        )
    if controller.takes_trajectories == (output == "effort"):
        kind = "forward_command" if output == "effort" else "joint_trajectory"
        yield f"output {output} needs a {kind}_controller, which {name} is not"
    elif output != "trajectory" and "effort" not in controller.interfaces:
        yield (
            f"output {output} needs an effort interface, but {name} commands "
            f"{', '.join(controller.interfaces) or 'none'}; set output:=trajectory"
        )
    elif output == "trajectory_effort":
        if parameters.get("cmd_timeout"):
            yield f"{name} would drop our torque when a command ends; set its cmd_timeout to 0"
        if tolerances := controller.aborting_tolerances():
            yield (
                f"{name} would drop our torque when the arm misses a tolerance; set its "
                f"{', '.join(tolerances)} to 0"
            )
        if learns_torque and not (controller.gains(arm) or gains_given):
            yield (
                f"learning torque needs to know what {name} adds; give it effort as its only "
                "command interface and gains with p > 0 and i = 0, or use feedforward:=ilc"
            )
    if parameters.get("interpolation_method") == "none":
        yield f"{name} would jump from point to point; set its interpolation_method to splines"
    if settings.simulated and not parameters.get("use_sim_time"):
        yield f"{name} runs in real time, and may be a real arm's; use backend:=ros2_control"


def clock_problem(controller: ControllerInfo, stamp: float, now: float) -> str:
    """Why the states and the controller are on different clocks, or "".

    `stamp` is a joint state's and `now` the system's [s]. Simulations count from zero.
    """
    stamps_are_simulated = stamp < now / 2
    if stamps_are_simulated == bool(controller.parameters.get("use_sim_time")):
        return ""
    system, simulated = "the system clock", "a simulated clock"
    of_stamps, of_controller = (simulated, system) if stamps_are_simulated else (system, simulated)
    return (
        f"joint states are stamped by {of_stamps} ({stamp:.1f} s), but "
        f"{controller.name} runs on {of_controller}; set use_sim_time alike "
        "everywhere, bridge /clock, and read the broadcaster's own topic"
    )
