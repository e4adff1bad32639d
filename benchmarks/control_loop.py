"""The controller's speed: one step, the loop between two processes, and an hour's run.

python benchmarks/control_loop.py [step] [loop] [hour] [--seconds 60] [name:=value ...]
"""

import argparse
import os
import subprocess
import sys
import time

import common
import numpy as np
import pinocchio as pin

from arm_learning.arm.smoothing import Smoother
from arm_learning.experiments.parts import make_arm, make_controller, make_plant
from arm_learning.experiments.reach.loop import ReachLoop
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.parameters import parse_assignments

NAMESPACE = "/control_loop_benchmark"


def reach_settings(words, **values):
    return ReachSettings.from_values({"robot": "seven_axis", **values} | parse_assignments(words))


def step(options):
    """Replays the states of a real move, so that the reference is in motion throughout."""
    settings = reach_settings(options.settings, rate=1000)
    arm = make_arm(settings)
    plant, controller = make_plant(arm, settings), make_controller(arm, settings)
    states = [plant.state]
    move = Smoother(arm, plant.state.time, arm.home).move_to(-2 * arm.home, plant.state.time)
    for count in range(1500):
        states.append(plant.step(controller.step(states[-1])))
        if count == 0:
            controller.follow(move)

    def replay():
        controller = make_controller(arm, settings)
        controller.step(states[0])
        controller.follow(move)
        clock, times = time.perf_counter, []
        for state in states[1:]:
            began = clock()
            controller.step(state)
            stepped = clock()
            controller.digest()
            times.append((stepped - began, clock() - stepped))
        return np.mean(times, axis=0)

    def bare_call():
        return common.seconds_per_call(lambda: pin.rnea(model, data, q, q, q), 5000, 1)

    model, data, q = arm.model, arm.model.createData(), arm.home
    ours, after, bare = 1e6 * np.min([(*replay(), bare_call()) for _ in range(15)], axis=0)
    row = [arm.n_joints, f"{ours:.1f}", f"{bare:.2f}", f"{ours / bare:.1f}", f"{after:.0f}"]
    header = ["Joints", "Step, us", "Inverse dynamics, us", "Ratio", "Guards and learning after it"]
    common.print_table("One step", header, [row])


def echo():
    """The least that an rclpy node can do: answer each state with a command."""
    import rclpy
    from rclpy.experimental import EventsExecutor
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    from arm_learning.nodes.common.base import NEWEST

    rclpy.init()
    node, command = rclpy.create_node("echo", namespace=f"{NAMESPACE}/echo"), Float64MultiArray()
    commands = node.create_publisher(Float64MultiArray, "effort_controller/commands", 1)

    def answer(state):
        command.data = state.position
        commands.publish(command)

    node.create_subscription(JointState, "joint_states", answer, NEWEST)
    executor = EventsExecutor()
    executor.add_node(node)
    while rclpy.ok():
        executor.spin_until_future_complete(rclpy.Future(), timeout_sec=1.0)


class Driver:
    """Plays an arm at 1 kHz for the node in one namespace, and times its answers."""

    def __init__(self, node, executor, name, settings):
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Float64MultiArray
        from trajectory_msgs.msg import JointTrajectory

        self.name, self._executor, self._arm = name, executor, make_arm(settings)
        self._plant, self._rng = make_plant(self._arm, settings), np.random.default_rng(0)
        self._smoother = Smoother(self._arm, self._plant.state.time, self._arm.home)
        self._message = JointState(name=self._arm.joint_names)
        self._states = node.create_publisher(JointState, f"{name}/joint_states", 1)
        self._reference = node.create_publisher(JointTrajectory, f"{name}/reference", 1)
        node.create_subscription(
            Float64MultiArray, f"{name}/effort_controller/commands", self._on_command, 1
        )
        self._answer, self._answered = None, 0.0
        self.latencies, self.seconds = [], 0.0

    def _on_command(self, command):
        self._answered, self._answer = time.perf_counter(), command

    def exchange(self):
        from arm_learning.nodes.common.messages import doubles, to_stamp

        state, message, self._answer = self._plant.state, self._message, None
        message.header.stamp = to_stamp(state.time)
        message.position, message.velocity = doubles(state.position), doubles(state.velocity)
        sent = time.perf_counter()
        while self._answer is None:
            self._states.publish(message)
            self._executor.spin_once(0.5)
        self._plant.step(np.array(self._answer.data))
        return self._answered - sent

    def run(self, seconds):
        from arm_learning.nodes.common.messages import trajectory_message
        from arm_learning.nodes.common.pacing import Pacer

        pacer, began = Pacer(1.0), time.perf_counter()
        for count in range(round(1000 * seconds)):
            pacer.wait_until(self._plant.state.time)
            self.latencies.append(self.exchange())
            if count % 1000 == 0:
                move = self._smoother.move_to(
                    self._arm.random_configuration(self._rng), self._plant.state.time
                )
                self._reference.publish(trajectory_message(move, self._arm.joint_names))
        self.seconds += time.perf_counter() - began

    def row(self):
        latencies = 1e6 * np.array(self.latencies)
        figures = [f"{each:.0f}" for each in np.quantile(latencies, [0.5, 0.99])]
        return [
            self.name,
            f"{len(latencies) / self.seconds:.1f}",
            *figures,
            f"{np.mean(latencies > 1000):.2%}",
        ]


def loop(options):
    """The echo node runs half its time before ours and half after, so both see the same machine."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    import rclpy
    from rclpy.experimental import EventsExecutor

    ours = ["robot:=seven_axis", f"namespace:={NAMESPACE}/controller", *options.settings]
    processes = [
        subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL)
        for command in ([__file__, "echo"], ["-m", "arm_learning.nodes", "controller", *ours])
    ]
    try:
        rclpy.init()
        node, executor = rclpy.create_node("driver", namespace=NAMESPACE), EventsExecutor()
        settings = reach_settings(options.settings, rate=1000)
        bare, controller = (
            Driver(node, executor, name, settings) for name in ("echo", "controller")
        )
        executor.add_node(node)
        for driver in (bare, controller):
            driver.exchange()
            for _ in range(20):  # answers to states that were sent again while it started
                executor.spin_once(0.05)
        for driver, share in ((bare, 0.5), (controller, 1.0), (bare, 0.5)):
            driver.run(share * options.seconds)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
    header = ["Node", "Rate, Hz", "Median latency, us", "99%, us", "Over 1 ms"]
    common.print_table(
        "State to command, between two processes", header, [bare.row(), controller.row()]
    )


def hour(options):
    """The whole scenario in one process, with a new target every four seconds."""
    reach = ReachLoop(reach_settings(options.settings, targets=10_000, rate=200))
    stretch = common.amount(600.0, 6.0)  # [s]

    def rows():
        for count in range(1, 7):
            began = time.process_time()
            reach.run(stretch)
            cost = (time.process_time() - began) / (stretch / reach.plant.period)
            results = reach.record.results
            reached = f"{sum(each.reached for each in results)} of {len(results)}"
            memory = f"{common.resident_megabytes():.1f}"
            yield [f"{count * stretch / 60:g}", f"{1e6 * cost:.0f}", memory, reached]

    header = ["Simulated minutes", "All parts, us a state", "Memory, MB", "Targets reached"]
    common.print_table("An hour of reaching", header, rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seconds", type=float, default=common.amount(60.0, 4.0))
    options = parser.parse_intermixed_args()
    options.settings = [word for word in options.words if ":=" in word]
    parts = [word for word in options.words if ":=" not in word] or ["step", "loop", "hour"]
    for part in parts:
        echo() if part == "echo" else {"step": step, "loop": loop, "hour": hour}[part](options)


if __name__ == "__main__":
    main()
