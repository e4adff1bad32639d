"""The octopus simulator's node: it owns /clock, and waits for one input after each step."""

import numpy as np
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.octopus.world import TrialState, World, make_octopus_task
from arm_learning.nodes.common.messages import to_stamp
from arm_learning.nodes.common.pacing import Pacer
from arm_learning.nodes.octopus.topics import (
    FRAME,
    IN_TURN,
    INPUTS,
    STEP,
    TARGET,
    OctopusNode,
    row_message,
)
from arm_learning.runtime.programs import FAILED
from arm_learning.settings import InputError

ABANDONED = 10.0  # [s] without an input, after which a planner that has left counts as gone


class OctopusSimulatorNode(OctopusNode):
    """Begins a trial for each target, and holds each input for one decision."""

    def __init__(self, name: str, settings: OctopusRunSettings):
        super().__init__(name, settings)
        self._world = World(make_octopus_task(settings)[1], settings.seed)
        self._pacer, self._in_frames = Pacer(settings.pace), settings.pace > 0
        self._steps = self.create_publisher(Float64MultiArray, STEP, IN_TURN)
        self._frames = self.create_publisher(Float64MultiArray, FRAME, 1)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self.create_subscription(Float64MultiArray, TARGET, self._on_target, IN_TURN)
        self.create_subscription(Float64MultiArray, INPUTS, self._on_inputs, IN_TURN)
        self.expect(INPUTS)
        self.set_status("ready")

    def _on_target(self, message: Float64MultiArray) -> None:
        target = np.array(message.data)
        if not self._world.now.over or target.shape != (5,) or not np.isfinite(target).all():
            self.warn_rarely("target", "ignored a target: give 5 finite numbers, between trials")
            return
        self._show(self._world.begin(target))
        self._publish_step()
        self.set_status("running")

    def _on_inputs(self, message: Float64MultiArray) -> None:
        try:
            for state in self._world.hold(np.array(message.data), self._in_frames):
                if self.signals:
                    return
                self._show(state)
        except InputError as error:
            self.warn_rarely("inputs", f"ignored an input: {error}")
            return
        self._publish_step()

    def _show(self, state: TrialState) -> None:
        self._pacer.wait_until(state.time)
        self._clock_publisher.publish(Clock(clock=to_stamp(state.time)))
        self._frames.publish(row_message(state.row()))

    def _publish_step(self) -> None:
        self._steps.publish(row_message(self._world.now.row()))
        self.heard(INPUTS)  # the wait for an answer starts now

    def on_tick(self) -> None:
        if self._world.now.over:
            self.heard(INPUTS)  # none is due
        elif self.silence(INPUTS) > ABANDONED and not self.count_publishers(INPUTS):
            self.get_logger().error(f"the planner is gone: no input for {ABANDONED:g} s")
            self.finish(FAILED)
