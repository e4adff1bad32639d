"""The commands of `arm_learning`."""
