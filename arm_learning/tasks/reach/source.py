"""Where Reach-v0 gets its arm: from the user's description, or from a saved policy.

This is apart from task.py because it imports Pinocchio, which `--help` must not wait for.
"""

import copy
import dataclasses
import functools
from pathlib import Path
from xml.etree import ElementTree

from arm_learning.arm.description import bundled_arms, find_description
from arm_learning.arm.model import Arm, load_arm
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.urdf import extract_chain
from arm_learning.learners.task import Kept
from arm_learning.settings import InputError
from arm_learning.user_files import notify

_notify_once = functools.cache(notify)  # a run makes several copies of its task


def described_arm(settings: ArmSettings) -> Arm:
    """Load the arm with absolute paths in its settings, so that a run resumes from any folder."""
    robot, limits = settings.robot, settings.joint_limits
    absolute = dataclasses.replace(
        settings,
        robot=robot if robot in bundled_arms() else str(find_description(robot)),
        joint_limits=limits and str(Path(limits).expanduser().absolute()),
    )
    arm = load_arm(absolute)
    _notify_once(*arm.chain.notes)
    return arm


def keep_arm(arm: Arm) -> Kept:
    """The arm's URDF, base and tip as text, for a model file.

    The URDF has its macros expanded and `joint_limits` applied, and is without its shapes.
    """
    robot = copy.deepcopy(arm.chain.robot)
    robot[:] = [*robot.findall("link"), *robot.findall("joint")]
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
    urdf = ElementTree.tostring(robot, "unicode")
    return {"urdf": urdf, "base": arm.chain.base, "tip": arm.chain.tip}


def kept_arm(settings: ArmSettings, kept: Kept) -> Arm:
    """Rebuild the arm from what `keep_arm` returned, reading no file."""
    try:
        robot = ElementTree.fromstring(kept["urdf"])
    except ElementTree.ParseError as error:
        raise InputError(f"its URDF is not well-formed: {error}") from None
    return Arm(extract_chain(robot, kept["base"], kept["tip"]), settings)
