"""Meshes: their hulls, their units, the packages that hold them, and the links that lack them."""

from pathlib import Path

import coal
import numpy as np
import pytest
from mesh_files import cone, write_collada, write_meshed_arm, write_package, write_stl
from support import arm_named

from arm_learning.arm.meshes import read_hull
from arm_learning.arm.model import load_arm
from arm_learning.arm.packages import PackageFinder
from arm_learning.arm.scene import Scene
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.shapes import Obstacle, arm_shapes
from arm_learning.cli.main import main

AS_IT_IS = (1.0, 1.0, 1.0)
BAR = cone(0.02, 0.02, 0.3, 4)  # 30 cm along z
TILT = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
PLATE = cone(0.2, 0.2, 0.0, 40)


@pytest.fixture(autouse=True)
def no_qhull_in_coal(monkeypatch):
    monkeypatch.delattr(coal.BVHModelBase, "buildConvexHull")
    monkeypatch.delattr(coal.ConvexBase, "convexHull")


def extent(geometry, direction):
    """How far a shape of coal reaches along a unit vector, from its distance to a wall."""
    wall, here = coal.Halfspace(-direction, -10.0), coal.Transform3s()
    request, result = coal.DistanceRequest(), coal.DistanceResult()
    return 10.0 - coal.distance(geometry, here, wall, here, request, result)


@pytest.mark.parametrize(
    ("triangles", "excess"),
    [
        pytest.param(np.random.default_rng(0).normal(0, 0.1, (500, 3, 3)), 1e-6, id="cloud"),
        pytest.param(cone(0.05, 0.05, 0.3, 48), 1e-6, id="cylinder"),
        pytest.param(cone(0.05, 0.05, 0.3, 2000), 1e-3, id="fine cylinder"),
        pytest.param(cone(0.1, 0.0, 0.2, 720) @ TILT, 1e-3, id="fine cone"),
        pytest.param(PLATE, 1e-4, id="flat"),
        pytest.param(PLATE @ TILT + 1.0, 1e-4, id="flat and tilted"),
        pytest.param(cone(0.2, 0.2, 0.0, 1000) @ TILT, 1e-3, id="flat and fine"),
        pytest.param(BAR[:1], 1e-4, id="one triangle"),
    ],
)
def test_a_hull_holds_the_whole_mesh_and_little_more(triangles, excess, tmp_path):
    hull = read_hull(write_stl(tmp_path / "mesh.stl", triangles), AS_IT_IS)
    geometry = hull.geometry()
    for direction in [*np.eye(3), *-TILT, *np.random.default_rng(1).normal(size=(200, 3))]:
        unit = direction / np.linalg.norm(direction)
        assert -1e-6 < extent(geometry, unit) - (triangles @ unit).max() < excess
    a, b, c = hull.vertices[hull.triangles].swapaxes(0, 1)
    outward = a - hull.vertices.mean(axis=0)
    assert (np.einsum("ij,ij->i", np.cross(b - a, c - a), outward) > -1e-15).all()


@pytest.mark.parametrize("up_axis", ["", "<up_axis>Y_UP</up_axis>", "<up_axis>Z_UP</up_axis>"])
@pytest.mark.parametrize(
    ("unit", "metres"),
    [
        ("", 1.0),
        ('<unit name="meter"/>', 1.0),
        ('<unit name="millimeter" meter="0.001"/>', 0.001),
        ("<!-- <unit meter='1'/> --><unit meter='2.54e-2'></unit>", 0.0254),
        ('<contributor><author>Jürgen</author></contributor><unit meter="0,01"/>', 0.01),
    ],
)
def test_collada_is_read_in_its_unit_and_with_z_up(unit, metres, up_axis, tmp_path):
    shift = f"<translate>{0.5 / metres} 0 0</translate>"
    file = write_collada(tmp_path / "bar.DAE", BAR / metres, unit + up_axis, shift, "cp1252")
    vertices = read_hull(file, (1.0, -1.0, 2.0)).vertices
    np.testing.assert_allclose(vertices.min(axis=0), [0.48, -0.02, -0.3], atol=1e-6)
    np.testing.assert_allclose(vertices.max(axis=0), [0.52, 0.02, 0.3], atol=1e-6)


def test_an_arm_of_meshes_is_judged_as_the_same_arm_of_cylinders(tmp_path):
    meshed = load_arm(write_meshed_arm(tmp_path / "Maker_ROS2_Description-main"))
    ball = [Obstacle.parse("sphere 0.4 0 0.4 0.2")]
    scene = Scene(meshed, 0.02, 0.0, ball)
    exact = Scene(arm_named("six_axis"), 0.02, 0.0, ball)
    rng, verdicts = np.random.default_rng(0), []
    for q in (meshed.random_configuration(rng) for _ in range(100)):
        verdicts.append(scene.is_clear(q))
        assert verdicts[-1] == exact.is_clear(q)
    assert not scene.warnings and 10 < sum(verdicts) < 90


@pytest.mark.parametrize(
    ("package", "description", "package_path"),
    [
        ("checkout", "checkout/urdf/deep/arm.urdf", ""),
        ("repository/checkout", "repository/config/arm.urdf", ""),
        ("maker_description/maker_description", "arm.urdf", ""),
        ("ws/src/vendor/repository/checkout", "ws/src/mine/cell/urdf/arm.urdf", ""),
        ("far/away/checkout", "here/arm.urdf", "far/away/checkout"),
        ("far/away/ws/src/checkout", "here/arm.urdf", "absent:far/away"),
    ],
)
def test_a_package_is_found_by_its_manifest(package, description, package_path, tmp_path):
    robot = write_meshed_arm(tmp_path / package, tmp_path / description)
    folders = ":".join(str(tmp_path / each) for each in package_path.split(":") if each)
    shapes, warnings = arm_shapes(load_arm(ArmSettings(robot=robot, package_path=folders)))
    assert not warnings and all(shape.hull for shape in shapes)


def test_packages_take_precedence_in_order(tmp_path, monkeypatch):
    given, own, sourced, near = (
        write_package(tmp_path / each, "p") for each in ("a/b/c", "own", "opt/share/p", "near")
    )
    (write_package(tmp_path / "a/a", "p") / "COLCON_IGNORE").touch()
    (tmp_path / "a/p").mkdir()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "opt"))
    assert PackageFinder(own / "arm.urdf", str(tmp_path / "a")).find("p") == given
    assert PackageFinder(own / "arm.urdf", "").find("p") == own
    assert PackageFinder(tmp_path / "arm.urdf", "").find("p") == sourced
    monkeypatch.delenv("AMENT_PREFIX_PATH")
    assert PackageFinder(tmp_path / "arm.urdf", "").find("p") == near


def test_xacro_finds_a_package_by_its_manifest(tmp_path):
    urdf = write_meshed_arm(tmp_path / "checkout")
    (xacro := Path(urdf).with_suffix(".xacro")).write_text(
        '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">'
        '<xacro:include filename="$(find maker_description)/urdf/arm.urdf"/></robot>'
    )
    assert load_arm(str(xacro)).n_joints == 6


def bar_arm(folder, geometry):
    """One joint, whose link `bar` has this collision geometry."""
    collision = geometry and f"<collision><geometry>{geometry}</geometry></collision>"
    (file := folder / "bar.urdf").write_text(
        f'<robot name="r"><link name="base"/><link name="bar">{collision}</link>'
        '<joint name="j" type="continuous"><parent link="base"/><child link="bar"/></joint></robot>'
    )
    return load_arm(ArmSettings(robot=str(file), tool_offset=(0.0, 0.0, 0.3)))


@pytest.mark.parametrize(
    ("geometry", "reason"),
    [
        ("", "gives no usable <collision>"),
        ('<capsule radius="0.1" length="0.3"/>', "gives no usable <collision>"),
        ('<mesh filename="package://absent/bar.stl"/>', "package absent was not found; source"),
        ('<mesh filename="BAR.STL"/>', "BAR.STL was not found"),
        ('<mesh filename="meshes/bar.stl"/>', "meshes was not found"),
        ('<mesh filename="empty.stl"/>', "empty.stl is empty"),
        ('<mesh filename="pointer.stl"/>', "Git LFS"),
        ('<mesh filename="unit.dae"/>', "'0' as its unit"),
        ('<mesh filename="bar.stl" scale="0.001 0.001 0.001"/>', "under 2 mm"),
    ],
)
def test_a_link_without_a_usable_shape_gets_a_guess_and_is_named(geometry, reason, tmp_path):
    write_stl(tmp_path / "bar.stl", BAR)
    write_stl(tmp_path / "empty.stl", BAR[:0])
    write_collada(tmp_path / "unit.dae", BAR, '<unit meter="0"/>')
    (tmp_path / "pointer.stl").write_text("version 1\noid sha256:0\nsize 84\n")
    shapes, (warning,) = arm_shapes(bar_arm(tmp_path, geometry))
    assert shapes[-1].is_guess and "bar is a guess" in warning and reason in warning


@pytest.mark.parametrize(("name", "reason"), [("mm.stl", "0.001"), ("bar.off", "export it as STL")])
def test_a_mesh_that_may_be_misread_is_named(name, reason, tmp_path):
    write_stl(tmp_path / "mm.stl", 1000 * BAR)
    (tmp_path / "bar.off").write_text("OFF\n3 1 0\n0 0 0\n0.1 0 0\n0 0 0.3\n3 0 1 2\n")
    _, (warning,) = arm_shapes(bar_arm(tmp_path, f'<mesh filename="{name}"/>'))
    assert "bar may be wrong" in warning and reason in warning


def test_check_and_a_runs_log_name_every_guessed_link(tmp_path, capsys):
    robot = write_meshed_arm(tmp_path / "far/away/checkout", tmp_path / "here/arm.urdf")
    links = [each.get("name") for each in arm_named("six_axis").chain.robot.findall("*[collision]")]
    scene = Scene(load_arm(robot))
    (notice,) = iter(scene.take_notice, "")
    assert ", ".join(links) in notice and "maker_description" in notice
    assert main(["check", f"robot:={robot}"]) == 0
    assert f"warning: {notice}" in capsys.readouterr().out
    for remedy in (f"package_path:={tmp_path / 'far'}", "avoid_collisions:=false"):
        assert main(["check", f"robot:={robot}", remedy]) == 0
        assert "guess" not in capsys.readouterr().out
