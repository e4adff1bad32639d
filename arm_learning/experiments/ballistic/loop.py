"""The ballistic scenario in one seeded loop: the node's objects, without ROS or waiting."""

from pathlib import Path

from arm_learning.experiments.ballistic.practice import Practice
from arm_learning.experiments.ballistic.report import write_run
from arm_learning.experiments.ballistic.settings import BallisticSettings


def simulate(settings: BallisticSettings, folder: Path) -> None:
    """Run every trial, and write all of the run folder but `settings.yaml`."""
    practice = Practice(settings)
    for _ in practice.trials():
        pass
    practice.save(folder)
    write_run(folder, practice)
