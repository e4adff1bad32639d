"""How long a user waits: for an arm to move, for training to begin, and for a sweep on two workers.

python benchmarks/start_up.py [motion] [training] [sweep]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common

ROUNDS = common.amount(5, 1)


def start(folder, *words):
    command = [sys.executable, "-m", "arm_learning", *words, f"out:={folder}"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def until(condition, words):
    """Seconds from the command until `condition(its folder)`; then it is stopped."""
    with tempfile.TemporaryDirectory() as folder:
        began, process = time.perf_counter(), start(folder, *words)
        while not condition(Path(folder)):
            assert process.poll() is None, f"{words} ended first"
        seconds = time.perf_counter() - began
        process.terminate()
        process.wait()
    return seconds


def spread(times):
    return f"{statistics.median(times):.2f} ({max(times):.2f})"


def motion():
    """By the stamp of the planner's latched status, since DDS can take seconds to discover a
    watcher. The move is slow, so that the status still stands by then."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    import rclpy
    from diagnostic_msgs.msg import DiagnosticArray

    from arm_learning.nodes.common.base import STATUS_HISTORY

    def one_round(namespace):
        node, stamps = rclpy.create_node("watcher", namespace=namespace), []

        def hear(news):
            if (news.status[0].name, news.status[0].message) == ("planner", "moving"):
                stamps.append(news.header.stamp.sec + 1e-9 * news.header.stamp.nanosec)

        def moves(_):
            rclpy.spin_once(node, timeout_sec=0.1)
            return stamps

        node.create_subscription(DiagnosticArray, "status", hear, STATUS_HISTORY)
        began = time.time()
        until(moves, ["run", "reach", "speed_scale:=0.1", f"namespace:={namespace}"])
        node.destroy_node()
        return stamps[0] - began

    rclpy.init()
    times = [one_round(f"/start_up_{count}") for count in range(ROUNDS)]
    rows = [["`run reach`, until the arm sets off", spread(times)]]
    common.print_table("Start-up", ["Command", "Seconds: median (worst)"], rows)


def training():
    def is_learning(folder):
        time.sleep(0.01)
        return (folder / "model.npz").exists()  # with the untrained snapshot, just before

    def row(task):
        times = [until(is_learning, ["train", task]) for _ in range(1 + ROUNDS)]
        return f"`train {task}`, until it learns", spread(times[1:])  # the first may compile

    tasks = ("CartPole-v1", "Reach-v0", "OctopusTip-v0", "OctopusAnyGoal-v0", "OctopusFetch-v0")
    common.print_table("Start-up", ["Command", "Seconds: median (worst)"], map(row, tasks))


def sweep():
    seeds = list(range(common.amount(8, 2)))

    def seconds(workers):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            code = start(folder, "sweep", "track", f"seed:={seeds}", f"workers:={workers}").wait()
            assert code == 0
            return time.perf_counter() - began

    one, two = seconds(1), seconds(2)
    header = ["Sweep", "One worker, s", "Two, s", "Ratio"]
    rows = [[f"`track`, {len(seeds)} seeds", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"]]
    common.print_table("From the command to its report", header, rows)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (motion, training, sweep)}
    for name in sys.argv[1:] or parts:
        parts[name]()
