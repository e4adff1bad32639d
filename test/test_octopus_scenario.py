import json

import numpy as np
import pytest
from ros_support import needs_ros, new_namespace, run_command, words
from test_launch import launch, needs_launch

import arm_learning
from arm_learning.experiments.octopus.loop import simulate
from arm_learning.experiments.octopus.scenario import lay_out
from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.octopus.world import (
    TargetPlacer,
    TrialState,
    World,
    make_octopus_task,
)
from arm_learning.experiments.training.checkpoint import make_trainer
from arm_learning.experiments.training.scoring import score
from arm_learning.settings import InputError

FIXED = "OctopusFixed-v0"


def play(folder, **values):
    simulate(OctopusRunSettings(**values), folder)
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    return folder, play(folder, trials=40, task=FIXED, radius=0.012)


def test_live_learning_saves_a_policy_that_hits(learned):
    policy = arm_learning.load(learned[0])
    assert score(policy.task, policy.actions, 50, np.random.default_rng(0)).success_rate >= 0.95


def test_a_replay_takes_its_task_from_the_run_and_learns_nothing(learned, tmp_path):
    name, task = make_octopus_task(OctopusRunSettings(load=str(learned[0])))
    assert (name, task.settings.radius) == (FIXED, 0.012)
    assert play(tmp_path, trials=10, load=str(learned[0]))["hit"] == [True] * 10
    assert not (tmp_path / "model.npz").exists()


def test_a_loop_without_an_end_is_refused(tmp_path):
    with pytest.raises(InputError, match="runs until stopped"):
        play(tmp_path, trials=0)


def test_learning_goes_on_from_a_loaded_run(learned, tmp_path):
    play(tmp_path, trials=3, load=str(learned[0]), learn=True)
    assert make_trainer(FIXED, {"load": str(tmp_path)}).learner.episodes == 43


@pytest.mark.parametrize(
    ("values", "episodes", "least"),
    [({}, 144, 0.9), ({"look_ahead": False}, 400, 0.8), ({"method": "actor_critic"}, 192, 0.9)],
)
def test_the_defaults_learn_the_tip_task(values, episodes, least):
    learner = make_trainer("OctopusTip-v0", values).learner
    while learner.episodes < episodes:
        learner.learn(10**6)
    greedy = score(learner.task, learner.policy().actions, 64, np.random.default_rng(0))
    assert greedy.success_rate >= least


@pytest.mark.parametrize("name", ["OctopusChase-v0", "OctopusFetch-v0"])
def test_showing_frames_changes_no_outcome(name):
    _, task = make_octopus_task(OctopusRunSettings(task=name, radius=0.05))
    worlds, placer = (World(task, 0), World(task, 0)), TargetPlacer(task, 0)
    for inputs in np.random.default_rng(0).choice(task.activations, 40):
        if worlds[0].now.over:
            target = placer.next()
            for world in worlds:
                world.begin(target)
        (whole,), frames = worlds[0].hold(inputs), list(worlds[1].hold(inputs, in_frames=True))
        assert len(frames) == 8
        np.testing.assert_allclose(TrialState.from_row(task, frames[-1].row()).row(), whole.row())


def test_a_clicked_point_is_the_next_target_only():
    _, task = make_octopus_task(OctopusRunSettings(task="OctopusAnyGoal-v0"))
    placer = TargetPlacer(task, 0)
    placer.ask(np.array([0.0, 0.2]))
    with pytest.raises(InputError, match=r"0\.16 to 0\.26 m from the base"):
        placer.ask(np.array([np.nan, 0.2]))
    assert placer.next()[:2].tolist() == [0.0, 0.2] != placer.next()[:2].tolist()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"learn": False}, "learn:=false needs load"),
        ({"load": "RUN", "task": "OctopusTip-v0"}, "was trained on OctopusFixed-v0"),
        ({"load": "RUN", "method": "softmax"}, "a replay has no use for method"),
        ({"load": "RUN", "segments": 5}, "was trained with 88 observations"),
        ({"out": "RUN"}, "holds a learned model"),
        ({"mouth": "0, 0.1"}, "unknown setting 'mouth'"),
        ({"radius": 1}, "nearly always starts in the goal"),
    ],
)
def test_bad_settings_are_refused_before_any_node_starts(learned, values, message):
    values = {name: str(learned[0]) if v == "RUN" else v for name, v in values.items()}
    with pytest.raises(InputError, match=message):
        lay_out(OctopusRunSettings(**values))


@needs_ros
def test_the_nodes_learn_exactly_as_the_loop_does(learned, tmp_path):
    values = words(task=FIXED, radius=0.012, trials=40, out=tmp_path, namespace=new_namespace())
    with run_command("run", "octopus", *values) as run:
        assert run.wait() == 0 and not run.family()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary == learned[1]
    assert (
        summary["recent"]["random"]["success_rate"] < summary["recent"]["learned"]["success_rate"]
    )
    assert "image/gif" in (tmp_path / "report.html").read_text()
    assert make_trainer(FIXED, {"load": str(tmp_path)}).learner.episodes == 40


@needs_ros
def test_markers_colour_each_muscle_by_its_activation():
    from arm_learning.nodes.octopus.markers import draw_octopus

    _, task = make_octopus_task(OctopusRunSettings(task="OctopusFetch-v0"))
    world = World(task, 0)
    world.begin(TargetPlacer(task, 0).next())
    (moment,) = world.hold(task.activations[10])  # every dorsal muscle at 1
    markers = {marker.ns: marker for marker in draw_octopus(task, moment, 0.5).markers}
    assert len(markers["muscles"].points) == 60 and "mouth" in markers
    assert [colour.r == 1 for colour in markers["muscles"].colors] == [True] * 20 + [False] * 40


@needs_launch
def test_ros2_launch_replays_a_run(learned, tmp_path):
    with launch("octopus", load=learned[0], trials=5, goal_success=1, out=tmp_path) as run:
        assert run.wait() == 0 and not run.family()
        assert "Traceback" not in run.output and "ERROR" not in run.output
    assert json.loads((tmp_path / "summary.json").read_text())["hit"] == [True] * 5
