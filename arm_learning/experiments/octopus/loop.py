"""The octopus scenario in one seeded loop: the nodes' objects, without ROS or waiting."""

from pathlib import Path

from arm_learning.experiments.octopus.planner import make_planner
from arm_learning.experiments.octopus.record import OctopusRecord
from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.octopus.world import TargetPlacer, World
from arm_learning.settings import InputError


class OctopusLoop:
    """The target placer, the simulator, the planner and the monitor's record, taking turns."""

    def __init__(self, settings: OctopusRunSettings, folder: Path):
        self.planner, self.record = make_planner(settings), OctopusRecord(settings)
        self.world = World(self.planner.task, settings.seed)
        self._placer, self._folder = TargetPlacer(self.planner.task, settings.seed), folder

    def trial(self) -> None:
        """Run one trial to its hit or time-out, and save the model if a snapshot is due."""
        state = self.world.begin(self._placer.next())
        self.record.add(state)
        while (inputs := self.planner.answer(state)) is not None:
            (state,) = self.world.hold(inputs)
            self.record.add(state)
        self.planner.save(self._folder, only_if_due=True)


def simulate(settings: OctopusRunSettings, folder: Path) -> None:
    """Run every trial, and write all of the run folder but `settings.yaml`."""
    if settings.trials == 0:
        raise InputError("trials:=0 runs until stopped; give a number of trials")
    loop = OctopusLoop(settings, folder)
    for _ in range(settings.trial_count(loop.record.task_name)):
        loop.trial()
    loop.planner.save(folder)
    loop.record.write(folder)
