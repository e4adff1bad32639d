"""`python -m arm_learning.cli.reference > docs/settings.md` writes the settings page."""

from collections.abc import Iterable

from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.registry import SCENARIOS, find_scenario
from arm_learning.experiments.sweep.settings import SweepSettings
from arm_learning.experiments.training import settings as training
from arm_learning.learners.methods import AnyMethodSettings, ValueGradientSettings
from arm_learning.runtime.settings import RunSettings
from arm_learning.settings import Declaration, declarations, format_value

INTRODUCTION = """# Settings

Give a setting as `name:=value` to `arm_learning`, `ros2 launch` or `ros2 run`, as a ROS parameter,
or in a `params_file`. A list is written `[1, 2, 3]`. This page is generated from the declarations,
by `python -m arm_learning.cli.reference`.
"""


def _table(title: str, settings: Iterable[Declaration]) -> str:
    rows = [
        f"| `{each.name}` | {format_value(each.default)} | {each.meaning} | {each.valid} |"
        for each in settings
    ]
    return "\n".join(
        [f"## {title}\n", "| Name | Default | Meaning | Valid |", "|---|---|---|---|", *rows, ""]
    )


def _beyond(group: type, *shown: type) -> list[Declaration]:
    known = [
        each for base in shown if issubclass(group, base) for each in declarations(base).values()
    ]
    return [each for each in declarations(group).values() if each not in known]


def reference_page() -> str:
    """The text of docs/settings.md."""
    scenarios = [find_scenario(name) for name in SCENARIOS]
    with_arm = [each.name for each in scenarios if issubclass(each.settings, ArmRunSettings)]
    return "\n".join(
        [
            INTRODUCTION,
            _table("Every scenario", _beyond(RunSettings)),
            _table(f"The arm, in {' and '.join(with_arm)}", _beyond(ArmRunSettings, RunSettings)),
            *(
                _table(each.name, _beyond(each.settings, RunSettings, ArmRunSettings))
                for each in scenarios
            ),
            _table("train", _beyond(training.TrainingSettings)),
            _table(
                "The methods of train (a task may have other defaults)", _beyond(AnyMethodSettings)
            ),
            _table("The method of Reach-v0", _beyond(ValueGradientSettings)),
            _table("evaluate", _beyond(training.EvaluateSettings)),
            _table("sweep", _beyond(SweepSettings)),
        ]
    )


if __name__ == "__main__":
    print(reference_page(), end="")
