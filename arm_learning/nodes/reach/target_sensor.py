"""The simulated sensor's node."""

import time

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import PointStamped, PoseStamped

from arm_learning.arm.state import ArmState
from arm_learning.control.authority import Mode
from arm_learning.experiments.reach.scenario import make_sensor
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.arm.arm_node import ArmNode
from arm_learning.nodes.common.frames import Frames, to_pose
from arm_learning.nodes.common.messages import from_point, point_message
from arm_learning.nodes.reach.topics import (
    OBSERVED,
    OBSERVED_POSE,
    TRUE_TARGET,
    trial_values,
)
from arm_learning.settings import InputError

LONGEST_WAIT = 10.0  # [s] for a planner and monitor of ours, before serving whoever is there


class TargetSensorNode(ArmNode):
    """Publishes a `TargetSensor`'s frames, once the planner and the monitor are listening."""

    def __init__(self, name: str, settings: ReachSettings):
        super().__init__(name, settings)
        self._sensor = make_sensor(self.arm, settings)
        self._frames = Frames(self, self.frame)
        if settings.orientation:
            self._observed = self.create_publisher(PoseStamped, OBSERVED_POSE, 200)
        else:
            self._observed = self.create_publisher(PointStamped, OBSERVED, 200)
        self._true = self.create_publisher(PointStamped, TRUE_TARGET, 10)
        self.create_subscription(PointStamped, "clicked_point", self._on_click, 1)
        self._created, self._showing = time.monotonic(), False
        self._ready = {"planner": False, "monitor": False}
        self._planner_is_there = False
        self._arm_is_held = settings.uses_ros2_control  # no trial runs while the arm cannot move
        self.subscribe_status(self._on_status)

    def _on_status(self, role: str, phase: str, _: dict[str, str]) -> None:
        if role == "controller":
            self._arm_is_held = Mode(phase) is not Mode.ACTIVE
        if role in self._ready:
            self._ready[role] = phase != "preparing"
            self._planner_is_there |= role == "planner"

    def _on_click(self, message: PointStamped) -> None:
        def show(frame: pin.SE3) -> None:
            point = frame.act(from_point(message.point))
            if not np.isfinite(point).all():
                raise InputError("it is not finite")
            self._sensor.set_target(point)

        self._frames.resolve(message.header, "a clicked point", show)

    def on_tick(self) -> None:
        self._frames.catch_up()
        if not self._showing:
            waited = time.monotonic() - self._created
            alone = waited > LONGEST_WAIT and not self._planner_is_there
            planner_ready = self._ready["planner"] and (
                self._ready["monitor"] or waited > LONGEST_WAIT
            )
            self._showing = alone or (planner_ready and self._observed.get_subscription_count() > 0)
            if waited > LONGEST_WAIT / 2 and not self._planner_is_there:
                self.warn_rarely(
                    "planner", f"waiting for a planner on {self.resolve_topic_name('status')}"
                )

    def on_state(self, state: ArmState) -> None:
        if not self._showing or self._arm_is_held or self.stopping_since is not None:
            return
        frames = self._sensor.frames_until(state)
        for frame in frames:
            self._true.publish(point_message(frame.time, self.frame, frame.true))
            if frame.observed is not None:
                message = point_message(frame.time, self.frame, frame.observed)
                if frame.rotation is not None:
                    message = PoseStamped(
                        header=message.header, pose=to_pose(frame.observed, frame.rotation)
                    )
                self._observed.publish(message)
        if frames:
            self._publish_trial()

    def _publish_trial(self) -> None:
        sensor = self._sensor
        result = {} if sensor.finished is None else trial_values(sensor.finished)
        phase = "done" if sensor.done else "observing"
        self.set_status(phase, trial=sensor.trial, done=sensor.done, **result)
