"""Choosing a run's learner of dynamics, and its `model.npz`."""

from typing import Any

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.controller import Controller
from arm_learning.control.learning.feedforward import learner_class
from arm_learning.control.learning.model_file import KIND, restore_from, to_model
from arm_learning.control.settings import LEARNERS
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.benchmark_plant import with_plant_filled_in
from arm_learning.settings import InputError
from arm_learning.storage import SavedModel, load_model


class LearnedModel:
    """A controller with the learner that the settings ask for, and with what `load` holds."""

    def __init__(self, arm: Arm, settings: ArmRunSettings):
        if not settings.simulated and settings.arm_compensates_gravity is None:
            raise InputError(
                "arm_compensates_gravity must be true or false for a real arm: true if it floats "
                "under zero torque (UR, Franka, iiwa), false if it falls"
            )
        self._arm, self._settings = arm, with_plant_filled_in(settings)
        loaded = load_model(settings.controller_load, KIND) if settings.controller_load else None
        self.name = settings.feedforward or _default_learner(settings, loaded)
        kind = learner_class(self.name, settings.published)
        self.controller = Controller(arm, self._settings, kind, settings)
        self._learner = self.controller.learning.learner
        self._blank = self._learner.arrays()
        if loaded is None:
            if settings.first_move_is_baseline:
                self.controller.learning.withhold()
            return
        if loaded.metadata.get("conditions", {}).get("simulated") and not settings.simulated:
            raise InputError(
                "load: the model was learned in simulation, and would not fit a real arm"
            )
        restore_from(loaded, arm, self._learner, self._conditions())
        self.controller.learning.output.fade_in()

    def to_save(self) -> SavedModel | None:
        """A copy of what has been learned, if anything has."""
        model = to_model(self._arm, self._learner, self._conditions())
        if all(np.array_equal(model.arrays[name], blank) for name, blank in self._blank.items()):
            return None
        model.metadata["conditions"]["simulated"] = self._settings.simulated
        return model

    def _conditions(self) -> dict[str, Any]:
        settings = self._settings
        conditions = {
            "feedforward": self.name,
            "published": not self._learner.guarded,
            "arm_compensates_gravity": bool(settings.arm_compensates_gravity),
            "use_model": settings.use_model,
        }
        if "ilc_tables" in self._blank:  # a shift of the reference acts through the gains
            conditions |= {"kp": list(settings.kp), "kd": list(settings.kd)}
        return conditions


def _default_learner(settings: ArmRunSettings, loaded: SavedModel | None) -> str:
    if loaded is not None:
        name = loaded.metadata.get("conditions", {}).get("feedforward")
        if name not in LEARNERS:
            raise InputError(
                f"load: this release has no feedforward {name!r}; upgrade arm_learning"
            )
        return str(name)
    if not settings.simulated:
        return "none"
    return "auto" if settings.use_model else "cmac"
