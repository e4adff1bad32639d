"""The reach scenario in one seeded loop: the nodes' objects, without ROS and without waiting."""

import contextlib
import math
from pathlib import Path

from arm_learning.control.authority import Mode
from arm_learning.experiments.parts import make_arm, make_learned_model, make_plant
from arm_learning.experiments.reach.policy_source import PLANNER_FILE
from arm_learning.experiments.reach.record import ReachRecord
from arm_learning.experiments.reach.scenario import make_planner, make_sensor, take_probabilities
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.runtime.model_keeper import ModelKeeper
from arm_learning.runtime.status import LearningStatus
from arm_learning.settings import InputError
from arm_learning.simulation.sensor import CameraFrame


class ReachLoop:
    """The sensor, the planner, the controller, the plant and the monitor's record, taking turns."""

    def __init__(self, settings: ReachSettings):
        self.arm = make_arm(settings)
        self.sensor = make_sensor(self.arm, settings)
        self.planner = make_planner(self.arm, settings)
        self.model = make_learned_model(self.arm, settings)
        self.controller = self.model.controller
        self.plant = make_plant(self.arm, settings)
        self.record = ReachRecord(self.arm, sensor_is_simulated=True)

    def step(self) -> None:
        """One joint state, through every part."""
        state, trial = self.plant.state, self.sensor.trial
        self.record.torque = self.controller.step(state)
        self.controller.digest()
        self.record.add_state(state)
        if self.controller.mode is Mode.ACTIVE:  # no trial runs while the arm cannot move
            for frame in self.sensor.frames_until(state):
                self._show(frame)
        if self.sensor.finished is not None and self.sensor.trial > trial:
            self.record.add_trial(self.sensor.finished)
        self.planner.hear(self.controller.reference_status())
        trajectory = self.planner.plan(state)
        if trajectory is not None:
            with contextlib.suppress(InputError):  # the planner hears of a refusal by the status
                self.controller.follow(trajectory)
        self.plant.step(self.controller.command)

    def run(self, duration: float = math.inf) -> ReachRecord:
        """Until the sensor has shown its targets, or for `duration` simulated seconds. Raises
        Stopped if the controller stops."""
        end = self.plant.state.time + duration
        while not self.sensor.done and self.plant.state.time < end:
            self.step()
            self.controller.require_active()
        self.record.learning = LearningStatus.of(self.model.name, self.controller.learning)
        return self.record

    def _show(self, frame: CameraFrame) -> None:
        self.record.true = frame.true
        if frame.observed is not None:
            estimate = self.planner.observe(frame.time, frame.observed, frame.rotation)
            if estimate is not None:
                self.record.add_estimate(
                    estimate.position, estimate.covariance, estimate.orientation
                )
            self.record.add_probabilities(take_probabilities(self.planner))


def simulate_reach(settings: ReachSettings) -> ReachRecord:
    """Reach every target, and return the record. Raises `Stopped` if the controller stops."""
    loop = ReachLoop(settings)
    with contextlib.closing(loop.plant):
        return loop.run()


def simulate(settings: ReachSettings, folder: Path) -> None:
    """Reach every target, and write all of the run folder but `settings.yaml`."""
    from arm_learning.experiments.reach.report import write_run  # Matplotlib is slow to load

    loop = ReachLoop(settings)
    with contextlib.closing(loop.plant), contextlib.closing(ModelKeeper(loop.model, str(folder))):
        write_run(folder, loop.run(), settings)
    if settings.planner == "gptd":
        from arm_learning.experiments.reach.policy import find_policy, save_policy

        save_policy(folder / PLANNER_FILE, find_policy(settings))
