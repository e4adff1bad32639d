"""The `octopus` scenario, without ROS."""
