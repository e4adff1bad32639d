"""The target estimate and the planners."""
