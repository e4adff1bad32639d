"""The assembly of `octopus`: the four nodes that it starts."""

from arm_learning.experiments.octopus.settings import FRAME, OctopusRunSettings
from arm_learning.runtime.scenario import Layout, Scenario


def lay_out(settings: OctopusRunSettings) -> Layout:
    """Check all input by building the planner once, and name the nodes."""
    # These load Numba and the learners, which `--help` must not wait for.
    from arm_learning.experiments.octopus.planner import make_planner
    from arm_learning.storage import require_no_other_model

    require_no_other_model(settings.out, settings.load if settings.learns else "")
    make_planner(settings)
    roles = ("simulator", "target", "planner", "monitor")
    return Layout([f"octopus_{role}" for role in roles], FRAME)


SCENARIO = Scenario(
    "octopus",
    "Teach a simulated octopus arm to reach, or replay what it has learned",
    OctopusRunSettings,
    lay_out,
    "octopus.rviz",
)
