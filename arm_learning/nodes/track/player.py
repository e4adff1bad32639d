"""The player node: it sends the moves of `track` as the reference."""

import time

from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.experiments.track.scenario import make_moves, track_scene
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.nodes.arm.arm_node import ArmNode
from arm_learning.nodes.common.messages import trajectory_message
from arm_learning.planning.player import Player, PlayerPhase
from arm_learning.runtime.status import ControllerStatus, LearningStatus
from arm_learning.settings import InputError

LONGEST_WAIT = 30.0  # [s] for a monitor of ours, before moving without one


class PlayerNode(ArmNode):
    """Publishes what a `Player` decides, once a controller and a monitor are listening."""

    SCENARIO = "track"

    def __init__(self, name: str, settings: TrackSettings):
        super().__init__(name, settings)
        self._scene = scene = track_scene(self.arm, settings)
        moves = make_moves(self.arm, settings, scene)
        self._player = Player(self.arm, moves, settings.repetitions, scene)
        self._reference = self.create_publisher(JointTrajectory, "reference", 1)
        self._controller = LearningStatus()
        self._created = time.monotonic()
        self._watched = False  # whether a monitor has been heard
        self._playing = False  # whether discovery is over, so that a move would be heard
        self.subscribe_status(self._on_status)

    def _on_status(self, role: str, phase: str, values: dict[str, str]) -> None:
        self._watched |= role == "track_monitor"
        if role == "controller":
            status = ControllerStatus.from_text(phase, values)
            self._controller = status.learning
            self._player.hear(status.reference)

    def on_state(self, state: ArmState) -> None:
        if self._playing and self.stopping_since is None:
            controller = self._controller
            try:
                trajectory = self._player.next(state, controller.moves, controller.idle_since_s)
            except InputError as error:
                self.refuse(error)
                return
            if trajectory is not None:
                self._reference.publish(trajectory_message(trajectory, self.arm.joint_names))

    def on_tick(self) -> None:
        if self._scene and (notice := self._scene.take_notice()):
            self.get_logger().warning(notice)
        watched = self._watched or time.monotonic() - self._created > LONGEST_WAIT
        self._playing = watched and self._reference.get_subscription_count() > 0
        player = self._player
        phase = player.phase if self._playing or player.done else PlayerPhase.WAITING
        self.set_status(phase.value, trial=player.finished, done=player.done)
