"""The arm's description from the topic that robot_state_publisher latches."""

import time

from arm_learning.experiments.arm_settings import DESCRIPTION_TOPIC
from arm_learning.experiments.scenario import RunSettings
from arm_learning.settings import InputError

LONGEST_WAIT = 10.0  # [s]


def fetch_description(settings: RunSettings) -> str:
    """It has a ROS context of its own, so it serves before any node exists."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from std_msgs.msg import String

    from arm_learning.nodes.base import LATCHED

    context = rclpy.Context()
    context.init([], initialize_logging=False)
    node = rclpy.create_node(
        "description_reader", context=context, namespace=settings.ros_namespace, enable_rosout=False
    )
    executor, messages = SingleThreadedExecutor(context=context), list[String]()
    try:
        topic = node.create_subscription(String, DESCRIPTION_TOPIC, messages.append, LATCHED)
        executor.add_node(node)
        deadline = time.monotonic() + LONGEST_WAIT
        while not messages:
            if time.monotonic() > deadline:
                raise InputError(
                    f"nothing is latched on {topic.topic_name} after {LONGEST_WAIT:g} s; start the "
                    "arm's driver, set namespace, or give a file as robot"
                )
            executor.spin_once(0.1)
        return str(messages[0].data)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
