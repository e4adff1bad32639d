"""The learners of feed-forward on simulated arms."""

import subprocess
import sys

import numpy as np
import pytest
from small_track import small_loop, trained
from support import arm_named, arm_values, write_urdf

from arm_learning.control.learning import ilc
from arm_learning.control.learning.features import PhysicalFeatures
from arm_learning.experiments.benchmark_plant import with_plant_filled_in
from arm_learning.experiments.parts import make_arm
from arm_learning.experiments.reach.loop import ReachLoop, simulate_reach
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.settings import InputError
from arm_learning.simulation.plant import Plant, true_arm
from arm_learning.simulation.settings import PlantSettings
from arm_learning.storage import load_model, save_model


def test_the_features_give_the_torque_of_a_real_payload():
    arm, rng = arm_named("six_axis"), np.random.default_rng(0)
    loaded = true_arm(arm, PlantSettings(payload=2.0, payload_offset=(0.03, -0.02, 0.1)))
    features, motion = PhysicalFeatures(arm), rng.normal(size=(3, 6))
    parameters = np.zeros(features.size)
    parameters[:10] = loaded.model.inertias[6].toDynamicParameters()
    parameters[:10] -= arm.model.inertias[6].toDynamicParameters()
    expected = loaded.inverse_dynamics(*motion) - arm.inverse_dynamics(*motion)
    assert features.matrix(*motion) @ parameters == pytest.approx(expected, abs=1e-9)
    parameters = rng.normal(size=features.size)
    assert features.torque(parameters, *motion) == pytest.approx(
        features.matrix(*motion) @ parameters
    )


def test_the_ilc_filter_is_a_butterworth_run_both_ways():
    from scipy import signal

    times = 0.02 * np.arange(300)
    values = 1 + times + np.sin(4 * times) + np.sin(11 * times)
    expected = signal.filtfilt(*signal.butter(2, 10 / (2 * np.pi), fs=50), values)
    filtered, slope, _ = ilc._low_pass(values, 10.0).T
    assert filtered[60:-60] == pytest.approx(expected[60:-60], abs=0.01)
    assert slope[60:-60] == pytest.approx(np.gradient(filtered, times)[60:-60], abs=0.06)


def test_the_benchmark_plant_is_the_one_in_the_docs():
    settings = TrackSettings()
    arm = make_arm(settings)
    truth = true_arm(arm, with_plant_filled_in(settings))
    held, bare = (each.model.inertias[6].toDynamicParameters()[:4] for each in (truth, arm))
    assert (held - bare) == pytest.approx([2.5, 0, 2.5 * 0.18, 0], abs=1e-9)
    assert truth.friction.tolist() == [8, 8, 6, 2, 2, 2] and not arm.friction.any()
    assert arm.model.armature.tolist() == [0.8, 0.8, 0.8, 0.15, 0.15, 0.15]
    assert with_plant_filled_in(TrackSettings(payload=0)).payload == 0


@pytest.mark.parametrize(("torque", "moves"), [(1.28, False), (1.32, True)])
def test_a_worn_joint_breaks_away_at_its_stribeck_friction(torque, moves):
    settings = PlantSettings(friction=(1.0, 50.0), stribeck=0.3)
    plant = Plant(arm_named("planar2"), settings, np.random.default_rng(0))
    for _ in range(20):
        state = plant.step(np.array([torque, 0.0]))
    assert bool(state.velocity[0]) == moves


def test_a_drive_follows_its_command_with_the_given_lag():
    arm, lag = arm_named("planar2"), 0.02
    speeds = []
    for settings in (PlantSettings(), PlantSettings(actuator_lag=lag)):
        plant = Plant(arm, settings, np.random.default_rng(0))
        for step in range(101):
            state = plant.step(np.array([0.01 * (step > 0), 0.0]))
        speeds.append(state.velocity[0])
    assert speeds[1] / speeds[0] == pytest.approx(1 - lag / 0.2, abs=0.01)


def test_auto_on_the_benchmark_plant_identifies_it_and_carries_over_to_a_new_move():
    record = TrackLoop(TrackSettings(repetitions=2, moves=2, seed=7)).run()
    assert 0.012 < record.errors[0] < 0.02 and record.errors[1] < record.errors[0] / 10
    assert record.summary()["payload_kg"] == pytest.approx(2.5, rel=0.06)
    coulomb, viscous = np.array([[8, 8, 6, 2, 2, 2], [6, 6, 4, 1.5, 1.5, 1.5]])
    assert record.learning.friction_nm == pytest.approx(coulomb + 0.3 * viscous, rel=0.15)
    assert record.learning.delay_s == pytest.approx(0.006, abs=0.004)


@pytest.mark.parametrize(
    ("learner", "factor"), [("auto", 12), ("ilc", 5), ("cmac", 3), ("feedback_error", 3)]
)
def test_each_learner_lowers_the_error_and_replays_it_from_a_file(tmp_path, learner, factor):
    loop = trained(learner)
    errors = loop.record.errors
    assert errors[-1] < errors[0] / factor and not loop.record.learning.rollbacks
    save_model(tmp_path / "model.npz", loop.model.to_save())
    replay = small_loop(load=str(tmp_path), learn=False)
    assert replay.run(1).errors[0] < errors[0] / (0.7 * factor)
    for name, array in replay.model.to_save().arrays.items():
        np.testing.assert_array_equal(array, load_model(tmp_path).arrays[name])


def test_the_first_repetition_is_a_run_without_learning():
    assert small_loop(feedforward="none").run(1).errors[0] == trained("auto").record.errors[0]


@pytest.mark.parametrize("learner", ["ilc", "cmac", "feedback_error"])
def test_a_published_form_runs_in_simulation_only(learner):
    errors = small_loop(feedforward=learner, published=True).run(3).errors
    assert errors[2] < 2 * errors[0] and errors[2] != trained(learner).record.errors[2]
    with pytest.raises(InputError, match="simulation only"):
        ReachSettings(feedforward=learner, published=True, backend="external")


def test_cmac_needs_no_model_and_auto_says_that_it_does():
    errors = small_loop(use_model=False).run(5).errors
    assert errors[-1] < errors[0] / 3
    with pytest.raises(InputError, match="needs feedforward cmac"):
        small_loop(use_model=False, feedforward="auto")


def test_ilc_keeps_each_table_to_its_own_move():
    learned = small_loop(feedforward="ilc", moves=2).run(4).errors
    plain = small_loop(feedforward="none", moves=2).run(2).errors
    assert learned[1] == pytest.approx(plain[1], rel=0.05)
    assert learned[2] < 0.7 * learned[0] and learned[3] < 0.7 * learned[1]


@pytest.mark.parametrize(("mass", "pickup"), [(3.0, 0.0), (1.0, 0.6)])
def test_reach_finds_a_payload_and_reaches_its_target(mass, pickup):
    settings = ReachSettings(payload=mass, payload_time=pickup, targets=1, observations=90)
    summary = simulate_reach(settings).summary()
    assert summary["reached"] == [True]
    assert summary["payload_kg"] == pytest.approx(mass, rel=0.05)


def test_a_joint_that_a_payload_saturates_does_not_set_the_others_flailing():
    values = arm_values("panda_erd") | {"payload": 2.9, "seed": 101, "targets": 1}
    loop, worst, pauses = ReachLoop(ReachSettings(**values)), 0.0, set()
    for _ in range(1600):
        loop.step()
        worst = max(worst, np.abs(loop.controller.error).max())
        pauses.add(loop.controller.learning.paused)
    assert "panda_joint2 is at its torque limit" in pauses
    assert worst < 0.25 and np.abs(loop.controller.error).max() < 0.01


def test_a_payload_that_is_put_down_is_forgotten():
    loop = ReachLoop(ReachSettings(payload=2, targets=0))
    assert loop.run(1.0).learning.payload_kg == pytest.approx(2, rel=0.05)
    loop.plant.hold_payload(0.0)
    assert abs(loop.run(1.5).learning.payload_kg or 0) < 0.05
    assert np.abs(loop.controller.error[:5]).max() < 0.005


def test_auto_adds_nothing_to_an_exact_model():
    with_auto, without = (
        simulate_reach(ReachSettings(feedforward=name, targets=1, observations=30)).summary()
        for name in ("auto", "none")
    )
    assert with_auto["error_m"] == without["error_m"] and "payload_kg" not in with_auto


def test_reach_learns_without_numba_or_scipy():
    code = (
        "import sys; from arm_learning.experiments.reach.loop import *;"
        "assert ReachLoop(ReachSettings(payload=1)).run(1.0).learning.payload_kg;"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_auto_learns_across_the_seam_of_a_continuous_joint(tmp_path):
    robot = write_urdf(tmp_path, {'type="revolute"': 'type="continuous"'})
    errors = small_loop(robot=robot, start=(np.pi, 1.0)).run(3).errors
    assert errors[-1] < errors[0] / 8
