"""Building the parts of an arm scenario from its settings, for nodes and seeded loops alike."""

import zlib

import numpy as np

from arm_learning.arm.display import displayable, to_xml
from arm_learning.arm.model import Arm, load_arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.settings import ArmSettings, SceneSettings
from arm_learning.arm.shapes import MOST_OBSTACLES, Obstacle
from arm_learning.control.controller import Controller
from arm_learning.control.factory import Deployment, LearnedModel
from arm_learning.control.feedback import Feedback
from arm_learning.control.settings import ControllerSettings, LearningSettings
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.benchmark_plant import with_plant_filled_in
from arm_learning.experiments.conditions import require_published_part
from arm_learning.runtime.gz_stack import GazeboStack
from arm_learning.runtime.scenario import Layout
from arm_learning.runtime.settings import DriverSettings, RunSettings
from arm_learning.settings import InputError
from arm_learning.simulation.gazebo import require_gazebo
from arm_learning.simulation.plant import Plant, start_configuration, true_arm
from arm_learning.simulation.servos import EffortServo, PositionServo
from arm_learning.simulation.settings import PlantSettings
from arm_learning.storage import require_no_other_model
from arm_learning.user_files import notify


def random_stream(settings: RunSettings, part: str) -> np.random.Generator:
    """Each part has its own stream, so it draws the same in a process of its own."""
    return np.random.default_rng([settings.seed, zlib.crc32(part.encode())])


def make_arm(settings: ArmRunSettings) -> Arm:
    """The arm as the controller and the planner know it, with the run's speed limits and names."""
    described = with_plant_filled_in(settings).group(ArmSettings)
    arm = load_arm(described, settings.speed_share, use_scaling=settings.speed_scale is None)
    if settings.joint_prefix:
        for joint in arm.chain.joints:
            joint.set("name", settings.joint_prefix + joint.attrib["name"])
        arm = Arm(arm.chain, arm.settings, settings.speed_share)
    return arm


def make_scene(arm: Arm, settings: SceneSettings) -> Scene | None:
    """What the arm must keep clear of; None without `avoid_collisions`."""
    if not settings.avoid_collisions:
        return None
    if len(settings.obstacles) > MOST_OBSTACLES:
        raise InputError(f"obstacles has {len(settings.obstacles)}; the limit is {MOST_OBSTACLES}")
    obstacles = [Obstacle.parse(text) for text in settings.obstacles]
    is_real = isinstance(settings, ArmRunSettings) and not settings.simulated
    return Scene(arm, settings.clearance, settings.floor, obstacles, is_real, settings.srdf)


def make_learned_model(arm: Arm, settings: ArmRunSettings) -> LearnedModel:
    """The controller with its learner. Raises InputError for a combination that is unsafe."""
    deployment = Deployment(
        output=settings.output_name,
        simulated=settings.simulated,
        in_lock_step=settings.in_lock_step,
        uses_ros2_control=settings.uses_ros2_control,
        published=settings.published,
        first_move_is_baseline=settings.first_move_is_baseline,
        model_file=settings.controller_load,
    )
    controller = with_plant_filled_in(settings).group(ControllerSettings)
    model = LearnedModel(arm, controller, settings.group(LearningSettings), deployment)
    require_published_part(settings, model.name)
    return model


def make_controller(arm: Arm, settings: ArmRunSettings) -> Controller:
    """The controller of `make_learned_model` alone."""
    return make_learned_model(arm, settings).controller


def make_plant(arm: Arm, settings: ArmRunSettings) -> Plant:
    """The simulated arm. Its `step` takes the `command` of the same settings' controller."""
    if not settings.in_lock_step:
        raise InputError(f"backend {settings.backend} has no simulated plant")
    settings = with_plant_filled_in(settings)
    rng = random_stream(settings, "plant")
    plant = settings.group(PlantSettings)
    if settings.output_name == "trajectory":
        return PositionServo(arm, plant, rng, settings.backend)
    parts = arm, plant, rng, settings.backend, bool(settings.arm_compensates_gravity)
    if settings.output_name == "trajectory_effort":
        return EffortServo(Feedback(arm, settings.group(ControllerSettings)).torque, *parts)
    return Plant(*parts)


def arm_layout(arm: Arm, settings: ArmRunSettings, nodes: list[str]) -> Layout:
    """The controller, the plant if it is ours, and `nodes`. Refuses what those two would."""
    require_no_other_model(settings.out, settings.controller_load)
    make_controller(arm, settings)
    if settings.in_lock_step:  # otherwise the controller logs them, among its findings
        notify(*arm.chain.notes)
    if not settings.simulated:
        return Layout(["controller", *nodes], arm.chain.base, holding_node="controller")
    filled = with_plant_filled_in(settings)
    plant = filled.group(PlantSettings)
    if settings.uses_ros2_control:
        driver, controller = filled.group(DriverSettings), filled.group(ControllerSettings)
        stack = GazeboStack(arm, driver, plant, controller, settings.speed)
        return Layout(["controller", *nodes], arm.chain.base, "", settings.gazebo_gui, stack=stack)
    true_arm(arm, plant)
    start_configuration(arm, plant)
    if settings.backend == "gazebo":
        require_gazebo(arm)
    description = to_xml(displayable(arm))
    return Layout(["plant", "controller", *nodes], arm.chain.base, description, settings.gazebo_gui)
