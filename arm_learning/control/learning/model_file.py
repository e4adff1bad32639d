"""Saving what was learned, and refusing it where it would be wrong."""

from typing import Any

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.control.learning.feedforward import Arrays, FeedForward
from arm_learning.settings import InputError, format_value
from arm_learning.storage import SavedModel

KIND = "learned dynamics"
_ARM = "arm_"  # starts the names of the arrays that describe the arm


def to_model(arm: Arm, learner: FeedForward, conditions: dict[str, Any]) -> SavedModel:
    """`conditions` are the settings that give the learned numbers their meaning."""
    metadata = {"robot": arm.name, "joints": arm.joint_names, "conditions": conditions}
    arrays = learner.arrays() | {_ARM + name: each for name, each in _describe(arm).items()}
    return SavedModel(KIND, arrays, metadata | {"findings": learner.findings()})


def restore_from(
    model: SavedModel, arm: Arm, learner: FeedForward, conditions: dict[str, Any]
) -> None:
    """Give the learner what the model holds. Raises InputError unless it fits this arm and run."""
    try:
        _require_same_arm(model, arm)
        for name, ours in conditions.items():
            theirs = model.metadata["conditions"][name]
            if theirs != ours:
                raise InputError(
                    f"load: the model was learned with {name}:={format_value(theirs)}, "
                    f"but this run has {name}:={format_value(ours)}"
                )
        arrays = {name: model.arrays[name] for name in learner.arrays()}
        for name, blank in learner.arrays().items():
            fixed = 0 if blank.size else 1  # an empty one grows along its first axis
            if arrays[name].shape[fixed:] != blank.shape[fixed:]:
                raise ValueError(f"{name} has shape {arrays[name].shape}")
            if not np.isfinite(arrays[name]).all():
                raise ValueError(f"{name} is not finite")
        learner.restore(arrays)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"load: the model is damaged: {error}") from None


def _require_same_arm(model: SavedModel, arm: Arm) -> None:
    refusal = f"load: the model was learned on another arm, {model.metadata['robot']!r}"
    if model.metadata["joints"] != arm.joint_names:
        raise InputError(f"{refusal}, with joints {', '.join(model.metadata['joints'])}")
    for name, ours in _describe(arm).items():
        if not np.allclose(model.arrays[_ARM + name], ours, rtol=1e-6, atol=1e-8):
            raise InputError(f"{refusal}, which differs in {name}")


def _describe(arm: Arm) -> Arrays:
    """All that the model's torque depends on, since what was learned corrects that."""
    model, bent = arm.model, np.linspace(0.3, 1.1, arm.n_joints)
    return {
        "geometry": np.array([each.homogeneous for each in model.jointPlacements]),
        "mass": np.array([each.toDynamicParameters() for each in list(model.inertias)[1:]]),
        "rotor_inertia": np.array(model.armature),
        "friction": np.array([arm.friction, arm.damping]),
        "gravity": np.array(model.gravity.linear),
        "joint_axes": arm.inverse_dynamics(bent, bent, bent),
    }
