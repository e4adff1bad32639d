"""`arm_learning sweep TASK 'seed:=[1,2,3]' 'name:=[a,b]' ...`"""

import signal
from collections.abc import Sequence

from arm_learning.experiments.registry import SCENARIOS
from arm_learning.experiments.sweep.settings import SweepSettings
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.runtime.programs import BAD_INPUT, DONE, FAILED
from arm_learning.settings import InputError, help_text

USAGE = f"""usage: arm_learning sweep TASK 'seed:=[1,2,3]' 'name:=[a,b]' name:=value ...

Runs every combination of the lists, and compares them. TASK is a task of `train`, or one of the
scenarios {", ".join(SCENARIOS)}; it takes the settings that it has there.
A setting that is itself a list takes a list of lists, as in 'lattice:=[[8,8],[15,24]]'.

{help_text(SweepSettings)}"""


def main(arguments: Sequence[str]) -> int:
    """Run the sweep. The exit code is 0, 2 if only bad input failed runs, or else 3."""
    if "-h" in arguments or "--help" in arguments:
        print(USAGE)
        return 0
    if not arguments or ":=" in arguments[0]:
        raise InputError("sweep needs a task first, as in: arm_learning sweep track 'seed:=[1,2]'")
    values = parse_assignments(arguments[1:])
    from arm_learning.experiments.sweep.run import sweep

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcome = sweep(arguments[0], values)
    done = sum(run.done for run in outcome.runs)
    failed = [run for run in outcome.runs if run.status == "failed"]
    print(f"{done} of {len(outcome.runs)} runs are done, {len(failed)} failed")
    print(f"report: {outcome.folder / 'report.html'}")
    if not failed:
        return DONE
    return BAD_INPUT if all(run.bad_input for run in failed) else FAILED
