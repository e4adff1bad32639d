"""The real Gazebo server, run in this process one step at a time."""

import html
import importlib.util
import os
import tempfile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from arm_learning.arm.display import displayable, to_xml
from arm_learning.arm.model import Arm
from arm_learning.arm.urdf import add_ball_inertia, linked, spaced
from arm_learning.settings import InputError

_WORLD = """<sdf version="1.9"><world name="arm_learning">
  <gravity>{gravity}</gravity>
  <physics name="lock_step" type="ignored">
    <max_step_size>{step:.9f}</max_step_size><real_time_factor>{pace}</real_time_factor>
  </physics>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
  <light type="directional" name="sun"><direction>-0.5 0.3 -0.9</direction></light>
  <include><uri>{model}</uri><name>arm</name></include>
</world></sdf>"""


def world_file(arm: Arm, model: Path, step: float, pace: float = 0.0) -> str:
    """A world that holds the arm's URDF `model`, and runs at `pace` times real time; 0 is flat
    out. Its axes are those of the URDF's root, and its gravity is the arm's."""
    root_in_base = arm.link_frame(arm.chain.root).placement.rotation
    gravity = spaced((root_in_base.T @ arm.model.gravity.linear).tolist())
    return _WORLD.format(gravity=gravity, step=step, pace=pace, model=html.escape(str(model)))


def require_gazebo(arm: Arm) -> None:
    """Refuse what Gazebo cannot run, before anything starts."""
    if not (importlib.util.find_spec("gz") and importlib.util.find_spec("gz.sim8")):
        raise InputError(
            "backend gazebo needs Gazebo Harmonic's Python bindings (gz.sim8), which this Python "
            "lacks; `make gazebo` sets them up"
        )
    if arm.model.armature.any():
        raise InputError("rotor_inertia cannot be used with backend gazebo, which has none")


class GazeboEngine:
    """Gazebo calls back before each step for the torques, and after it with the state."""

    def __init__(self, arm: Arm, start: np.ndarray, step: float):
        require_gazebo(arm)
        os.environ.setdefault("GZ_IP", "127.0.0.1")  # or gz-transport announces itself on the LAN
        from gz import sim8

        self._sim, self._arm = sim8, arm
        self.position, self.velocity = start.copy(), np.zeros(arm.n_joints)
        self._joints: list[Any] = []
        with tempfile.TemporaryDirectory(prefix="arm_learning_") as folder:
            model, world = Path(folder, "arm.urdf"), Path(folder, "world.sdf")
            model.write_text(to_xml(bolted_down(arm)), encoding="utf-8")
            world.write_text(world_file(arm, model, step), "utf-8")
            self._fixture = sim8.TestFixture(str(world))
        self._fixture.on_pre_update(self._apply)
        self._fixture.on_post_update(self._measure)
        self._fixture.finalize()
        self._server = self._fixture.server()
        self.step(
            arm.gravity_torque(start)
        )  # creates the joints, at rest in the start configuration
        if not self._joints:
            raise InputError(f"Gazebo could not load {arm.name!r}; its messages above say why")

    def step(self, torque: np.ndarray, more_friction: np.ndarray | None = None) -> None:
        """See `Engine.step`."""
        if more_friction is not None:  # a joint's friction is fixed once Gazebo has loaded it
            torque = torque - more_friction * np.sign(self.velocity)
        self._torque = torque.tolist()
        self._server.run(True, 1, False)  # blocking, one iteration, not paused

    def close(self) -> None:
        """Destroy the server now: its callbacks refer to this object, which would keep it alive."""
        self._server = self._fixture = None

    def _apply(self, _info: Any, entities: Any) -> None:
        if not self._joints:
            self._find_joints(entities)
        for joint, torque in zip(self._joints, self._torque, strict=False):
            joint.set_force(entities, [torque])

    def _find_joints(self, entities: Any) -> None:
        sim = self._sim
        model = sim.Model(sim.World(sim.world_entity(entities)).model_by_name(entities, "arm"))
        joints = [sim.Joint(model.joint_by_name(entities, name)) for name in self._arm.joint_names]
        if all(joint.valid(entities) for joint in joints):
            self._joints = joints
            for joint, position in zip(joints, self.position.tolist(), strict=True):
                joint.enable_position_check(entities, True)
                joint.enable_velocity_check(entities, True)
                joint.reset_position(entities, [position])

    def _measure(self, _info: Any, entities: Any) -> None:
        self.position = np.array([joint.position(entities)[0] for joint in self._joints])
        self.velocity = np.array([joint.velocity(entities)[0] for joint in self._joints])


def bolted_down(arm: Arm) -> Element:
    """The chain fixed to the world. Like the builtin plant, it has no contacts."""
    robot = displayable(arm)
    for link in robot.findall("link"):
        for collision in link.findall("collision"):
            link.remove(collision)
        for inertia in link.findall("inertial/inertia"):
            _make_physical(inertia)
        is_mount = link.get("name") in {arm.chain.root, linked(arm.chain.joints[0], "parent")}
        if is_mount and link.get("name") != "world" and link.find("inertial") is None:
            add_ball_inertia(link)  # Gazebo drops a link without mass, and its joints with it
    if arm.chain.root != "world":
        SubElement(robot, "link", name="world")
        bolt = SubElement(robot, "joint", name="bolted_to_world", type="fixed")
        SubElement(bolt, "parent", link="world")
        SubElement(bolt, "child", link=arm.chain.root)
    return robot


def _make_physical(inertia: Element) -> None:
    """Gazebo refuses a link whose largest principal moment exceeds the other two together, as
    some makers' do. Add the least that mends it to all three."""
    tensor = [[float(inertia.attrib["i" + "".join(sorted(a + b))]) for a in "xyz"] for b in "xyz"]
    small, middle, large = np.linalg.eigvalsh(tensor).tolist()
    lack = max(large - middle - small, -small) + 1e-9
    if lack > 0:
        for axis, name in enumerate(("ixx", "iyy", "izz")):
            inertia.set(name, repr(tensor[axis][axis] + lack))
