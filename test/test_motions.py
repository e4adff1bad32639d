import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BPoly
from support import BUNDLED, arm_named

from arm_learning.arm.smoothing import LEAD, Smoother
from arm_learning.arm.trajectory import Trajectory
from arm_learning.settings import InputError


def test_interpolation_equals_scipys_hermite_polynomials():
    rng = np.random.default_rng(0)
    offsets, knots = np.array([0.0, 0.3, 0.5, 1.4]), rng.normal(size=(4, 3, 2))
    trajectory, times = Trajectory(7.0, offsets, knots), rng.uniform(0, 1.4, 50)
    other = BPoly.from_derivatives(offsets, knots)
    expected = np.stack([other(times, order) for order in range(3)], axis=1)
    np.testing.assert_allclose(trajectory.sample(times), expected, atol=1e-8)
    np.testing.assert_allclose([trajectory.at(7 + time) for time in times], expected, atol=1e-8)
    np.testing.assert_allclose(trajectory.after(7.4).at(8.0), trajectory.at(8.0), atol=1e-8)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(BUNDLED),
    st.integers(0, 999),
    st.lists(st.floats(0, 1.5), min_size=1, max_size=8),
)
def test_any_stream_of_goals_gives_one_smooth_motion_within_the_limits(name, seed, waits):
    arm, rng = arm_named(name), np.random.default_rng(seed)
    now, smoother = 0.0, Smoother(arm, 0.0, arm.random_configuration(rng))
    for wait in waits:
        now += wait
        before, goal = smoother.trajectory, arm.random_configuration(rng)
        after = smoother.move_to(goal, now)
        assert after.start >= now + LEAD - 1e-9
        np.testing.assert_allclose(after.at(after.start), before.at(after.start), atol=1e-6)
        position, velocity, acceleration = after.sample(after.dense_offsets(30)).swapaxes(0, 1)
        assert (position >= arm.lower - 1e-9).all() and (position <= arm.upper + 1e-9).all()
        assert (np.abs(velocity) <= arm.max_speed + 1e-6).all()
        assert (np.abs(acceleration) <= arm.max_acceleration + 1e-6).all()
        np.testing.assert_array_equal(after.at(after.end + 1e-9), [goal, 0 * goal, 0 * goal])


def test_a_long_move_is_straight_and_nearly_as_fast_as_bang_bang():
    arm, goal = arm_named("planar2"), np.array([2.5, -1.0])
    trajectory = Smoother(arm, 0.0, np.zeros(2)).move_to(goal, 0.0)
    fastest = 2.5 / arm.max_speed[0] + arm.max_speed[0] / arm.max_acceleration[0]
    assert fastest < trajectory.end < fastest + 0.2
    positions = trajectory.sample(trajectory.dense_offsets())[:, 0]
    np.testing.assert_allclose(positions[:, 0] / 2.5, -positions[:, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("offsets", "positions", "velocities", "message"),
    [
        ([0, 1, 1], [0, 1, 2], None, "point 3 is not the later"),
        ([0, 1], [0, np.nan], None, "point 2 is not finite"),
        ([0, 1], [0, 1], [0, 1], "must end at rest"),
    ],
)
def test_bad_points_are_refused(offsets, positions, velocities, message):
    columns = [each and np.array(each, float)[:, None] for each in (positions, velocities)]
    with pytest.raises(InputError, match=message):
        Trajectory.from_points(0.0, np.array(offsets, float), *columns)
