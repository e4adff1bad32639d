"""`arm_learning evaluate RUN name:=value ...`"""

from collections.abc import Sequence

from arm_learning.experiments.training.settings import EvaluateSettings
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.settings import InputError, help_text

USAGE = """usage: arm_learning evaluate RUN name:=value ...

RUN is a folder that `train` wrote, or one file of its snapshots/. The settings of the run's task
can be changed too, to see how the policy copes.
"""


def main(arguments: Sequence[str]) -> int:
    """Print a saved policy's scores. Returns the exit code: 1 if a goal was set and missed."""
    if {"-h", "--help"} & set(arguments):
        print(f"{USAGE}\n{help_text(EvaluateSettings)}")
        return 0
    if not arguments or ":=" in arguments[0]:
        raise InputError("evaluate needs a run folder, as in: arm_learning evaluate runs/acrobot")
    from arm_learning.experiments.training.evaluation import evaluate

    scores, goal_met = evaluate(arguments[0], parse_assignments(arguments[1:]))
    print(f"on {scores['learned'].episodes} fresh episodes:")
    for name, score in scores.items():
        print(f"  {name}: {score}")
    if not goal_met:
        print("the goal was not met")
    return 0 if goal_met else 1
