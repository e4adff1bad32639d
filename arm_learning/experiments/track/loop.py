"""The track scenario in one seeded loop: the nodes' objects, without ROS and without waiting."""

import contextlib
from pathlib import Path

from arm_learning.control.authority import Mode
from arm_learning.experiments.parts import make_arm, make_learned_model, make_plant
from arm_learning.experiments.track.record import TrackRecord
from arm_learning.experiments.track.scenario import make_moves, track_scene
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.planning.player import Player, PlayerPhase
from arm_learning.runtime.model_keeper import ModelKeeper
from arm_learning.runtime.status import LearningStatus
from arm_learning.settings import InputError


class TrackLoop:
    """The player, the controller, the plant and the monitor's record, taking turns."""

    def __init__(self, settings: TrackSettings):
        self.arm = make_arm(settings)
        self.model = make_learned_model(self.arm, settings)
        self.controller = self.model.controller
        self.plant = make_plant(self.arm, settings)
        scene = track_scene(self.arm, settings)
        self.moves = make_moves(self.arm, settings, scene)
        self.player = Player(self.arm, self.moves, settings.repetitions, scene)
        self.record = TrackRecord(self.arm, self.moves)

    def step(self) -> None:
        """One joint state, through every part."""
        state, controller, record = self.plant.state, self.controller, self.record
        record.torque = controller.step(state)
        controller.digest()
        record.add_state(state)
        idle_since = controller.learning.idle_since
        if idle_since != record.learning.idle_since_s:
            record.add_status(LearningStatus.of(self.model.name, controller.learning))
        self.player.hear(controller.reference_status())
        trajectory = self.player.next(state, controller.learning.moves, idle_since)
        if trajectory is not None:
            with contextlib.suppress(InputError):  # the player hears of a refusal by the status
                controller.follow(trajectory.delayed(state.time - trajectory.start))
        self.plant.step(controller.command)

    def run(self, repetitions: int | None = None) -> TrackRecord:
        """Until so many repetitions have been made in all; by default, all of them.

        It returns sooner if the player waits for a controller that is stopped or released. As with
        the nodes, the run goes on after `controller.resume()`: call this again.
        """
        while not self.player.done and self.player.finished != repetitions:
            self.step()
            waits = self.player.phase is PlayerPhase.WAITING
            if waits and self.controller.mode is not Mode.CONNECTING:
                break
        return self.record

    def run_unattended(self) -> TrackRecord:
        """Make every repetition. Nobody is there to resume, so a stop raises `Stopped`."""
        self.run()
        self.controller.require_active()
        return self.record


def simulate_track(settings: TrackSettings) -> TrackRecord:
    """Make every repetition, and return the record. Raises `Stopped` if the controller stops."""
    loop = TrackLoop(settings)
    with contextlib.closing(loop.plant):
        return loop.run_unattended()


def simulate(settings: TrackSettings, folder: Path) -> None:
    """Make every repetition, and write all of the run folder but `settings.yaml`."""
    from arm_learning.experiments.track.report import write_run  # Matplotlib is slow to load

    loop = TrackLoop(settings)
    with contextlib.closing(loop.plant), contextlib.closing(ModelKeeper(loop.model, str(folder))):
        write_run(folder, loop.run_unattended(), settings)
