"""What Ubuntu 24.04 and Jazzy ship is enough. `make test-stock` runs this on their versions."""

import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import coal
import numpy as np
import pytest
from mesh_files import write_meshed_arm
from ros_support import needs_ros, run_command, words
from support import arm_named

from arm_learning.arm.scene import Scene
from arm_learning.cli.main import main
from arm_learning.compiling import ADD_NUMBA, HAS_NUMBA
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.main import require_rclpy
from arm_learning.settings import InputError, declarations

ROOT = Path(__file__).parents[1]
without_numba = pytest.mark.skipif(HAS_NUMBA, reason="needs Numba to be absent: make test-stock")


def run_on_meshes(folder, scenario, **settings):
    """Run the nodes on an arm of meshes, where coal has no qhull. Returns the summary."""
    robot, out = write_meshed_arm(folder / "checkout"), folder / "run"
    path = f"{ROOT / 'test/stock'}:{os.environ.get('PYTHONPATH', '')}"
    environment = os.environ | {"PYTHONPATH": path, "XDG_CACHE_HOME": str(folder)}
    arguments = words(robot=robot, out=out, speed=0, rate=250, floor=-0.3, **settings)
    with run_command("run", scenario, *arguments, env=environment) as run:
        assert run.wait() == 0 and not re.search("Traceback|Error|guess", run.output)
    assert "<img" in (out / "report.html").read_text()
    return json.loads((out / "summary.json").read_text())


@without_numba
@needs_ros
@pytest.mark.parametrize("planner", declarations(ReachSettings)["planner"].choices)
def test_each_planner_reaches(planner, tmp_path):
    run_on_meshes(tmp_path, "reach", planner=planner, targets=1, observations=30)


@without_numba
@needs_ros
def test_track_learns(tmp_path):
    errors = run_on_meshes(tmp_path, "track", repetitions=2)["rms_error_rad"]
    assert errors[1] < errors[0] / 2


@without_numba
@needs_ros
@pytest.mark.parametrize("command", ["run ballistic", "run octopus", "train OctopusTip-v0"])
def test_what_needs_numba_gives_the_command_that_adds_it(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith(ADD_NUMBA) and not os.listdir()


@pytest.mark.skipif(not HAS_NUMBA, reason="needs Numba")
def test_an_actor_sees_the_same_without_numba():
    code = (
        "import json, numpy; from arm_learning.tasks.reach.task import Reach; task = Reach(); "
        "views = task.actor_view(task.start(9, numpy.random.default_rng(0))); "
        "print(json.dumps(numpy.append(*views).tolist()))"
    )
    compiled, plain = (
        json.loads(subprocess.check_output([sys.executable, "-c", first + code]))
        for first in ("", "import sys; sys.modules['numba'] = None; ")
    )
    np.testing.assert_allclose(plain, compiled, atol=1e-5)


@pytest.mark.skipif(not HAS_NUMBA, reason="needs Numba")
def test_numba_loads_beside_a_coverage_that_lacks_what_it_hooks_into(tmp_path):
    (tmp_path / "coverage.py").touch()
    code = "from arm_learning.compiling import HAS_NUMBA; import coverage; assert HAS_NUMBA"
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{ROOT}"}
    subprocess.check_call([sys.executable, "-c", code], env=environment)


def test_the_command_adds_numba_where_only_this_package_looks(tmp_path):
    command = shlex.split(ADD_NUMBA)
    folder = command[command.index("--target") + 1].replace("~", str(tmp_path))
    Path(folder).mkdir(parents=True)
    Path(folder, "added.py").touch()
    environment = os.environ | {"HOME": str(tmp_path)}
    for code, exit_code in (("import added", 1), ("import arm_learning.compiling, added", 0)):
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
        assert done.returncode == exit_code
    assert "--no-deps" in command
    assert re.sub(r"python3\.\d+", "python3.12", ADD_NUMBA) in (ROOT / "README.md").read_text()


def test_package_xml_has_the_minimum_versions_of_setup_py_and_no_numba():
    depends = ElementTree.parse(ROOT / "package.xml").findall("exec_depend")
    declared = {each.text: each.get("version_gte") for each in depends}
    for_pip = dict(re.findall(r'"(\w+)>=([\d.]+)"', (ROOT / "setup.py").read_text()))
    keys = {"beautifulsoup4": "bs4", "pillow": "pil", "pyyaml": "yaml"}
    for name in (*keys, "matplotlib", "numpy", "rich", "scipy"):
        assert declared[f"python3-{keys.get(name, name)}"] == for_pip[name]
    assert (declared["rclpy"], declared["pinocchio"]) == ("7.1.4", "4.0.0")
    assert "python3-numba" not in declared


def test_package_xml_has_every_ros_package_that_the_nodes_import():
    sources = "".join(file.read_text() for file in (ROOT / "arm_learning").rglob("*.py"))
    imported = set(re.findall(r"^ *from (\w+)\.(?:msg|srv|action) import", sources, re.MULTILINE))
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    assert "control_msgs" in imported and imported <= declared


@needs_ros
def test_an_rclpy_without_the_events_executor_is_refused(tmp_path, monkeypatch):
    require_rclpy()
    # The installed rclpy, less the folder that 7.1.4 added.
    installed = Path(importlib.util.find_spec("rclpy").origin).parent
    (tmp_path / "rclpy").mkdir()
    for each in installed.iterdir():
        if each.name != "experimental":
            (tmp_path / "rclpy" / each.name).symlink_to(each)
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{ROOT}"}
    for module in (["arm_learning", "run", "reach"], ["arm_learning.nodes", "planner"]):
        done = subprocess.run([sys.executable, "-m", *module], env=environment, capture_output=True)
        (line,) = done.stderr.decode().splitlines()
        assert done.returncode == 2 and "7.1.4" in line


def test_a_pinocchio_that_does_not_know_coals_shapes_is_refused(monkeypatch):
    monkeypatch.setattr(coal, "Sphere", lambda radius: coal.AABB())  # no geometry, to Pinocchio
    with pytest.raises(InputError, match="not built on coal; Jazzy's is from 4"):
        Scene(arm_named("planar2"))
