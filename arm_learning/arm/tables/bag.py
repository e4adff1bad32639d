"""Reading JointState messages from a ROS bag, through the `rosbags` package."""

import contextlib
import importlib.util
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.arm.tables.table import (
    CURRENT,
    POSITION,
    JointTable,
    TableBuilder,
    TableRequest,
    choose_topic,
)
from arm_learning.settings import InputError, one_line

SUFFIXES = (".mcap", ".db3", ".bag")
JOINT_STATE = "sensor_msgs/msg/JointState"
PROBED_MESSAGES = 100  # of each topic, among which one must name the joints
BLOCK_MESSAGES = 5000
LATEST_ARRIVAL = 0.1  # [s] by which a message may be older than one that came before it


def is_bag(path: Path) -> bool:
    """A bag is the folder that `ros2 bag record` writes, or one recording."""
    return path.is_dir() or path.suffix.lower() in SUFFIXES


@contextlib.contextmanager
def open_bag(path: Path) -> Iterator[Any]:
    """A `rosbags.highlevel.AnyReader`. Damage that is met within the block raises InputError."""
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        raise InputError("it is a folder, but no bag: it lacks metadata.yaml")
    if not (path.is_dir() or path.is_file()):
        raise InputError("there is no such bag")
    if importlib.util.find_spec("rosbags") is None:
        raise InputError("reading a bag needs the package rosbags: install the extra [bags]")
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
            yield reader
    except InputError:
        raise
    except Exception as error:  # each storage format and codec raises its own
        raise InputError(f"the bag cannot be read: {one_line(error) or repr(error)}") from None


def read_bag(path: Path, request: TableRequest) -> JointTable:
    """Times are the messages' stamps, or where those are 0 the times of recording."""
    with open_bag(path) as reader:
        topic = _find_topic(reader, request)
        quantities = [POSITION, *(each for each in request.quantities if each != CURRENT)]
        builder = TableBuilder(reader.topics[topic].msgcount, len(request.joints), True, quantities)
        numbered = enumerate(_messages(reader, topic), 1)
        latest = -np.inf
        while block := list(itertools.islice(numbered, BLOCK_MESSAGES)):
            values, numbers = _read_block(block, request.joints, quantities)
            # Messages may arrive out of order; one that is no newer than the last is dropped.
            newest = np.maximum.accumulate(np.append(latest, values[:, 0]))
            is_newer = values[:, 0] > newest[:-1]
            _require_one_clock(values[:, 0] - newest[:-1], numbers)
            builder.add(values[is_newer], numbers[is_newer])
            latest = newest[-1]
    return builder.finish("message")


def _messages(reader: Any, topic: str) -> Iterator[tuple[int, Any]]:
    """Each JointState of a topic, after the time of its recording [ns]."""
    for _, recorded, data in reader.messages(reader.topics[topic].connections):
        yield recorded, reader.deserialize(data, JOINT_STATE)


def _find_topic(reader: Any, request: TableRequest) -> str:
    topics, seen = [], set()
    for topic, info in reader.topics.items():
        if info.msgtype != JOINT_STATE:
            continue
        for _, message in itertools.islice(_messages(reader, topic), PROBED_MESSAGES):
            seen.update(message.name)
            if set(request.joints) <= set(message.name):
                topics.append(topic)
                break
    if not topics:
        found = f"they name {', '.join(sorted(seen))}" if seen else "it has none"
        raise InputError(f"no JointState in it names {', '.join(request.joints)} ({found})")
    return choose_topic(topics, request.topic)


def _read_block(
    block: list[tuple[int, tuple[int, Any]]], joints: Sequence[str], quantities: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The times and values (k, 1 + quantities * joints) of the messages that name all the joints,
    and their numbers (k,)."""
    by_layout: dict[tuple[Any, ...], list[int]] = {}
    for index, (_, (_, message)) in enumerate(block):
        sizes = len(message.position), len(message.velocity), len(message.effort)
        by_layout.setdefault((sizes, *message.name), []).append(index)
    values = np.full((len(block), 1 + len(quantities) * len(joints)), np.nan)
    for (_, *names), indices in by_layout.items():
        if not set(joints) <= set(names):
            continue
        columns = [names.index(joint) for joint in joints]
        messages = [block[index][1] for index in indices]
        values[indices, 0] = [_stamp(*each) for each in messages]
        for order, quantity in enumerate(quantities):
            array = np.array([getattr(message, quantity) for _, message in messages])
            if array.shape[1] == len(names):
                start = 1 + order * len(joints)
                values[indices, start : start + len(joints)] = array[:, columns]
    values[np.isinf(values)] = np.nan
    is_whole = ~np.isnan(values[:, : 1 + len(joints)]).any(axis=1)
    return values[is_whole], np.array([number for number, _ in block])[is_whole]


def _stamp(recorded: int, message: Any) -> float:
    """[s]"""
    stamp = message.header.stamp
    return float(stamp.sec + 1e-9 * stamp.nanosec or 1e-9 * recorded)


def _require_one_clock(advances: np.ndarray, numbers: np.ndarray) -> None:
    """`advances` (k,) [s] are by how much each stamp is later than all before it."""
    jumps = np.flatnonzero(advances < -LATEST_ARRIVAL)
    if jumps.size:
        raise InputError(
            f"message {numbers[jumps[0]]}: its stamp goes back by {-advances[jumps[0]]:.3g} s, as "
            "after a restart; cut the bag there"
        )
