"""The Kohonen map and the matrix map, against the equations written out in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning.learners.matrix_map import MatrixMap, Schedules
from arm_learning.learners.som import KohonenMap, lattice_edges
from arm_learning.settings import InputError


def neighbourhood(weights, sample, width):
    """The winner's flat index, and h for each unit, (*lattice, 1)."""
    winner = np.linalg.norm(weights - sample, axis=-1).argmin()
    sites = np.moveaxis(np.indices(weights.shape[:-1]), 0, -1)
    squares = ((sites - np.unravel_index(winner, weights.shape[:-1])) ** 2).sum(axis=-1)
    return winner, np.exp(-squares / (2 * width**2))[..., None]


@settings(deadline=None, max_examples=30, derandomize=True)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 5))
def test_fit_follows_kohonens_rule_on_any_lattice(shape, inputs):
    rng = np.random.default_rng(0)
    weights, samples = rng.random((*shape, inputs)), rng.random((20, inputs))
    som = KohonenMap(weights)
    som.fit(samples, (0.5, 0.1), (2.0, 0.3))
    schedules = np.geomspace(0.5, 0.1, 20), np.geomspace(2.0, 0.3, 20)
    for sample, rate, width in zip(samples, *schedules, strict=True):
        weights += rate * neighbourhood(weights, sample, width)[1] * (sample - weights)
    np.testing.assert_allclose(som.weights, weights, atol=1e-10)


def test_a_chain_orders_itself_along_a_line():
    rng = np.random.default_rng(0)
    som = KohonenMap.random([20], [0.0], [1.0], rng)
    som.fit(rng.random((3000, 1)))
    assert abs(np.sign(np.diff(som.weights[:, 0])).sum()) == 19
    assert som.quantisation_error(rng.random((1000, 1))) < 1.15 / (4 * 20)  # of even spacing


def test_each_link_of_a_lattice_joins_two_neighbours():
    sites = np.moveaxis(np.indices((2, 3, 4)), 0, -1).astype(float)
    edges = lattice_edges(sites)
    assert len(np.unique(edges, axis=0)) == len(edges) == 1 * 3 * 4 + 2 * 2 * 4 + 2 * 3 * 3
    assert (np.abs(edges[:, 0] - edges[:, 1]).sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("sample", "rate", "width", "message"),
    [
        ([0.0, np.nan], 0.5, 1.0, "samples must be finite"),
        ([0.0], 0.5, 1.0, r"samples must have shape \(n, 2\)"),
        ([0.0, 0.0], 1.5, 1.0, "rate must be from 0 to 1"),
        ([0.0, 0.0], 0.5, 0.0, "must be positive"),
    ],
)
def test_bad_input_leaves_the_map_as_it_was(sample, rate, width, message):
    som = KohonenMap(np.ones((3, 3, 2)))
    with pytest.raises(InputError, match=message):
        som.update(sample, rate, width)
    assert (som.weights == 1).all()


def test_the_published_rule_moves_neighbours_toward_the_winners_corrected_matrix():
    rng = np.random.default_rng(0)
    weights, matrices = rng.random((3, 4, 2)), rng.normal(size=(12, 1, 3, 2))
    place, action, outcome = rng.random(2), rng.normal(size=3), rng.normal(size=2)
    learner = MatrixMap(KohonenMap(weights), matrices, Schedules())
    learner.learn(place, action, outcome, progress=7.0)

    winner, h = neighbourhood(weights, place, 0.5)
    own = matrices[winner, 0]
    corrected = own + np.outer(action - own @ outcome, outcome) / (outcome @ outcome)
    expected = matrices + 0.5 * h.reshape(12, 1, 1, 1) * (corrected - matrices)
    np.testing.assert_allclose(learner.matrices, expected, atol=1e-12)
    np.testing.assert_allclose(learner.places.weights, weights + 0.02 * h * (place - weights))


def test_the_first_order_form_learns_a_linear_field_exactly():
    rng = np.random.default_rng(0)
    field = np.array([np.eye(2), *rng.normal(0, 0.2, (2, 2, 2))])
    matrices = np.zeros((9, 3, 2, 2))
    matrices[:, 0] = rng.normal(size=(9, 2, 2))
    places = KohonenMap.random((3, 3), [-0.7, -0.7], [0.7, 0.7], rng)
    learner = MatrixMap(places, matrices, Schedules(matrix_width=(4.0, 1.0)))
    for trial in range(1500):
        place, wanted = rng.uniform(-0.7, 0.7, 2), rng.normal(size=2)
        true = np.tensordot([1, *place], field, 1)
        action = learner.actions([place], [wanted])[0]
        learner.learn(place, action, np.linalg.solve(true, action), trial / 500)
    np.testing.assert_allclose(action, true @ wanted, atol=1e-6)
    np.testing.assert_allclose(learner.matrices[4, 1:], field[1:], atol=1e-4)
