"""`arm_learning COMMAND ...`: pick the command, and turn an error into a line and an exit code."""

import contextlib
import importlib
import os
import sys
import traceback
from collections.abc import Sequence

from arm_learning import __version__
from arm_learning.runtime.programs import BAD_INPUT, DONE, FAILED
from arm_learning.settings import InputError, one_line, require_choice

# Each is a module beside this one with `main(arguments) -> exit code`, imported only when used.
COMMANDS = {
    "run": "run SCENARIO name:=value ...    start a scenario's nodes, without ros2 launch",
    "check": "check name:=value ...           report on a description or a live arm; moves nothing",
    "train": "train TASK name:=value ...      learn a Gymnasium task",
    "evaluate": "evaluate RUN name:=value ...    score a trained policy on fresh episodes",
    "sweep": "sweep TASK 'name:=[a,b]' ...    run a grid of settings, and compare the results",
}

USAGE = "\n".join(
    [
        "usage: arm_learning COMMAND ...\n",
        *(f"  {line}" for line in COMMANDS.values()),
        "\n`arm_learning COMMAND --help` lists a command's settings.",
        "Exit codes: 0 done or stopped cleanly, 1 goal missed, 2 bad input, 3 something failed.",
    ]
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that `arguments` name, by default the process's. Returns the exit code."""
    try:
        exit_code = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()  # a full disk or a closed pipe shows here, if it has not yet
        return exit_code
    except InputError as error:
        print(f"arm_learning: {error}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        _drop_unwritable_output()
        with contextlib.suppress(OSError):
            print(f"arm_learning: {one_line(error)}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return DONE
    except Exception:  # Python's own exit code, 1, would read as "goal missed"
        traceback.print_exc()
        return FAILED


def _dispatch(arguments: list[str]) -> int:
    command, *rest = arguments or ["--help"]
    if command in ("-h", "--help", "--version"):
        print(__version__ if command == "--version" else USAGE)
        return DONE
    # Our matrices are small: a pool of BLAS threads only costs start-up time and CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    require_choice("command", command, COMMANDS)
    return int(importlib.import_module(f"arm_learning.cli.{command}").main(rest))


def _drop_unwritable_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
