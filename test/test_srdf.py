"""The pairs of links that a MoveIt SRDF disables."""

import itertools

import numpy as np
import pytest
from support import arm_named

from arm_learning.arm.model import load_arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.settings import ArmSettings, SceneSettings
from arm_learning.arm.shapes import Obstacle
from arm_learning.arm.srdf import read_srdf
from arm_learning.cli.main import main
from arm_learning.experiments.parts import make_scene
from arm_learning.settings import InputError

ARM = arm_named("six_axis")
LINKS = [link.get("name") for link in ARM.chain.robot.findall("link[collision]")]
A, B, C, D = LINKS[:4]
FOLDED = np.array([0, -1.5, 3.1, -1.5, -1.5, 0])  # onto its shoulder


def pair(first, second, verb="disable"):
    return f'<{verb}_collisions link1="{first}" link2="{second}" reason="Never"/>\n'


def write_srdf(folder, body, name="arm.srdf", encoding="utf-8", newline="\n"):
    text = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<!--Jürgen\'s cell, at 20 °C-->\n'
        '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">\n'
        f'<group name="arm"><link name="{A}"/><chain base_link="{A}" tip_link="{D}"/></group>\n'
        f'<virtual_joint name="v" type="fixed" parent_frame="world" child_link="{A}"/>\n'
        f"{body}</robot>\n"
    )
    (folder / name).write_text(text, encoding=encoding, newline=newline)
    return str(folder / name)


def test_only_disabled_pairs_go_unchecked_and_never_an_obstacle(tmp_path):
    body = ""
    while True:
        scene = make_scene(ARM, SceneSettings(srdf=write_srdf(tmp_path, body)))
        if scene.is_clear(FOLDED):
            break
        entry = pair(*scene.contact.split(" would come too near "))
        assert entry not in body
        body += entry
    assert body.count("\n") > 1

    everything = "".join(f'<disable_default_collisions link="{link}"/>' for link in LINKS)
    x, y, z = ARM.tip_position(FOLDED)
    ball = Obstacle.parse(f"sphere {x} {y} {z} 0.05")
    assert Scene(ARM, srdf=write_srdf(tmp_path, everything)).is_clear(FOLDED)
    assert not Scene(ARM, obstacles=[ball], srdf=write_srdf(tmp_path, everything)).is_clear(FOLDED)


def test_entries_take_moveits_precedence_in_any_order(tmp_path):
    entries = [f'<disable_default_collisions link="{A}"/>', pair(A, f" {C} ")]
    entries += [pair(B, A, "enable"), pair(C, A, "enable")]
    for ordered in itertools.permutations(entries):
        pairs = read_srdf(write_srdf(tmp_path, "".join(ordered)), ARM).pairs
        assert {A, C} in pairs and {A, D} in pairs
        assert {A, B} not in pairs and {C, D} not in pairs


def test_a_xacro_takes_the_arms_own_arguments(tmp_path):
    macro = f'<xacro:macro name="m" params="to">{pair(A, "${to}")}</xacro:macro>'
    write_srdf(tmp_path, macro, "macro.srdf.xacro")
    body = '<xacro:include filename="macro.srdf.xacro"/><xacro:m to="$(arg link)"/>'
    arm = load_arm(ArmSettings(xacro_args=f"link:={D}"))
    assert read_srdf(write_srdf(tmp_path, body, "arm.srdf.xacro"), arm).pairs == {frozenset((A, D))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["arm.srdf", "arm.srdf.xacro"])
def test_it_is_read_as_windows_saves_it(name, encoding, tmp_path):
    file = write_srdf(tmp_path, pair(A, C), name, encoding, "\r\n")
    assert read_srdf(file, ARM) == ({frozenset((A, C))}, ())


@pytest.mark.parametrize(
    ("body", "exit_code", "line"),
    [
        (pair(A, C) + pair(C, A), 0, "ok:      pairs of links that srdf disables: 1"),
        (pair(A, C) + pair(A, "finger"), 0, "the description lacks: finger"),
        (f"<!-- {pair(A, C)} -->", 0, "disables no pair"),
        (pair(f"left_{A}", f"left_{C}"), 1, f"another prefix: the description has no left_{A}"),
        (f'<disable_collisions link1="{A}" link_2="{C}"/>', 1, "needs link1 and link2"),
        ('<link name="base"/>', 1, "is a URDF"),
        ("<disable_collisions", 1, "not well-formed XML"),
    ],
)
def test_check_says_what_the_file_does(body, exit_code, line, tmp_path, capsys):
    assert main(["check", f"srdf:={write_srdf(tmp_path, body)}"]) == exit_code
    assert line in capsys.readouterr().out


@pytest.mark.parametrize("file", ["absent.srdf", "/dev/zero", ".", "~nobody_at_all/a", "a" * 300])
def test_what_is_no_file_is_refused(file):
    with pytest.raises(InputError, match="is no file"):
        read_srdf(file, ARM)
