"""The nodes. Each also has a link in `libexec/`, by which `ros2 run` finds it."""

NODES = {
    "target_sensor": "arm_learning.nodes.target_sensor:TargetSensorNode",
    "planner": "arm_learning.nodes.planner:PlannerNode",
    "controller": "arm_learning.nodes.controller:ControllerNode",
    "plant": "arm_learning.nodes.plant:PlantNode",
    "monitor": "arm_learning.nodes.monitor:MonitorNode",
    "player": "arm_learning.nodes.player:PlayerNode",
    "track_monitor": "arm_learning.nodes.track_monitor:TrackMonitorNode",
}
