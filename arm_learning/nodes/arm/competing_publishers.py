"""Noticing that something else commands the arm."""

import uuid

from rclpy.node import Node

from arm_learning.nodes.common.base import ScenarioNode

UNNAMED = "_NODE_NAME_UNKNOWN_"  # a publisher is discovered before its node is, by up to seconds


def publisher_names(node: Node, topic: str) -> list[str]:
    """The full name of the node of each publisher on the topic."""
    publishers = node.get_publishers_info_by_topic(topic)
    return [f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in publishers]


class CompetingPublishers:
    """Watches the command topic for publishers other than ours.

    A publisher under our own node's name may be left from a controller that was killed, and lingers
    until its lease ends. So that counts only if a live controller's status is heard.
    """

    def __init__(self, node: ScenarioNode, topic: str):
        self._node, self._topic = node, node.resolve_topic_name(topic)
        self.instance = uuid.uuid4().hex[:8]  # goes in our status
        self._other_controller = False  # whether the status of one has been heard
        self._unnamed = False  # whether a publisher had no name at the last look
        node.subscribe_status(self._on_status)

    def _on_status(self, role: str, _: str, values: dict[str, str]) -> None:
        if role == "controller" and values.get("instance") != self.instance:
            self._other_controller = True

    def in_doubt(self) -> bool:
        """Whether a publisher has no name yet, or ours with no status to show that it is alive."""
        found = publisher_names(self._node, self._topic)
        self._unnamed = any(UNNAMED in name for name in found)
        return self._unnamed or (not self._other_controller and self._has_namesake(found))

    def problem(self) -> str:
        """Who else publishes commands, in words; "" if nobody does."""
        node = self._node
        found = publisher_names(node, self._topic)
        was_unnamed, self._unnamed = self._unnamed, any(UNNAMED in name for name in found)
        others = {name for name in found if was_unnamed or UNNAMED not in name}
        if not (self._other_controller and self._has_namesake(found)):
            others.discard(node.get_fully_qualified_name())
        if not others:
            return ""
        return f"{', '.join(sorted(others))} also publishes on {self._topic}; stop it first"

    def _has_namesake(self, publishers: list[str]) -> bool:
        own = sum(each.topic_name == self._topic for each in self._node.publishers)
        return publishers.count(self._node.get_fully_qualified_name()) > own
