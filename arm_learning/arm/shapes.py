"""The solid shapes of an arm and of what stands around it."""

import collections
import copy
import math
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import coal
import numpy as np
import pinocchio as pin

from arm_learning.arm.meshes import EXACT_FORMATS, Hull, UnusableMesh, read_hull
from arm_learning.arm.model import Arm
from arm_learning.arm.urdf import along, linked, number, numbers, origin_of
from arm_learning.settings import InputError

# A stand-in capsule's radius as a share of the arm's length, at the base and at the tip. On a UR5
# that is 72 and 42 mm, where the real links have 60 and 38.
STAND_IN_RADII = (0.06, 0.035)
# A link's meshes are outside these sizes [m] if millimetres are taken for metres, or the reverse.
SMALLEST_MESH, LARGEST_MESH = 0.002, 20.0
MOST_OBSTACLES = 200
_SIZES = {"sphere": "radius", "box": "x y z", "cylinder": "radius length"}


class Shape(NamedTuple):
    """One convex solid, and what it moves with."""

    name: str  # of the link, or of what stands around the arm
    body: int  # the joint that carries it, from 1; 0 if it stands still
    placement: pin.SE3  # in that joint's frame, or the base's
    geometry: Any  # a convex shape of coal
    hull: Hull | None = None  # the same, if it comes from a mesh
    is_guess: bool = False


class Obstacle(NamedTuple):
    """A primitive solid that stands still."""

    name: str
    kind: str  # sphere, box or cylinder
    placement: pin.SE3  # in the base frame
    size: tuple[float, ...]  # [m] as in `_SIZES`; a cylinder stands along z

    @classmethod
    def parse(cls, text: str) -> "Obstacle":
        """From "sphere X Y Z radius", "box X Y Z x y z" or "cylinder X Y Z radius length"."""
        try:
            kind, *words = text.split()
            values = [float(word) for word in words]
            if len(values) != 3 + len(_SIZES[kind].split()):
                raise ValueError
        except (ValueError, KeyError):
            forms = ", ".join(f"'{kind} X Y Z {size}'" for kind, size in _SIZES.items())
            raise InputError(f"each of obstacles must be one of {forms}; got {text!r}") from None
        placement = pin.SE3(np.eye(3), np.array(values[:3]))
        return cls(text, kind, placement, tuple(values[3:])).checked()

    def checked(self) -> "Obstacle":
        """Itself. Raises InputError if its place or size is impossible."""
        has_place = np.isfinite(self.placement.homogeneous).all()
        if not (has_place and all(0 < each < math.inf for each in self.size)):
            raise InputError(f"obstacle {self.name!r} needs a finite place and a positive size")
        return self

    def shape(self) -> Shape:
        """The obstacle as a shape of the base."""
        return Shape(f"obstacle {self.name!r}", 0, self.placement, _primitive(self.kind, self.size))


def floor_shape(height: float) -> Shape:
    """All that is below this z [m] of the base frame."""
    return Shape("the floor", 0, pin.SE3.Identity(), coal.Halfspace(np.array([0, 0, 1.0]), height))


def mounting_plane_shape(arm: Arm) -> Shape:
    """All that is behind the xy plane of the link that carries the first joint. That is the
    table, wall or ceiling to which the arm is bolted, wherever gravity and the base frame point."""
    mount = arm.link_frame(linked(arm.chain.joints[0], "parent")).placement.copy()
    return Shape("the mounting plane", 0, mount, coal.Halfspace(np.array([0, 0, 1.0]), 0.0))


def arm_shapes(arm: Arm) -> tuple[list[Shape], list[str]]:
    """Each link's collision geometry, a mesh as its convex hull, and capsules where that is
    missing. Also returns warnings, which name each link whose shape cannot be trusted."""
    shapes: list[Shape] = []
    doubtful: dict[str, list[str]] = collections.defaultdict(list)  # links, by warning
    for link in arm.chain.robot.findall("link"):
        name = link.attrib["name"]
        frame = arm.link_frame(name)
        parts, unusable = [], ""
        for collision in link.findall("collision"):
            try:
                parts.append(_collision_shape(name, frame, collision))
            except UnusableMesh as error:  # SolidWorks exports an empty one for a bare frame
                unusable = str(error)
        shapes += parts
        if reason := unusable or _reason_to_guess(arm, name, parts):
            shapes += _stand_ins(arm, name, frame)
            doubtful[f"is a guess, because {reason}"].append(name)
        if reason := _reason_to_doubt(link, parts):
            doubtful[f"may be wrong, because {reason}"].append(name)
    return shapes, [f"the shape of {', '.join(links)} {text}" for text, links in doubtful.items()]


def _reason_to_guess(arm: Arm, link: str, parts: list[Shape]) -> str:
    """Why the link needs stand-ins, with the remedy; "" if it does not."""
    if link in arm.chain.shapeless:
        missing = arm.chain.shapeless[link]
        if missing.startswith("package"):
            return f"{missing} was not found; source it, or set package_path"
        if missing:
            return f"{missing} was not found"
        return "the description gives no usable <collision>"
    if parts and all(part.hull and part.hull.size < SMALLEST_MESH for part in parts):
        return f"the mesh is under {1000 * SMALLEST_MESH:g} mm across; check its unit and scale"
    return ""


def _reason_to_doubt(link: Element, parts: list[Shape]) -> str:
    """Why the link's meshes may not be what their author meant, with the remedy; or ""."""
    if any(part.hull and part.hull.size > LARGEST_MESH for part in parts):
        remedy = 'if it is in millimetres, give it scale="0.001 0.001 0.001"'
        return f"the mesh is over {LARGEST_MESH:g} m across; {remedy}"
    for mesh in link.findall("collision/geometry/mesh"):
        suffix = Path(mesh.attrib["filename"]).suffix.lower()
        if suffix not in EXACT_FORMATS:
            return f"coal ignores the root node's transform in a {suffix} file; export it as STL"
    return ""


def _primitive(kind: str, size: tuple[float, ...] | list[float]) -> Any:
    return {"sphere": coal.Sphere, "box": coal.Box, "cylinder": coal.Cylinder}[kind](*size)


def _collision_shape(link: str, frame: pin.Frame, collision: Element) -> Shape:
    collision = copy.copy(collision)
    collision.attrib = {"name": link}  # for the messages of `numbers`
    element = collision.findall("geometry/*")[0]
    kind, path, hull = element.tag, f"geometry/{element.tag}", None
    if kind == "mesh":
        file = Path(element.attrib["filename"].removeprefix("file://"))
        hull = read_hull(file, tuple(numbers(collision, path, "scale", "1 1 1")))
        geometry = hull.geometry()
    elif kind == "box":
        geometry = _primitive(kind, numbers(collision, path, "size", "0 0 0"))
    else:
        size = [number(collision, path, each) for each in _SIZES[kind].split()]
        geometry = _primitive(kind, size)
    return Shape(link, frame.parentJoint, frame.placement * origin_of(collision), geometry, hull)


def _stand_ins(arm: Arm, link: str, frame: pin.Frame) -> list[Shape]:
    """Capsules from the link's origin to each joint on it, or a ball if there is none. They meet a
    moving joint along its axis, since that is how makers build an offset elbow."""
    body = frame.parentJoint
    lengths = np.linalg.norm(np.diff(arm.skeleton(arm.home), axis=0), axis=1)[1:]  # [m]
    share = lengths[: max(body - 1, 0)].sum() / max(lengths.sum(), 1e-9)  # of the way to the tip
    radius = lengths.sum() * np.interp(share, (0, 1), STAND_IN_RADII)
    segments = []
    for joint in arm.chain.robot.findall("joint"):
        if linked(joint, "parent") == link and linked(joint, "child") in arm.chain.solid:
            child = origin_of(joint)
            axis = child.rotation @ numbers(joint, "axis", "xyz", "0 0 0")
            corner = child.translation - (child.translation @ axis) * axis
            segments += [(np.zeros(3), corner), (corner, child.translation.copy())]
    solids = [
        (along(start, end), coal.Capsule(radius, math.dist(start, end)))
        for start, end in segments
        if math.dist(start, end) > 1e-3
    ]
    if not solids:
        solids = [(pin.SE3.Identity(), coal.Sphere(radius))]
    return [Shape(link, body, frame.placement * at, solid, is_guess=True) for at, solid in solids]
