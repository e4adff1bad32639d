"""`params_file:=FILE`: which sections apply, and what is said of the rest."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ros_support import needs_ros

from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.nodes.parameters import Section, parse_assignments
from arm_learning.plain_yaml import parse_yaml
from arm_learning.settings import InputError


def section(pattern, values):
    return f"{pattern}:\n  ros__parameters: {{{values}}}\n"


def parse(folder, text, *words, encoding="utf-8"):
    (folder / "params.yaml").write_bytes(text.encode(encoding))
    values = parse_assignments([f"params_file:={folder / 'params.yaml'}", *words])
    return ReachSettings.from_values(values)


TWO_ARMS = (
    section("/**", "seed: 1, targets: 9")
    + section("/left/**", "seed: 2")
    + "right:\n  planner:\n    ros__parameters: {seed: 3}\n"
)


@pytest.mark.parametrize(
    ("namespace", "seed", "skipped"),
    [("left", 2, "/right/planner"), ("/right", 3, "/left/**"), ("", 1, "/left/**, /right/planner")],
)
def test_each_arm_gets_its_own_sections(tmp_path, capfd, namespace, seed, skipped):
    found = parse(tmp_path, TWO_ARMS, f"namespace:={namespace}")
    assert (found.seed, found.targets) == (seed, 9)
    assert f"skipped {skipped}," in capfd.readouterr().err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (section("planner", "seed: 2"), []),
        (section("planner", "seed: 2, backend: external"), []),
        (section("/sim/*", "seed: 2"), []),
        (section("/**/planner", "seed: 2"), ["namespace:=/cell/left"]),
        ("namespace: left\n" + section("/left/**", "seed: 2"), []),
        (section("/**/planner", "seed: 1") + section("/**", "seed: 2"), []),
        (section("/**", "seed: 2") + section("/sim/**", "seed: 1"), ["backend:=external"]),
        (section("/**", "seed: 2") + section("controller_manager", "update_rate: 500"), []),
        (section("/**", "seed: 2, use_sim_time: true, qos_overrides./tf.depth: 1"), []),
    ],
)
def test_the_last_section_that_matches_applies(tmp_path, text, words):
    assert parse(tmp_path, text, *words).seed == 2


@needs_ros
def test_sections_match_as_rclpy_matches_them(tmp_path, monkeypatch):
    import rclpy

    tokens = ["*", "**", "left", "planner"]
    patterns = [f"/{a}" for a in tokens] + [f"/{a}/{b}" for a in tokens for b in tokens]
    patterns += [f"/{a}/{b}/planner" for a in tokens[:3] for b in tokens[:3]]
    file = tmp_path / "params.yaml"
    file.write_text("".join(section(each, f"p{n}: 1") for n, each in enumerate(patterns)))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    context = rclpy.Context()
    context.init(["--ros-args", "--params-file", str(file)], initialize_logging=False)
    options = {"context": context, "automatically_declare_parameters_from_overrides": True}
    for namespace in ("/", "/left", "/right", "/cell/left"):
        node = rclpy.create_node("planner", namespace=namespace, enable_rosout=False, **options)
        theirs = [each for n, each in enumerate(patterns) if node.has_parameter(f"p{n}")]
        node.destroy_node()
        assert [x for x in patterns if "planner" in Section(x, {}).nodes([namespace])] == theirs
    context.shutdown()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_values_are_what_was_typed(tmp_path, encoding):
    text = "robot: größe.urdf\r\ntip: no\r\nbase: 1.10\r\nseed: 010\r\nrviz: On\r\nfloor: null\r\n"
    found = parse(tmp_path, text, encoding=encoding)
    assert (found.robot, found.tip, found.base) == ("größe.urdf", "no", "1.10")
    assert (found.seed, found.rviz, found.floor) == (10, True, None)


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (section("/left/**", "seed: 2"), r"none of its sections \(/left/\*\*\) .*set namespace"),
        (section("planner", "seed: 1") + section("plant", "seed: 2"), "differ in seed"),
        ("seed: 1\nnoise: 0\nseed: 2\n", "line 3: 'seed' is given twice; it is also on line 1"),
        ("/**:\n  ros_parameters: {seed: 1}\n", "lacks its line `ros__parameters:`"),
        ("/**:\n  ros__parameters:\n  seed: 1\n", "seed must be indented under"),
        ("kp: &a [*a]\n", "line 1: an alias refers to itself"),
        ("/**: &a {ros__parameters: *a}\n", "an alias refers to itself"),
        ("kp: " + "[" * 40 + "]" * 40, "nested deeper than 32"),
        (LAUGHS, "aliases stand for more than"),
        ("seed: 1\n---\nseed: 2\n", "2 documents"),
        ("seed: !!python/name:os.system\n", "line 1: could not determine a constructor"),
        ("kp: {1: 2}\n", "kp must be a list"),
        ("- seed\n", "must hold `name: value` lines"),
        ("#" * 10**6 + "\n", "larger than the limit of 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        parse(tmp_path, text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("word", ["kp:=" + "[" * 5000, "kp:=[&a [*a]]", "params_file:=/dev/zero"])
def test_a_word_cannot_exhaust_the_stack_or_never_end(word):
    with pytest.raises(InputError):
        ReachSettings.from_values(parse_assignments([word]))


TEXTS = st.text("01.e-:#&*~ nul\n°'", max_size=8)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.recursive(TEXTS | st.none(), lambda x: st.lists(x) | st.dictionaries(TEXTS, x), max_leaves=8)
)
def test_what_pyyaml_writes_is_read_back(content):
    assert parse_yaml(yaml.safe_dump(content)) == content
