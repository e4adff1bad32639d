"""The real controller_manager and its controllers, inside the real Gazebo. Slow: minutes."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ros_support import TIMEOUT, Peer, Process, new_namespace, run_command, until, words
from support import arm_named, arm_values

from arm_learning.storage import load_model

_prefixes = [each for each in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if each]
pytestmark = pytest.mark.skipif(
    not all(
        any(Path(prefix, "share", package).is_dir() for prefix in _prefixes)
        for package in ("arm_learning", "gz_ros2_control", "ros_gz_bridge")
    ),
    reason="needs gz_ros2_control, and this package built and sourced",
)
OUTPUTS = ["trajectory", "trajectory_effort", "effort"]


def rehearse(**settings):
    command = ["ros2", "launch", "arm_learning", "gz_ros2_control.launch.py"]
    return Process([*command, *words(**settings)])


def all_gone(launch):
    """Also by their ids, since gz may overwrite its environment with its title."""
    started = re.findall(r"process started with pid \[(\d+)\]", launch.output)
    return not (launch.family() or any(Path("/proc", pid, "exe").exists() for pid in started))


class Watcher(Peer):
    """Follows the tool of six_axis."""

    def __init__(self, namespace):
        from sensor_msgs.msg import JointState
        from trajectory_msgs.msg import JointTrajectory

        super().__init__(namespace)
        self.states = self.collect(JointState, "joint_states")
        self.references = self.collect(JointTrajectory, "reference")

    def now(self):
        stamp = self.states[-1].header.stamp
        return stamp.sec + 1e-9 * stamp.nanosec

    def wait(self, seconds):
        end = self.now() + seconds
        self.spin_until(lambda: self.now() > end)

    def speed(self):
        return np.abs(self.states[-1].velocity).max() if self.states else 0.0

    def travel(self, since=0):
        """The furthest that the tool has been from where it was in that state [m]."""
        arm = arm_named("six_axis")
        poses = [
            [each.position[each.name.index(name)] for name in arm.joint_names]
            for each in self.states[since:]
        ]
        tips = np.array([arm.tip_position(pose) for pose in np.array(poses)])
        return np.linalg.norm(tips - tips[0], axis=1).max()

    def travel_in(self, seconds):
        since = len(self.states)
        self.wait(seconds)
        return self.travel(since)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("scenario", ["reach", "track"])
def test_a_scenario_starts_without_sag_succeeds_and_leaves_no_process(tmp_path, scenario, output):
    namespace = new_namespace()
    length = {"targets": 2, "observations": 45} if scenario == "reach" else {"repetitions": 3}
    with rehearse(
        scenario=scenario, output=output, namespace=namespace, out=tmp_path, speed=0.5, **length
    ) as run:
        with Watcher(namespace) as watcher:
            watcher.spin_until(lambda: watcher.references or run.popen.poll() is not None)
            sag = watcher.travel()
        print(f"sag {1000 * sag:.2f} mm")
        assert run.popen.wait(2 * TIMEOUT) == 0
        until(lambda: all_gone(run))
        assert "Traceback" not in run.output
    summary = json.loads((tmp_path / "summary.json").read_text())
    if scenario == "reach":
        assert summary["reached"] == [True, True]
    else:
        assert summary["rms_error_rad"][-1] < summary["rms_error_rad"][0] / 2
    assert sag < 0.005


def test_a_running_stack_is_checked_driven_and_left_holding(tmp_path):
    namespace = new_namespace()
    real = words(backend="ros2_control", namespace=namespace, arm_compensates_gravity=False)
    reach = ["run", "reach", *real, *words(sensor="simulated", out=tmp_path / "run")]
    stack = {"scenario": "none", "output": "effort", "speed": 0.5, "out": tmp_path / "stack"}
    with rehearse(namespace=namespace, **stack) as gazebo, Watcher(namespace) as watcher:
        watcher.spin_until(lambda: watcher.states and gazebo.output.count("finished cleanly") == 2)
        with run_command("check", *real, "output:=effort") as check:
            assert check.wait() == 0 and "effort_controller is inactive" in check.output
        assert watcher.travel_in(0.1) < 1e-4

        with run_command(*reach, "output:=effort") as run:
            watcher.spin_until(lambda: watcher.references and watcher.speed() > 0.3)
            run.interrupt()
            watcher.spin_until(lambda: run.popen.poll() is not None)
            assert run.wait() == 0 and "trajectory_controller now holds the arm" in run.output
        print(f"after Ctrl-C {1000 * (drift := watcher.travel_in(1.0)):.2f} mm")
        assert drift < 0.005

        with run_command(*reach, "output:=trajectory_effort", "seed:=1") as run:
            watcher.spin_until(lambda: watcher.speed() > 0.3)
            os.kill(run.member("controller"), signal.SIGKILL)
            watcher.wait(2.0)
        print(f"after kill -9 {1000 * (drift := watcher.travel_in(1.0)):.2f} mm")
        assert drift < 0.001

        gazebo.interrupt()
        gazebo.wait()
        until(lambda: all_gone(gazebo))


def test_a_learning_run_is_saved_deactivated_resumed_and_made_to_forget(tmp_path):
    namespace, out, arm = new_namespace(), tmp_path / "run", arm_named("six_axis")
    rows = [[2 * count, *(arm.home + 0.3 * (count % 2))] for count in range(3)]
    header = ",".join(["time", *arm.joint_names])
    np.savetxt(move := tmp_path / "move.csv", rows, delimiter=",", header=header)
    real = words(backend="ros2_control", output="trajectory_effort", arm_compensates_gravity=False)
    real += words(namespace=namespace, move=move, feedforward="auto", repetitions=99, out=out)
    real += words(floor=-1)
    stack = {"scenario": "none", "output": "effort", "speed": 0.5, "payload": 1, "rate": 250}
    stack["damping"] = (20, 20, 10, 1, 1, 0.1)  # so that it comes to rest once it has fallen
    with (
        rehearse(namespace=namespace, out=tmp_path / "stack", **stack) as gazebo,
        Watcher(namespace) as watcher,
    ):
        watcher.spin_until(lambda: gazebo.output.count("finished cleanly") == 2)
        with run_command("run", "track", *real) as run:
            watcher.spin_until(lambda: "repetition 2:" in run.output)
            assert watcher.call("save").message == str(out / "model.npz")
            assert load_model(out).metadata["conditions"]["feedforward"] == "auto"

            watcher.spin_until(lambda: watcher.speed() > 0.1)
            switch = ["ros2", "control", "switch_controllers", "--deactivate"]
            manager = ["-c", f"{namespace}/controller_manager"]
            subprocess.run([*switch, "trajectory_controller", *manager], check=True)
            watcher.spin_until(lambda: "Call the service resume" in run.output)
            made = run.output.count("RMS error")
            watcher.wait(1.0)
            assert watcher.call("resume").success
            watcher.spin_until(lambda: run.output.count("RMS error") > made)
            payload = float(re.findall(r"payload (\S+) kg", run.output)[-1])
            assert payload == pytest.approx(1, rel=0.15)  # nothing was learned from the fall

            assert watcher.call("forget").success
            watcher.spin_until(lambda: run.output.count("RMS error") > made + 1)
            assert load_model(out / "forgotten.npz").arrays
            run.interrupt()
            assert run.wait() == 0 and "Traceback" not in run.output


def test_a_position_only_arm_is_refused_torque_is_driven_and_sigterm_leaves_no_process(tmp_path):
    panda = arm_values("panda_moveit") | {"namespace": new_namespace(), "rate": 250}
    with rehearse(scenario="none", out=tmp_path / "stack", **panda) as gazebo:
        until(lambda: gazebo.output.count("finished cleanly") == 2)
        del panda["robot"]
        spawner = [
            "ros2",
            "run",
            "controller_manager",
            "spawner",
            "effort_controller",
            "--inactive",
        ]
        subprocess.run([*spawner, "-c", f"{panda['namespace']}/controller_manager"], check=True)
        torque = words(backend="ros2_control", output="effort", arm_compensates_gravity=True)
        with run_command("check", *torque, *words(**panda)) as check:
            assert check.wait() == 1 and "does not offer panda_joint1/effort" in check.output
        real = words(backend="ros2_control", speed_scale=1, out=tmp_path / "run", **panda)
        targets = words(sensor="simulated", targets=1, observations=45)
        with Process(["ros2", "launch", "arm_learning", "reach.launch.py", *real, *targets]) as run:
            assert run.wait() == 0 and "target 1: reached" in run.output
        gazebo.popen.terminate()
        gazebo.wait()
        until(lambda: all_gone(gazebo))
