"""A run folder: one run at a time, writes that fail, and what a later run takes from it."""

import contextlib
import os
import resource
import subprocess
import sys

import numpy as np
import pytest
from ros_support import needs_ros, new_namespace, run_command, run_node, words
from small_track import SMALL, trained

from arm_learning.arm.description import find_description
from arm_learning.claims import FolderClaim
from arm_learning.cli.main import main
from arm_learning.experiments.parts import make_arm, make_learned_model
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.sweep.grid import make_grid
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.report import write_run
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.runtime import model_keeper
from arm_learning.settings import InputError
from arm_learning.storage import WriteError, load_model, save_model, write_settings

COMMAND = [sys.executable, "-m", "arm_learning"]


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(["run", "track"], marks=needs_ros),
        pytest.param(["run", "ballistic"], marks=needs_ros),
        ["train", "Reach-v0", "robot:=planar2"],
        ["sweep", "track", "seed:=[1,2]"],
    ],
    ids=" ".join,
)
def test_a_second_run_into_one_folder_is_refused(tmp_path, capfd, command):
    with FolderClaim(str(tmp_path / "run")) as claim:
        folder = claim.make("first")
        (tmp_path / "link").symlink_to(folder)
        assert main([*command, f"out:={tmp_path / 'link'}"]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "in use by another run" in line and not os.listdir(folder)


@needs_ros
def test_a_run_and_its_nodes_hold_the_folder_and_fail_if_the_last_save_does(tmp_path):
    arguments = words(**SMALL, repetitions=100_000, out=tmp_path)
    with run_command("run", "track", *arguments, f"namespace:={new_namespace()}") as run:
        run.wait_for("Ctrl-C stops it")
        (tmp_path / "model.npz").mkdir()
        with pytest.raises(InputError, match="in use by another run"):
            FolderClaim(str(tmp_path))
        with run_node("track_monitor", *arguments, f"namespace:={new_namespace()}") as second:
            assert second.wait() == 2 and "in use by another track_monitor" in second.output
        run.wait_for("repetition 1:")
        run.interrupt()
        assert run.wait() == 3 and f"cannot write {tmp_path}/model.npz" in run.output
    with FolderClaim(str(tmp_path)):
        assert not list(tmp_path.glob(".*"))


@contextlib.contextmanager
def no_file_larger_than(size):
    """The kernel then fails a write part way, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_failed_writes_are_told_once_and_keep_the_last_good_model(tmp_path, monkeypatch):
    keeper = model_keeper.ModelKeeper(trained("ilc").model, str(tmp_path))
    good = keeper.save().result().read_bytes()
    monkeypatch.setattr(model_keeper, "SAVE_PERIOD", 0.0)
    told = []
    with no_file_larger_than(len(good) // 2):
        for _ in range(3):
            keeper.save().exception()
            told.append(keeper.save_if_due())
        with pytest.raises(WriteError, match=r"cannot write .*model\.npz: File too large"):
            keeper.close()
    assert [type(each) for each in told] == [WriteError, type(None), type(None)]
    assert os.listdir(tmp_path) == ["model.npz"] and (tmp_path / "model.npz").read_bytes() == good


@pytest.mark.parametrize(
    "command",
    [
        ["train", "Reach-v0", "robot:=planar2", "steps:=200", "pool:=2", "fresh:=2"],
        pytest.param(["run", "ballistic", "trials:=20"], marks=needs_ros),
    ],
    ids=" ".join,
)
def test_a_command_that_cannot_write_says_so_keeps_its_model_and_exits_3(tmp_path, command):
    (tmp_path / "summary.json").mkdir()
    with run_command(*command, f"out:={tmp_path}") as run:
        assert run.wait() == 3 and "Traceback" not in run.output
    assert run.output.count(f"cannot write {tmp_path}/summary.json") == 1 and load_model(tmp_path)


@pytest.mark.parametrize("arguments", [["--help"], ["run", "reach", "--help"]], ids=" ".join)
def test_output_that_cannot_be_written_costs_one_line(arguments):
    closed, pipe = os.pipe()
    os.close(closed)
    with open("/dev/full", "w") as full, open(pipe, "w") as broken:
        for output in (full, broken):
            done = subprocess.run([*COMMAND, *arguments], stdout=output, stderr=subprocess.PIPE)
            assert (done.returncode, len(done.stderr.splitlines())) == (3, 1)


def test_a_sweep_runs_again_what_reads_a_changed_file(tmp_path):
    urdf = find_description("planar2").read_text()
    shape = '<collision><geometry><mesh filename="a.stl"/></geometry></collision>'
    mesh = f'<link name="extra">{shape}</link>'
    (tmp_path / "parts.xacro").write_text(urdf.replace("</robot>", mesh + "</robot>"))
    (tmp_path / "pairs.xacro").write_text('<robot><disable_collisions link1="20"/></robot>')
    for name, included in (("arm.xacro", "parts.xacro"), ("srdf.xacro", "pairs.xacro")):
        (tmp_path / name).write_text(
            '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
            f'<xacro:include filename="{included}"/></robot>'
        )
    (tmp_path / "bag").mkdir()
    for name in ("a.stl", "bag/bag_0.mcap", "notes.txt"):
        (tmp_path / name).write_text("20")

    def key_after_changing(name):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace("20", "21"))
        values = {"robot": str(tmp_path / "arm.xacro"), "move": str(tmp_path / "bag")}
        return make_grid("track", values | {"srdf": str(tmp_path / "srdf.xacro")})[0].key

    names = ["notes.txt", "parts.xacro", "pairs.xacro", "a.stl", "bag/bag_0.mcap", "notes.txt"]
    keys = [key_after_changing(name) for name in names]
    assert len(set(keys)) == 5 and keys[-1] == keys[-2]


def test_a_loaded_run_that_does_not_learn_has_the_error_that_it_had(tmp_path):
    first = TrackSettings(seed=3, repetitions=5)
    loop = TrackLoop(first)
    had = loop.run().errors[-1]
    write_settings(tmp_path, first)
    save_model(tmp_path / "model.npz", loop.model.to_save())
    values = {"load": str(tmp_path), "learn": "false", "repetitions": "2"}
    replay = TrackLoop(TrackSettings.from_values(values))
    assert max(replay.run().errors) < 1.5 * had
    np.testing.assert_equal(replay.model.to_save().arrays, load_model(tmp_path).arrays)
    assert TrackSettings.from_values(values | {"seed": "0"}).seed == 0


@pytest.mark.parametrize(
    "settings",
    [
        TrackSettings(**SMALL, published=True),
        TrackSettings(**SMALL, published=True, feedforward="none"),
        ReachSettings(**SMALL, published=True, feedforward="auto", planner="gptd"),
    ],
)
def test_published_is_refused_where_it_would_change_nothing(settings):
    with pytest.raises(InputError, match=r"has no published form; .* ilc, cmac, feedback_error"):
        make_learned_model(make_arm(settings), settings)


def test_a_report_names_a_published_form_and_the_plants_true_values(tmp_path):
    settings = TrackSettings(**SMALL, published=True, feedforward="ilc", payload=0.25)
    record = TrackLoop(settings).record
    record.learning = trained("ilc").record.learning
    page = write_run(tmp_path, record, settings).read_text()
    assert "published form, for comparison: feedforward ilc" in page
    assert "the benchmark plant" in page and "payload 0.25 kg" in page and "stribeck 0.3" in page
    page = write_run(tmp_path, record, TrackSettings(**SMALL, plant="described")).read_text()
    assert "published" not in page and "true values" not in page
