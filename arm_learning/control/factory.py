"""Building the controller and its learner of dynamics, and refusing unsafe combinations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.learning.feedforward import learner_class
from arm_learning.control.learning.model_file import KIND, restore_from, to_model
from arm_learning.control.settings import LEARNERS, ControllerSettings, LearningSettings
from arm_learning.control.torque_controller import TorqueController
from arm_learning.control.trajectory_controller import TrajectoryController
from arm_learning.control.trajectory_outputs import (
    EffortTrajectoryController,
    PositionTrajectoryController,
)
from arm_learning.settings import InputError
from arm_learning.storage import SavedModel, load_model

NEED_NO_TORQUE = ("none", "ilc")


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """What a controller must know of the run that it serves."""

    output: str  # effort, trajectory or trajectory_effort
    simulated: bool  # false if commands may reach a real arm
    in_lock_step: bool  # the arm is our own plant, whose servo has our gains
    uses_ros2_control: bool  # the servo's gains can be read from its parameters
    published: bool  # use the learner's published form
    first_move_is_baseline: bool  # learned torque waits for the second move
    model_file: str  # the model, or its run folder, to go on from; "" for none


class LearnedModel:
    """A controller with the learner that the settings ask for, and with what `load` holds."""

    def __init__(
        self,
        arm: Arm,
        settings: ControllerSettings,
        learning: LearningSettings,
        deployment: Deployment,
    ):
        sends_torque = deployment.output != "trajectory"
        if sends_torque and not deployment.simulated and settings.arm_compensates_gravity is None:
            raise InputError(
                "arm_compensates_gravity must be true or false for a real arm: true if it floats "
                "under zero torque (UR, Franka, iiwa), false if it falls"
            )
        self._arm, self._settings = arm, settings
        self._learning, self._deployment = learning, deployment
        loaded = load_model(deployment.model_file, KIND) if deployment.model_file else None
        self.name = learning.feedforward or _default_learner(settings, deployment, loaded)
        self.controller = self._make_controller()
        self._learner = self.controller.learning.learner
        self._blank = self._learner.arrays()
        if loaded is None:
            if deployment.first_move_is_baseline:
                self.controller.learning.withhold()
            return
        if loaded.metadata.get("conditions", {}).get("simulated") and not deployment.simulated:
            raise InputError(
                "load: the model was learned in simulation, and would not fit a real arm"
            )
        restore_from(loaded, arm, self._learner, self._conditions())
        self.controller.learning.go_back_to(self._learner.arrays())
        if sends_torque:
            self.controller.learning.output.doubt()

    @property
    def learns_torque(self) -> bool:
        """Whether the learner must know the torque that the arm gets."""
        return self.name not in NEED_NO_TORQUE or (
            self.name == "ilc" and self._deployment.published
        )

    def _make_controller(self) -> TorqueController | TrajectoryController:
        settings, deployment = self._settings, self._deployment
        output = deployment.output
        parts = self._arm, settings, learner_class(self.name, deployment.published), self._learning
        if output == "effort":
            # An integral term would hide the very error that `track` is there to show and learn.
            return TorqueController(*parts, integrates=not deployment.first_move_is_baseline)
        if self.learns_torque and output == "trajectory":
            raise InputError(
                f"feedforward {self.name}{' as published' * deployment.published} learns torque, "
                "but output trajectory sends positions only; use feedforward:=ilc, which corrects "
                "the reference, or output:=trajectory_effort"
            )
        known = deployment.in_lock_step or bool(settings.kd)
        if self.learns_torque and not (known or deployment.uses_ros2_control):
            raise InputError(
                f"feedforward {self.name} must know the torque that the servo adds; set kp and kd "
                "to the servo's gains, or use feedforward:=ilc"
            )
        if output == "trajectory":
            return PositionTrajectoryController(*parts)
        return EffortTrajectoryController(*parts, gains_known=known)

    def forget(self) -> None:
        """Fade out all that has been learned."""
        self.controller.learning.go_back_to(self._blank)

    def to_save(self) -> SavedModel | None:
        """A copy of what has been learned, if anything has."""
        model = to_model(self._arm, self._learner, self._conditions())
        if self.controller.is_touched:  # the latest may have been learned from an obstacle
            model.arrays.update(self.controller.learning.confirmed)
        if all(np.array_equal(model.arrays[name], blank) for name, blank in self._blank.items()):
            return None
        model.metadata["conditions"]["simulated"] = self._deployment.simulated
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
            conditions["output"] = self._deployment.output
        return conditions


def _default_learner(
    settings: ControllerSettings, deployment: Deployment, loaded: SavedModel | None
) -> str:
    if loaded is not None:
        name = loaded.metadata.get("conditions", {}).get("feedforward")
        if name not in LEARNERS:
            raise InputError(
                f"load: this release has no feedforward {name!r}; upgrade arm_learning"
            )
        return str(name)
    if not deployment.simulated:
        return "none"
    if deployment.output == "trajectory":  # ILC serves only moves that repeat
        return "ilc" if deployment.first_move_is_baseline else "none"
    return "auto" if settings.use_model else "cmac"
