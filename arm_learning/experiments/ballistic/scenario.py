"""The assembly of `ballistic`: the one node that it starts."""

from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.runtime.scenario import Layout, Scenario


def lay_out(settings: BallisticSettings) -> Layout:
    """Check all input by building the run once, and name the node and the URDF to show."""
    # These load Pinocchio, Numba and NumPy, which `--help` must not wait for.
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
