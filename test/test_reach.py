"""The reach scenario's objects in a seeded loop."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from support import BACKENDS, arm_named, arm_values, resting, write_urdf

from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.reach.loop import ReachLoop, simulate_reach
from arm_learning.experiments.reach.report import write_run
from arm_learning.experiments.reach.scenario import make_planner
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.trace import Trace
from arm_learning.planning.automata import AutomataSearch
from arm_learning.simulation.sensor import TargetSensor


def quick(**values):
    return ReachSettings(**{"targets": 1, "observations": 60, "rate": 250} | values)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "name", ["planar2", "six_axis", "seven_axis", "ur5_erd", "panda_erd", "iiwa14_drake"]
)
def test_each_arm_reaches_its_targets_through_outliers_and_dropouts(backend, name):
    settings = quick(**arm_values(name), backend=backend, targets=2, outliers=0.1, dropouts=0.1)
    assert [result.reached for result in simulate_reach(settings).results] == [True, True]


@pytest.mark.parametrize("scheme", ["dl_rp", "l_rp", "nonlinear"])
def test_each_scheme_works_and_its_published_form_only_gets_near(scheme):
    values = {"robot": "planar2", "scheme": scheme, "observations": 200, "target": (0.5, 0.5, 0)}
    ours, published = (simulate_reach(quick(**values, published=each)) for each in (False, True))
    assert ours.results[0].reached
    assert ours.results[0].error < published.results[0].error < published.trace.rows[5, 1]


def test_learning_needs_far_fewer_sweeps_than_random_actions():
    arm, sweeps = arm_named("six_axis"), []
    for rate in (None, 0.0):
        search = AutomataSearch(arm, quick(automata_rate=rate), np.random.default_rng(0))
        target = arm.tip_position(arm.home + 0.5)
        pose = search.descend(arm.home, target, 1e-3)
        assert np.linalg.norm(arm.tip_position(pose) - target) <= 1e-3
        sweeps.append(len(search.history))
    assert 2 * sweeps[0] < sweeps[1]


def test_an_unreachable_target_gives_the_nearest_pose_and_says_so():
    loop = ReachLoop(quick(robot="planar2", target=(-1.2, 0.9, 0.4), noise=0.001))
    (result,) = loop.run().results
    assert result.error == pytest.approx(np.hypot(1.5 - 0.9, 0.4), abs=1e-3)
    assert "out of reach" in loop.planner.phase and not result.reached


def test_a_dead_end_at_a_joint_limit_is_left_for_the_other_elbow():
    target = arm_named("planar2").tip_position(np.array([-2.6, -1.0]))
    settings = quick(robot="planar2", start=(2.7, 0.1), target=target, observations=130)
    assert simulate_reach(settings).results[0].reached


def test_a_noiseless_sensor_is_reached_to_a_tenth_of_a_millimetre():
    assert max(each.error for each in simulate_reach(quick(noise=0, targets=2)).results) < 1e-4


def test_a_drifting_target_is_followed_without_lag():
    (result,) = simulate_reach(quick(noise=0.005, drift=0.05, observations=120)).results
    assert (
        result.error < 3 * result.noise_floor < 0.05 * 0.2
    )  # less than it moves while the arm responds


def test_the_arm_comes_to_rest_when_observations_stop():
    loop = ReachLoop(quick(drift=0.1))
    loop.run(0.6)
    assert np.abs(loop.plant.state.velocity).max() > 0.5
    for _ in range(800):
        state = loop.plant.step(loop.controller.step(loop.plant.state))
    assert np.abs(state.velocity).max() < 1e-3


def test_an_arm_that_does_not_follow_is_tried_twice_and_then_left_in_peace():
    arm, rng = arm_named("planar2"), np.random.default_rng(0)
    planner, goals = make_planner(arm, quick(robot="planar2")), []
    for count in range(150):  # the arm never moves
        planner.observe(count / 30, rng.normal([-0.5, 0.5, 0], 0.01))
        if trajectory := planner.plan(resting(count / 30, arm.home)):
            assert np.abs(trajectory.knots[0, 0] - arm.home).max() < 0.5
            goals.append(bool((trajectory.goal == arm.home).all()))
    assert sum(goals) == 2 and goals[-1] and "does not follow" in planner.phase


def test_a_refused_trajectory_is_not_carried_on_from():
    loop = ReachLoop(quick(robot="planar2", target=(-0.3, 0.6, 0), observations=120))
    reference, start, phases = loop.controller.reference, loop.plant.state.position, set()
    follow, starts = reference.follow, []

    def follow_from_another_clock(trajectory):
        starts.append(trajectory.knots[0, 0])
        follow(Trajectory(trajectory.start + 100, trajectory.offsets, trajectory.knots))

    reference.follow = follow_from_another_clock
    for _ in range(400):
        loop.step()
        phases.add(loop.planner.phase)
    assert reference.dropped == len(starts) == 3
    np.testing.assert_allclose(starts, [start] * 3, atol=1e-6)
    assert any("dropped the trajectory: it is stamped" in each for each in phases)
    reference.follow = follow
    assert loop.run().results[0].reached and not loop.planner.problem


def test_the_sensor_has_the_noise_outliers_and_dropouts_that_were_asked_for():
    settings = quick(noise=0.01, outliers=0.1, dropouts=0.2)
    sensor = TargetSensor(arm_named("six_axis"), settings, np.random.default_rng(0))
    frames = [sensor.frame(0.0) for _ in range(5000)]
    errors = np.array([each.observed - each.true for each in frames if each.observed is not None])
    good = np.linalg.norm(errors, axis=1) < 0.05
    assert (len(errors) / 5000, good.mean()) == pytest.approx((0.8, 0.9), abs=0.015)
    assert errors[good].std() == pytest.approx(0.01, rel=0.03)
    assert sensor.noise_floor == pytest.approx(0.01 * np.sqrt(3 / good.sum()), rel=0.01)


def test_a_seed_repeats_a_run_exactly():
    first, again, other = (simulate_reach(quick(robot="planar2", seed=each)) for each in (1, 1, 2))
    np.testing.assert_array_equal(first.trace.rows, again.trace.rows)
    assert first.results[0].target != other.results[0].target


def test_the_run_folder_keeps_a_users_names_as_text(tmp_path):
    names = {'name="elbow"': 'name="=A1,$\\x$"', 'name="planar2"': 'name="&lt;b&gt;"'}
    settings = quick(robot=write_urdf(tmp_path, names))
    record = simulate_reach(settings)
    page = write_run(tmp_path, record, settings).read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and page.count("data:image/png") >= 4
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["error_m"][0] < 3 * summary["floor_m"][0]
    with (tmp_path / "trace.csv").open() as stream:
        last = list(csv.DictReader(stream))[-1]
    assert float(last["position_=A1,$\\x$"]) == pytest.approx(record.state.position[1], abs=1e-2)


def test_a_trace_stays_bounded_and_covers_the_whole_run():
    trace = Trace(["time_s"], period=0.02, capacity=100)
    for time in np.arange(0, 200, 0.02):
        if trace.is_due(time):
            trace.append([time])
    gaps = np.diff(trace.rows[:, 0])
    assert (
        50 <= len(trace.rows) <= 100 and trace.rows[-1, 0] > 195 and gaps.max() < 2.1 * gaps.min()
    )


def test_reach_with_automata_loads_neither_numba_nor_ros():
    program = (
        "import sys, arm_learning.experiments.reach.loop as m;"
        "m.ReachLoop(m.ReachSettings()).run(0.5);"
        "print({'numba', 'rclpy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
