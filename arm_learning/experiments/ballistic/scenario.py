"""The assembly of `ballistic`: the one node that it starts."""

from arm_learning.arm.display import displayable, to_xml
from arm_learning.experiments.ballistic.practice import Practice
from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.runtime.scenario import Layout
from arm_learning.storage import require_no_other_model
from arm_learning.user_files import notify


def lay_out(settings: BallisticSettings) -> Layout:
    """Check all input by building the run once, and name the node and the URDF to show."""
    require_no_other_model(settings.out, settings.load)
    arm = Practice(settings).arm
    notify(*arm.chain.notes)
    return Layout(["ballistic_learner"], arm.chain.base, to_xml(displayable(arm)))
