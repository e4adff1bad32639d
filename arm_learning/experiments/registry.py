"""The scenarios, by name."""

from arm_learning.runtime.scenario import Scenario
from arm_learning.settings import require_choice

_ALL = (
    Scenario(
        name="reach",
        summary="Drive the tool to targets that are seen only through noise",
        package="arm_learning.experiments.reach",
        settings_class="ReachSettings",
    ),
    Scenario(
        name="track",
        summary="Repeat a move, and learn the torque that the model gets wrong",
        package="arm_learning.experiments.track",
        settings_class="TrackSettings",
    ),
    Scenario(
        name="ballistic",
        summary="Learn the torque pulse that gives the tool a wanted velocity",
        package="arm_learning.experiments.ballistic",
        settings_class="BallisticSettings",
        rviz_config="ballistic.rviz",
    ),
    Scenario(
        name="octopus",
        summary="Teach a simulated octopus arm to reach, or replay what it has learned",
        package="arm_learning.experiments.octopus",
        settings_class="OctopusRunSettings",
        rviz_config="octopus.rviz",
    ),
)
SCENARIOS: dict[str, Scenario] = {scenario.name: scenario for scenario in _ALL}


def find_scenario(name: str) -> Scenario:
    """The scenario of this name. Any other name raises InputError."""
    require_choice("scenario", name, SCENARIOS)
    return SCENARIOS[name]
