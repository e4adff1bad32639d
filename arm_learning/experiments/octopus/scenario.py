"""The assembly of `octopus`: the four nodes that it starts."""

from arm_learning.experiments.octopus.planner import make_planner
from arm_learning.experiments.octopus.settings import FRAME, OctopusRunSettings
from arm_learning.runtime.scenario import Layout
from arm_learning.storage import require_no_other_model


def lay_out(settings: OctopusRunSettings) -> Layout:
    """Check all input by building the planner once, and name the nodes."""
    require_no_other_model(settings.out, settings.load if settings.learns else "")
    make_planner(settings)
    roles = ("simulator", "target", "planner", "monitor")
    return Layout([f"octopus_{role}" for role in roles], FRAME)
