"""The chain as a URDF that Gazebo, robot_state_publisher and RViz can show."""

import copy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.urdf import add_origin, along, linked, origin_of, spaced

ROD_RADIUS = 0.025  # [m]
ROD_COLOUR = [0.2, 0.45, 0.7, 1.0]


def displayable(arm: Arm) -> Element:
    """A copy of the chain with the limits in force, and rods for links whose meshes are absent."""
    chain = copy.deepcopy(arm.chain)
    for joint, limits in zip(chain.joints, arm.limits, strict=True):
        limit = joint.findall("limit")[0]
        limit.set("velocity", repr(limits.speed))
        if joint.get("type") != "continuous":
            limit.attrib.update(lower=repr(limits.hard[0]), upper=repr(limits.hard[1]))
        for soft in joint.findall("safety_controller"):
            joint.remove(soft)
    bare = {
        link.get("name"): link
        for link in chain.robot.findall("link")
        if link.find("visual") is None
    }
    joint_above = {linked(joint, "child"): joint for joint in chain.robot.findall("joint")}
    link = chain.tip
    while link in joint_above and link != chain.base:
        joint = joint_above[link]
        link = linked(joint, "parent")
        if link in bare:
            _add_rod(bare[link], origin_of(joint).translation)
    return chain.robot


def to_xml(robot: Element) -> str:
    """The text of a URDF."""
    return ElementTree.tostring(robot, encoding="unicode")


def _add_rod(link: Element, end: np.ndarray) -> None:
    """Draw a rod from the link's origin to `end`, (3,) [m] in its frame."""
    length = float(np.linalg.norm(end))
    if length < 1e-3:
        return
    visual = SubElement(link, "visual")
    add_origin(visual, along(np.zeros(3), end))
    geometry = SubElement(visual, "geometry")
    SubElement(geometry, "cylinder", radius=repr(ROD_RADIUS), length=repr(length))
    material = SubElement(visual, "material", name="rod")
    SubElement(material, "color", rgba=spaced(ROD_COLOUR))
