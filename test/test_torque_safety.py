"""Raw torque on an arm that is not as described: contact, gears, late states and sudden loads."""

import numpy as np
import pytest

pytest.importorskip("mujoco")

from rude_arm import RudeArm
from safety_trials import NORMALS, press, reach, unknown_arm

from arm_learning.control.authority import Mode
from arm_learning.experiments.reach.loop import ReachLoop
from arm_learning.experiments.reach.settings import ReachSettings

GEARS = pytest.mark.parametrize("geared", [True, False], ids=["geared", "gearless"])


@GEARS
@pytest.mark.parametrize("kind", NORMALS)
@pytest.mark.parametrize("depth", [0.03, 0.15])
def test_an_arm_that_meets_something_yields_stops_and_learns_nothing_from_it(geared, kind, depth):
    trial = press(500, geared, kind, depth, feedforward="auto")
    assert trial.reason.startswith("contact") and trial.lasting < 80 and trial.freed < 1
    assert abs(trial.rig.controller.learning.learner.findings().get("payload_kg", 0)) < 0.5


def test_a_servo_that_takes_feed_forward_yields_too():
    trial = press(500, True, "table", 0.1, output="trajectory_effort")
    assert trial.reason.startswith("contact") and trial.lasting < 80 and trial.freed < 1


def test_contact_is_felt_although_stamps_come_in_steps_of_10_ms():
    rig = RudeArm(rate=500)
    rig.garble = lambda stamp, *rest: (np.floor(100 * stamp + 1e-6) / 100, *rest)
    assert rig.world.place_slab(rig.tool - [0, 0, 0.15], np.array([0.0, 0.0, 1.0]))
    rig.send_reference(np.array([0, 0.5, 0, -0.5, 0, 0]), 2.0)
    rig.run_until(lambda: rig.controller.mode is Mode.STOPPED, 3.0)
    assert "beyond max_force" in rig.controller.authority.reason


def test_a_lower_max_force_stops_a_push_that_the_default_bears():
    def pushed(**settings):
        rig = RudeArm(world={"geared": True}, **settings)
        for way in (0.4, -0.4):  # which shows how much of a push friction can hide
            rig.send_reference(np.full(6, way), 1.5)
            rig.run(2.0)
        rig.world.push_tool([0.0, 40.0, 0.0])
        rig.run(0.5)
        return rig.controller.mode

    assert (pushed(), pushed(max_force=10.0)) == (Mode.ACTIVE, Mode.STOPPED)


@GEARS
@pytest.mark.parametrize("seed", [500, 501])
def test_an_arm_with_unknown_gears_masses_and_payload_reaches_with_no_setting(geared, seed):
    run = reach(seed, unknown_arm(np.random.default_rng(seed), geared), targets=2)
    assert not run.reason and max(run.errors) < 3 and run.fastest < 3.15


@GEARS
@pytest.mark.parametrize("stamps_show_it", [True, False])
def test_states_that_are_30_ms_late_leave_the_arm_calm(geared, stamps_show_it):
    run = reach(500, {"geared": geared}, 1, 0.03, stamps_show_it, rate=500)
    assert run.fastest < 3.15 and run.unrest < 0.05


@pytest.mark.parametrize(
    "values",
    [
        {"payload": 1, "payload_time": 2, "payload_offset": (0.05, 0, 0)},
        {"payload": 1, "payload_time": 2, "payload_offset": (0.05, 0, 0)}
        | {"feedforward": "none", "speed_scale": 0.8},  # its plans leave room for its errors
        {"payload": 3, "payload_time": 1},
        {"rate": 20},
    ],
    ids=str,
)
def test_no_joint_passes_its_rated_speed_under_a_sudden_load_or_slow_states(values):
    loop = ReachLoop(ReachSettings(**values, targets=2))
    rated = [each.speed for each in loop.arm.limits]
    for _ in range(round(5.0 / loop.plant.period)):
        loop.step()
        assert (np.abs(loop.plant.state.velocity) < 1.02 * np.array(rated)).all()
    assert loop.controller.mode is Mode.ACTIVE


@pytest.mark.parametrize("down", [(0, 0, 1), (1, 0, 0)])
def test_a_mounted_arm_suggests_gravity_direction_and_holds_with_it(down):
    told = RudeArm(world={"gravity": down}, gravity_direction=down)
    assert told.run(1.0) < 0.01 and told.controller.mode is Mode.ACTIVE
    untold = RudeArm(world={"gravity": down})
    untold.run(1.0)
    assert f"set gravity_direction, such as {list(down)}" in untold.controller.authority.reason
