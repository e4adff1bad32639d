"""Reading an hour of seven joints' positions, velocities and efforts at 1 kHz, in each format.

python benchmarks/logs.py [plain] [pandas] [plotjuggler] [echo] [bag]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np

from arm_learning.arm.tables.reader import read_table
from arm_learning.arm.tables.table import TableRequest

SECONDS, RATE, EPOCH = common.amount(3600, 20), 1000, 1_700_000_000
JOINTS = [f"joint_{n}" for n in range(1, 8)]
QUANTITIES = ("position", "velocity", "effort")
ONE_SECOND = np.random.default_rng(0).normal(size=(RATE, len(QUANTITIES) * len(JOINTS)))


def write_csv(folder, header, stamp, cell):
    """`stamp` formats a second and a millisecond, and `cell` a value."""
    rows = [",".join(map(cell.format, row)) + "\n" for row in ONE_SECOND.tolist()]
    with (folder / "log.csv").open("w") as stream:
        stream.write(header)
        for second in range(EPOCH, EPOCH + SECONDS):
            stream.writelines(stamp.format(second, ms) + row for ms, row in enumerate(rows))
    return folder / "log.csv"


def header(time_name, prefix=""):
    names = [f"{prefix}{joint}/{quantity}" for quantity in QUANTITIES for joint in JOINTS]
    return ",".join([time_name, *names]) + "\n"


def write_bag(folder):
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, kind = get_typestore(Stores.ROS2_JAZZY), "sensor_msgs/msg/JointState"
    with Writer(folder / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        connection = bag.add_connection("/joint_states", kind, typestore=store)
        for second in range(EPOCH, EPOCH + SECONDS):
            for ms, row in enumerate(ONE_SECOND):
                stamp = store.types["builtin_interfaces/msg/Time"](second, 10**6 * ms)
                head = store.types["std_msgs/msg/Header"](stamp, "")
                message = store.types[kind](head, JOINTS, *row.reshape(3, -1))
                bag.write(
                    connection, 10**9 * second + 10**6 * ms, store.serialize_cdr(message, kind)
                )
    return folder / "bag"


FORMATS = {
    "plain": ("CSV, 6 digits", header("time"), "{}.{:03},", "{:.6g}"),
    "pandas": ("CSV, 17 digits, as pandas writes", header("time"), "{}.{:03},", "{!r}"),
    "plotjuggler": ("PlotJuggler", header("__time", "/joint_states/"), "{}.{:03}000,", "{:.9f}"),
    "echo": ("`ros2 topic echo --csv`", "", f"{{}},{{}}000000,,{','.join(JOINTS)},", "{!r}"),
    "bag": ("MCAP bag",),
}


def write(name, folder):
    return write_bag(folder) if name == "bag" else write_csv(folder, *FORMATS[name][1:])


def read(path):
    began, cpu = time.perf_counter(), time.process_time()
    table = read_table(path, TableRequest(JOINTS, quantities=QUANTITIES[1:]))
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    assert len(table.times) == SECONDS * RATE
    np.testing.assert_allclose(table.efforts[-RATE:], ONE_SECOND[:, -len(JOINTS) :], atol=1e-5)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:.0f}"


def measure(name):
    """Writing and reading each have a new process, so that the peak memory is the reader's."""
    processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as folder, processes:
        path = processes.apply(write, (name, Path(folder)))
        size = sum(each.stat().st_size for each in Path(folder).rglob("*")) / 1e6
        return FORMATS[name][0], f"{size:.0f}", *processes.apply(read, (path,))


if __name__ == "__main__":
    common.print_table(
        f"Reading {SECONDS} s at {RATE} Hz",
        ["Format", "File MB", "Seconds", "CPU-s", "Peak MB"],
        map(measure, sys.argv[1:] or FORMATS),
    )
