"""Digests of the files that a run reads, so that a resumed sweep redoes it once one changes."""

import contextlib
import functools
import hashlib
import importlib.util
import os
from pathlib import Path
from xml.etree import ElementTree

from arm_learning.arm.description import bundled_arms, read_description, read_robot_element
from arm_learning.arm.settings import ArmSettings, SceneSettings
from arm_learning.settings import InputError, Settings

# What is read of a folder that a setting names: a run's models, or a bag's recordings.
FOLDER_CONTENTS = ("*.npz", "*.mcap", "*.db3")
BLOCK_BYTES = 2**20


class InputDigests:
    """It reads each file, and expands each description, once for a whole grid."""

    def __init__(self) -> None:
        self._of_path = functools.cache(_path_digest)
        self._of_description = functools.cache(self._description_digests)
        self._of_srdf = functools.cache(_srdf_digests)

    def of_run(self, task: str, settings: Settings) -> list[str]:
        """Of each file that a setting names, the description and SRDF as they expand, the meshes,
        and the module of a user's own environment."""
        texts = [each for each in settings.to_values().values() if isinstance(each, str)]
        digests = [self._of_path(text) for text in (_module_file(task), *texts)]
        if isinstance(settings, ArmSettings) and settings.robot not in bundled_arms():
            source = settings.robot, settings.xacro_args, settings.package_path
            digests += self._of_description(*source)
        if isinstance(settings, ArmSettings) and isinstance(settings, SceneSettings):
            digests += self._of_srdf(settings.srdf, settings.xacro_args, settings.package_path)
        return sorted(digests)

    def _description_digests(self, robot: str, xacro_args: str, package_path: str) -> list[str]:
        settings = ArmSettings(robot=robot, xacro_args=xacro_args, package_path=package_path)
        try:
            description = read_description(settings)
        except InputError:  # the run will fail, and say why
            return []
        meshes = description.findall("link/collision/geometry/mesh")
        files = [mesh.get("filename", "").removeprefix("file://") for mesh in meshes]
        return [_element_digest(description), *map(self._of_path, files)]


def _srdf_digests(srdf: str, xacro_args: str, package_path: str) -> list[str]:
    settings = ArmSettings(xacro_args=xacro_args, package_path=package_path)
    path = Path(os.path.expanduser(srdf)).absolute()
    try:
        return [_element_digest(read_robot_element(path, settings, "SRDF"))] if srdf else []
    except InputError:  # the run will fail, and say why
        return []


def _element_digest(element: ElementTree.Element) -> str:
    return hashlib.sha256(ElementTree.tostring(element)).hexdigest()


def _module_file(task: str) -> str:
    """Of a user's own environment, `module:Id`."""
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(task.rpartition(":")[0])
        return (spec and spec.origin) or ""
    return ""


def _path_digest(text: str) -> str:
    """Of a file or a folder; "" if the text names nothing that a run would read."""
    if not text:
        return ""
    try:
        path = Path(text).expanduser()
        files = [path]
        if path.is_dir():
            files = sorted(file for pattern in FOLDER_CONTENTS for file in path.glob(pattern))
        return "".join(_file_digest(file) for file in files if file.is_file())
    except (OSError, ValueError, RuntimeError):  # the text is no path
        return ""


def _file_digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
