"""The manual is run: its Python examples, and the README's commands."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ros_support import Process, needs_launch, needs_ros, run_command
from support import GAZEBO_MARKS

from arm_learning.cli.reference import reference_page
from arm_learning.experiments.sweep.grid import settings_group
from arm_learning.experiments.sweep.settings import SweepSettings
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.settings import declarations

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHORT_REACH = ["targets:=1", "observations:=30", "speed:=0"]


def blocks(page, language):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for marked, text in found if marked == language]


def commands(page, start):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(each, comments=True) for each in lines if each.strip().startswith(start)]


def readme(start):
    return pytest.mark.parametrize("command", commands(PAGES[0], start), ids=" ".join)


def test_the_settings_page_is_what_the_declarations_give():
    assert (ROOT / "docs/settings.md").read_text() == reference_page()


@needs_ros
def test_the_topics_page_is_what_the_nodes_have():
    command = [sys.executable, "-m", "arm_learning.nodes.reference"]
    assert subprocess.check_output(command, text=True) == (ROOT / "docs/topics.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    source = "\n".join(blocks(page, "python"))
    if "gymnasium" in source:
        pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    if 'load("runs/' in source:
        train = commands(page, "arm_learning train")[0]
        with run_command(*train[1:], "steps:=200", "pool:=2", "fresh:=2") as process:
            assert process.wait() == 0
    names = {}
    exec(compile(source, page, "exec"), names)
    assert len(names) > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_name_settings_that_exist(page):
    found = [
        *(each[2:] for verb in ("run", "sweep") for each in commands(page, f"arm_learning {verb}")),
        *(each[3:] for each in commands(page, "ros2 launch") if "gz_ros2" not in each[3]),
    ]
    for task, *words in found:
        group = settings_group(task.removesuffix(".launch.py"))
        assert set(parse_assignments(words)) <= {*declarations(group), *declarations(SweepSettings)}


@readme("arm_learning")
def test_the_readmes_own_commands_work(command, tmp_path):
    shutil.copy(ROOT / "config/robots/six_axis.urdf", tmp_path / "my_arm.urdf")
    if "CartPole-v1" in command:
        pytest.importorskip("gymnasium")
    shorter = {"train": ["steps:=200"], "sweep": ["repetitions:=2", "robot:=planar2", "rate:=200"]}
    with run_command(*command[1:], *shorter.get(command[1], []), cwd=tmp_path) as process:
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("target", "setup"),
    [("demo", "setup"), pytest.param("gazebo", "setup-gazebo", marks=GAZEBO_MARKS)],
)
def test_the_readmes_demos_work(target, setup, tmp_path):
    assert f"make {target}" in PAGES[0].read_text()
    if not shutil.which("make") or subprocess.call(["make", "--question", setup], cwd=ROOT):
        pytest.skip(f"needs `make {setup}`")
    settings = " ".join([*SHORT_REACH, f"out:={tmp_path}"])
    with Process(["make", target, f"ARGS={settings}"], cwd=ROOT) as process:
        assert process.wait() == 0 and "target 1: reached" in process.output


@needs_launch
@readme("ros2 launch")
def test_the_readmes_launches_work(command, tmp_path):
    shutil.copy(ROOT / "config/robots/six_axis.urdf", tmp_path / "my_arm.urdf")
    with Process([*command, *SHORT_REACH, "rviz:=false"], cwd=tmp_path) as process:
        assert process.wait() == 0 and "target 1: reached" in process.output
