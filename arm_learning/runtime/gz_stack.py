"""ros2_control inside Gazebo, for any arm: the files and the programs. Imports no Gazebo."""

import os
import shutil
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import yaml

from arm_learning.arm.display import displayable, to_xml
from arm_learning.arm.model import Arm
from arm_learning.arm.packages import find_installed
from arm_learning.control.feedback import MAX_BANDWIDTH, OVERRIDE_DAMPING
from arm_learning.control.settings import ControllerSettings
from arm_learning.runtime.programs import Program
from arm_learning.runtime.settings import ROS_NAMES, DriverSettings
from arm_learning.settings import InputError
from arm_learning.simulation.gazebo import bolted_down, world_file
from arm_learning.simulation.plant import start_configuration, true_arm
from arm_learning.simulation.servos import stand_in
from arm_learning.simulation.settings import PlantSettings
from arm_learning.storage import bundled_config, write_text

PACKAGES = ("gz_ros2_control", "ros_gz_bridge", "controller_manager", "robot_state_publisher")
SPAWNER_TIMEOUT = "120"  # [s]: on a busy machine Gazebo is slow to load
DAMPING_MARGIN = 0.4  # of the most damping that one period's delay allows a joint on its own


class GazeboStack:
    """Gazebo with ros2_control inside it, for one arm. Making it checks all input, and writes
    nothing.
    """

    def __init__(
        self,
        arm: Arm,
        driver: DriverSettings,
        plant: PlantSettings,
        controller: ControllerSettings,
        speed: float | None,
    ):
        """`speed` is in simulated seconds a second; by default real time."""
        _require_stack(arm, driver, controller)
        self._arm, self._controller, self._rate = arm, controller, plant.rate
        self._speed = 1.0 if speed is None else speed  # Gazebo waits for no controller
        self._start = start_configuration(arm, plant)
        self._positions_only = driver.output_name == "trajectory"
        self._truth = stand_in(arm) if self._positions_only else true_arm(arm, plant)

    def write(self, folder: Path, namespace: str) -> tuple[str, list[Program]]:
        """Returns the description that ros2_control is to read, and what to start."""
        folder = folder / "gazebo"
        folder.mkdir(exist_ok=True)
        config, model, world = (folder / n for n in ("controllers.yaml", "arm.urdf", "world.sdf"))
        write_text(config, yaml.safe_dump(self._config(), allow_unicode=True))
        write_text(model, to_xml(self._model(config, namespace)))
        step = 1 / self._rate / np.ceil(500 / self._rate)
        write_text(world, world_file(self._arm, model, step, self._speed))
        paths = (os.environ.get(each) for each in ("GZ_SIM_SYSTEM_PLUGIN_PATH", "LD_LIBRARY_PATH"))
        plugins = {"GZ_SIM_SYSTEM_PLUGIN_PATH": ":".join(filter(None, paths))}
        in_namespace = ["--ros-args", "-r", f"__ns:={namespace}"]
        clock = ["/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock", *in_namespace]
        spawn = ["-c", f"{namespace.rstrip('/')}/controller_manager"]
        for option in ("controller-manager", "switch", "service-call"):
            spawn += [f"--{option}-timeout", SPAWNER_TIMEOUT]
        spawners = {
            "broadcaster_spawner": ["joint_state_broadcaster"],
            # Gazebo holds the joints until our hold is streaming, and we activate its controller.
            "controller_spawner": [*self._controllers(), "--inactive"],
        }
        return to_xml(self._description()), [
            Program("", "gz", ["sim", "-s", "-r", str(world)], plugins, "gazebo", may_exit=()),
            Program("ros_gz_bridge", "parameter_bridge", clock, may_exit=()),
            *(
                Program("controller_manager", "spawner", [*names, *spawn], {}, label, may_exit=(0,))
                for label, names in spawners.items()
            ),
        ]

    def _controllers(self) -> list[str]:
        if self._positions_only:
            return ["trajectory_controller"]
        return ["trajectory_controller", "effort_controller"]

    def _config(self) -> dict[str, Any]:
        config = yaml.safe_load((bundled_config() / "gz_ros2_control.yaml").read_bytes())
        manager, effort, trajectory = (
            config[f"/**/{name}"]["ros__parameters"]
            for name in ("controller_manager", "effort_controller", "trajectory_controller")
        )
        names = self._arm.joint_names
        manager["update_rate"] = round(self._rate)
        effort["joints"], trajectory["joints"] = list(names), list(names)
        if not self._positions_only:
            trajectory["command_interfaces"] = ["effort"]
            gains = zip(names, *(each.tolist() for each in self._gains()), strict=True)
            trajectory["gains"] = {name: {"p": p, "d": d} for name, p, d in gains}
        return dict(config)

    def _gains(self) -> tuple[np.ndarray, np.ndarray]:
        """One gain a joint. Damping is bounded by the least inertia that the joint ever feels,
        which is with all the others free."""
        arm, settings = self._arm, self._controller
        inertia = arm.mass_matrix(self._start).diagonal()
        if settings.kp:
            kp = arm.per_joint("kp", settings.kp)
            usual = OVERRIDE_DAMPING * np.sqrt(kp * inertia)
            return kp, arm.per_joint("kd", settings.kd) if settings.kd else usual
        mobility = [np.linalg.inv(arm.mass_matrix(q)).diagonal() for q in arm.survey_configurations]
        stable = DAMPING_MARGIN * self._rate / np.max(mobility, axis=0)
        kd = np.minimum(2 * OVERRIDE_DAMPING * MAX_BANDWIDTH * inertia, stable)
        return (kd / OVERRIDE_DAMPING) ** 2 / inertia, kd

    def _description(self) -> Element:
        """The arm as described, which may lack what the one in Gazebo has."""
        robot = displayable(self._arm)
        system = SubElement(robot, "ros2_control", name="arm", type="system")
        hardware = SubElement(system, "hardware")
        SubElement(hardware, "plugin").text = "gz_ros2_control/GazeboSimSystem"
        for name, position in zip(self._arm.joint_names, self._start.tolist(), strict=True):
            joint = SubElement(system, "joint", name=name)
            command = "position" if self._positions_only else "effort"
            SubElement(joint, "command_interface", name=command)
            state = SubElement(joint, "state_interface", name="position")
            SubElement(state, "param", name="initial_value").text = repr(position)
            SubElement(joint, "state_interface", name="velocity")
        return robot

    def _model(self, config: Path, namespace: str) -> Element:
        robot = bolted_down(self._truth)
        if self._positions_only:  # a servoed joint that touches Gazebo's speed limit runs away
            for limit in robot.iterfind("joint/limit"):
                limit.set("velocity", "1000")
        plugin = SubElement(
            SubElement(robot, "gazebo"),
            "plugin",
            filename="gz_ros2_control-system",
            name="gz_ros2_control::GazeboSimROS2ControlPlugin",
        )
        SubElement(plugin, "parameters").text = str(config)
        SubElement(SubElement(plugin, "ros"), "namespace").text = namespace
        return robot


def _require_stack(arm: Arm, driver: DriverSettings, controller: ControllerSettings) -> None:
    for name in ROS_NAMES:
        if getattr(driver, name) != name:
            raise InputError(f"backend gz_ros2_control names its own {name}; leave that out")
    if controller.arm_compensates_gravity and driver.output_name != "trajectory":
        raise InputError("arm_compensates_gravity must be false: gz_ros2_control adds no gravity")
    if arm.model.armature.any() and driver.output_name != "trajectory":
        raise InputError("rotor_inertia cannot be used in Gazebo, which has none")
    absent = [name for name in PACKAGES if not find_installed("share", name)]
    if not shutil.which("gz"):
        absent.append("gz")
    if absent:
        raise InputError(
            f"backend gz_ros2_control needs {', '.join(absent)}; install the package's "
            "dependencies with rosdep, and source ROS 2"
        )
