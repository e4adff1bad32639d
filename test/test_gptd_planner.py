"""`planner:=gptd`: the search on a trained actor, and where its policy comes from."""

import json
import math
import os

import numpy as np
import pytest
from ros_support import needs_ros, run_command, words
from support import BACKENDS, arm_named, write_urdf

import arm_learning
from arm_learning.estimation.target import Estimate
from arm_learning.experiments.reach import policy as policies
from arm_learning.experiments.reach.loop import simulate_reach
from arm_learning.experiments.reach.scenario import lay_out
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.training.run import train
from arm_learning.planning.goals import GoalChooser
from arm_learning.settings import InputError
from arm_learning.storage import load_model, save_model
from arm_learning.tasks.reach.task import Reach

GPTD = {"robot": "planar2", "planner": "gptd"}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "arm_learning"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    values = {"robot": "planar2", "steps": 60_000, "pool": 100, "fresh": 300, "out": str(folder)}
    return train("Reach-v0", values)


def plan(policy, start, target):
    arm, rng = arm_named("planar2"), np.random.default_rng(0)
    chooser = GoalChooser(arm, policies.search_with(arm, policy, rng), rng)
    exact = Estimate(0.0, target, np.zeros(3), np.zeros((3, 3)), 1)
    pose = chooser.next_goal(start, target, exact, 0.0)
    assert ((arm.lower <= pose) & (pose <= arm.upper)).all()
    return pose, math.dist(arm.tip_position(pose), target)


def test_the_bare_actor_learns_and_acts_the_same_once_saved(trained):
    assert trained.scores["learned"].success_rate > 0.85
    assert trained.scores["random"].success_rate < 0.01
    observations = trained.policy.task.start(50, np.random.default_rng(0))
    loaded = arm_learning.load(trained.folder)
    assert np.array_equal(loaded.act(observations), trained.policy.act(observations))


def test_the_planner_reaches_every_target_to_a_tenth_of_a_millimetre(trained):
    for case in trained.policy.task.start(100, np.random.default_rng(1)):
        assert plan(trained.policy, case[:2], case[2:])[1] < 1e-4


@pytest.mark.parametrize("radius", [0.905, 1.5, 500.0])
def test_out_of_reach_the_arm_stretches_toward_the_target(trained, radius):
    for angle in (2.0, *np.linspace(-2.7, 2.7, 7)):
        target = radius * np.array([math.cos(angle), math.sin(angle), 0.0])
        _, miss = plan(trained.policy, np.array([-1.0, 1.0]), target)
        assert miss == pytest.approx(radius - 0.9, abs=1e-3)


def test_a_small_change_of_target_moves_the_arm_little(trained):
    start = np.array([0.5, 1.0])
    target = arm_named("planar2").tip_position(start) + np.array([0.002, -0.002, 0.0])
    assert np.abs(plan(trained.policy, start, target)[0] - start).max() < 0.02


def test_with_noise_and_torque_control_it_ends_near_the_floor(trained):
    settings = ReachSettings(**GPTD, load=str(trained.folder), targets=2, feedforward="none")
    assert [result.reached for result in simulate_reach(settings).results] == [True, True]


def test_a_policy_is_trained_once_for_each_geometry(tmp_path, cache, monkeypatch):
    brief = {"method": "value_gradient", "steps": 300, "pool": 2}
    monkeypatch.setattr(Reach, "training_defaults", classmethod(lambda *_: brief))

    def trains(**values):
        lines = []
        policies.find_policy(ReachSettings(**GPTD | values), lambda _, line: lines.append(line))
        return bool(lines)

    assert trains() and not trains()
    stronger = write_urdf(tmp_path, {'effort="40"': 'effort="50"'})
    assert not trains(robot=stronger, seed=5, speed_scale=0.25)
    (file,) = cache.iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert trains() and not trains()
    assert trains(tool_offset=(0.01, 0, 0))
    brief["steps"] = 301
    assert trains()


def test_a_policy_that_does_not_fit_the_run_is_refused(trained, tmp_path):
    load = str(trained.folder)
    for values, message in [
        ({"robot": "six_axis"}, r"trained for another arm \(planar2\)"),
        ({"tool_offset": (0.001, 0, 0)}, "trained for another arm"),
        ({"planner": "automata"}, "add planner:=gptd"),
        ({"out": load}, "holds a learned model"),
    ]:
        with pytest.raises(InputError, match=message):
            lay_out(ReachSettings(**GPTD | values, load=load))
    for task, message in [
        ({"name": "CartPole-v1"}, r"needs a policy .* for CartPole-v1"),
        ({"settings": {"target": [0.5, 0, 0]}}, "trained on one target"),
    ]:
        model = load_model(load)
        model.metadata["task"] |= task
        save_model(tmp_path / "model.npz", model)
        with pytest.raises(InputError, match=message):
            lay_out(ReachSettings(**GPTD, load=str(tmp_path)))


@needs_ros
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_run_folder_holds_the_planners_model_beside_the_controllers(trained, tmp_path, backend):
    settings = words(**GPTD, backend=backend, load=trained.folder, out=tmp_path / "run", targets=1)
    with run_command("run", "reach", *settings, "observations:=60", "payload:=0.5") as run:
        assert run.wait() == 0 and "training" not in run.output
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["reached"] == [True]
    assert load_model(tmp_path / "run" / "planner.npz").kind == "policy"
    assert load_model(tmp_path / "run").kind != "policy"
    again = ReachSettings(**GPTD, load=str(tmp_path / "run"))
    lay_out(again)
    assert again.controller_load == again.load
    parameters = policies.find_policy(again).network.parameters
    assert np.array_equal(parameters, trained.policy.network.parameters)


@needs_ros
def test_ctrl_c_ends_training_cleanly_and_caches_nothing(tmp_path, cache):
    with run_command("run", "reach", *words(**GPTD, out=tmp_path / "run")) as run:
        run.wait_for("training the planner")
        run.interrupt()
        assert run.wait() == 0 and "Traceback" not in run.output and not run.family()
    assert "100%" not in run.output and not cache.exists()
    assert "planner.npz" not in os.listdir(tmp_path / "run")
