"""The ballistic scenario: its trials, its learning, its model file and its node."""

import json
import os

import numpy as np
import pytest
from ros_support import Peer, needs_ros, new_namespace, run_command, words
from test_launch import launch, needs_launch

from arm_learning.experiments.ballistic import practice as practice_module
from arm_learning.experiments.ballistic.loop import simulate
from arm_learning.experiments.ballistic.practice import Practice
from arm_learning.experiments.ballistic.scenario import lay_out
from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.experiments.ballistic.trials import TrialPlant, draw_moves
from arm_learning.settings import InputError
from arm_learning.storage import load_model, save_model


@pytest.fixture(autouse=True)
def short_curves(monkeypatch):
    monkeypatch.setattr(practice_module, "CURVE_POINTS", 1)


def practised(**values):
    practice = Practice(BallisticSettings(**values))
    assert sum(1 for _ in practice.trials()) == practice.settings.trials
    return practice


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, practice = tmp_path_factory.mktemp("map"), practised()
    practice.save(folder)
    return str(folder), practice


@pytest.mark.parametrize(("share", "payload"), [(0.0, 0.0), (0.5, 0.0), (0.0, 0.5)])
def test_a_trial_gives_the_velocity_that_two_point_masses_would_get(share, payload):
    practice, impulse = Practice(BallisticSettings()), np.array([0.7, -0.4])
    plant = TrialPlant(practice.arm, practice.region, pulse=1e-5)
    plant.change_mass(share, payload)
    moves = draw_moves(practice.region, 20, np.random.default_rng(0))
    for place, q in zip(moves.places, moves.configurations, strict=True):
        angles = np.cumsum(q)
        upper, fore = [[1.0], [0.9]] * np.column_stack([-np.sin(angles), np.cos(angles)])
        elbow, tip = np.column_stack([upper, [0, 0]]), np.column_stack([upper + fore, fore])
        mass = (1 + share) * elbow.T @ elbow + (1 + share + payload) * tip.T @ tip
        np.testing.assert_allclose(place, [tip[1, 0], -tip[0, 0]], atol=1e-9)
        expected = tip @ np.linalg.solve(mass, impulse)
        np.testing.assert_allclose(plant.velocity(q, impulse), expected, atol=1e-4)


@pytest.mark.parametrize(("published", "bound"), [(True, 0.03), (False, 0.005)])
def test_the_map_learns_and_recovers_from_a_change_of_mass(published, bound):
    practice = practised(published=published, trials=6000, mass_change=0.5)
    final = practice.test(300)
    assert practice.before_change.errors.mean() < bound and final.errors.mean() < 2 * bound
    assert final.model_error == pytest.approx(1 / 3, abs=0.002)


@pytest.mark.parametrize(
    "arm",
    [
        {"robot": "point_mass3"},
        {"robot": "planar2"},
        {"robot": "six_axis", "tip": "forearm_link", "tool_offset": (0.39, 0, 0)},
    ],
)
def test_it_learns_on_other_arms_also_under_gravity(arm):
    assert practised(**arm).test(200).errors.mean() < 0.015


def test_a_loaded_map_acts_as_it_did_and_keeps_adapting(saved):
    load, first = saved
    loaded = practised(load=load, trials=0)
    assert np.array_equal(loaded.map.matrices, first.map.matrices)
    assert np.array_equal(loaded.lattice, first.lattice)
    assert practised(load=load, trials=30).test(300).errors.mean() < 0.005
    adapted = practised(load=load, payload=0.5, change_at=0)
    assert adapted.curve[1][1] > 0.2 and adapted.test(300).errors.mean() < 0.01


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"backend": "external"}, "would wreck a real arm"),
        ({"backend": "ros2_control"}, "would wreck a real arm"),
        ({"robot": "six_axis"}, "has 6 for 3 directions"),
        ({"region": (0, 2, 0.5, 1)}, "the tool cannot get to"),
        ({"region": (1, 0, 0.5, 1)}, "a lowest and a higher value"),
        ({"start": (0, 0)}, "nearly singular"),
        ({"lattice": (1000, 1000)}, "lattice may have"),
        ({"change_at": 5}, "change_at needs a change"),
        ({"change_at": 5000, "payload": 1}, "at most trials"),
    ],
)
def test_what_cannot_work_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        lay_out(BallisticSettings(**values))


def test_a_model_that_does_not_fit_is_refused_and_none_is_overwritten(saved, tmp_path):
    load, damaged = saved[0], load_model(saved[0])
    damaged.arrays["matrices"][3] = np.nan
    save_model(tmp_path / "model.npz", damaged)
    for values, message in [
        ({"load": load, "robot": "planar2"}, r"another arm \(point_mass2\)"),
        ({"load": load, "published": True}, "published is false, and cannot become true"),
        ({"load": str(tmp_path)}, "damaged: matrices must be finite"),
        ({"out": load}, "holds a learned model"),
    ]:
        with pytest.raises(InputError, match=message):
            lay_out(BallisticSettings(**values))
    assert lay_out(BallisticSettings(load=load, out=load)).nodes == ["ballistic_learner"]


def test_the_loop_writes_a_run_folder_with_its_curve(tmp_path):
    simulate(BallisticSettings(trials=600), tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    first, last = summary["curve_velocity_error"]
    assert summary["curve_trials"] == [0, 600] and last < 0.1 * first
    assert load_model(tmp_path).metadata["trials"] == 600
    assert {"trace.csv", "report.html"} <= set(os.listdir(tmp_path))


@needs_ros
def test_the_lattice_unfolds_as_markers_and_ctrl_c_keeps_the_map(tmp_path):
    from visualization_msgs.msg import MarkerArray

    def mean_link(message):
        (lattice,) = [each for each in message.markers if each.ns == "lattice"]
        ends = np.reshape(
            [(point.x, point.y) for point in lattice.points], (14 * 24 + 15 * 23, 2, 2)
        )
        return np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).mean()

    namespace = new_namespace()
    settings = words(trials=100_000, speed=2, namespace=namespace, out=tmp_path)
    with Peer(namespace) as peer, run_command("run", "ballistic", *settings) as run:
        drawn = peer.collect(MarkerArray, "markers", 1)
        peer.spin_until(lambda: len(drawn) > 1 and mean_link(drawn[-1]) < 0.1)  # 0.7 m at random
        run.interrupt()
        assert run.wait() == 0 and "Traceback" not in run.output and not run.family()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["interrupted"] and summary["trials"] == load_model(tmp_path).metadata["trials"]
    assert {"settings.yaml", "trace.csv", "report.html"} <= set(os.listdir(tmp_path))


@pytest.mark.parametrize(
    "start",
    [
        pytest.param(lambda **s: run_command("run", "ballistic", *words(**s)), marks=needs_ros),
        pytest.param(lambda **s: launch("ballistic", **s), marks=needs_launch),
    ],
    ids=["run", "launch"],
)
def test_a_run_ends_by_itself_with_its_error(tmp_path, start):
    with start(out=tmp_path) as run:
        assert run.wait() == 0 and "Traceback" not in run.output and not run.family()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["trials"] == 3000 and summary["velocity_error"] < 0.005
