"""The octopus scenario's topics, each a `Float64MultiArray`, and what its nodes share."""

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64MultiArray

from arm_learning.nodes.common.base import ScenarioNode
from arm_learning.nodes.common.messages import doubles

TARGET = "octopus/target"  # x, y, vx, vy and 0: begins the next trial
STEP = "octopus/step"  # a `TrialState` at the start of a trial and after each decision
FRAME = "octopus/frame"  # a `TrialState` for display, 20 times a simulated second
INPUTS = "octopus/inputs"  # muscle activations and the base's rate: answers a step

# The nodes take turns, so no message may be lost, not even one sent before discovery.
IN_TURN = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class OctopusNode(ScenarioNode):
    """A node that takes the settings of `octopus`."""

    SCENARIO = "octopus"


def row_message(values: np.ndarray) -> Float64MultiArray:
    """A flat array as a message."""
    return Float64MultiArray(data=doubles(values))
