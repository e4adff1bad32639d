"""The ballistic map in `model.npz`.

Arrays: "places" (*lattice, dimensions), as `Region.scaled` gives them; "matrices", as `MatrixMap`
holds them [kg m]; and "geometry", which tells one arm from another. Masses may differ on loading.
"""

import dataclasses
from pathlib import Path

import numpy as np

from arm_learning.arm.kinematics import BatchKinematics
from arm_learning.arm.model import Arm
from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.learners.checks import finite
from arm_learning.settings import InputError, format_value
from arm_learning.storage import SavedModel, intact, load_model, save_model

KIND = "ballistic_map"
KEPT_SETTINGS = ("published", "lattice", "region", "start")  # a loaded map fixes these


@dataclasses.dataclass(frozen=True)
class SavedMap:
    """A learned map, with the settings and counts that a later run needs to go on from it."""

    settings: BallisticSettings  # with all of KEPT_SETTINGS filled in
    places: np.ndarray
    matrices: np.ndarray
    trials: int  # learned from, over all runs
    annealing: int  # trials over which the rates and widths fall


def _geometry(arm: Arm) -> np.ndarray:
    kinematics = BatchKinematics(arm)
    return np.append(kinematics.twists, kinematics.zero_tip)


def save_map(file: Path, saved: SavedMap, arm: Arm) -> None:
    """Write the map to `file`, with the geometry of the arm that it was learned on."""
    arrays = {"places": saved.places, "matrices": saved.matrices, "geometry": _geometry(arm)}
    kept = {name: getattr(saved.settings, name) for name in KEPT_SETTINGS}
    counts = {"trials": saved.trials, "annealing": saved.annealing}
    save_model(file, SavedModel(KIND, arrays, {"arm": arm.name, "settings": kept} | counts))


def load_map(settings: BallisticSettings, arm: Arm) -> SavedMap:
    """Read the map that `settings.load` names.

    Raises `InputError` if it is damaged, is for an arm of another geometry, or contradicts one of
    the `KEPT_SETTINGS` that the user gave.
    """
    model, ours, size = load_model(settings.load, KIND), _geometry(arm), arm.n_joints
    with intact(settings.load):
        theirs, trained_on = model.arrays["geometry"], model.metadata["arm"]
        same_arm = theirs.shape == ours.shape and np.allclose(theirs, ours, rtol=0, atol=1e-6)
    if not same_arm:
        raise InputError(
            f"load: that map is for another arm ({trained_on}), whose joints or tool point differ "
            f"from those of {settings.robot}"
        )
    with intact(settings.load):
        kept = {name: model.metadata["settings"][name] for name in KEPT_SETTINGS}
        resumed = dataclasses.replace(settings, **kept)
        places = finite("places", model.arrays["places"], (*resumed.lattice, size))
        shape = (places.size // size, 1 if resumed.published else 1 + size, size, size)
        matrices = finite("matrices", model.arrays["matrices"], shape)
        counts = (max(int(model.metadata[name]), 0) for name in ("trials", "annealing"))
        saved = SavedMap(resumed, places, matrices, *counts)
    for name in KEPT_SETTINGS:
        was, now = getattr(resumed, name), getattr(settings, name)
        if now not in (None, (), was):
            raise InputError(
                f"load: that map's {name} is {format_value(was)}, and cannot become "
                f"{format_value(now)}"
            )
    return saved
