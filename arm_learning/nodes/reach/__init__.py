"""The nodes of `reach`: the simulated sensor, the planner and the monitor."""
