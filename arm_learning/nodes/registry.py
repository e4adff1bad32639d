"""The nodes, by name."""

from typing import TYPE_CHECKING

from arm_learning.registry import Registry

if TYPE_CHECKING:
    from arm_learning.nodes.common.base import ScenarioNode

# Each node also has a link in `libexec/`, by which `ros2 run` finds it.
NODES: Registry[type["ScenarioNode"]] = Registry(
    {
        "target_sensor": "arm_learning.nodes.reach.target_sensor:TargetSensorNode",
        "planner": "arm_learning.nodes.reach.planner:PlannerNode",
        "controller": "arm_learning.nodes.arm.controller:ControllerNode",
        "plant": "arm_learning.nodes.arm.plant:PlantNode",
        "monitor": "arm_learning.nodes.reach.monitor:MonitorNode",
        "player": "arm_learning.nodes.track.player:PlayerNode",
        "track_monitor": "arm_learning.nodes.track.monitor:TrackMonitorNode",
        "ballistic_learner": "arm_learning.nodes.ballistic.learner:BallisticLearnerNode",
        "octopus_simulator": "arm_learning.nodes.octopus.simulator:OctopusSimulatorNode",
        "octopus_target": "arm_learning.nodes.octopus.target:OctopusTargetNode",
        "octopus_planner": "arm_learning.nodes.octopus.planner:OctopusPlannerNode",
        "octopus_monitor": "arm_learning.nodes.octopus.monitor:OctopusMonitorNode",
    }
)
