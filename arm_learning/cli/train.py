"""`arm_learning train TASK name:=value ...`"""

from collections.abc import Sequence

from arm_learning.experiments.training.settings import TrainingSettings
from arm_learning.learners.methods import METHODS, AnyMethodSettings
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.settings import InputError, help_text
from arm_learning.tasks.registry import TASKS

USAGE = f"""usage: arm_learning train TASK name:=value ...

TASK is the id of a Gymnasium environment with a vector observation, such as CartPole-v1 or
module:MyEnv-v0, or one of: {", ".join(TASKS)}.
Methods: {", ".join(METHODS)}.
`arm_learning train TASK --help` shows that task's own settings and defaults.
"""


def main(arguments: Sequence[str]) -> int:
    """Train, and print the scores. Returns the exit code: 1 if a goal was set and missed."""
    words = [word for word in arguments if word not in ("-h", "--help")]
    if not words:
        if not arguments:
            raise InputError("train needs a task, as in: arm_learning train CartPole-v1")
        methods = help_text(AnyMethodSettings)
        print(f"{USAGE}\n{help_text(TrainingSettings)}\n\nSettings of the methods:\n{methods}")
        return 0
    if ":=" in words[0]:
        raise InputError(f"train needs a task before its settings, got {words[0]!r}")
    task, values = words[0], parse_assignments(words[1:])
    asks_for_help = len(words) < len(arguments)
    if asks_for_help:
        from arm_learning.experiments.training.plan import settings_group

        print(f"{USAGE}\n{help_text(settings_group(task, values.get('method')))}")
        return 0
    return _train(task, values)


def _train(task: str, values: dict[str, str]) -> int:
    from arm_learning.experiments.training.run import train

    outcome = train(task, values)
    summary = outcome.summary
    print(
        f"trained for {summary['steps']} steps in {summary['training_cpu_s']:.2f} CPU-s; "
        f"kept the snapshot after {summary['best']['steps']} steps. "
        f"On {outcome.scores['learned'].episodes} fresh episodes:"
    )
    for name, score in outcome.scores.items():
        print(f"  {name}: {score}")
    print(f"report: {outcome.folder / 'report.html'}")
    if summary["goal_met"] is False and not summary["interrupted"]:
        print("the goal was not met")
        return 1
    return 0
