"""Finding a robot description, and reading it into XML."""

import io
import os
import shlex
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from arm_learning.arm.packages import PackageFinder
from arm_learning.arm.settings import ArmSettings
from arm_learning.settings import InputError, one_line
from arm_learning.storage import bundled_config
from arm_learning.user_files import open_text, reading

MAX_DESCRIPTION_BYTES = 10_000_000


def bundled_arms() -> dict[str, Path]:
    """The URDF files that come with the package, by name."""
    return {path.stem: path for path in sorted((bundled_config() / "robots").glob("*.urdf"))}


def find_description(robot: str) -> Path:
    """The file that the setting `robot` names."""
    bundled = bundled_arms()
    path = bundled.get(robot, Path(os.path.expanduser(robot)))
    if not os.path.isfile(path):
        raise InputError(
            f"robot {robot!r} is no file; give a URDF or xacro file, or one of {', '.join(bundled)}"
        )
    return path.absolute()


def read_description(settings: ArmSettings) -> ElementTree.Element:
    """The URDF's `<robot>` element, with its macros expanded.

    A mesh that is found gets an absolute `file://` name. Any other gets an empty one, and says
    what was not found in the attribute `missing`.
    """
    path = find_description(settings.robot)
    robot = read_robot_element(path, settings, "URDF")
    packages = PackageFinder(path, settings.package_path)
    for mesh in robot.iter("mesh"):
        _locate(mesh, path, packages)
    return robot


def read_robot_element(path: Path, settings: ArmSettings, kind: str) -> ElementTree.Element:
    """The `<robot>` element of a file of this `kind`, "URDF" or "SRDF", or of a xacro of one."""
    robot = _parse(_read(path), path)
    if path.suffix == ".xacro" or any(each.tag.startswith("xacro:") for each in robot.iter()):
        robot = _parse(_expand_xacro(path, settings), path)
    if robot.tag != "robot":
        raise InputError(f"{path} is no {kind}: it starts with <{robot.tag}>, not <robot>")
    return robot


def _read(path: Path) -> str:
    """Without leading blank lines, which urdfdom, ROS's own reader, accepts and Expat does not.

    Expat ignores what a text declares as its encoding, which editors leave as it was.
    """
    with reading("cannot read", path), open_text(path, MAX_DESCRIPTION_BYTES) as stream:
        return stream.read().lstrip()


def _parse(content: str, path: Path) -> ElementTree.Element:
    def refuse_entity(name: str, *_: object) -> None:
        raise InputError(f"{path} declares the XML entity {name!r}; a description may declare none")

    # Like urdfdom, Expat without namespaces accepts undeclared prefixes such as `drake:`.
    builder = ElementTree.TreeBuilder()
    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise InputError(f"{path} is not well-formed XML: {error}") from None
    return builder.close()


def _expand_xacro(path: Path, settings: ArmSettings) -> str:
    import xacro
    from xacro import substitution_args

    packages = PackageFinder(path, settings.package_path)

    def find(name: str) -> str:
        folder = packages.find(name)
        if folder is None:
            raise InputError(f"package {name!r} not found; source it, or set package_path")
        return str(folder)

    def parse(source: Any, filename: str = "") -> Any:
        if source is None and (file := Path(filename)).is_file():
            _parse(content := _read(file), file)  # the same limits hold for each included file
            source = io.StringIO(content)
        return stock_parse(source, filename)

    # xacro has no search path of its own: `$(find ...)` only asks the index of built packages.
    stock_find, substitution_args._eval_find = substitution_args._eval_find, find
    stock_parse, xacro.parse = xacro.parse, parse
    try:
        words = [word.partition(":=") for word in shlex.split(settings.xacro_args)]
        if not all(separator for _, separator, _ in words):
            raise InputError(f"xacro_args must be name:=value words, got {settings.xacro_args!r}")
        mappings = {name: value for name, _, value in words}
        return str(xacro.process_file(str(path), mappings=mappings).toxml())
    except Exception as error:  # macros evaluate Python, so they can raise anything
        raise InputError(f"xacro cannot expand {path}: {one_line(error)}") from None
    finally:
        substitution_args._eval_find, xacro.parse = stock_find, stock_parse


def _locate(mesh: ElementTree.Element, description: Path, packages: PackageFinder) -> None:
    uri = mesh.get("filename", "").strip()
    mesh.set("filename", "")
    if uri.startswith("package://"):
        package, _, inside = uri.removeprefix("package://").partition("/")
        folder = packages.find(package)
        if folder is None:
            mesh.set("missing", f"package {package}")
            return
        file = folder / inside.lstrip("/")
    else:
        file = description.parent / uri.removeprefix("file://")
    if os.path.isfile(file):
        mesh.set("filename", f"file://{file}")
    elif os.path.isdir(file.parent):
        mesh.set("missing", f"file {file}")
    else:
        mesh.set("missing", f"folder {file.parent}")
