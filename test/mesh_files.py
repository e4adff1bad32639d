"""Meshes, packages and arms with meshes, written as files."""

from xml.etree import ElementTree

import numpy as np

from arm_learning.arm.description import find_description


def cone(radius, top_radius, length, sides):
    """The triangles (n, 3, 3) of a cone or cylinder about z, centred; each end is a fan."""
    angles = 2 * np.pi * np.arange(sides) / sides
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
    up = np.tile([0, 0, length / 2], (sides, 1))
    low, high = radius * ring - up, top_radius * ring + up
    next_low, next_high = np.roll(low, -1, axis=0), np.roll(high, -1, axis=0)
    faces = [(low, next_low, high), (next_low, next_high, high)]
    faces += [(-up, next_low, low), (up, high, next_high)]
    return np.concatenate([np.stack(corners, axis=1) for corners in faces])


def write_stl(file, triangles):
    records = np.zeros(len(triangles), [("normal", "3f4"), ("corners", "(3,3)f4"), ("spare", "u2")])
    records["corners"] = triangles
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bytes(80) + np.uint32(len(records)).tobytes() + records.tobytes())
    return file


def write_collada(file, triangles, asset="", node="", encoding="utf-8"):
    """`asset` goes into the file's <asset>, and `node` before the geometry in its <node>."""
    count = 3 * len(triangles)
    axes = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
    text = f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="a" count="{3 * count}">{" ".join(map(str, triangles.flat))}
</float_array><technique_common><accessor source="#a" count="{count}" stride="3">{axes}</accessor>
</technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="{len(triangles)}"><input semantic="VERTEX" source="#v" offset="0"/>
<p>{" ".join(map(str, range(count)))}</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s">
<node id="n">{node}<instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding=encoding)
    return file


def write_package(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    manifest = f'<?xml version="1.0"?>\n<package format="3">\n<name> {name} </name></package>'
    (folder / "package.xml").write_text(manifest)
    return folder


def write_meshed_arm(package, file=None, source="six_axis"):
    """A bundled arm, with each cylinder as a mesh in `package`, named "maker_description":
    STL in metres and COLLADA in millimetres by turns. Returns the URDF, by default in there too."""
    write_package(package, "maker_description")
    robot = ElementTree.parse(find_description(source))
    for count, geometry in enumerate(robot.findall("link/collision/geometry[cylinder]")):
        radius, length = (float(geometry[0].get(each)) for each in ("radius", "length"))
        triangles = cone(radius, radius, length, 48)
        if count % 2:
            millimetres = '<unit meter="0.001"/>'
            mesh = write_collada(package / f"meshes/{count}.dae", 1000 * triangles, millimetres)
        else:
            mesh = write_stl(package / f"meshes/{count}.stl", triangles)
        uri = f"package://maker_description/meshes/{mesh.name}"
        geometry[0] = ElementTree.Element("mesh", filename=uri)
    file = file or package / "urdf/arm.urdf"
    file.parent.mkdir(parents=True, exist_ok=True)
    robot.write(file)
    return str(file)
