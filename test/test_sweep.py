"""`sweep`: its grid, its statistics, and real workers that fail and die."""

import csv
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import yaml
from ros_support import run_command, until, words
from scipy import stats
from support import write_urdf

from arm_learning.experiments.sweep.grid import make_grid
from arm_learning.experiments.sweep.job import perform
from arm_learning.experiments.sweep.measures import Measure, band, curve_band, measure
from arm_learning.experiments.sweep.run import sweep
from arm_learning.experiments.track.loop import simulate_track
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.settings import InputError

SMALL = {"robot": "planar2", "rate": 200, "repetitions": 2}
GRID = SMALL | {"seed": [1, 2], "feedforward": ["none", "auto"]}


def listing(folder):
    with (folder / "runs.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def finished(folder):
    return list(folder.glob("[!.]*/summary.json"))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return sweep("track", GRID | {"out": str(tmp_path_factory.mktemp("sweep")), "workers": 2})


def test_lists_are_axes_unless_the_setting_is_itself_a_list():
    values = {"seed": "[1, 2, 1.0]", "kp": "[10, 20]", "kd": "[[1, 2], [3]]", "robot": "planar2"}
    assert [point.varied for point in make_grid("track", values)] == [
        {"seed": seed, "kd": kd} for seed in "12" for kd in ("[1.0, 2.0]", "[3.0]")
    ]


@pytest.mark.parametrize(
    ("task", "values", "message"),
    [
        ("track", {"seed": "[1, -2]"}, "seed must be"),
        ("track", {"sede": "[1, 2]"}, "did you mean seed"),
        ("track", {"seed": "[]"}, "no runs"),
        ("track", {"seed": "[1, 2"}, "not a list"),
        ("track", {"seed": [*range(101)], "repetitions": [*range(1, 101)]}, "limit is 10000"),
        ("reach", {"backend": "[builtin, external]"}, "builtin or gazebo, got external"),
        ("track", {"scheduler": "somewhere"}, "tcp://HOST:PORT"),
        ("reach", {"targets": "[1, 0]"}, "unattended"),
        ("ballistic", {"rviz": "true"}, "unattended"),
        ("OctopusTip-v0", {"method": "[softmax, guessing]"}, "unknown method"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_written(tmp_path, task, values, message):
    with pytest.raises(InputError, match=message):
        sweep(task, values | {"out": str(tmp_path / "sweep")})
    assert not list(tmp_path.iterdir())


def test_a_run_is_known_by_its_settings_and_the_files_that_they_name(tmp_path):
    def key(**values):
        return make_grid("track", {"robot": robot} | values)[-1].key

    robot = write_urdf(tmp_path, {})
    before = key(seed="[3, 1]")
    assert before == key(seed=1, repetitions="[15]") != key(seed=1, repetitions=16)
    write_urdf(tmp_path, {'xyz="0.5 0 0"': 'xyz="0.55 0 0"'})
    assert key(seed=1) != before


def test_a_run_is_redone_once_the_users_environment_changes(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.syspath_prepend(tmp_path)
    keys = set()
    for reward in (1, 2, 1):
        (tmp_path / "my_env.py").write_text(f"REWARD = {reward}")
        keys.add(make_grid("my_env:My-v0", {})[0].key)
    assert len(keys) == 2


def test_a_setting_goes_only_to_the_methods_that_have_it():
    grid = make_grid("OctopusTip-v0", {"method": "[fitted_q, softmax]", "temperature": "[1, 2]"})
    assert [list(point.varied.values()) for point in grid] == [
        ["fitted_q"],
        ["softmax", "1.0"],
        ["softmax", "2.0"],
    ]
    assert "temperature" not in grid[0].values


def test_a_loaded_run_gives_the_method_and_the_defaults():
    pytest.importorskip("gymnasium")
    load = {"load": str(Path(__file__).with_name("released") / "1/softmax.npz")}
    assert len(make_grid("CartPole-v1", load | {"temperature": "[1, 2]"})) == 2
    plain, as_declared = (make_grid("CartPole-v1", load | each)[0] for each in ({}, {"fresh": 100}))
    assert plain.key != as_declared.key


def test_a_users_own_files_are_not_written_over(tmp_path):
    (tmp_path / "settings.yaml").write_text("seed: [1, 2]  # mine")
    with pytest.raises(InputError, match="not a sweep's"):
        sweep("track", {"out": str(tmp_path)})
    assert (tmp_path / "settings.yaml").read_text().endswith("mine")


def test_a_damaged_run_is_listed_beside_the_others(tmp_path, local):
    shutil.copytree(local.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / local.runs[0].folder.name / "summary.json").write_text("{")
    sweep("track", GRID | {"out": str(tmp_path)})
    first, *rest = listing(tmp_path)
    assert "cannot be read" in first["error"] and rest == listing(local.folder)[1:]


def test_a_band_is_students_interval():
    samples = np.random.default_rng(0).lognormal(size=(5, 3))
    for scale, geometric in ((np.asarray, False), (np.log, True)):
        expected = stats.ttest_1samp(scale(samples), 0.0).confidence_interval(0.95)
        np.testing.assert_allclose(scale(band(samples, geometric)[1:]), expected)


def test_a_run_that_ends_early_keeps_its_last_value():
    curves = [([0, 1], [0, 4]), ([0, 2, 4], [0, 2, 8])]
    x, found = curve_band([Measure("", "", *np.array(each), "", 0, False) for each in curves])
    assert x.tolist() == [0, 1, 2, 4] and found.mean.tolist() == [0, 2.5, 3, 6]


def test_each_run_is_what_its_settings_give_alone(local):
    rows = listing(local.folder)
    assert [(row["seed"], row["feedforward"]) for row in rows] == [
        (seed, name) for seed in "12" for name in ("none", "auto")
    ]
    folder = local.folder / rows[-1]["folder"]
    settings = TrackSettings.from_values(yaml.safe_load((folder / "settings.yaml").read_text()))
    assert settings == TrackSettings(**SMALL, seed=2, feedforward="auto")
    assert float(rows[-1]["last_rms_error_rad"]) == simulate_track(settings).errors[-1]
    assert {"model.npz", "report.html", "trace.csv"} < {each.name for each in folder.iterdir()}
    page = (local.folder / "report.html").read_text()
    assert page.index("<td>feedforward:=auto</td><td>2<") < page.index("<td>feedforward:=none")


@pytest.mark.parametrize(
    ("task", "values", "read"),
    [
        (
            "reach",
            {"robot": "planar2", "targets": 1, "observations": 20},
            lambda s: s["error_m"][0],
        ),
        ("ballistic", {"trials": 50, "lattice": [3, 3]}, lambda s: s["velocity_error"]),
        ("octopus", {"task": "OctopusFixed-v0", "trials": 8}, lambda s: np.mean(s["hit"])),
        (
            "OctopusFixed-v0",
            {"steps": 200, "pool": 4, "fresh": 4},
            lambda s: s["fresh"]["learned"]["success_rate"],
        ),
    ],
)
def test_every_kind_of_run_has_a_curve_and_a_figure(tmp_path, task, values, read):
    result = perform(make_grid(task, values)[0], tmp_path, tmp_path)
    assert not result.error and "report.html" in result.files
    for name in ("summary.json", "trace.csv"):
        (tmp_path / name).write_bytes(result.files[name])
    found = measure(task, tmp_path)
    assert found.figure == pytest.approx(read(json.loads(result.files["summary.json"])))
    assert len(found.x) == len(found.y) and np.isfinite(found.y[-1])


def test_a_failed_run_spoils_no_other_and_its_text_stays_text(tmp_path):
    grid = words(**SMALL | {"robot": "['=1+<b>$x^$', planar2]"}, workers=1, out=tmp_path)
    with run_command("sweep", "track", *grid) as process:
        assert process.wait() == 2 and "Traceback" not in process.output
    bad, good = listing(tmp_path)
    assert (bad["status"], bad["robot"], good["status"]) == ("failed", "'=1+<b>$x^$", "done")
    assert bad["error"] in (tmp_path / bad["folder"] / "log.txt").read_text()
    assert "<b>" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_stopped_sweep_resumes_without_redoing_a_run(tmp_path, local, how):
    command = ["sweep", "track", *words(**GRID, workers=1, out=tmp_path)]
    with run_command(*command) as first:
        until(lambda: finished(tmp_path))
        first.popen.kill() if how == "kill" else first.interrupt()
        assert first.wait() == (-signal.SIGKILL if how == "kill" else 0)
        until(lambda: not first.family())
        assert "Traceback" not in first.output
    before = {file: file.stat().st_mtime_ns for file in finished(tmp_path)}
    with run_command(*command) as second:
        assert second.wait() == 0
    assert len(before) < 4 and all(file.stat().st_mtime_ns == was for file, was in before.items())
    assert listing(tmp_path) == listing(local.folder) and not list(tmp_path.glob(".*"))


def test_a_killed_local_worker_is_replaced(tmp_path, local):
    with run_command("sweep", "track", *words(**GRID, workers=1, out=tmp_path)) as process:
        until(lambda: finished(tmp_path))
        os.kill(process.member("--multiprocessing-fork"), signal.SIGKILL)
        assert process.wait() == 0
    assert listing(tmp_path) == listing(local.folder)


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, local):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        pids, address = client.run(os.getpid), cluster.scheduler_address
        with run_command("sweep", "track", *words(**GRID, scheduler=address, out=tmp_path)) as run:
            until(lambda: finished(tmp_path))
            os.kill(next(pids[at] for at, runs in client.processing().items() if runs), 9)
            assert run.wait() == 0
    assert listing(tmp_path) == listing(local.folder)
    for ours in finished(local.folder):
        trace = ours.with_name("trace.csv")
        assert (tmp_path / trace.relative_to(local.folder)).read_bytes() == trace.read_bytes()
