"""The nodes of `octopus`: the simulator, the target, the planner and the monitor."""
