"""The track scenario: users' moves, the player, the run folder, and the nodes."""

import json
import os

import numpy as np
import pytest
import yaml
from ros_support import Peer, needs_ros, new_namespace, run_command, words
from support import BACKENDS, arm_named
from test_launch import launch, needs_launch

from arm_learning.control.controller import Stopped
from arm_learning.control.splicing import limit_violation
from arm_learning.experiments.parts import make_arm
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.scenario import lay_out, make_moves
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.planning.player import PlayerPhase
from arm_learning.runtime.model_keeper import ModelKeeper
from arm_learning.runtime.move_file import read_move
from arm_learning.runtime.status import LearningStatus
from arm_learning.settings import InputError, format_value
from arm_learning.storage import load_model

FIRST, SECOND = arm_named("planar2").joint_names
ENDLESS = {"repetitions": 100_000}  # on no machine does the run end before the test has seen enough
HEADER = f"time,{FIRST},{SECOND}\n"
WAYPOINTS = HEADER + "0,0.0,1.0\n1,0.5,0.6\n2,0.0,1.0\n"


def written(folder, text, name="move.csv"):
    (folder / name).write_bytes(text.encode())
    return str(folder / name)


def read(folder, text, name="move.csv"):
    return read_move(written(folder, text, name), arm_named("planar2"))


def test_two_waypoints_give_a_minimum_jerk_leg_and_the_way_back_is_added(tmp_path):
    settings = TrackSettings(robot="planar2", move=written(tmp_path, HEADER + "5,0,1\n7,1,1\n"))
    (move,) = make_moves(make_arm(settings), settings)
    s = np.linspace(0, 1, 9)
    assert move.sample(2 * s)[:, 0, 0] == pytest.approx(10 * s**3 - 15 * s**4 + 6 * s**5)
    assert move.goal.tolist() == [0, 1]


def test_a_rounded_recording_gives_the_smooth_motion_behind_it(tmp_path):
    times = np.arange(0, 2.001, 0.002)
    rows = "".join(f"{t:.3f},{0.5 * np.sin(np.pi * t / 2) ** 4:.4f},1\n" for t in times)
    position, _, acceleration = read(tmp_path, HEADER + rows).sample(times)[:, :, 0].T
    truth = 0.5 * np.sin(np.pi * times / 2) ** 4
    assert position == pytest.approx(truth, abs=2e-4)
    assert acceleration == pytest.approx(np.gradient(np.gradient(truth, times), times), abs=0.5)


def test_a_dwell_between_waypoints_stays_still(tmp_path):
    move = read(tmp_path, HEADER + "0,0,1\n1,0.5,1\n3,0.5,1\n4,0,1\n")
    assert move.sample(np.linspace(1, 3, 9))[:, 0, 0] == pytest.approx(0.5)


def test_a_joint_trajectory_as_ros2_echoes_it_gives_the_same_move(tmp_path):
    points = [
        {"positions": pose, "velocities": [], "time_from_start": {"sec": sec, "nanosec": 500}}
        for sec, pose in enumerate([[1.0, 0.0], [0.6, 0.5], [1.0, 0.0]])
    ]
    text = yaml.safe_dump({"joint_names": [SECOND, FIRST], "points": points}) + "---\n"
    assert read(tmp_path, text, "move.yaml").knots == pytest.approx(read(tmp_path, WAYPOINTS).knots)
    with pytest.raises(InputError, match="point 1 has 3 positions for 2 joints"):
        read(tmp_path, text.replace("- 1.0\n", "- 1.0\n  - 1.0\n"), "move.yaml")
    with pytest.raises(InputError, match="point 1: time_from_start takes sec and nanosec"):
        read(tmp_path, text.replace("nanosec", "nsec"), "move.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{FIRST},{SECOND}\n0,0\n1,1\n", "needs a time column"),
        (HEADER + "0,0,1\n90,0,90\n", f"row 3: {SECOND} must be from"),
        (HEADER + "0,0,1\n1,0,1\n1.1,1,1\n", f"row 4: {FIRST} would break its speed limit"),
        (HEADER + "0,0,1\n1,0,1\n1.2,0.1,1\n3,0.1,1\n", "row 3: .* acceleration limit"),
        (HEADER + "0,0,1\n2000,1,1\n", "row 3: a move may last 600 s"),
        (HEADER + "0,0,1\n", "at least 2 points"),
    ],
)
def test_a_bad_move_is_refused_before_anything_starts_with_its_row(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        lay_out(TrackSettings(robot="planar2", move=written(tmp_path, text)))


BALL = ("sphere 0.9 0 0 0.05",)  # where planar2's tool is when it is straight, at shoulder 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,-1,0\n2,-0.5,0\n4,0,0\n6,0.5,0\n", "row 4: forearm would come too near obstacle"),
        ("0,-1,0\n3,-1,2\n6,1,2\n9,1,0\n", "on the straight way back to its start: forearm"),
    ],
)
def test_a_move_that_hits_something_is_refused_with_the_place_and_a_way_out(
    tmp_path, rows, message
):
    values = {"robot": "planar2", "move": written(tmp_path, HEADER + rows)}
    with pytest.raises(InputError, match=f"{message}.* at .* s; .*avoid_collisions:=false"):
        lay_out(TrackSettings(**values, obstacles=BALL))
    assert "player" in lay_out(TrackSettings(**values)).nodes


def test_a_move_into_the_arm_itself_or_the_floor_is_refused(tmp_path):
    header = ",".join(["time", *arm_named("six_axis").joint_names])
    folding = written(tmp_path, f"{header}\n0,0,-1.5,1,0,0,0\n4,0,-1.5,3.1,0,0,0\n")
    with pytest.raises(InputError, match=r"row 3: \w+_link would come too near \w+_link"):
        lay_out(TrackSettings(move=folding))
    assert "player" in lay_out(TrackSettings(move=folding, avoid_collisions=False)).nodes
    with pytest.raises(InputError, match=r"generated move 1 .* too near the floor"):
        lay_out(TrackSettings(floor=0.4))


def test_the_loop_waits_for_a_stopped_controller_and_goes_on_after_resume():
    loop = TrackLoop(TrackSettings(robot="planar2", rate=250, repetitions=2))
    loop.run(1)
    loop.controller.stop("asked to")
    assert len(loop.run().errors) == 1 and loop.player.phase is PlayerPhase.WAITING
    with pytest.raises(Stopped, match="asked to"):
        loop.run_unattended()
    loop.controller.resume()
    assert len(loop.run().errors) == 2 and loop.player.phase is PlayerPhase.DONE


def test_the_arm_stays_put_if_the_way_to_the_moves_start_is_blocked(tmp_path):
    move = written(tmp_path, HEADER + "0,1,0\n2,1.5,0\n")
    values = {"robot": "planar2", "move": move, "obstacles": BALL, "repetitions": 1, "rate": 250}
    loop = TrackLoop(TrackSettings(**values, start=(-1, 0)))
    with pytest.raises(InputError, match="on the way to the move's start"):
        loop.run()
    assert loop.plant.state.position == pytest.approx([-1, 0], abs=1e-3)
    # 1 cm from the ball is within the clearance, but the way leads out of it.
    assert len(TrackLoop(TrackSettings(**values, start=(0.09, 0))).run().errors) == 1


def test_a_real_arm_needs_the_users_own_move():
    with pytest.raises(InputError, match="your own move"):
        TrackSettings(backend="external")


@pytest.mark.parametrize("robot", ["planar2", "six_axis", "seven_axis"])
@pytest.mark.parametrize("speed_scale", [1.0, 0.1])
def test_generated_moves_keep_to_the_limits(robot, speed_scale):
    settings = TrackSettings(robot=robot, moves=30, speed_scale=speed_scale)
    arm = make_arm(settings)
    assert not any(limit_violation(arm, move) for move in make_moves(arm, settings))


def test_a_status_survives_its_trip_as_text():
    status = LearningStatus(
        "auto", "a, b is blocked", "no", 1, "grew", 3, 9.5, 1e-5, 13.5, 2.5, [1.0]
    )
    text = {name: format_value(value) for name, value in status.values().items()}
    assert LearningStatus.from_text(text) == status


def test_the_reported_error_is_the_one_in_the_trace(tmp_path):
    settings = TrackSettings(robot="planar2", move=written(tmp_path, WAYPOINTS), repetitions=1)
    record = TrackLoop(settings).run()
    errors = record.trace.select("desired_") - record.trace.select("position_")
    assert record.errors == [pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.03)]


def small_run(tmp_path):
    move = written(tmp_path, WAYPOINTS)
    return {"robot": "planar2", "rate": 250, "move": move, "repetitions": 3}


def test_forgetting_twice_keeps_both_models(tmp_path):
    loop = TrackLoop(TrackSettings(**small_run(tmp_path)))
    keeper, learned = ModelKeeper(loop.model, str(tmp_path)), []
    for count in (1, 2):
        loop.run(count)
        learned.append(loop.model.to_save().arrays)
        keeper.forget()
        assert loop.model.to_save() is None
    keeper.close()
    kept = [load_model(tmp_path / name).arrays for name in ("forgotten-1.npz", "forgotten.npz")]
    np.testing.assert_equal(kept, learned)
    assert not (tmp_path / "model.npz").exists()


@needs_ros
def test_a_blocked_way_to_the_start_ends_the_run_with_one_line(tmp_path):
    move = written(tmp_path, HEADER + "0,1,0\n2,1.5,0\n")
    arguments = words(robot="planar2", move=move, obstacles=BALL, start=(-1, 0), out=tmp_path)
    with run_command("run", "track", *arguments) as run:
        assert run.wait() == 2 and run.output.count("would come too near") == 1


def errors_in(folder):
    return json.loads((folder / "summary.json").read_text())["rms_error_rad"]


@needs_ros
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_nodes_learn_as_the_seeded_loop_does(tmp_path, backend):
    values = small_run(tmp_path) | {"backend": backend}
    with run_command("run", "track", *words(**values, out=tmp_path)) as run:
        assert run.wait() == 0 and "Traceback" not in run.output and not run.family()
    errors, seeded = errors_in(tmp_path), TrackLoop(TrackSettings(**values)).run().errors
    assert errors[0] == pytest.approx(seeded[0], rel=0.1) and len(errors) == 3
    assert errors[-1] < min(2 * seeded[-1], errors[0] / 5)
    assert {"trace.csv", "report.html"} <= set(os.listdir(tmp_path))
    assert load_model(tmp_path).metadata["conditions"]["feedforward"] == "auto"


@needs_ros
def test_the_nodes_draw_both_paths(tmp_path):
    from visualization_msgs.msg import Marker, MarkerArray

    namespace = new_namespace()
    arguments = words(**small_run(tmp_path) | ENDLESS, out=tmp_path, namespace=namespace)
    with Peer(namespace) as peer, run_command("run", "track", *arguments) as run:
        arrays = peer.collect(MarkerArray, "markers", 1)

        def drawn():
            return {each.ns for a in arrays[-1:] for each in a.markers if each.action == Marker.ADD}

        peer.spin_until(lambda: {"desired path", "actual path", "arm"} <= drawn())
        assert "Traceback" not in run.output


@needs_ros
def test_ctrl_c_keeps_what_was_learned(tmp_path):
    arguments = words(**small_run(tmp_path) | ENDLESS, out=tmp_path)
    with run_command("run", "track", *arguments) as run:
        run.wait_for("repetition 1:")
        run.interrupt()
        assert run.wait() == 0
    resumed = TrackLoop(TrackSettings(**small_run(tmp_path), load=str(tmp_path))).run(1)
    assert resumed.errors[0] < errors_in(tmp_path)[0] / 3


@needs_launch
def test_track_runs_by_ros2_launch(tmp_path):
    with launch("track", **small_run(tmp_path), out=tmp_path) as run:
        assert run.wait() == 0 and not run.family()
        assert "Traceback" not in run.output and "ERROR" not in run.output
    errors = errors_in(tmp_path)
    assert errors[-1] < errors[0] / 5 and (tmp_path / "model.npz").exists()
