"""Reducing a URDF to one chain: the joints from base to tip move, and all others are locked."""

import copy
import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pinocchio as pin

from arm_learning.settings import InputError, require_choice

MOVING = ("revolute", "continuous", "prismatic")
JOINT_TYPES = (*MOVING, "fixed", "floating", "planar")
TOKEN_MASS = 0.01  # [kg]: makers give as much to links that are only frames
_INERTIA = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")


@dataclass(frozen=True)
class Chain:
    """A checked URDF in which only `joints` move, and which holds nothing but links and joints."""

    robot: Element
    root: str
    base: str
    tip: str
    joints: list[Element]  # from base to tip
    solid: frozenset[str]  # the links that are more than a named frame
    # Those of them that lack all or part of their collision geometry, each with what was not found.
    shapeless: dict[str, str]
    notes: tuple[str, ...] = ()  # for the user: what of `joint_limits` is not obeyed as it stands


def numbers(owner: Element, tag: str, attribute: str, default: str) -> list[float]:
    """The numbers in `<tag attribute=...>` under a link or joint, as many as `default` has."""
    element = owner.find(tag)
    text = default if element is None else element.get(attribute, default)
    count = len(default.split())
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        raise InputError(
            f"{owner.tag} {owner.get('name')!r}: {tag} {attribute} must be "
            f"{'a number' if count == 1 else f'{count} numbers'}, got {text!r}"
        )
    return values


def number(owner: Element, tag: str, attribute: str, default: float = 0.0) -> float:
    """The one number in `<tag attribute=...>` under a link or joint."""
    return numbers(owner, tag, attribute, str(default))[0]


def spaced(values: np.ndarray | list[float]) -> str:
    """Numbers as a URDF attribute holds them, with no digit lost."""
    return " ".join(repr(float(value)) for value in values)


def origin_of(owner: Element, tag: str = "origin") -> pin.SE3:
    """The pose that `<origin xyz rpy>` gives, in the parent's frame [m, rad]."""
    xyz, rpy = (np.array(numbers(owner, tag, name, "0 0 0")) for name in ("xyz", "rpy"))
    return pin.SE3(pin.rpy.rpyToMatrix(rpy), xyz)


def add_origin(owner: Element, placement: pin.SE3) -> None:
    """Give a link's element or a joint the <origin> of this pose."""
    rpy = pin.rpy.matrixToRpy(placement.rotation)
    SubElement(owner, "origin", xyz=spaced(placement.translation), rpy=spaced(rpy))


def add_ball_inertia(link: Element, mass: float = 1.0, moment: float = 0.01) -> None:
    """Give a link a ball's mass [kg] and moment of inertia [kg m^2], at its origin."""
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "mass", value=repr(mass))
    diagonal = dict.fromkeys(("ixx", "iyy", "izz"), repr(moment))
    SubElement(inertial, "inertia", dict.fromkeys(_INERTIA, "0.0") | diagonal)


def along(start: np.ndarray, end: np.ndarray) -> pin.SE3:
    """The placement of a rod between two points: at their middle, with z along it."""
    rotation = pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), end - start).matrix()
    return pin.SE3(rotation, (start + end) / 2)


def linked(joint: Element, end: str) -> str:
    """The name of a joint's "parent" or "child" link."""
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def extract_chain(description: Element, base: str = "", tip: str = "") -> Chain:
    """Check a <robot>, and reduce it to the chain from `base` to `tip`: by default from its root
    to its only leaf. Raises InputError for what is not a tree, or not a chain of moving joints."""
    links = _by_name(description, "link")
    joints = _by_name(description, "joint")
    joint_above = _joints_by_child(joints, links)
    roots = [name for name in links if name not in joint_above]
    if len(roots) != 1:
        raise InputError(f"the URDF must have one root link, but has {', '.join(roots) or 'none'}")
    base = base or roots[0]
    require_choice("base link", base, links)
    tip = tip or _only_leaf(base, links, joint_above)
    require_choice("tip link", tip, links)
    moving = _moving_joints(base, tip, joint_above)

    robot = Element("robot", name=description.get("name") or "arm")
    robot.extend(copy.deepcopy(description.findall("material")))
    robot.extend([_clean_link(link) for link in links.values()])
    cleaned = {name: _clean_joint(joint, joint in moving) for name, joint in joints.items()}
    robot.extend(cleaned.values())
    solid = {name for name, link in links.items() if _is_solid(link)}
    solid |= {linked(joint, "child") for joint in moving}
    shapeless = {name: _missing(links[name]) for name in solid if _lacks_shape(links[name])}
    chain = [cleaned[joint.attrib["name"]] for joint in moving]
    return Chain(robot, roots[0], base, tip, chain, frozenset(solid), shapeless)


def _is_solid(link: Element) -> bool:
    has_shape = any(link.find(tag) is not None for tag in ("visual", "collision"))
    return has_shape or number(link, "inertial/mass", "value") > TOKEN_MASS


def _lacks_shape(link: Element) -> bool:
    collisions = link.findall("collision")
    return not collisions or not all(map(_is_drawable, collisions))


def _missing(link: Element) -> str:
    """The package, folder or file of a collision mesh that was not found; otherwise ""."""
    mesh = link.find("collision/geometry/mesh[@missing]")
    return "" if mesh is None else mesh.attrib["missing"]


def _is_drawable(shape: Element) -> bool:
    """A mesh that was not found has no file name."""
    kinds = shape.findall("geometry/*")
    return bool(kinds) and (
        kinds[0].tag in ("box", "cylinder", "sphere") or bool(kinds[0].get("filename"))
    )


def _by_name(description: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in description.findall(tag):
        name = element.get("name")
        if not name or name in found:
            raise InputError(f"each {tag} of a URDF needs a name of its own, got {name!r}")
        found[name] = element
    return found


def _joints_by_child(joints: dict[str, Element], links: dict[str, Element]) -> dict[str, Element]:
    """Each link's parent joint. Raises InputError unless the joints form a tree."""
    joint_above: dict[str, Element] = {}
    for name, joint in joints.items():
        try:
            require_choice("type", joint.get("type", ""), JOINT_TYPES)
            require_choice("parent link", linked(joint, "parent"), links)
            require_choice("child link", linked(joint, "child"), links)
        except InputError as error:
            raise InputError(f"joint {name!r}: {error}") from None
        if joint_above.setdefault(linked(joint, "child"), joint) is not joint:
            raise InputError(f"link {linked(joint, 'child')!r} has two parents; a URDF is a tree")
    for link in links:
        _joints_from_root(link, joint_above)
    return joint_above


def _joints_from_root(link: str, joint_above: dict[str, Element]) -> list[Element]:
    path: list[Element] = []
    while link in joint_above:
        if len(path) > len(joint_above):
            raise InputError(f"link {link!r} is its own ancestor; a URDF is a tree")
        path.append(joint_above[link])
        link = linked(path[-1], "parent")
    return path[::-1]


def _only_leaf(base: str, links: dict[str, Element], joint_above: dict[str, Element]) -> str:
    parents = {linked(joint, "parent") for joint in joint_above.values()}
    leaves = [
        name
        for name in links
        if name not in parents
        and any(linked(joint, "parent") == base for joint in _joints_from_root(name, joint_above))
    ]
    if len(leaves) != 1:
        raise InputError(f"tip must be set; choose from {', '.join(leaves or links)}")
    return leaves[0]


def _moving_joints(base: str, tip: str, joint_above: dict[str, Element]) -> list[Element]:
    to_base, to_tip = (
        [joint for joint in _joints_from_root(link, joint_above) if joint.get("type") != "fixed"]
        for link in (base, tip)
    )
    moving = to_tip[len(to_base) :]
    if to_tip[: len(to_base)] != to_base or not moving:
        raise InputError(f"no chain of moving joints leads from base {base!r} out to tip {tip!r}")
    for joint in moving:
        kind = "mimic" if joint.find("mimic") is not None else joint.get("type")
        if kind not in MOVING:
            raise InputError(
                f"joint {joint.get('name')!r} between base and tip is a {kind} joint; choose a "
                f"base and tip with only {', '.join(MOVING)} or fixed joints between them"
            )
    return moving


def _clean_link(link: Element) -> Element:
    """A copy with only its inertia, and the shapes that can be drawn."""
    clean = Element("link", name=link.attrib["name"])
    mass = number(link, "inertial/mass", "value")
    if mass < 0:
        raise InputError(f"link {link.get('name')!r}: mass must not be negative, got {mass}")
    if mass > 0:
        inertial = SubElement(clean, "inertial")
        add_origin(inertial, origin_of(link, "inertial/origin"))
        SubElement(inertial, "mass", value=repr(mass))
        moments = {name: repr(number(link, "inertial/inertia", name)) for name in _INERTIA}
        SubElement(inertial, "inertia", moments)
    shapes = filter(_is_drawable, [*link.findall("visual"), *link.findall("collision")])
    clean.extend(map(_without_foreign_tags, shapes))
    return clean


def _without_foreign_tags(element: Element) -> Element:
    """A copy without other programs' prefixed tags and attributes, such as `drake:`."""
    clean = Element(element.tag, {k: v for k, v in element.items() if ":" not in k})
    clean.extend([_without_foreign_tags(child) for child in element if ":" not in child.tag])
    return clean


def _clean_joint(joint: Element, moves: bool) -> Element:
    """A copy with checked numbers and every default written out; fixed unless it `moves`."""
    kind = joint.attrib["type"]
    clean = Element("joint", name=joint.attrib["name"], type=kind if moves else "fixed")
    for end in ("parent", "child"):
        SubElement(clean, end, link=linked(joint, end))
    add_origin(clean, origin_of(joint) if moves else origin_of(joint) * _locked_motion(joint))
    if moves:
        SubElement(clean, "axis", xyz=spaced(_axis(joint)))
        for tag, names in (
            ("limit", ("lower", "upper", "effort", "velocity")),
            ("dynamics", ("damping", "friction")),
        ):
            SubElement(clean, tag, {name: repr(number(joint, tag, name)) for name in names})
        clean.extend(map(_without_foreign_tags, joint.findall("safety_controller")))
    return clean


def _axis(joint: Element) -> np.ndarray:
    axis = np.array(numbers(joint, "axis", "xyz", "1 0 0"))
    if not axis.any():
        raise InputError(f"joint {joint.get('name')!r}: axis must not be zero")
    return axis / np.linalg.norm(axis)


def _locked_motion(joint: Element) -> pin.SE3:
    """A joint off the chain is locked at zero, or as near zero as its limits allow."""
    if joint.get("type") not in ("revolute", "prismatic"):
        return pin.SE3.Identity()
    position = min(max(0.0, number(joint, "limit", "lower")), number(joint, "limit", "upper"))
    if joint.get("type") == "prismatic":
        return pin.SE3(np.eye(3), position * _axis(joint))
    return pin.SE3(pin.exp3(position * _axis(joint)), np.zeros(3))
