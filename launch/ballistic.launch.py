"""ros2 launch arm_learning ballistic.launch.py name:=value ...; --show-args lists the settings."""

from arm_learning.nodes.launching import describe_launch


def generate_launch_description():
    return describe_launch("ballistic")
