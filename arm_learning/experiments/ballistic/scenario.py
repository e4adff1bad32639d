"""The settings and the node of `ballistic`."""

from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.experiments.scenario import Layout, Scenario


def lay_out(settings: BallisticSettings) -> Layout:
    from arm_learning.arm.display import displayable, to_xml
    from arm_learning.experiments.ballistic.practice import Practice
    from arm_learning.storage import require_no_other_model

    require_no_other_model(settings.out, settings.load)
    arm = Practice(settings).arm
    return Layout(["ballistic_learner"], arm.chain.base, to_xml(displayable(arm)))


SCENARIO = Scenario(
    "ballistic",
    "Learn the torque pulse that gives the tool a wanted velocity",
    BallisticSettings,
    lay_out,
    "ballistic.rviz",
)
