"""The real `ros2 launch` and `ros2 run`, on a package that colcon has built and that is sourced."""

import json
import pty
import signal
import time
from pathlib import Path

import pytest
from ros_support import Process, needs_launch, new_namespace, until, words
from support import BACKENDS, arm_values

from arm_learning.nodes.registry import NODES


def launch(scenario, **settings):
    return Process(["ros2", "launch", "arm_learning", f"{scenario}.launch.py", *words(**settings)])


def test_each_node_has_an_executable():
    assert {each.name for each in (Path(__file__).parents[1] / "libexec").glob("[!.]*")} == set(
        NODES
    )


@needs_launch
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "name", ["planar2", "six_axis", "seven_axis", "ur5_erd", "panda_erd", "iiwa14_drake"]
)
def test_a_finished_scenario_ends_the_launch(tmp_path, backend, name):
    with launch(
        "reach", **arm_values(name), backend=backend, targets=2, observations=50, out=tmp_path
    ) as run:
        assert run.wait() == 0 and not run.family()
        assert "robot_state_publisher" in run.output
        assert "Traceback" not in run.output and "ERROR" not in run.output
    assert json.loads((tmp_path / "summary.json").read_text())["reached"] == [True, True]


@needs_launch
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_report_and_no_process(tmp_path, number):
    with launch("reach", targets=0, out=tmp_path) as run:
        run.wait_for("from target 1")
        run.interrupt() if number == signal.SIGINT else run.popen.terminate()
        run.wait()
        until(lambda: not run.family())
        assert "Traceback" not in run.output
    assert (tmp_path / "report.html").exists()


@needs_launch
@pytest.mark.parametrize("started", range(1, 6))
def test_ctrl_c_at_a_terminal_while_processes_start_ends_them_all(tmp_path, started):
    _, terminal = pty.openpty()
    command = ["ros2", "launch", "arm_learning", "reach.launch.py", *words(targets=0, out=tmp_path)]
    with Process(command, stdin=terminal) as run:
        children = Path(f"/proc/{run.popen.pid}/task/{run.popen.pid}/children")
        until(lambda: len(children.read_text().split()) >= started, lambda: time.sleep(0.0005))
        run.interrupt()
        run.interrupt()
        run.wait()
        assert not run.family() and "failed to terminate" not in run.output


@needs_launch
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nosie": 1}, "did you mean noise"),
        ({"noise": 2}, "noise must be a number from 0 to 1"),
        ({"tip": "hand"}, "unknown tip link 'hand'"),
        (
            {"robot": "planar2", "target": (2, 0, 0), "targets": 1, "observations": 30},
            "goal missed",
        ),
    ],
)
def test_bad_input_or_a_miss_fails_the_launch(tmp_path, settings, message):
    with launch("reach", out=tmp_path, **settings) as run:
        assert run.wait() == 1 and not run.family()
        assert message in run.output and "Traceback" not in run.output


@needs_launch
def test_ros2_run_starts_a_node():
    namespace = new_namespace()
    with Process(["ros2", "run", "arm_learning", "controller", f"namespace:={namespace}"]) as run:
        run.wait_for(f"waiting for {namespace}/joint_states")
        run.interrupt()
        assert run.wait() == 0
