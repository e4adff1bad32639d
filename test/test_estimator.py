import numpy as np
import pytest

from arm_learning.estimation.target import WINDOW, TargetEstimator

PERIOD, TARGET, NOISE = 1 / 30, np.array([0.4, -0.2, 0.3]), 0.02


def follow(points):
    """The estimate after each point."""
    estimator, estimates = TargetEstimator(), []
    for count, point in enumerate(points):
        estimator.observe(count * PERIOD, np.array(point, dtype=float))
        estimates.append(estimator.estimate)
    return estimates


def noisy(truth, seed=0, noise=NOISE):
    return truth + noise * np.random.default_rng(seed).standard_normal(np.shape(truth))


def resting(count, target=TARGET):
    return np.tile(target, (count, 1))


@pytest.mark.parametrize("noise", [1e-4, 0.02, 0.3])
def test_it_is_the_sample_mean_with_its_covariance_at_any_noise_level(noise):
    points = noisy(resting(400), noise=noise)
    estimate = follow(points)[-1]
    np.testing.assert_allclose(estimate.position, points.mean(axis=0), atol=0.02 * noise)
    assert estimate.standard_error == pytest.approx(noise * np.sqrt(3 / 400), rel=0.1)
    assert not estimate.velocity.any()


def test_noise_along_a_cameras_axis_shows_in_the_covariance():
    axis = np.array([1.0, 2.0, 2.0]) / 3
    depth = 0.05 * np.random.default_rng(1).standard_normal((500, 1))
    estimate = follow(noisy(resting(500), noise=0.005) + depth * axis)[-1]
    variances, axes = np.linalg.eigh(estimate.covariance)
    assert abs(axes[:, -1] @ axis) > 0.99 and estimate.count > 490
    assert np.sqrt(variances[-1] * 500) == pytest.approx(0.05, rel=0.15)


def test_outliers_and_junk_leave_the_mean_of_the_good_points():
    rng, points = np.random.default_rng(2), noisy(resting(400))
    bad = rng.random(400) < 0.2
    good_mean = points[~bad].mean(axis=0)
    points[bad] += rng.uniform(-1, 1, (bad.sum(), 3))
    points[np.flatnonzero(bad)[:3]] = [[np.nan] * 3, [np.inf] * 3, [1e300] * 3]
    np.testing.assert_allclose(follow(points)[-1].position, good_mean, atol=3e-4)


@pytest.mark.parametrize(("jump", "patience"), [(0.3, 8), (0.06, 15), (0.02, 150)])
def test_after_a_jump_only_the_new_points_count(jump, patience):
    moved = TARGET + np.array([jump, 0, 0])
    points = noisy(np.concatenate([resting(200), resting(300, moved)]))
    estimates = follow(points)
    assert np.linalg.norm(estimates[200 + patience].position - moved) < jump / 2
    np.testing.assert_allclose(estimates[-1].position, points[200:].mean(axis=0), atol=1e-3)


@pytest.mark.parametrize(("speed", "noise"), [(0.02, 0.02), (0.3, 0.002), (0.05, 0.0)])
def test_a_drift_gives_the_least_squares_line(speed, noise):
    times = PERIOD * np.arange(300)
    points = noisy(TARGET + np.outer(times, [0, speed, 0]), noise=noise)
    slope, intercept = np.polyfit(times, points, 1)
    estimate = follow(points)[-1]
    np.testing.assert_allclose(estimate.velocity, slope, atol=1e-3)
    np.testing.assert_allclose(
        estimate.position, intercept + slope * times[-1], atol=noise / 10 + 1e-9
    )


def test_it_keeps_up_with_a_target_that_circles():
    angles = 0.3 * PERIOD * np.arange(900)
    truth = TARGET + 0.15 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    positions = [each.position for each in follow(noisy(truth, noise=0.01))[100:]]
    errors = np.linalg.norm(positions - truth[100:], axis=1)
    assert np.sqrt(np.mean(errors**2)) < 0.01 * np.sqrt(3)  # better than the newest observation


def test_a_noiseless_sensor_is_believed_exactly_through_outliers_and_jumps():
    points = np.concatenate([resting(60), resting(60, -TARGET)])
    points[7::10] += np.random.default_rng(0).uniform(-1, 1, (12, 3))
    estimates = follow(points)
    for count, target in ((30, TARGET), (59, TARGET), (80, -TARGET), (119, -TARGET)):
        np.testing.assert_array_equal(estimates[count].position, target)


def test_a_frame_sent_three_times_counts_once():
    points = noisy(resting(100))
    estimate = follow(points.repeat(3, axis=0))[-1]
    assert 98 <= estimate.count <= 100
    np.testing.assert_allclose(estimate.position, points.mean(axis=0), atol=1e-3)


def test_a_long_run_keeps_a_bounded_window():
    points = noisy(resting(2 * WINDOW + 100))
    estimate = follow(points)[-1]
    assert 0.98 * WINDOW < estimate.count < 1.02 * WINDOW
    np.testing.assert_allclose(estimate.position, points[-WINDOW:].mean(axis=0), atol=1e-4)
