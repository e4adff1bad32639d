"""The solid shapes of an arm and of what stands around it."""

import copy
import functools
import math
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import coal
import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.urdf import along, linked, number, numbers, origin_of
from arm_learning.settings import InputError

# A stand-in capsule's radius as a share of the arm's length, at the base and at the tip. On a UR5
# that is 72 and 42 mm, where the real links have 60 and 38.
STAND_IN_RADII = (0.06, 0.035)
MOST_OBSTACLES = 200
_SIZES = {"sphere": "radius", "box": "x y z", "cylinder": "radius length"}


class Shape(NamedTuple):
    name: str
    body: int  # the joint that carries it, from 1; 0 if it stands still
    placement: pin.SE3  # in that joint's frame, or the base's
    geometry: Any  # a convex shape of coal


class Obstacle(NamedTuple):
    name: str
    kind: str  # sphere, box or cylinder
    placement: pin.SE3  # in the base frame
    size: tuple[float, ...]  # [m] as in `_SIZES`; a cylinder stands along z

    @classmethod
    def parse(cls, text: str) -> "Obstacle":
        """From "sphere X Y Z radius", "box X Y Z x y z" or "cylinder X Y Z radius length"."""
        kind, *words = text.split() or [""]
        try:
            values = [float(word) for word in words]
            if len(values) != 3 + len(_SIZES[kind].split()):
                raise ValueError
        except (ValueError, KeyError):
            forms = ", ".join(f"'{kind} X Y Z {size}'" for kind, size in _SIZES.items())
            raise InputError(f"each of obstacles must be one of {forms}; got {text!r}") from None
        return cls(
            text, kind, pin.SE3(np.eye(3), np.array(values[:3])), tuple(values[3:])
        ).checked()

    def checked(self) -> "Obstacle":
        if not (
            np.isfinite(self.placement.homogeneous).all()
            and all(0 < each < math.inf for each in self.size)
        ):
            raise InputError(f"obstacle {self.name!r} needs a finite place and a positive size")
        return self

    def shape(self) -> Shape:
        return Shape(f"obstacle {self.name!r}", 0, self.placement, _primitive(self.kind, self.size))


def floor_shape(height: float) -> Shape:
    return Shape("the floor", 0, pin.SE3.Identity(), coal.Halfspace(np.array([0, 0, 1.0]), height))


def mounting_plane_shape(arm: Arm) -> Shape:
    """All that is behind the xy plane of the link that carries the first joint. That is the
    table, wall or ceiling to which the arm is bolted, wherever gravity and the base frame point."""
    mount = arm.link_frame(linked(arm.chain.joints[0], "parent")).placement.copy()
    return Shape("the mounting plane", 0, mount, coal.Halfspace(np.array([0, 0, 1.0]), 0.0))


def arm_shapes(arm: Arm) -> list[Shape]:
    """Each link's collision geometry, a mesh as its convex hull; capsules where that is missing."""
    shapes = []
    for link in arm.chain.robot.findall("link"):
        name = link.attrib["name"]
        frame = arm.link_frame(name)
        parts = [(origin_of(each), _geometry(name, each)) for each in link.findall("collision")]
        if name in arm.chain.shapeless:
            parts += _stand_ins(arm, name, frame.parentJoint)
        shapes += [Shape(name, frame.parentJoint, frame.placement * at, part) for at, part in parts]
    return shapes


def _primitive(kind: str, size: tuple[float, ...] | list[float]) -> Any:
    return {"sphere": coal.Sphere, "box": coal.Box, "cylinder": coal.Cylinder}[kind](*size)


def _geometry(link: str, collision: Element) -> Any:
    collision = copy.copy(collision)
    collision.attrib = {"name": link}  # for the messages of `numbers`
    element = collision.findall("geometry/*")[0]
    path = f"geometry/{element.tag}"
    if element.tag == "mesh":
        file = element.attrib["filename"].removeprefix("file://")
        return _convex_hull(file, tuple(numbers(collision, path, "scale", "1 1 1")))
    if element.tag == "box":
        return _primitive("box", numbers(collision, path, "size", "0 0 0"))
    return _primitive(
        element.tag, [number(collision, path, each) for each in _SIZES[element.tag].split()]
    )


@functools.cache
def _convex_hull(file: str, scale: tuple[float, ...]) -> Any:
    try:
        mesh = coal.MeshLoader().load(file, np.array(scale))
        mesh.buildConvexHull(False, "Qt")
    except (ValueError, RuntimeError):
        raise InputError(f"cannot read a solid from the mesh {file}") from None
    return mesh.convex


def _stand_ins(arm: Arm, link: str, body: int) -> list[tuple[pin.SE3, Any]]:
    """Capsules from the link's origin to each joint on it. They meet a moving joint along its
    axis, since that is how makers build an offset elbow."""
    lengths = np.linalg.norm(np.diff(arm.skeleton(arm.home), axis=0), axis=1)[1:]
    share = lengths[: max(body - 1, 0)].sum() / max(lengths.sum(), 1e-9)
    radius = lengths.sum() * np.interp(share, (0, 1), STAND_IN_RADII)
    origin = np.zeros(3)
    segments = []
    for joint in arm.chain.robot.findall("joint"):
        if linked(joint, "parent") == link and linked(joint, "child") in arm.chain.solid:
            child = origin_of(joint)
            axis = child.rotation @ numbers(joint, "axis", "xyz", "0 0 0")
            corner = child.translation - (child.translation @ axis) * axis
            segments += [(origin, corner), (corner, child.translation.copy())]
    capsules = [
        (along(*ends), coal.Capsule(radius, math.dist(*ends)))
        for ends in segments
        if math.dist(*ends) > 1e-3
    ]
    return capsules or [(pin.SE3.Identity(), coal.Sphere(radius))]
