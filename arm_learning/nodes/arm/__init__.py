"""The nodes and helpers of any scenario that drives an arm: controller, plant and ros2_control."""
