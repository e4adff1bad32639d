"""`python -m arm_learning.nodes.reference > docs/topics.md` writes the topics page.

It builds each scenario's nodes, without running them, and reads what they publish and subscribe to.
"""

import collections
import contextlib
import io
import os
import tempfile
from collections.abc import Iterator
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from arm_learning.experiments.registry import find_scenario
from arm_learning.nodes.registry import NODES

INTRODUCTION = """# Topics

Names are relative to the run's namespace, except those that start with `/`. Topics are reliable and
volatile unless marked; a best-effort subscriber hears any publisher. With `tf2_ros` installed, the
nodes that take a point in another frame also read `tf` and `tf_static`. The controller offers the
[services](your-arm.md#stopping-and-going-on) `stop`, `release`, `resume`, `save` and `forget`.
Before a real trajectory controller, it also reads that one's `controller_state`.

This page is generated from the nodes, by `python -m arm_learning.nodes.reference`.
"""

MEANINGS = {
    "target/observed": "your camera's target, in any tf frame; an empty one is the base",
    "target/observed_pose": "the same, where the tip link's orientation is to be reached too",
    "target/true": "the simulated sensor's truth, which no planner sees",
    "target/estimate": "an unknown orientation has variance 1e6",
    "clicked_point": "a new simulated target, from RViz's Publish Point",
    "obstacles": "see [collisions](methods/collisions.md)",
    "reference": "you may send it too; it must end at rest and keep the limits",
    "automata/probabilities": "sweep x joint x action",
    "joint_states": "matched and merged by name; velocity may be empty or NaN",
    "effort_controller/commands": "with `output:=effort`: N m, in chain order on `external`",
    "trajectory_controller/joint_trajectory": "with the other [outputs](your-arm.md#outputs)",
    "plant/answer": "keeps a simulated position servo in lock-step",
    "octopus/target": "x, y, vx, vy and 0; it begins the next trial",
    "octopus/step": "time, trial, step, reward, hit, over, the last inputs and the observation; "
    "at a trial's start and after each decision",
    "octopus/inputs": "the activations and the base's rate; one answers each step that is not over",
    "octopus/frame": "as `octopus/step`, 20 times a simulated second unless `speed` is 0",
    "markers": "for RViz",
    "collision_shapes": "for RViz: the [shapes in use](methods/collisions.md#shapes)",
    "/clock": "simulated time",
    "status": "phase, trial, what is being learned, done",
    "/diagnostics": "once a second: loop rate, overruns, what the node waits for",
}
VARIANTS: dict[str, list[dict[str, Any]]] = {  # settings that between them use every topic
    "reach": [{}, {"output": "trajectory", "orientation": True}],
    "track": [{}, {"output": "trajectory"}],
    "ballistic": [{}],
    "octopus": [{}],
}
_NOT_OURS = ("parameter_events", "tf", "tf_static")


def _nodes(name: str) -> Iterator[Any]:
    scenario = find_scenario(name)
    for values in VARIANTS[name]:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            settings = scenario.settings.from_values(values | {"out": folder})
            for role in scenario.lay_out(settings).nodes:
                node = NODES.load(role)(role, settings)
                if role == "planner":
                    node.on_tick()  # it subscribes once it has its policy
                yield node
                node.destroy_node()


def _table(name: str) -> str:
    types: dict[str, str] = {}
    ends: dict[tuple[str, int], list[tuple[str, str]]] = collections.defaultdict(list)
    for node in _nodes(name):
        for side, handles in enumerate((node.publishers, node.subscriptions)):
            for handle in (each for each in handles if each.topic.lstrip("/") not in _NOT_OURS):
                package = handle.msg_type.__module__.partition(".")[0]
                types[handle.topic] = f"{package}/{handle.msg_type.__name__}"
                ends[handle.topic, side].append((_marks(handle.qos_profile), node.role))
    rows = [
        f"| `{topic}` | `{types[topic]}` | {_listed(ends[topic, 0])} "
        f"| {_listed(ends[topic, 1])} | {MEANINGS[topic]} |"
        for topic in sorted(types, key=list(MEANINGS).index)
    ]
    header = ["| Topic | Type | From | To | Notes |", "|---|---|---|---|---|"]
    return "\n".join([f"## {name}\n", *header, *rows, ""])


def _marks(qos: Any) -> str:
    best_effort = qos.reliability == ReliabilityPolicy.BEST_EFFORT
    latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
    marks = "*best effort:* " if best_effort else ""
    return marks + ("*latched:* " if latched else "")


def _listed(ends: list[tuple[str, str]]) -> str:
    roles: dict[str, list[str]] = collections.defaultdict(list)
    for marks, role in dict.fromkeys(ends):
        roles[marks].append(role)
    return "; ".join(marks + ", ".join(roles[marks]) for marks in sorted(roles)) or "you"


if __name__ == "__main__":
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "OFF"
    rclpy.init(args=[])
    print("\n".join([INTRODUCTION, *map(_table, VARIANTS)]), end="")
    rclpy.shutdown()
