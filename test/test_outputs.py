"""The outputs that leave feedback to a servo, in the seeded loop."""

import dataclasses

import numpy as np
import pytest
from support import BACKENDS, arm_named, arm_values, resting, write_urdf

from arm_learning.arm.trajectory import Trajectory, at_rest
from arm_learning.cli.main import main
from arm_learning.control.splicing import limit_violation
from arm_learning.experiments.parts import make_arm, make_controller, make_learned_model, make_plant
from arm_learning.experiments.reach.loop import simulate_reach
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.runtime.findings import ControllerInfo, clock_problem, controller_problems
from arm_learning.settings import InputError
from arm_learning.storage import save_model

SERVOS = ["trajectory", "trajectory_effort"]


class Rig:
    """six_axis, 0.2 s into a move of 4 s."""

    def __init__(self, output):
        settings = ReachSettings(output=output, feedforward="none", rate=250)
        self.arm = arm = make_arm(settings)
        self.controller, self.plant = make_controller(arm, settings), make_plant(arm, settings)
        self.commands = []
        self.run(0.1)
        knots = np.array([at_rest(arm.home), at_rest(arm.home + 1.5)])
        self.move = Trajectory(self.plant.state.time + 0.05, np.array([0.0, 4.0]), knots)
        self.controller.reference.follow(self.move)
        self.run(0.25)

    def run(self, seconds, alive=True):
        for _ in range(round(seconds * 250)):
            if alive:
                self.controller.step(self.plant.state)
                self.controller.digest()
            command = self.controller.command
            if command is not None and not (self.commands and command is self.commands[-1]):
                self.commands.append(command)
            self.plant.step(command)
        return self.plant.state


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", ["planar2", "panda_moveit"])
def test_an_arm_reaches_by_positions_alone_even_without_inertias(name, backend):
    values = arm_values(name) | {"backend": backend, "output": "trajectory", "rate": 200}
    record = simulate_reach(ReachSettings(**values, targets=1, observations=60))
    assert [each.reached for each in record.results] == [True]


@pytest.mark.parametrize("output", SERVOS)
def test_commands_end_at_rest_keep_to_the_limits_and_join_without_a_jump(output):
    rig = Rig(output)
    rig.run(1.5)
    rig.controller.stop("asked")
    rig.run(1.0)
    assert len(rig.commands) > 6
    for old, new in zip(rig.commands, rig.commands[1:], strict=False):
        assert not new.motion.knots[-1, 1:].any() and not limit_violation(rig.arm, new.motion)
        arrival = new.motion.start + 0.015
        np.testing.assert_allclose(
            new.motion.at(arrival)[:2], old.motion.at(arrival)[:2], atol=1e-3
        )
        if output == "trajectory_effort":
            start, offsets = new.motion.start, new.motion.offsets
            np.testing.assert_allclose(new.effort_at(start), old.effort_at(start), atol=1e-6)
            rates = np.abs(np.diff(new.effort, axis=0)) / np.diff(offsets)[:, None]
            assert (rates <= 10.001 * rig.arm.max_torque).all()


@pytest.mark.parametrize("output", SERVOS)
def test_a_dead_controller_leaves_an_arm_that_stops_on_its_path_and_holds(output):
    rig = Rig(output)
    rig.run(0.8)
    stopped, later = rig.run(2.0, alive=False), rig.run(1.0, alive=False)
    assert np.abs(later.position - stopped.position).max() < 1e-5
    way = later.position - rig.arm.home
    assert 0.3 < way.min() < 1.2 and np.ptp(way) < 1e-3


@pytest.mark.parametrize("output", SERVOS)
def test_a_short_silence_of_the_states_does_not_interrupt_a_move(output):
    rig = Rig(output)
    rig.run(0.5, alive=False)
    np.testing.assert_allclose(rig.run(3.6).position, rig.move.goal, atol=1e-3)


def test_an_arm_that_stays_behind_is_stopped_and_its_command_comes_back_to_it():
    rig = Rig("trajectory")
    controller, (time, pose, *_) = rig.controller, rig.plant.state
    for step in range(500):
        controller.step(resting(time + step / 250, pose))
        assert np.abs(controller.command.motion.at(time + step / 250)[0] - pose).max() < 0.3
    assert "max_following_error" in controller.authority.reason
    np.testing.assert_allclose(controller.command.motion.goal, pose)


@pytest.mark.parametrize("jump", [-50.0, 50.0])
def test_a_clock_jump_drops_the_move_and_the_servo_is_told_to_brake_where_it_is(jump):
    rig = Rig("trajectory")
    time, position, *_ = rig.run(0.5)
    rig.controller.step(resting(time + jump, position))
    stop = rig.controller.command.motion
    assert stop.start == time + jump and rig.controller.reference.move is None
    assert np.abs(stop.knots[:, 0] - position).max() < 0.05 and not stop.knots[-1, 1:].any()


def test_stamps_that_come_in_steps_of_10_ms_do_not_interrupt_a_move_by_torque():
    settings = ReachSettings(robot="planar2", feedforward="none")
    arm = make_arm(settings)
    controller, plant = make_controller(arm, settings), make_plant(arm, settings)
    goal = Trajectory(1.3, np.array([1.0]), at_rest(arm.home + 0.5)[None])
    for step in range(800):
        plant.step(controller.step(plant.state._replace(time=1 + step // 5 / 100)))
        if step == 100:
            controller.reference.follow(goal)
    np.testing.assert_allclose(plant.state.position, goal.goal, atol=0.01)


@pytest.mark.parametrize("output", ["effort", *SERVOS])
def test_a_move_counts_as_whole_although_its_stamps_are_late_by_turns(output):
    rng = np.random.default_rng(0)
    settings = ReachSettings(robot="planar2", output=output, feedforward="none")
    arm, stamp = make_arm(settings), 0.0
    controller, plant = make_controller(arm, settings), make_plant(arm, settings)
    for step in range(1000):
        stamp = max(stamp, plant.state.time - plant.period * rng.integers(6))
        controller.step(plant.state._replace(time=stamp))
        plant.step(controller.command)
        if step == 100:
            knots = np.array([at_rest(arm.home), at_rest(arm.home + 0.5)])
            controller.follow(Trajectory(stamp + 0.02, np.array([0.0, 1.0]), knots))
    assert controller.learning.moves == 1


def test_ilc_pauses_for_a_stuck_joint_of_a_position_servo():
    loop = TrackLoop(TrackSettings(robot="planar2", output="trajectory", rate=100))
    while loop.controller.reference.move is None:
        loop.step()
    (time, pose, *_), reasons = loop.plant.state, set()
    for step in range(100):
        loop.controller.step(resting(time + step / 100, pose))
        loop.controller.digest()
        reasons.add(loop.controller.learning.paused)
    assert any("blocked" in each for each in reasons)


def test_ilc_corrects_the_reference_of_a_position_servo_and_forgets_on_request(tmp_path):
    settings = TrackSettings(robot="planar2", output="trajectory", rate=100, repetitions=5)
    loop = TrackLoop(settings)
    errors = loop.run(4).errors
    assert loop.model.name == "ilc" and errors[3] < errors[0] / 5
    save_model(tmp_path / "model.npz", loop.model.to_save())
    with pytest.raises(InputError, match="learned with output:=trajectory"):
        other = dataclasses.replace(settings, output="effort", plant="described", load=tmp_path)
        make_learned_model(loop.arm, other)
    loop.model.forget()
    assert loop.model.to_save() is None
    assert loop.run().errors[4] == pytest.approx(errors[0], rel=0.1)


def test_torque_is_learned_through_a_servo_that_takes_feed_forward():
    loop = TrackLoop(TrackSettings(output="trajectory_effort", rate=250, repetitions=2))
    errors = loop.run().errors
    assert errors[1] < errors[0] / 4
    assert loop.record.learning.payload_kg == pytest.approx(2.5, abs=0.25)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        *(
            ({"output": "trajectory", "feedforward": name}, "positions only; use feedforward:=ilc")
            for name in ("auto", "cmac", "feedback_error")
        ),
        ({"output": "trajectory", "feedforward": "ilc", "published": True}, "as published"),
        ({"backend": "ros2_control", "output": "trajectory_effort"}, "arm_compensates_gravity"),
        (
            {"backend": "external", "output": "trajectory_effort", "feedforward": "auto"}
            | {"arm_compensates_gravity": True},
            "set kp and kd",
        ),
        ({"trajectory_controller": "my controller"}, "must be a ROS name"),
    ],
)
def test_what_an_output_cannot_do_is_refused_with_the_fix(values, message):
    with pytest.raises(InputError, match=message):
        make_learned_model(arm_named("planar2"), ReachSettings(**values))


def test_defaults_suit_the_backend_and_the_rate():
    real = ReachSettings(backend="ros2_control")
    assert (real.output_name, real.robot) == ("trajectory", "robot_description")
    assert (real.speed_share, make_learned_model(arm_named("planar2"), real).name) == (0.25, "none")
    assert [ReachSettings(rate=rate).speed_share for rate in (50, 500)] == [0.25, 1.0]


@pytest.mark.parametrize(
    ("output", "parameters", "message"),
    [
        ("trajectory", {"joints": ["other"]}, "set base, tip or joint_prefix"),
        ("trajectory", {"interpolation_method": "none"}, "splines"),
        ("effort", {}, "needs a forward_command_controller"),
        ("trajectory_effort", {"command_interfaces": ["position"]}, "set output:=trajectory"),
        ("trajectory_effort", {"cmd_timeout": 0.2}, "cmd_timeout"),
        ("trajectory_effort", {}, "i = 0"),
    ],
)
def test_a_controller_that_does_not_fit_is_named_with_the_fix(output, parameters, message):
    arm, settings = arm_named("planar2"), ReachSettings(backend="ros2_control", output=output)
    usual = {"joints": arm.joint_names[::-1], "command_interfaces": ["effort"]}
    controller = ControllerInfo("theirs", parameters=usual | parameters)
    assert message in next(controller_problems(controller, arm, settings, learns_torque=True))


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_stamps_from_another_clock_are_noticed(use_sim_time):
    controller, now = ControllerInfo("theirs", parameters={"use_sim_time": use_sim_time}), 1.8e9
    assert bool(clock_problem(controller, 12.5, now)) != use_sim_time
    assert bool(clock_problem(controller, now - 3, now)) == use_sim_time


def test_check_names_what_a_file_lacks_and_passes_once_it_is_supplied(tmp_path, capsys):
    arm = arm_named("planar2")
    limit = f'effort="{arm.max_torque[0]:g}"'
    soft = '<safety_controller k_velocity="0"/><limit '
    robot = write_urdf(tmp_path, {limit: 'effort="0"', "<limit ": soft})
    assert main(["check", f"robot:={robot}"]) == 1
    report = capsys.readouterr().out
    assert f"needs effort limits, but {arm.joint_names[0]}" in report
    assert "output:=trajectory" in report and "k_velocity is 0" in report
    assert main(["check", f"robot:={robot}", "output:=trajectory", "noise:=0.1"]) == 0
    limits = tmp_path / "limits.yaml"
    entries = ", ".join(f"{name}: {{max_effort: 40}}" for name in arm.joint_names)
    limits.write_text(f"joint_limits: {{{entries}}}")
    assert main(["check", f"robot:={robot}", f"joint_limits:={limits}"]) == 0
