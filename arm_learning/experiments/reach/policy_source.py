"""Which part of `load` is the GPTD planner's, and which the controller's.

In a reach run folder `model.npz` is the controller's, and `planner.npz` the planner's. In a folder
that `train Reach-v0` wrote, `model.npz` is a policy, and so the planner's.
"""

import contextlib
from pathlib import Path

from arm_learning.settings import InputError
from arm_learning.storage import MODEL_FILE, load_model

PLANNER_FILE = "planner.npz"


def _holds_policy(path: str | Path) -> bool:
    """Whether this model file, or this folder's `model.npz`, is a sound file with a policy."""
    with contextlib.suppress(InputError):
        return load_model(path).kind == "policy"
    return False


def planner_file(load: str) -> Path | None:
    """The file in `load` that is for the planner, if there is one."""
    path = Path(load).expanduser()
    if not load:
        return None
    if (path / PLANNER_FILE).is_file():
        return path / PLANNER_FILE
    if _holds_policy(path):
        return path / MODEL_FILE if path.is_dir() else path
    return None


def is_for_planner_only(load: str) -> bool:
    """Whether `load` holds a policy, and no model for the controller."""
    path = Path(load).expanduser()
    alone = (path / PLANNER_FILE).is_file() and not (path / MODEL_FILE).exists()
    return bool(load) and (alone or _holds_policy(path))
