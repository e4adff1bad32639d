"""Motion that nobody asked for: the planner and the controller before a rude arm, in one process.

test_real_controllers.py does the same before ros2_control's own controllers.
"""

import numpy as np
import pytest

pytest.importorskip("mujoco")

from lurch_machine import OUTPUTS, run_sequences
from rude_arm import BAD_STATES, RudeArm

from arm_learning.arm.state import StateReader
from arm_learning.control.authority import Mode
from arm_learning.settings import InputError
from arm_learning.storage import save_model

SERVOS = ["trajectory", "trajectory_effort"]
WAY = np.array([0.5, -0.2, 0.3, 0.2, -0.3, 0.4])  # [rad]


def record_commands(rig):
    """A list that grows with the position that the servo commands in each cycle."""
    positions = [rig.playback.report.position]
    rig.watchers.append(lambda: positions.append(rig.playback.report.position))
    return positions


def largest_step(positions):
    """The most by which a command moves further or less far than in the cycle before [rad]."""
    return np.abs(np.diff(positions, 2, axis=0)).max()


def furthest_travel(rig, seconds):
    """Of the tool [m]."""
    places = [rig.tool]
    for _ in range(round(seconds / 0.02)):
        rig.run(0.02)
        places.append(rig.tool)
    return np.linalg.norm(places - places[0], axis=1).max()


def reaches(rig, configuration):
    rig.target = rig.arm.tip_position(configuration)
    return rig.run_until(lambda: np.linalg.norm(rig.tool - rig.target) < 0.003, 10.0)


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_drawn_sequence_makes_the_arm_lurch(output):
    run_sequences(8, (output,))


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("kind", ["zeros", "stray", "not finite"])
def test_a_state_that_the_arm_cannot_have_is_no_data_and_many_stop_it(output, kind):
    rig = RudeArm(output)
    start = rig.position
    rig.spoil_states(kind, rig.period)
    rig.run(0.3)
    assert rig.controller.mode is Mode.ACTIVE
    rig.spoil_states(kind, 0.7)
    assert "the joint states are no data" in rig.controller.authority.reason
    with pytest.raises(InputError, match="no data"):
        rig.resume()
    rig.run(0.3)
    assert np.abs(rig.position - start).max() < 1e-3
    rig.resume()
    assert reaches(rig, start + WAY)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("kind", BAD_STATES)
def test_bad_states_in_mid_move_throw_no_joint(output, kind):
    rig = RudeArm(output)
    rig.send_reference(WAY, 2.0)
    rig.run(0.8)
    assert max(rig.spoil_states(kind, 0.15), rig.run(1.5)) < 0.8


def test_a_geared_arm_that_goes_blind_in_mid_move_is_not_driven_on():
    rig = RudeArm(world={"geared": True})
    rig.send_reference(np.array([0.5, 0.5, -0.5, 0, 0, 0]), 3.0)
    rig.run(1.5)
    before = rig.tool
    assert max(rig.spoil_states("frozen", 2.0), rig.run(1.0)) < 0.6
    assert np.linalg.norm(rig.tool - before) < 0.1


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_lasting_jump_of_a_reading_moves_nothing(output):
    rig = RudeArm(output)
    rig.run(0.5)
    rig.garble = lambda stamp, names, q, v: (stamp, names, q + np.eye(6)[0] * 0.3, v)
    assert furthest_travel(rig, 3.0) < 0.002 and rig.controller.mode is not Mode.ACTIVE


def test_zeros_from_a_driver_that_is_starting_are_not_sent_to_its_servo():
    rig = RudeArm("trajectory")
    start = rig.position
    rig.start_controller()
    rig.spoil_states("zeros", 0.6)
    rig.run(1.0)
    assert rig.controller.mode is Mode.ACTIVE and np.abs(rig.position - start).max() < 1e-6


@pytest.mark.parametrize(
    ("kind", "seconds"),
    [("lost", 0.5), ("lost", 1.05), ("lost", 1.15), ("zeros", 0.45), ("stamp stands", 0.2)],
)
def test_a_stop_while_the_states_are_away_has_no_step_and_comes_in_time(kind, seconds):
    rig = RudeArm("trajectory")
    rig.planner, positions = None, record_commands(rig)
    rig.send_reference(4 * WAY, 6.0)
    rig.run(2.2)
    rig.spoil_states(kind, seconds)
    rig.controller.stop("asked", silence=0.0 if kind == "stamp stands" else seconds)
    rig.spoil_states("lost", 0.5)
    assert rig.run(1.0) < 0.01 and largest_step(positions) < 3e-3


def test_nothing_is_learned_from_another_clients_move_and_resume_moves_nothing():
    rig = RudeArm("trajectory_effort", feedforward="auto")
    rig.controller.stop("asked")
    rig.send_foreign_goal(WAY, 1.5)
    rig.run(3.0)
    assert rig.controller.mode is Mode.RELEASED and rig.model.to_save() is None
    rig.resume()
    assert furthest_travel(rig, 2.0) < 0.002 and rig.controller.mode is Mode.ACTIVE


@pytest.mark.parametrize("output", ["effort", "trajectory_effort"])
def test_a_model_that_disagrees_with_the_resting_arm_is_not_applied(tmp_path, output):
    loaded = RudeArm(output, world={"payload": 4.0}, feedforward="auto")
    for way in (WAY, -WAY, WAY, -WAY):  # both ways, to tell the payload from friction
        loaded.send_reference(way, 1.5)
        loaded.run(1.8)
    save_model(tmp_path / "model.npz", loaded.model.to_save())
    bare = RudeArm(output, load=str(tmp_path), learn=False)
    assert furthest_travel(bare, 1.5) < 0.002
    assert "where the resting arm needs" in bare.controller.learning.disagreement
    again = RudeArm(output, world={"payload": 4.0}, load=str(tmp_path), learn=False)
    again.run(1.5)
    assert np.abs(again.controller.learning.output.torque()).max() > 10.0


@pytest.mark.parametrize("reports", [True, False])
def test_another_clients_goal_is_left_alone_and_we_say_so(reports):
    rig = RudeArm("trajectory")
    rig.reports, goal = reports, rig.position + WAY
    assert reaches(rig, rig.position - 0.1)
    rig.run(1.5)
    rig.target = None
    rig.run(1.0)
    rig.send_foreign_goal(goal - rig.position, 1.5)
    rig.run(4.0)
    np.testing.assert_allclose(rig.position, goal, atol=1e-4)
    assert rig.controller.mode is Mode.RELEASED
    assert ("another client" if reports else "something else") in rig.controller.authority.reason
    with pytest.raises(InputError, match="released"):
        rig.controller.stop("asked")


@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize("jog", [0.01, 0.04])
def test_a_move_after_a_jog_starts_where_the_arm_is(reports, jog):
    rig = RudeArm("trajectory")
    rig.reports = reports
    rig.controller.stop("asked")
    rig.run(0.3)
    rig.send_foreign_goal(np.full(6, jog), 0.5)
    rig.run(1.0)
    positions = record_commands(rig)
    rig.resume()
    assert reaches(rig, rig.position + WAY) and largest_step(positions) < 5e-4


@pytest.mark.parametrize("scaling", [0.8, 0.5, 0.2])
def test_a_servo_whose_speed_is_scaled_arrives_later_with_no_step(scaling):
    rig = RudeArm("trajectory")
    rig.planner, rig.playback.scaling, goal = None, scaling, rig.position + 2 * WAY
    rig.run(0.1)
    positions = record_commands(rig)
    rig.send_reference(2 * WAY, 3.0)
    rig.run(0.9 * 3.0 / scaling)
    assert np.abs(rig.position - goal).max() > 0.002
    rig.run(0.1 * 3.0 / scaling + 0.3)
    np.testing.assert_allclose(rig.position, goal, atol=1e-4)
    assert largest_step(positions) < 1e-3 and rig.controller.mode is Mode.ACTIVE


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("after", [2.1, 2.25, 2.4, 2.7])
def test_stop_stops_a_reference_that_is_beyond_the_acceleration_limit(output, after):
    rig = RudeArm(output)
    rig.send_shaking(0, effort=1.25, duration=20.0)
    assert rig.run(after) > 0.4
    rig.controller.stop("asked")
    rig.run(np.max(rig.arm.max_speed / rig.arm.max_acceleration) + 0.2)
    assert rig.run(0.5) < 0.02


@pytest.mark.parametrize("output", SERVOS)
@pytest.mark.parametrize("after", [2.1, 2.25, 2.4])
def test_such_a_reference_also_ends_when_the_controller_dies(output, after):
    rig = RudeArm(output)
    rig.send_shaking(0, effort=1.25, duration=20.0)
    rig.run(after)
    rig.spoil_states("lost", 1.6)
    assert rig.spoil_states("lost", 0.5) < 0.02


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_stopped_goal_is_forgotten(output):
    rig = RudeArm(output)
    start = rig.position
    rig.target = rig.arm.tip_position(start + 2 * WAY)
    rig.run_until(lambda: abs(rig.position[0] - start[0]) > 0.2, 3.0)
    rig.target = None
    rig.controller.stop("asked")
    rig.run(1.0)
    rig.resume()
    rig.run(0.5)
    rig.planner.observe(rig.plant.state.time, rig.arm.tip_position(start - WAY))
    assert furthest_travel(rig, 2.0) < 0.002


@pytest.mark.parametrize("output", SERVOS)
def test_a_hold_replaces_a_stale_command_before_the_first_move(output):
    rig = RudeArm(output)
    assert rig.servo_has_our_command
    np.testing.assert_allclose(rig.controller.command.motion.goal, rig.position, atol=1e-3)


@pytest.mark.parametrize("output", OUTPUTS)
def test_one_resume_is_enough_after_a_deactivation(output):
    rig = RudeArm(output, feedforward=OUTPUTS[output])
    rig.deactivate_and_jog(WAY / 2, 1.0)
    assert rig.controller.mode is not Mode.ACTIVE and rig.model.to_save() is None
    rig.resume()
    assert furthest_travel(rig, 1.0) < 0.002 and rig.controller.mode is Mode.ACTIVE
    assert reaches(rig, rig.position + WAY)


@pytest.mark.parametrize("output", OUTPUTS)
def test_release_brakes_drops_nothing_and_sends_no_more_until_resume(output):
    rig = RudeArm(output, world={"payload": 1.0})
    rig.run(1.0)
    rig.send_reference(WAY, 2.0)
    rig.run(1.0)
    rig.release()
    rig.run(1.2)
    assert rig.controller.mode is Mode.RELEASED and furthest_travel(rig, 0.5) < 0.002
    with pytest.raises(InputError, match="released"):
        rig.send_reference(WAY, 2.0)
    rig.resume()
    assert furthest_travel(rig, 1.0) < 0.002 and rig.controller.mode is Mode.ACTIVE


def test_messages_that_each_name_some_joints_are_merged():
    arm = RudeArm("trajectory").arm
    reader, names, position = StateReader(arm), arm.joint_names, arm.home
    assert reader.read(1.0, names[:2], position[:2], [0.1, 0.2]) is None
    assert names[2] in reader.problem
    assert reader.read(1.0, ["finger"], [0.0], []) is None
    state = reader.read(1.001, names[:1:-1], position[:1:-1], [0.6, 0.5, 0.4, 0.3])
    np.testing.assert_array_equal(state.position, position)
    np.testing.assert_array_equal(state.velocity, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
