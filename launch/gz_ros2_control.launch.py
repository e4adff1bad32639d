"""ros2 launch arm_learning gz_ros2_control.launch.py scenario:=reach|track|none name:=value ..."""

from arm_learning.nodes.launching import describe_rehearsal


def generate_launch_description():
    return describe_rehearsal()
