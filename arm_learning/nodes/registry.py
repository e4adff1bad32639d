"""The nodes. Each also has a link in `libexec/`, by which `ros2 run` finds it."""

NODES = {
    "target_sensor": "arm_learning.nodes.target_sensor:TargetSensorNode",
    "planner": "arm_learning.nodes.planner:PlannerNode",
    "controller": "arm_learning.nodes.controller:ControllerNode",
    "plant": "arm_learning.nodes.plant:PlantNode",
    "monitor": "arm_learning.nodes.monitor:MonitorNode",
    "player": "arm_learning.nodes.player:PlayerNode",
    "track_monitor": "arm_learning.nodes.track_monitor:TrackMonitorNode",
    "ballistic_learner": "arm_learning.nodes.ballistic_learner:BallisticLearnerNode",
    "octopus_simulator": "arm_learning.nodes.octopus_simulator:OctopusSimulatorNode",
    "octopus_target": "arm_learning.nodes.octopus_target:OctopusTargetNode",
    "octopus_planner": "arm_learning.nodes.octopus_planner:OctopusPlannerNode",
    "octopus_monitor": "arm_learning.nodes.octopus_monitor:OctopusMonitorNode",
}
