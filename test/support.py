"""Arms, and an independent simulator of them, for the tests."""

import functools
import importlib.util
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from arm_learning.arm.description import find_description
from arm_learning.arm.model import load_arm
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.state import ArmState

MAKERS = Path(__file__).resolve().parents[2] / "shared" / "arms"
BUNDLED = ["planar2", "six_axis", "seven_axis"]

needs_makers = pytest.mark.skipif(not MAKERS.is_dir(), reason="needs the arms in ../shared")
_has_gazebo = importlib.util.find_spec("gz") and importlib.util.find_spec("gz.sim8")
GAZEBO_MARKS = [
    pytest.mark.gazebo,
    pytest.mark.skipif(not _has_gazebo, reason="needs Gazebo's Python bindings: make test-gazebo"),
]
BACKENDS = ["builtin", pytest.param("gazebo", marks=GAZEBO_MARKS)]


def manifest():
    return json.loads((MAKERS / "manifest.json").read_text()) if MAKERS.is_dir() else {}


def arm_values(name):
    """The settings that pick a bundled arm or a maker's; skips if the makers' are absent."""
    if name in BUNDLED:
        return {"robot": name}
    if not MAKERS.is_dir():
        pytest.skip("needs the arms in ../shared")
    entry = manifest()[name]
    return {"robot": str(MAKERS / entry["file"]), "base": entry["base"], "tip": entry["tip"]}


@functools.cache
def arm_named(name):
    return load_arm(ArmSettings(**arm_values(name)))


def resting(time, position):
    return ArmState(time, np.array(position, dtype=float), np.zeros(len(position)))


def write_urdf(folder, replacements, source="planar2"):
    """A bundled arm with some of its text replaced."""
    text = find_description(source).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    path = folder / "arm.urdf"
    path.write_text(text, encoding="utf-8")
    return str(path)


def continuous_arm(folder):
    return load_arm(write_urdf(folder, {'type="revolute"': 'type="continuous"'}))


class MujocoArm:
    """The whole robot as MuJoCo reads it from the file, sharing no code with the product."""

    def __init__(self, robot, timestep=0.002):
        mujoco = self._mujoco = pytest.importorskip("mujoco")
        source = ElementTree.parse(find_description(robot)).getroot()
        urdf = ElementTree.Element("robot", name="arm")
        options = ElementTree.SubElement(urdf, "mujoco")
        ElementTree.SubElement(options, "compiler", fusestatic="false", balanceinertia="true")
        for element in [*source.findall("link"), *source.findall("joint")]:
            for child in [each for each in element if each.tag in ("visual", "collision", "mimic")]:
                element.remove(child)
            urdf.append(element)
        self.model = mujoco.MjModel.from_xml_string(ElementTree.tostring(urdf, encoding="unicode"))
        self.model.opt.timestep = timestep
        self.model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        self.data = mujoco.MjData(self.model)
        self.joint_names = [self.model.joint(index).name for index in range(self.model.njnt)]

    def columns(self, names):
        return [self.joint_names.index(name) for name in names]

    def place(self, names, position):
        self.data.qpos[self.columns(names)] = position
        self._mujoco.mj_forward(self.model, self.data)

    def step(self, names, torque):
        self.data.qfrc_applied[self.columns(names)] = torque
        self._mujoco.mj_step(self.model, self.data)

    def link_position(self, link, base):
        origin = self.data.body(base)
        return origin.xmat.reshape(3, 3).T @ (self.data.body(link).xpos - origin.xpos)
