"""The torque law, its feed-forward and its limits."""
