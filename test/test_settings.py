import pytest

from arm_learning.cli.main import main
from arm_learning.experiments.reach.settings import SEARCHES, ReachSettings
from arm_learning.nodes.parameters import parse_assignments
from arm_learning.settings import InputError
from arm_learning.simulation.settings import ENGINES, SensorSettings
from arm_learning.storage import write_settings


def parse(*words):
    return ReachSettings.from_values(parse_assignments(words))


def test_values_take_their_declared_types():
    settings = parse(
        "noise:=1", "targets:=3.0", "kp:=[1, 2.5]", "kd:=4", "tip:=123E5", "rviz:=True"
    )
    assert (settings.noise, settings.targets, settings.kp, settings.kd) == (
        1.0,
        3,
        (1.0, 2.5),
        (4.0,),
    )
    assert (type(settings.noise), settings.tip, settings.rviz) == (float, "123E5", True)


def test_a_runs_settings_file_repeats_it(tmp_path):
    settings = parse("robot:=mon bras: à moi.urdf", "noise:=1e-5", "target:=[1,2,3]", "tip:=no")
    write_settings(tmp_path, settings)
    assert parse(f"params_file:={tmp_path / 'settings.yaml'}") == settings


def test_a_ros_parameter_file_is_read_and_arguments_override_it(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes(
        "/**:\r\n  ros__parameters:\r\n    noise: 1e-3\r\n    seed: 4\r\n".encode("utf-8-sig")
    )
    settings = parse(f"params_file:={path}", "seed:=5")
    assert (settings.noise, settings.seed) == (0.001, 5)
    path.write_text("noise: [")
    with pytest.raises(InputError, match=r"mine\.yaml"):
        parse(f"params_file:={path}")


def test_a_real_arm_has_cautious_defaults():
    settings = parse("backend:=external")
    assert (settings.sensor_is_simulated, settings.speed_share) == (False, 0.25)
    assert (settings.ros_namespace, parse().ros_namespace) == ("/", "/sim")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("nosie:=0.1", ["'nosie'", "did you mean noise", "outliers"]),
        ("noise:=-1", ["noise", "from 0 to 1", "'-1'"]),
        ("noise:=nan", ["noise", "from 0 to 1"]),
        ("targets:=2.5", ["targets", "whole number"]),
        ("scheme:=lrp", ["scheme", "dl_rp, l_rp, nonlinear"]),
        ("noise=0.1", ["name:=value", "'noise=0.1'"]),
        ("robot:=ur6", ["'ur6'", "planar2", "six_axis"]),
        ("tip:=hand", ["tip link 'hand'", "tool0", "forearm_link"]),
        ("base:=tool0 tip:=base_link", ["no chain", "'tool0'"]),
        ("kp:=[1,2]", ["kp needs 1 value or 6", "elbow_joint"]),
        ("start:=[9]", ["start", "shoulder_pan_joint", "6.28"]),
        ("namespace:=my-arm", ["namespace", "'my-arm'"]),
        ("backend:=external", ["arm_compensates_gravity", "true or false"]),
        ("backend:=external published:=true", ["published", "simulation"]),
        ("out:=/dev/null/run", ["out", "/dev/null"]),
    ],
)
def test_bad_input_exits_2_with_one_line_and_leaves_nothing(
    words, expected, capfd, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "reach", *words.split()]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert all(part in line for part in expected), line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scenario", ["reach", "track", "ballistic"])
def test_a_run_never_writes_over_what_another_learned(scenario, tmp_path, capfd):
    (tmp_path / "model.npz").write_bytes(b"precious")
    assert main(["run", scenario, f"out:={tmp_path}"]) == 2
    assert "model" in capfd.readouterr().err and len(list(tmp_path.iterdir())) == 1


def test_a_group_holds_its_own_values_alone():
    group = ReachSettings(noise=0.1, scheme="l_rp").group(SensorSettings)
    assert group == SensorSettings(noise=0.1) and not hasattr(group, "scheme")


@pytest.mark.parametrize("registry", [SEARCHES, ENGINES])
def test_every_registered_part_can_be_loaded(registry):
    assert all(callable(registry.load(name)) for name in registry)
