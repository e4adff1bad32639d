"""`arm_learning check name:=value ...`: report on a description or a live arm, and move nothing."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from arm_learning.arm.settings import SceneSettings
from arm_learning.experiments.registry import find_scenario
from arm_learning.nodes.main import require_rclpy
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.settings import InputError, declarations, help_text

if TYPE_CHECKING:
    from arm_learning.arm.model import Arm
    from arm_learning.experiments.arm_settings import ArmRunSettings
    from arm_learning.runtime.findings import Finding

USAGE = """usage: arm_learning check name:=value ...

Lists the chain's joints, what the description lacks for `output`, and the links whose shape is a
guess. With backend ros2_control or external, it also listens to the running arm. It sends no
command. Exits with 1 if it finds a problem. It takes a run's settings, of which these matter:
"""


def main(arguments: list[str]) -> int:
    """Print the report. Returns 1 if it holds a problem, and otherwise 0."""
    from arm_learning.experiments.arm_settings import ArmRunSettings

    if "-h" in arguments or "--help" in arguments:
        print(f"{USAGE}\n{help_text(ArmRunSettings)}\n{help_text(SceneSettings)}")
        return 0
    values = parse_assignments(arguments)
    of_scenarios = {k for n in ("reach", "track") for k in declarations(find_scenario(n).settings)}
    ignored = of_scenarios - set(declarations(ArmRunSettings))
    settings = ArmRunSettings.from_values({k: v for k, v in values.items() if k not in ignored})
    of_scene = {k: v for k, v in values.items() if k in declarations(SceneSettings)}
    scene_settings = SceneSettings.from_values(of_scene)
    if not settings.simulated:
        require_rclpy()
    return _report(settings, scene_settings)


def _report(settings: "ArmRunSettings", scene_settings: SceneSettings) -> int:
    from arm_learning.experiments.parts import make_arm
    from arm_learning.nodes.arm.description import fetch_description
    from arm_learning.runtime.findings import PROBLEM
    from arm_learning.runtime.run_plan import described

    with described(settings, fetch_description) as readable:
        arm = make_arm(readable)
    print("\n".join(_joint_table(arm)) + "\n")
    problems = 0
    for level, text in chain(_scene_findings(arm, scene_settings), _findings(arm, settings)):
        print(f"{level + ':':9}{text}", flush=True)
        problems += level == PROBLEM
    verdict = f"{problems} to fix" if problems else "ready"
    print(f"\n{verdict} for backend {settings.backend} with output {settings.output_name}")
    return int(problems > 0)


def _joint_table(arm: "Arm") -> Iterator[str]:
    yield f"{arm.name}: {arm.n_joints} joints from {arm.chain.base} to {arm.chain.tip} (SI units)"
    width = max(map(len, [*arm.joint_names, "joint"]))
    columns = ("lower", "upper", "speed", "effort", "inertia")
    yield f"{'joint':{width}}  {'type':10}" + "".join(f"{each:>10}" for each in columns)
    inertias = arm.mass_matrix(arm.home).diagonal()
    for joint, limits, inertia in zip(arm.chain.joints, arm.limits, inertias, strict=True):
        numbers = (*limits.declared, limits.speed, limits.torque, inertia)
        cells = "".join(f"{each:10.4g}" for each in numbers)
        yield f"{joint.attrib['name']:{width}}  {joint.attrib['type']:10}{cells}"


def _scene_findings(arm: "Arm", settings: SceneSettings) -> Iterator["Finding"]:
    from arm_learning.experiments.parts import make_scene
    from arm_learning.runtime.findings import OK, PROBLEM, WARNING, Finding

    try:
        scene = make_scene(arm, settings)
    except InputError as error:
        yield Finding(PROBLEM, str(error))
        return
    if scene is None:
        return
    yield from (Finding(WARNING, text) for text in scene.warnings)
    if scene.disabled.pairs:
        yield Finding(OK, f"pairs of links that srdf disables: {len(scene.disabled.pairs)}")
    if pairs := ", ".join(map(" and ".join, scene.overlapping_links)):
        yield Finding(OK, f"these touch in most configurations, and are not checked: {pairs}")


def _findings(arm: "Arm", settings: "ArmRunSettings") -> Iterator["Finding"]:
    from arm_learning.experiments.parts import make_learned_model
    from arm_learning.runtime.findings import PROBLEM, WARNING, Finding, description_findings

    findings, learns_torque = list(description_findings(arm, settings)), False
    yield from findings
    if not arm.dimensions:
        yield Finding(WARNING, f"no joint moves the origin of {arm.chain.tip}; set tool_offset")
    if all(each.level != PROBLEM for each in findings):
        try:
            learns_torque = make_learned_model(arm, settings).learns_torque
        except InputError as error:
            yield Finding(PROBLEM, str(error))
    if not settings.simulated:
        from arm_learning.nodes.arm.live_check import live_findings

        yield from live_findings(arm, settings, learns_torque)
