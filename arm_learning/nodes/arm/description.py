"""The arm's description from the topic that robot_state_publisher latches."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from arm_learning.runtime.settings import DESCRIPTION_TOPIC, RunSettings
from arm_learning.settings import InputError

LONGEST_WAIT = 10.0  # [s] for the description; a driver started with us may still be loading
Spin = Callable[[Callable[[], bool], float], None]  # until a condition holds, or for so long [s]


@contextlib.contextmanager
def temporary_node(name: str, settings: RunSettings) -> Iterator[tuple[Any, Spin]]:
    """A short-lived node with a ROS context of its own, and the function that spins it."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    def spin(condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            executor.spin_once(0.05)

    context = rclpy.Context()
    context.init([], initialize_logging=False)
    node = rclpy.create_node(
        name, context=context, namespace=settings.ros_namespace, enable_rosout=False
    )
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node, spin
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def fetch_description(settings: RunSettings) -> str:
    """The URDF that is latched in the run's namespace. Raises InputError if none comes."""
    from std_msgs.msg import String

    from arm_learning.nodes.common.base import LATCHED

    messages: list[String] = []
    with temporary_node("description_reader", settings) as (node, spin):
        topic = node.create_subscription(String, DESCRIPTION_TOPIC, messages.append, LATCHED)
        spin(lambda: bool(messages), LONGEST_WAIT)
        if not messages:
            raise InputError(
                f"nothing is latched on {topic.topic_name} after {LONGEST_WAIT:g} s; start the "
                "arm's driver, set namespace, or give a file as robot"
            )
    return str(messages[0].data)
