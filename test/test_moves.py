"""A user's move: what becomes of its rows, and what is said when it cannot be played."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from small_track import small_loop
from support import arm_named, continuous_arm

from arm_learning.arm.interpolation import CREST, DENSE, KNOT_SPACING, interpolate
from arm_learning.arm.trajectory import MIN_PIECE
from arm_learning.experiments.parts import make_arm
from arm_learning.experiments.track.scenario import make_moves
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.runtime.move_file import read_move
from arm_learning.settings import InputError


def saved(folder, times, shoulder, digits=9):
    rows = np.column_stack([times, shoulder, np.ones_like(times)])
    formats = ["%.6f", f"%.{digits}f", "%g"]
    np.savetxt(folder / "move.csv", rows, formats, ",", header="time,shoulder,elbow", comments="")
    return str(folder / "move.csv")


def shoulder_of(move, times=None):
    """Position, velocity and acceleration."""
    times = np.linspace(0, move.end, 4001) if times is None else times
    return move.sample(times)[:, :, 0].T


def bump(times):
    return 0.5 * np.sin(np.pi * times / 4) ** 4


@pytest.mark.parametrize(
    "shape", [lambda s: s, lambda s: 3 * s**2 - 2 * s**3], ids=["ramp", "cubic"]
)
def test_a_move_waits_through_a_gap_in_its_rows(tmp_path, shape):
    times = np.linspace(0, 1, 21)
    way = 0.5 * shape(times)
    move = read_move(
        saved(tmp_path, [*times, *(6 + times)], [*way, *way[::-1]]), arm_named("planar2")
    )
    position = shoulder_of(move)[0]
    assert position.min() > -1e-6 and position.max() < 0.5 + 1e-6
    assert shoulder_of(move, np.linspace(1.6, 6, 50))[0] == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_jittery_recording_waits_through_a_gap_without_a_jolt(tmp_path, seed):
    times = np.arange(0, 4.001, 0.02)
    rows = bump(times) + np.random.default_rng(seed).normal(0, 1e-3, len(times))
    move = read_move(saved(tmp_path, times + 5 * (times > 2), rows), arm_named("planar2"))
    assert shoulder_of(move, np.linspace(2.5, 7, 50))[0] == pytest.approx(0.5, abs=5e-3)
    assert np.abs(shoulder_of(move)[2]).max() < 3.5


def test_lost_samples_do_not_stop_a_motion(tmp_path):
    times = np.arange(0, 4.001, 0.01)
    kept = times[(times < 1.2) | (times > 1.5)]
    move = read_move(saved(tmp_path, kept, bump(kept)), arm_named("planar2"))
    assert shoulder_of(move, times)[0] == pytest.approx(bump(times), abs=1e-3)


INTERVALS = st.sampled_from([1e-5, 1e-3, 0.01, 0.04, 0.05, 0.19, 0.2, 1, 30]) | st.floats(1e-4, 3)
RUNS = st.tuples(st.integers(1, 40), INTERVALS, st.sampled_from([0, 0.01, -0.5, 2]), st.booleans())


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(RUNS, min_size=1, max_size=6), st.sampled_from([0, 1e-4, 1e-3]), st.integers(0, 99))
def test_a_reference_stays_within_the_span_of_neighbouring_rows_plus_their_jitter(
    runs, noise, seed
):
    """Each run has a number of rows, their spacing and speed, and may be irregular in both."""
    rng = np.random.default_rng(seed)
    intervals, speeds = [], []
    for count, interval, speed, is_irregular in runs:
        intervals += list(interval * rng.uniform(0.2, 1.8, count) ** is_irregular)
        speeds += list(speed * (rng.normal(size=count) if is_irregular else np.ones(count)))
    times = np.cumsum([0, *intervals])
    rows = np.cumsum([0, *np.multiply(intervals, speeds)]) + rng.normal(0, noise, len(times))
    assume(times[-1] >= MIN_PIECE)
    move, row_times, jitter = interpolate(times, rows[:, None], np.ones(1))

    assert jitter[0] <= 0.015 and (np.diff(row_times) >= 0.999 * np.diff(times)).all()
    assert not move.knots[[0, -1], 1:].any()
    for row, (start, end) in enumerate(itertools.pairwise(row_times)):
        position = shoulder_of(move, np.linspace(start, end, 23))[0]
        reach = 1.01 * MIN_PIECE if intervals[row] > 2.01 * KNOT_SPACING else 4 * KNOT_SPACING
        first, last = times.searchsorted([times[row] - reach, times[row + 1] + reach])
        is_instant = intervals[row] < 1.01 * MIN_PIECE  # its rows count as one, between two others
        neighbours = rows[max(first - is_instant, 0) : last + is_instant]
        slack = 1e-8 + jitter[0] + CREST * (intervals[row] < DENSE)
        assert (
            neighbours.min() - slack <= position.min() <= position.max() <= neighbours.max() + slack
        )


@pytest.mark.parametrize("rate", [20, 100, 1000])
@pytest.mark.parametrize("noise", [0, 1e-4, 1e-3])
def test_a_recording_is_smoothed_within_its_jitter(tmp_path, rate, noise):
    times = np.linspace(0, 4, 4 * rate + 1)
    rows = bump(times) + np.random.default_rng(rate).normal(0, noise, len(times))
    _, row_times, jitter = interpolate(times, rows[:, None], np.ones(1))
    assert jitter[0] == pytest.approx(3 * noise, rel=0.3, abs=1e-6)
    move = read_move(saved(tmp_path, times, rows), arm_named("planar2"))
    position, _, acceleration = shoulder_of(move, row_times)
    assert position == pytest.approx(bump(times), abs=1e-5 + 5 * noise)
    assert np.std(position - rows) < 1e-5 + 1.4 * noise
    assert np.abs(acceleration).max() < 1.4 * np.pi**2 / 8  # the bump's own peak


def test_a_coarse_encoder_is_smoothed_within_its_step(tmp_path):
    times, step = np.arange(0, 4.001, 0.02), 2 * np.pi / 4096
    move = read_move(
        saved(tmp_path, times, step * np.rint(bump(times) / step)), arm_named("planar2")
    )
    position, _, acceleration = shoulder_of(move)
    assert position.max() == pytest.approx(0.5, abs=step) and np.abs(acceleration).max() < 2


@pytest.mark.parametrize("rate", [10, 30, 500])
def test_a_plain_sine_is_eased_in_and_out_along_its_own_path(tmp_path, rate):
    times = np.linspace(0, 8, 8 * rate + 1)
    move = read_move(saved(tmp_path, times, 0.5 * np.sin(np.pi * times / 2)), arm_named("planar2"))
    delay = (move.end - 8) / 2
    middle = np.linspace(1, 7, 200)
    assert 0 < delay <= 0.5
    assert shoulder_of(move, middle + delay)[0] == pytest.approx(
        0.5 * np.sin(np.pi * middle / 2), abs=5e-4
    )
    assert np.abs(shoulder_of(move)[2]).max() < 2


def test_a_runs_own_trace_is_a_move(tmp_path):
    loop = small_loop(feedforward="none", repetitions=2, plant="described")
    loop.run().trace.write(tmp_path)
    move = read_move(str(tmp_path / "trace.csv"), loop.arm)
    played = loop.moves[0].sample(np.linspace(0, loop.moves[0].end, 500))[:, 0]
    found = move.sample(np.linspace(0, move.end, 2000))[:, 0]
    assert np.ptp(found, axis=0) == pytest.approx(np.ptp(played, axis=0), abs=0.01)


def test_a_recording_may_wrap_at_the_seam_but_waypoints_may_turn(tmp_path):
    times, arm = np.arange(0, 4.001, 0.02), continuous_arm(tmp_path)
    wrapped = (3 + bump(times) + np.pi) % (2 * np.pi) - np.pi
    assert shoulder_of(read_move(saved(tmp_path, times, wrapped), arm))[0].min() > 2.99
    assert read_move(saved(tmp_path, np.array([0.0, 20]), [0, 6]), arm).goal[0] == 6


def test_a_move_that_is_too_long_is_refused_before_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("arm_learning.arm.tables.csv_file.BLOCK_CHARACTERS", 100)
    file = saved(tmp_path, np.arange(0.0, 2000, 100), [*np.zeros(19), np.nan])
    with pytest.raises(InputError, match="row 9: a move may last 600 s"):
        read_move(file, arm_named("planar2"))


def test_a_glitch_is_named_and_not_smoothed_away(tmp_path):
    times = np.arange(0, 4.001, 0.002)
    with pytest.raises(InputError, match=r"row 1002: shoulder is 0\.\d+ away .* remove the jump"):
        read_move(saved(tmp_path, times, bump(times) * (times != 2)), arm_named("planar2"))


@pytest.mark.parametrize(
    ("frequency", "amplitude", "limit"),
    [(1, 0.9, "speed limit of 0.5 rad/s"), (8, 0.05, r"acceleration limit of 2 rad/s\^2")],
)
def test_a_refusal_gives_the_limit_and_settings_that_do(tmp_path, frequency, amplitude, limit):
    times = np.arange(0, 4.001, 0.02)
    file = saved(tmp_path, times, amplitude * np.sin(frequency * times))

    def moves(**values):
        run = TrackSettings(**{"robot": "planar2", "move": file, "speed_scale": 0.25} | values)
        return make_moves(make_arm(run), run)

    with pytest.raises(InputError, match=rf"row \d+: shoulder would break its {limit}") as refusal:
        moves()
    remedies = str(refusal.value).partition("; ")[2].split(", or ")
    assert len(remedies) == 2
    for remedy in remedies:
        assert moves(**dict(re.findall(r"(\w+):=(\S+)", remedy)))
