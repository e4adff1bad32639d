"""Finding ROS packages by the name in their package.xml, without ROS."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

IGNORE_MARKERS = ("AMENT_IGNORE", "CATKIN_IGNORE", "COLCON_IGNORE")
SEARCH_DEPTH = 4  # levels below a folder of `package_path`, or below a workspace's `src`


def find_installed(*parts: str) -> Path | None:
    """The first such path, as ("share", package), under a sourced prefix."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":"))
    return next(filter(os.path.exists, (Path(prefix, *parts) for prefix in prefixes)), None)


class PackageFinder:
    """Finds the packages that one file names. `package_path` holds folders, separated by colons."""

    def __init__(self, file: Path, package_path: str):
        self._around = list(Path(os.path.abspath(file)).parents)
        folders = filter(None, package_path.split(":"))
        self._given = [Path(os.path.abspath(os.path.expanduser(each))) for each in folders]
        self._found: dict[str, Path | None] = {}

    def find(self, name: str) -> Path | None:
        """The package's folder, or None."""
        if name not in self._found:
            self._found[name] = next(self._candidates(name), None) if name else None
        return self._found[name]

    def _candidates(self, name: str) -> Iterator[Path]:
        """In order of precedence. What merely lies near the file comes after what is sourced."""
        for folder in self._given:
            yield from _declaring(name, folder, SEARCH_DEPTH)
        yield from _called(name, self._given)
        yield from (folder for folder in self._around if _declared_name(folder) == name)
        yield from _called(name, self._around)
        if installed := find_installed("share", name):
            yield installed
        for folder in self._around:
            yield from _declaring(name, folder, SEARCH_DEPTH if folder.name == "src" else 1)


def _declared_name(folder: Path) -> str:
    """The <name> in the folder's package.xml; "" if it has none that can be read."""
    manifest = folder / "package.xml"
    if os.path.isfile(manifest):
        # A package's name is ASCII, and Latin-1 takes any bytes in its authors' names.
        parser = ElementTree.XMLParser(encoding="iso-8859-1")
        with contextlib.suppress(OSError, ElementTree.ParseError):
            package = ElementTree.fromstring(manifest.read_bytes().lstrip(), parser)
            return package.findtext("name", "").strip()
    return ""


def _declaring(name: str, folder: Path, depth: int) -> Iterator[Path]:
    """The packages of this name in `folder`, down to `depth` levels. Like colcon, it looks neither
    inside a package nor into hidden and ignored folders."""
    if declared := _declared_name(folder):
        if declared == name:
            yield folder
    elif depth:
        _, children, _ = next(os.walk(folder), ("", [], []))
        for child in sorted(children):
            is_ignored = any(os.path.exists(folder / child / each) for each in IGNORE_MARKERS)
            if not (is_ignored or child.startswith(".")):
                yield from _declaring(name, folder / child, depth - 1)


def _called(name: str, folders: list[Path]) -> Iterator[Path]:
    """Each of `folders`, or of their children, that has the package's name. It may also be a
    repository that holds the package, or a copy of the meshes without a package.xml."""
    for folder in folders:
        for candidate in (folder, folder / name):
            if candidate.name == name and os.path.isdir(candidate):
                yield from _declaring(name, candidate, 1)
                yield candidate
