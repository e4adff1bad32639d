"""Reading JointState messages from a ROS 2 bag, through the `rosbags` package."""

import contextlib
import importlib.util
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.arm.tables.joint_states import batches
from arm_learning.arm.tables.table import (
    CURRENT,
    POSITION,
    JointTable,
    TableBuilder,
    TableRequest,
    choose_topic,
)
from arm_learning.settings import InputError, one_line

SUFFIXES = (".mcap", ".db3")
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
        messages = reader.messages(reader.topics[topic].connections)
        latest, count = -np.inf, 0
        while block := list(itertools.islice(messages, BLOCK_MESSAGES)):
            values = _read_block(reader, block, request.joints, quantities)
            is_whole = np.isfinite(values[:, : 1 + len(request.joints)]).all(axis=1)
            values, numbers = values[is_whole], count + 1 + np.flatnonzero(is_whole)
            count += len(block)
            # Messages may arrive out of order; one that is no newer than the last is dropped.
            newest = np.maximum.accumulate(np.append(latest, values[:, 0]))
            is_newer = values[:, 0] > newest[:-1]
            _require_one_clock(values[:, 0] - newest[:-1], numbers)
            builder.add(values[is_newer], numbers[is_newer])
            latest = newest[-1]
            if builder.duration > request.enough:
                break
    return builder.finish("message")


def _find_topic(reader: Any, request: TableRequest) -> str:
    topics, seen = [], set()
    for topic, info in reader.topics.items():
        if info.msgtype != JOINT_STATE:
            continue
        for *_, data in itertools.islice(reader.messages(info.connections), PROBED_MESSAGES):
            message = reader.deserialize(data, JOINT_STATE)
            seen.update(message.name)
            if set(request.joints) <= set(message.name):
                topics.append(topic)
                break
    if not topics:
        found = f"they name {', '.join(sorted(seen))}" if seen else "it has none"
        raise InputError(f"no JointState in it names {', '.join(request.joints)} ({found})")
    return choose_topic(topics, request.topic)


def _read_block(
    reader: Any, block: list[tuple[Any, int, bytes]], joints: Sequence[str], quantities: list[str]
) -> np.ndarray:
    """Each message's time, then each quantity of each joint; NaN where it has none.

    `block` holds a connection, the time of recording [ns] and the serialised message.
    """
    _, recorded, messages = zip(*block, strict=True)
    times = 1e-9 * np.array(recorded)
    values = np.full((len(block), len(quantities), len(joints)), np.nan)
    for batch in batches(messages, lambda data: reader.deserialize(data, JOINT_STATE)):
        if not set(joints) <= set(batch.names):
            continue
        columns = [batch.names.index(joint) for joint in joints]
        times[batch.indices] = np.where(batch.stamps, batch.stamps, times[batch.indices])
        for order, quantity in enumerate(quantities):
            if batch.arrays[quantity].shape[1] == len(batch.names):
                values[batch.indices, order] = batch.arrays[quantity][:, columns]
    values[np.isinf(values)] = np.nan
    return np.column_stack([times, values.reshape(len(block), -1)])


def _require_one_clock(advances: np.ndarray, numbers: np.ndarray) -> None:
    """`advances` (k,) [s] are by how much each stamp is later than all before it."""
    jumps = np.flatnonzero(advances < -LATEST_ARRIVAL)
    if jumps.size:
        raise InputError(
            f"message {numbers[jumps[0]]}: its stamp goes back by {-advances[jumps[0]]:.3g} s, as "
            "after a restart; cut the bag there"
        )
