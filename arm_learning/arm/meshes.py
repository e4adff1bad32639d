"""A mesh file as its convex hull, in metres.

Jazzy's coal is built without qhull, so the hull is SciPy's, and coal only reads the file.
"""

import functools
import io
import math
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import coal
import numpy as np

from arm_learning.settings import InputError

THINNEST = 1e-4  # [m] that a flat mesh is given
MOST_EDGES = 254  # that coal takes at one vertex
# coal drops the transform of a file's root node. These formats have none, or only a unit there.
EXACT_FORMATS = (".stl", ".obj", ".ply", ".dae")


class Hull(NamedTuple):
    """A convex polyhedron."""

    vertices: np.ndarray  # (n, 3) [m]
    triangles: np.ndarray  # (m, 3) rows of `vertices`, anticlockwise as seen from outside

    @property
    def size(self) -> float:
        """The longest side of its bounding box [m]."""
        return float(np.ptp(self.vertices, axis=0).max())

    def geometry(self) -> Any:
        """The same as a shape of coal."""
        points, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
        points.extend(list(self.vertices))
        triangles.extend([coal.Triangle(*corners) for corners in self.triangles.tolist()])
        return coal.Convex(points, triangles)


class UnusableMesh(InputError):
    """The message says what is wrong with the file, as a clause."""


@functools.cache
def read_hull(file: Path, scale: tuple[float, ...]) -> Hull:
    """The hull of a mesh, with the file's own unit and the URDF's `scale` (x, y, z) applied."""
    try:
        mesh = coal.MeshLoader().load(str(file))
    except (ValueError, RuntimeError):
        raise UnusableMesh(f"{file} is empty, damaged, or only a pointer of Git LFS") from None
    unit = _collada_unit(file) if file.suffix.lower() == ".dae" else 1.0
    vertices = mesh.vertices() * unit * np.array(scale)
    if not (np.abs(vertices) < 1e9).all():
        raise UnusableMesh(f"{file} has vertices that are not finite")
    return convex_hull(vertices)


def convex_hull(points: np.ndarray) -> Hull:
    """A hull that holds all `points` (n, 3) [m], and that coal can take.

    It is exact, unless the points are flat or too many edges meet, as on a finely divided cone.
    Then it is slightly larger.
    """
    from scipy.spatial import ConvexHull  # slow to load, and only meshes need it

    centre = points.mean(axis=0)
    axes = np.linalg.eigh((points - centre).T @ (points - centre))[1]
    local = (points - centre) @ axes
    for axis in np.flatnonzero(np.ptp(local, axis=0) < THINNEST):
        offset = THINNEST / 2 * np.eye(3)[axis]
        local = np.concatenate([local - offset, local + offset])
    extents = np.ptp(local, axis=0)

    # In a unit box, where a thin plate is as well conditioned as a cube.
    hull = ConvexHull(local / extents)
    corners, cell = hull.points[hull.vertices], 1e-3
    growth, middle = 1.0, corners.mean(axis=0)
    while np.bincount(hull.simplices.ravel()).max() > MOST_EDGES:
        # Keep one corner in each cell of a grid, and grow their hull until it holds the others.
        _, kept = np.unique(np.floor(corners / cell), axis=0, return_index=True)
        hull, cell = ConvexHull(corners[kept]), 1.5 * cell
        normals, offsets = hull.equations[:, :3], hull.equations[:, 3]
        reaches = [((corners - middle) @ normal).max() for normal in normals]
        growth = np.max(reaches / -(offsets + normals @ middle))

    used, triangles = np.unique(hull.simplices.ravel(), return_inverse=True)
    grown = middle + growth * (hull.points[used] - middle)
    return _facing_outward(centre + (grown * extents) @ axes.T, triangles.reshape(-1, 3))


def _facing_outward(vertices: np.ndarray, triangles: np.ndarray) -> Hull:
    faces_inward = np.linalg.det((vertices - vertices.mean(axis=0))[triangles]) < 0
    return Hull(vertices, np.where(faces_inward[:, None], triangles[:, ::-1], triangles))


def _collada_unit(file: Path) -> float:
    """The `<unit meter=...>` [m] of the file's own <asset>. RViz applies it, and not `up_axis`."""
    parser = ElementTree.XMLParser(encoding="iso-8859-1")  # takes any bytes in an author's name
    content, depth, text = io.BytesIO(file.read_bytes().lstrip()), 0, "1"
    try:
        for event, element in ElementTree.iterparse(content, ("start", "end"), parser):
            depth += 1 if event == "start" else -1
            if depth == 1 and element.tag.rpartition("}")[2] == "asset":
                unit = element.find("{*}unit")
                text = text if unit is None else unit.get("meter", text)
                break
        metres = float(text.replace(",", "."))  # some exporters write their locale's decimal comma
    except ElementTree.ParseError as error:
        raise UnusableMesh(f"{file} is not well-formed XML: {error}") from None
    except ValueError:
        metres = math.nan
    if not 0 < metres < math.inf:
        raise UnusableMesh(f"{file} has {text!r} as its unit, which is no positive number")
    return metres
