"""Tables of joint data: CSV files as each program writes them, and bags."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ros_support import needs_ros

from arm_learning import user_files
from arm_learning.arm.tables import csv_file, table
from arm_learning.arm.tables.joint_states import batches
from arm_learning.arm.tables.reader import read_table
from arm_learning.arm.tables.table import TableRequest
from arm_learning.settings import InputError
from arm_learning.user_files import reading

JOINTS = ["shoulder", "elbow"]
FULL = TableRequest(JOINTS, quantities=("velocity", "effort", "current"))
TIMES, POSITIONS = [0.0, 1.5, 3.0], [[0.0, 1.0], [-0.5, 0.625], [0.25, 1.0]]
HEADER, BODY = "time,shoulder,elbow\n", "0,0.0,1.0\n1.5,-0.5,0.625\n3,0.25,1.0\n"
CLEAN = HEADER + BODY
EPOCH = 1_700_000_000


def rows(template, angle=1.0, time=1.0):
    return "".join(
        template.format(t=t * time, a=a * angle, b=b * angle, n=n) + "\n"
        for n, (t, (a, b)) in enumerate(zip(TIMES, POSITIONS, strict=True))
    )


def read(folder, text, request=FULL, encoding="utf-8"):
    (folder / "log.csv").write_bytes(text.encode(encoding))
    return read_file(folder / "log.csv", request)


def read_file(file, request=FULL):
    with reading("log", file) as path:
        return read_table(path, request)


def assert_is_the_clean_table(found):
    np.testing.assert_allclose(found.times - found.times[0], TIMES, atol=1e-6)
    np.testing.assert_allclose(found.positions, POSITIONS, atol=1e-12)


DEGREES = rows("{t},{a},{b}", angle=180 / math.pi)
ECHO = rows(f"{EPOCH},{{t:.0f}},,elbow,grip,shoulder,{{b}},0.1,{{a}},,", time=1e9)
SAVED = {
    "no last newline": CLEAN.rstrip(),
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEADER + rows('"{t}","{a}","{b}"').replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "# time shoulder elbow\n" + rows("{t:6}  {a:8}  {b:8} "),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# " + CLEAN + "# the end\n",
    "blank rows": "My move\n\n" + CLEAN.replace(",", ", ").replace("\n3", "\n,,\n3") + "\n,,\n",
    "a joint in the title": "shoulder; then elbow; slowly\nJoints,shoulder,elbow\n" + CLEAN,
    "a note on two lines": "time,shoulder,elbow,note\n" + rows('{t},{a},{b},"up,\nthen down"'),
    "other order": "Elbow,gripper,Time,SHOULDER\n" + rows("{b},open #1,{t},{a}"),
    "pandas' index": "," + HEADER + rows("{n},{t},{a},{b}"),
    "pandas' durations": HEADER + rows("0 days 00:00:{t:09.6f},{a},{b}"),
    "pandas' dates": HEADER + rows("2026-03-01 12:00:{t:06.3f}+00:00,{a},{b}"),
    "Excel's clock": HEADER + rows("00:{t:04.1f},{a},{b}"),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "a row twice": CLEAN + "3,0.25,1.0\n",
    "units": "time (s),shoulder [deg],elbow (Degrees)\n" + DEGREES,
    "units among spaces": "time [s] shoulder (in deg) elbow (deg)\n" + DEGREES.replace(",", " "),
    "a row of units among spaces": (HEADER + "[s],[deg],[deg]\n" + DEGREES).replace(",", " "),
    "unit suffixes": "time_ms,shoulder_mrad,position_elbow / mrad\n"
    + rows("{t},{a},{b}", 1e3, 1e3),
    "a row of units": HEADER + "s,deg,[deg]\n" + DEGREES,
    "a rule below the header": HEADER + "-,---,-\n" + BODY,
    "a unit on a second line": 'time,"shoulder\n[deg]","elbow\n[deg]"\n' + DEGREES,
    "a trace": "time_s,desired_shoulder,position_shoulder,position_elbow\n" + rows("{t},9,{a},{b}"),
    "PlotJuggler": (
        "__time,/joint_states/elbow/position,/joint_states/shoulder/position,/wrench/force/x\n"
        + rows("{t},{b},{a},\n{t}1,,,4.0")
    ),
    "PlotJuggler with two topics": (
        "__time,/goal/elbow/position,/goal/shoulder/position,/joint_states/elbow/position,"
        "/joint_states/shoulder/position\n" + rows("{t},7,7,{b},{a}")
    ),
    "ros2 topic echo": ECHO,
    "echo among other messages": "WARNING: topic [/joint_states] does not appear to be published\n"
    + ECHO.replace("\n", f"\n{EPOCH},5,hand,finger,0.1,,\nA message was lost!!!\n"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("block", [7, csv_file.BLOCK_CHARACTERS])
def test_a_table_as_people_save_it_is_the_clean_one(tmp_path, monkeypatch, text, block):
    monkeypatch.setattr(csv_file, "BLOCK_CHARACTERS", block)
    assert_is_the_clean_table(read(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_each_of_excels_encodings_is_read(tmp_path, encoding):
    text = "time [µs],épaule [°],elbow (°)\n" + rows("{t},{a},{b}", 180 / math.pi, 1e6)
    request = TableRequest(["épaule", "elbow"])
    assert_is_the_clean_table(read(tmp_path, text.replace("\n", "\r\n"), request, encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("size", range(40, 44))
def test_a_character_across_the_samples_end_keeps_the_encoding(
    tmp_path, monkeypatch, encoding, size
):
    monkeypatch.setattr(user_files, "SAMPLE_BYTES", 2 * size)
    text = "time,shoulder [°],elbow [°]\n# " + "肘" * 40 + "\n" + DEGREES
    assert_is_the_clean_table(read(tmp_path, text, encoding=encoding))


def test_an_empty_file_costs_one_line(tmp_path, caplog):
    with pytest.raises(InputError, match="needs a header row"):
        read(tmp_path, "")
    assert not caplog.records


def test_each_quantity_and_extra_comes_in_si_units(tmp_path):
    text = (
        "rail [mm],rail [mm/s],force_rail,rail/current (mA),"
        "elbow,elbow vel [rpm],elbow/effort [Nm],elbow/current,x [cm],qw\n"
        "250,100,7,500,1,60,3,2,12,1\n500,,8,500,2,30,4,2,,1\n"
    )
    extras = {"x": "m", "y": "m", "qw": ""}
    found = read(tmp_path, text, TableRequest(["rail", "elbow"], ["rail"], FULL.quantities, extras))
    assert found.times is None and set(found.extras) == {"x", "qw"}
    np.testing.assert_allclose(found.positions, [[0.25, 1], [0.5, 2]])
    np.testing.assert_allclose(found.velocities, [[0.1, 2 * np.pi], [np.nan, np.pi]])
    np.testing.assert_allclose(found.efforts, [[7, 3], [8, 4]])
    np.testing.assert_allclose(found.currents, [[0.5, 2], [0.5, 2]])
    np.testing.assert_allclose(found.extras["x"], [0.12, np.nan])


def test_an_echo_gives_the_arrays_that_the_driver_fills(tmp_path):
    found = read(tmp_path, "1,0,base,elbow,shoulder,1,2,,5,6\n2,0,base,elbow,shoulder,3,4,,7,8\n")
    assert found.velocities is None and found.efforts.tolist() == [[6, 5], [8, 7]]
    assert read(tmp_path, "1,0,,elbow,shoulder,1,2,3,4,nan,nan\n").efforts is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,shoulder\n0,0\n", "row 1 lacks elbow"),
        ("time,shoulder,elbow,elbow [deg]\n", "row 1 names elbow twice"),
        ("time,shoulder,elbow [ticks]\n", r"not known for 'elbow \[ticks\]'; choose from rad"),
        ("time,shoulder,elbow [mm]\n", "not known"),
        ("time [h],shoulder,elbow\n", "not known .* choose from s, sec, "),
        ("time,shoulder,elbow,elbow/effort\n", "the effort of some joints, but not shoulder"),
        ("t,/a/shoulder/pos,/a/elbow/pos,/b/shoulder/pos,/b/elbow/pos\n", "/a, /b; .*joint_states"),
        (HEADER + "0,0,1\n2,0,1\n1,0,1\n", "row 4: times must increase"),
        (HEADER + "0,0,1\n0,0,2\n", "row 3: times must increase"),
        (HEADER + "0,0,1\n\n1,0,oops\n", "row 4: elbow must be a number, got 'oops'"),
        (HEADER + "0,0,1\n1,nan,1\n", "row 3: shoulder must be a number"),
        (HEADER + "0,0,1\n1,1e999,1\n", "row 3: shoulder must be a number"),
        (HEADER + "0,0,1\n1,0,1#2\n", "row 3: elbow must be a number"),
        (HEADER + "0,0,1\n#N/A,0,1\n2,0,1\n", "row 3: time must be a number"),
        (HEADER + "0,0,1\n1,0\n", "row 3: elbow must be a number"),
        (HEADER + "0,0,1\n1,,\n2,0,1\n", "row 3: shoulder must be a number, got ''"),
        (HEADER + "0,0,1\n1,0,5,1\n", "row 3 has 4 cells"),
        ("time [min],shoulder,elbow\n1e308,0,1\n", "row 2: time .* must be a number"),
        ("time;shoulder;elbow\n1.234,5;0;1\n", "row 2: time must be a number"),
        (ECHO + f"{EPOCH + 9},0,,shoulder,elbow,0,1,,\n", "row 4 does not list the joints as"),
        (BODY, "needs a header row"),
        ("", "needs a header row"),
        ("PK\3\4\0\0", "not text"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"^log .*log\.csv: .*{message}"):
        read(tmp_path, text)


def test_what_is_past_a_limit_or_endless_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(csv_file.MAX_FILE_BYTES + 1)
    monkeypatch.setattr(table, "MAX_VALUES", 100)
    (tmp_path / "long.csv").write_text(HEADER + "never,parsed,\n" * 40)
    for file, message in (
        (tmp_path / "huge.csv", "larger than the limit of 2500 MB"),
        (tmp_path / "long.csv", "the limit is 100 values"),
        ("/dev/zero", "not a regular file"),
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "no bag"),
    ):
        with pytest.raises(InputError, match=message):
            read_file(file)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 2), min_size=1, max_size=6),
    st.sampled_from(",;\t| "),
    st.sampled_from(["{!r}", '"{!r}"', " {!r}"]),
)
def test_numbers_come_back_exactly(tmp_path_factory, positions, delimiter, cell):
    lines = [delimiter.join(map(cell.format, [n, *row])) for n, row in enumerate(positions)]
    text = HEADER.replace(",", delimiter) + "\n".join(lines)
    found = read(tmp_path_factory.mktemp("table"), text)
    np.testing.assert_array_equal(found.positions, positions)


def write_bag(folder, messages, storage="MCAP"):
    """Each message is (topic, stamp [s], names, positions, efforts)."""
    rosbag2 = pytest.importorskip("rosbags.rosbag2")
    typesys = pytest.importorskip("rosbags.typesys")
    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    kind, types = "sensor_msgs/msg/JointState", store.types
    with rosbag2.Writer(folder, version=9, storage_plugin=rosbag2.StoragePlugin[storage]) as bag:
        topics = sorted({each[0] for each in messages})
        connections = {each: bag.add_connection(each, kind, typestore=store) for each in topics}
        for count, (topic, time, names, positions, efforts) in enumerate(messages):
            stamp = types["builtin_interfaces/msg/Time"](int(time), round(time % 1 * 1e9))
            arrays = (np.array(each, dtype=float) for each in (positions, [], efforts))
            message = types[kind](types["std_msgs/msg/Header"](stamp, ""), names, *arrays)
            bag.write(connections[topic], 10**9 * (1 + count), store.serialize_cdr(message, kind))
    return folder


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_is_read_by_stamp_and_by_name(tmp_path, storage):
    messages = []
    for time, (shoulder, elbow) in zip(EPOCH + np.array(TIMES), POSITIONS, strict=True):
        names, values = (JOINTS, [shoulder, elbow]) if shoulder else (JOINTS[::-1], [elbow, 0])
        messages += [
            ("/joint_states", time, ["finger"], [0.02], []),
            ("/joint_states", time, names, values, 2 * np.array(values)),
            ("/joint_states", time - 0.01, names, [9, 9], []),  # it arrived late
            ("/commands", time, JOINTS, [7, 7], []),
        ]
    bag = write_bag(tmp_path / "bag", messages, storage)
    for path in (bag, *bag.glob("bag*")):
        found = read_file(path)
        assert_is_the_clean_table(found)
        assert found.velocities is None and found.place(1) == "message 5"
        np.testing.assert_allclose(found.efforts, 2 * np.array(POSITIONS))
    assert (read_file(bag, TableRequest(JOINTS, topic="commands")).positions == 7).all()
    with pytest.raises(InputError, match="/commands, /joint_states; choose one"):
        read_file(bag, TableRequest(JOINTS, topic="states"))
    with pytest.raises(InputError, match=r"names wrist \(they name elbow, finger, shoulder\)"):
        read_file(bag, TableRequest(["wrist"]))
    (recording,) = bag.glob("bag*")
    recording.write_bytes(recording.read_bytes()[:300])
    with pytest.raises(InputError, match="the bag cannot be read"):
        read_file(bag)


@needs_ros
def test_messages_that_rclpy_serialises_are_sliced_to_their_own_values():
    from rclpy.serialization import deserialize_message, serialize_message
    from sensor_msgs.msg import JointState

    rng, sent = np.random.default_rng(0), []
    for _ in range(60):
        names = ["é" * rng.integers(3) + "j" * rng.integers(4) for _ in range(rng.integers(4))]
        frame, is_filled = "f" * rng.integers(5), rng.random(3) < 0.7
        for _ in range(3):
            position, velocity, effort = (rng.random(len(names) * n).tolist() for n in is_filled)
            message = JointState(name=names, position=position, velocity=velocity, effort=effort)
            message.header.frame_id = frame
            message.header.stamp.sec, message.header.stamp.nanosec = len(sent), 250_000_000
            sent.append(message)
    seen = []
    serialised = [serialize_message(message) for message in sent]
    for batch in batches(serialised, lambda data: deserialize_message(data, JointState)):
        assert len(batch.indices) >= 3 and (batch.stamps == batch.indices + 0.25).all()
        seen += batch.indices.tolist()
        for row, index in enumerate(batch.indices):
            assert batch.names == sent[index].name
            for quantity, values in batch.arrays.items():
                assert values[row].tolist() == list(getattr(sent[index], quantity))
    assert sorted(seen) == list(range(len(sent)))


def test_a_bag_without_stamps_has_the_times_of_recording_and_a_restart_is_named(tmp_path):
    def bag(name, stamps):
        return write_bag(tmp_path / name, [("/js", each, JOINTS, [0, 1], []) for each in stamps])

    assert read_file(bag("unstamped", [0, 0, 0])).times.tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="message 3: its stamp goes back by 5 s"):
        read_file(bag("restarted", [5, 6, 1]))
