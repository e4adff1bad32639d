"""Make an arm reach a noisy target, and learn what its model gets wrong.

The names in `__all__` are the public API; docs/api.md has an example of each. They are imported on
first use, so that importing the package loads neither NumPy, Numba nor Pinocchio.
"""

import importlib
from os import PathLike, fspath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arm_learning.arm.model import load_arm
    from arm_learning.learners.gptd.engine import GPTD
    from arm_learning.learners.learner import Policy

__version__ = "0.2.0"
__all__ = ["GPTD", "load", "load_arm"]

# The module of each public name that is not defined here.
_MODULES = {
    "GPTD": "arm_learning.learners.gptd.engine",
    "load_arm": "arm_learning.arm.model",
}


def load(run: str | PathLike[str]) -> "Policy":
    """Load the policy that `arm_learning train` saved; call its `act` on an observation.

    `run` is the run folder, or one file of its `snapshots/`. A missing or damaged model raises
    `InputError`, which is a `ValueError`.
    """
    from arm_learning.experiments.training.policy_file import load_policy

    return load_policy(fspath(run))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)
