"""The pairs of links that a MoveIt SRDF exempts from collision checks."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from arm_learning.arm.description import read_robot_element
from arm_learning.arm.model import Arm
from arm_learning.settings import InputError

LinkPair = frozenset[str]


class DisabledPairs(NamedTuple):
    """What an SRDF says of one arm."""

    pairs: frozenset[LinkPair] = frozenset()
    warnings: tuple[str, ...] = ()  # what in the file has no effect


def read_srdf(file: str, arm: Arm) -> DisabledPairs:
    """Read an SRDF, or a xacro of one with the arm's own `xacro_args` and `package_path`.

    As in MoveIt, <disable_default_collisions> exempts all of a link's pairs, <enable_collisions>
    takes some of them back, and <disable_collisions> has the last word.
    """
    path = Path(os.path.expanduser(file)).absolute()
    if not os.path.isfile(path):
        raise InputError(f"srdf {file!r} is no file")
    robot = read_robot_element(path, arm.settings, "SRDF")
    if robot.find("link") is not None:
        raise InputError(f"srdf {file} is a URDF; give the .srdf file of the arm's MoveIt package")
    links = {link.attrib["name"] for link in arm.chain.robot.findall("link")}
    exempt = _entries(robot, file, "disable_default_collisions", "link")
    enabled = _entries(robot, file, "enable_collisions", "link1", "link2")
    disabled = _entries(robot, file, "disable_collisions", "link1", "link2")

    by_default = {frozenset(pair) for pair in itertools.product(set().union(*exempt), links)}
    listed = (by_default - enabled) | disabled
    pairs = frozenset(pair for pair in listed if len(pair) == 2 and pair <= links)
    unknown = ", ".join(sorted(set().union(*exempt, *enabled, *disabled) - links))
    if unknown and not pairs:
        raise InputError(
            f"srdf {file} is for another arm, or another prefix: the description has no {unknown}"
        )
    if unknown:
        return DisabledPairs(pairs, (f"srdf names links that the description lacks: {unknown}",))
    if not pairs:
        return DisabledPairs(pairs, (f"srdf {file} disables no pair of links",))
    return DisabledPairs(pairs)


def _entries(robot: Element, file: str, tag: str, *attributes: str) -> set[frozenset[str]]:
    """The links that each `<tag>` names in these attributes."""
    entries = set()
    for element in robot.findall(tag):
        names = [element.get(attribute, "").strip() for attribute in attributes]
        if not all(names):
            needed = " and ".join(attributes)
            raise InputError(f"srdf {file}: each <{tag}> needs {needed}, got {element.attrib}")
        entries.add(frozenset(names))
    return entries
