import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning.learners.gptd import GPSARSA, GPTD, Gaussian, Matern, Polynomial
from arm_learning.settings import InputError

MODELS = ["deterministic", "stochastic"]
SCALES = np.array([0.7, 1.0, 1.3])


def distance(x, y):
    return np.linalg.norm((x[:, None] - y) / SCALES, axis=2)


def gaussian(x, y):
    return 2 * np.exp(-(distance(x, y) ** 2) / 2)


def matern3(x, y):
    u = 3**0.5 * distance(x, y)
    return 2 * (1 + u) * np.exp(-u)


def matern5(x, y):
    u = 5**0.5 * distance(x, y)
    return 2 * (1 + u + u**2 / 3) * np.exp(-u)


KERNELS = {
    "gaussian": (Gaussian(SCALES, 2.0), gaussian),
    "matern3": (Matern(SCALES, 2.0), matern3),
    "matern5": (Matern(SCALES, 2.0, smoothness=2.5), matern5),
    "polynomial": (Polynomial(2.0, 0.5, degree=1), lambda x, y: 0.5 * (1 + x @ y.T / 4)),
}


def wavy(states):
    return 1 + np.sin(states[:, 0])


def random_episodes(rng, lengths=(1, 5, 1, 8, 3, 6, 7)):
    return [
        (rng.normal(size=(length + 1, 3)), rng.normal(size=length), index % 3 == 0)
        for index, length in enumerate(lengths)
    ]


def dense(kernel, episodes, queries, discount, model, prior=lambda x: 0 * x[:, 0], weight=1.0):
    """The textbook GP posterior, with noise_std 0.3."""
    visits = [states[:-1] if ended else states for states, _, ended in episodes]
    blocks = [
        np.eye(len(r), len(x)) - discount * np.eye(len(r), len(x), k=1)
        for x, (_, r, _) in zip(visits, episodes, strict=True)
    ]
    X, H = np.concatenate(visits), scipy.linalg.block_diag(*blocks)
    noise = 0.3**2 / weight * (H @ H.T if model == "stochastic" else np.eye(len(H)))
    B = H @ kernel(X, queries)
    solved = np.linalg.solve(H @ kernel(X, X) @ H.T + noise, B)
    surprises = np.concatenate([r for _, r, _ in episodes]) - H @ prior(X)
    variance = np.diag(kernel(queries, queries)) - (B * solved).sum(axis=0)
    return prior(queries) + surprises @ solved, variance


def by_step(gp, episodes):
    for states, rewards, ended in episodes:
        for t, reward in enumerate(rewards):
            last = t == len(rewards) - 1
            gp.update(states[t], reward, states[t + 1], last and ended, last and not ended)


def by_episode(gp, episodes):
    for episode in episodes:
        gp.update_episode(*episode)


def by_batch(gp, episodes):
    gp.update_episodes(episodes)


def assert_posterior(gp, queries, expected, tolerance=1e-9):
    np.testing.assert_allclose(gp.mean(queries), expected[0], rtol=0, atol=tolerance)
    np.testing.assert_allclose(gp.variance(queries), expected[1], rtol=0, atol=tolerance)


@pytest.mark.parametrize("feed", [by_step, by_episode, by_batch])
@pytest.mark.parametrize("discount", [0.0, 0.9, 1.0])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", KERNELS)
def test_the_posterior_equals_a_dense_gp(name, model, discount, feed):
    rng = np.random.default_rng(0)
    (kernel, formula), episodes = KERNELS[name], random_episodes(rng)
    gp = GPTD(kernel, discount, 0.3, 1e-8, transitions=model, prior_mean=wavy)
    feed(gp, episodes)
    queries = np.concatenate([rng.normal(size=(20, 3)), episodes[3][0]])
    assert_posterior(gp, queries, dense(formula, episodes, queries, discount, model, wavy))


@pytest.mark.parametrize("model", MODELS)
def test_long_episodes_that_revisit_states_equal_a_dense_gp(model):
    rng = np.random.default_rng(1)
    cells = 2 * rng.normal(size=(90, 3))
    episodes = [(rng.choice(cells, 301), rng.normal(size=300), ended) for ended in (False, True)]
    gp = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, 1e-8, transitions=model)
    gp.update_episodes(episodes)
    assert len(gp) <= len(cells)
    assert_posterior(gp, cells, dense(gaussian, episodes, cells, 0.9, model))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=6),
    threshold=st.sampled_from([1e-4, 0.1, 1.0, 5.0]),
    max_size=st.integers(1, 30),
    model=st.sampled_from(MODELS),
)
def test_a_sparse_posterior_is_the_same_however_it_is_fed(lengths, threshold, max_size, model):
    rng = np.random.default_rng(sum(lengths))
    episodes, queries = random_episodes(rng, lengths), rng.normal(size=(10, 3))
    first, *others = learners = [
        GPTD(Gaussian(1.5, 2.0), 0.9, 0.3, threshold, max_size, model) for _ in range(3)
    ]
    for gp, feed in zip(learners, [by_step, by_episode, by_batch], strict=True):
        feed(gp, episodes)
    for gp in others:
        assert 1 <= len(gp) == len(first) <= max_size
        assert_posterior(gp, queries, (first.mean(queries), first.variance(queries)))


@pytest.mark.parametrize("model", MODELS)
def test_a_full_dictionary_keeps_learning_by_projection(model):
    episodes = random_episodes(np.random.default_rng(2), [9, 6, 7, 8])
    gp = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, 1e-8, max_size=4, transitions=model)
    by_step(gp, episodes)
    points = episodes[0][0][:4]

    def projected(x, y):
        return gaussian(x, points) @ np.linalg.solve(gaussian(points, points), gaussian(points, y))

    assert_posterior(gp, points, dense(projected, episodes, points, 0.9, model))


def test_forgetting_equals_noisier_data():
    rng = np.random.default_rng(3)
    episodes, queries = random_episodes(rng), rng.normal(size=(10, 3))
    gp = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, 1e-8)
    gp.update_episodes(episodes)
    gp.forget(0.4)
    assert_posterior(gp, queries, dense(gaussian, episodes, queries, 0.9, "stochastic", weight=0.4))


def test_a_jump_between_steps_counts_as_a_truncation():
    rng = np.random.default_rng(4)
    episodes = [(rng.normal(size=(4, 3)), rng.normal(size=3), False) for _ in range(2)]
    gp, buffer = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, 1e-8), np.zeros((2, 3))
    for states, rewards, _ in episodes:
        for t, reward in enumerate(rewards):
            buffer[:] = states[t : t + 2]  # a caller may reuse its arrays
            gp.update(buffer[0], reward, buffer[1])
    assert_posterior(gp, buffer, dense(gaussian, episodes, buffer, 0.9, "stochastic"))


@pytest.mark.parametrize("offset, spread", [(1e6, 0.0), (0.0, 1e5)])
def test_states_far_from_the_origin_or_each_other_lose_no_accuracy(offset, spread):
    episodes = random_episodes(np.random.default_rng(5))
    episodes = [(x + offset + spread * i, r, end) for i, (x, r, end) in enumerate(episodes)]
    gp, queries = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, 1e-8), episodes[3][0] + 0.1
    by_episode(gp, episodes)
    assert_posterior(gp, queries, dense(gaussian, episodes, queries, 0.9, "stochastic"), 1e-8)


@pytest.mark.parametrize("feed", [by_step, by_episode])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("threshold", [1e-8, 0.0])
def test_slow_trajectories_at_a_tiny_threshold_stay_near_the_dense_gp(threshold, model, feed):
    rng = np.random.default_rng(6)
    lines = [rng.normal(size=3) + np.outer(np.arange(41), rng.normal(size=3) / 50) for _ in "12345"]
    walks = [line * [1, 1, 0] for line in lines]
    episodes = [(x, np.sin(x[:-1, 0]) / 10, False) for x in walks * 2]
    gp = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, threshold, transitions=model)
    feed(gp, episodes)
    queries = np.concatenate([*walks, rng.normal(size=(200, 3)) * [1, 1, 0]])
    assert gp.variance(queries).min() > 0
    assert_posterior(gp, queries, dense(gaussian, episodes, queries, 0.9, model), 5e-3)


def test_the_variance_is_positive_and_right_after_a_million_transitions():
    rng = np.random.default_rng(7)
    cells, visits = rng.normal(size=(8, 3)), np.zeros(8)
    gp = GPTD(Gaussian(SCALES, 2.0), 0.9, 0.3, 1e-8)
    for _ in range(1000):
        path = rng.integers(8, size=1001)
        gp.update_episode(cells[path], rng.normal(size=1000))
        visits += np.bincount(path[:-1], minlength=8)
    exact = np.linalg.inv(np.linalg.inv(gaussian(cells, cells)) + np.diag(visits) / 0.3**2)
    np.testing.assert_allclose(gp.variance(cells), np.diag(exact), rtol=1e-4)


def test_only_the_stochastic_model_is_unbiased_under_random_transitions():
    """A random walk on five states, paid 1 for leaving on the right, has the values 1/6 to 5/6."""
    rng, episodes = np.random.default_rng(8), []
    for _ in range(3000):
        path = [3]
        while 0 < path[-1] < 6:
            path.append(path[-1] + 2 * rng.integers(2) - 1)
        episodes.append((np.c_[path], np.equal(path[1:], 6), True))
    errors, states = {}, np.arange(1.0, 6.0)
    for model in MODELS:
        gp = GPTD(Gaussian(0.5), discount=1.0, transitions=model)
        gp.update_episodes(episodes)
        errors[model] = np.abs(gp.mean(states[:, None]) - states / 6).max()
    assert errors["stochastic"] < 0.02 and errors["deterministic"] > 0.08


@pytest.mark.parametrize(
    "kernel", [*(k for k, _ in KERNELS.values()), Polynomial(SCALES, degree=3)]
)
def test_the_gradient_equals_finite_differences(kernel):
    rng = np.random.default_rng(9)
    gp, queries = GPTD(kernel, prior_mean=wavy), rng.normal(size=(6, 3))
    gp.update_episodes(random_episodes(rng))
    slopes = [(gp.mean(queries + h) - gp.mean(queries - h)) / 2e-5 for h in 1e-5 * np.eye(3)]
    np.testing.assert_allclose(gp.gradient(queries), np.transpose(slopes), atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("stepwise", [False, True])
def test_gpsarsa_equals_a_dense_gp_on_state_action_pairs(model, stepwise):
    rng = np.random.default_rng(10)
    sarsa = GPSARSA(Gaussian(SCALES, 2.0), 2, 0.4, threshold=1e-8, transitions=model, prior_mean=3)
    episodes = []
    for x, rewards, ended in random_episodes(rng):
        a = rng.integers(2, size=len(x))
        episodes.append((np.c_[x, a], rewards, ended))
        for t, reward in enumerate(rewards if stepwise else []):
            sarsa.update(x[t], a[t], reward, x[t + 1], a[t + 1], ended and t == len(rewards) - 1)
        if not stepwise:
            sarsa.update_episode(x, a, rewards, ended)

    def kernel(x, y):
        return gaussian(x[:, :3], y[:, :3]) * np.where(x[:, 3:] == y[:, 3], 1, 0.4)

    states = rng.normal(size=(5, 3))
    pairs = np.array([[*state, action] for state in states for action in (0, 1)])
    mean, variance = dense(kernel, episodes, pairs, 0.9, model, lambda x: np.full(len(x), 3.0))
    assert_posterior(sarsa, states, (mean.reshape(5, 2), variance.reshape(5, 2)))
    slopes = [(sarsa.mean(states + h) - sarsa.mean(states - h)) / 2e-5 for h in 1e-5 * np.eye(3)]
    np.testing.assert_allclose(sarsa.gradient(states), np.stack(slopes, axis=2), atol=1e-6)
    with pytest.raises(InputError, match="from 0 to 1, got 2"):
        sarsa.update(states[0], 2, 0.0, states[1], 0)


def test_before_any_data_the_posterior_is_the_prior():
    gp = GPTD(Gaussian(variance=2.0), prior_mean=-3.0)
    assert (gp.mean([1.0, 2.0]), gp.variance([1.0, 2.0]), len(gp)) == (-3.0, 2.0, 0)


NEW = np.full(3, 9.0)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda gp: gp.update(NEW, np.nan, NEW), "reward must be finite"),
        (lambda gp: gp.update(NEW, 0.0, [0, np.inf, 0]), "next_state must be finite"),
        (lambda gp: gp.update(NEW[:2], 0.0, NEW), r"shape \(3,\), got \(2,\)"),
        (lambda gp: gp.update("far", 0.0, NEW), "state must be numbers"),
        (lambda gp: gp.update_episode([NEW, NEW], [1, 2]), r"shape \(3, 3\), got \(2, 3\)"),
        (lambda gp: by_batch(gp, [([NEW] * 2, [r], True) for r in (0, np.nan)]), "finite"),
        (lambda gp: gp.mean(np.zeros((4, 2))), r"shape \(n, 3\), got \(4, 2\)"),
        (lambda gp: gp.variance([np.nan] * 3), "finite"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing_even_in_mid_episode(call, message):
    states = np.random.default_rng(11).normal(size=(3, 3))
    troubled, clean = GPTD(Gaussian()), GPTD(Gaussian())
    for gp in (troubled, clean):
        gp.update(states[0], 1.0, states[1])
    with pytest.raises(InputError, match=message):
        call(troubled)
    for gp in (troubled, clean):
        gp.update(states[1], 2.0, states[2])
    np.testing.assert_equal(troubled.arrays(), clean.arrays())


@pytest.mark.parametrize(
    "name, value",
    [("discount", 1.1), ("noise_std", 0), ("threshold", -1), ("max_size", 0), ("transitions", "x")],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(InputError, match=name):
        GPTD(Gaussian(), **{name: value})


def test_a_saved_learner_goes_on_exactly_as_the_original(tmp_path):
    episodes = random_episodes(np.random.default_rng(12))
    original = GPTD(Matern(SCALES, 2.0), prior_mean=1.0)
    original.update_episodes(episodes[:4])
    original.save(tmp_path / "gp.npz")
    loaded = GPTD.load(tmp_path / "gp.npz")
    for gp in (original, loaded):
        gp.update_episodes(episodes[4:])
    np.testing.assert_equal(loaded.arrays(), original.arrays())


@pytest.mark.parametrize("inputs", [1, 4, 11])
def test_the_compiled_gaussian_kernel_equals_its_formula_near_and_far(inputs):
    rng = np.random.default_rng(13)
    states, points = rng.normal(size=(5, inputs)), rng.normal(size=(300, inputs))
    points *= np.geomspace(1e-3, 1e3, 300)[:, None]
    expected = np.exp(-((states[:, None] - points) ** 2).sum(axis=2) / 2)
    np.testing.assert_allclose(Gaussian()(states, points), expected, rtol=1e-13, atol=1e-43)
