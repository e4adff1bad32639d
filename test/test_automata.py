"""Each scheme against its closed-form behaviour under fixed penalty rates c."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning.learners.automata import SCHEMES


def play(automaton, penalty_rates, steps):
    """The probabilities after each step, without the first tenth."""
    history = []
    for choice, response in np.random.default_rng(0).random((steps, 2)).tolist():
        action = automaton.choose(choice)
        automaton.update(action, response >= penalty_rates[action])
        history.append(automaton.probabilities)
    return np.array(history[steps // 10 :])


@pytest.mark.parametrize("penalty_rates", [(0.2, 0.6), (0.2, 0.5, 0.8)])
def test_l_rp_plays_each_action_in_inverse_proportion_to_its_penalties(penalty_rates):
    history = play(SCHEMES["l_rp"](len(penalty_rates), 0.1), penalty_rates, 60_000)
    inverse = 1 / np.array(penalty_rates)
    np.testing.assert_allclose(history.mean(axis=0), inverse / inverse.sum(), atol=0.01)


def test_dl_rp_has_the_stationary_law_of_its_birth_death_chain():
    notches, (c1, c2) = 8, (0.35, 0.6)
    history = play(SCHEMES["dl_rp"](2, 1 / notches), (c1, c2), 120_000)
    p = np.arange(notches + 1) / notches
    up = p * (1 - c1) + (1 - p) * c2  # action 1 is rewarded, or action 2 is penalised
    law = np.cumprod([1.0, *(up[:-1] / (1 - up[1:]))])  # detailed balance
    states = history[:, 0] * notches
    np.testing.assert_allclose(states, np.rint(states), atol=1e-9)
    visits = np.bincount(np.rint(states).astype(int)) / len(states)
    np.testing.assert_allclose(visits, law / law.sum(), atol=0.01)


def test_dl_rp_approaches_the_best_action_as_its_notches_shrink():
    means = [play(SCHEMES["dl_rp"](2, 1 / n), (0.3, 0.6), 20_000)[:, 0].mean() for n in (4, 16, 64)]
    assert means[0] < means[1] < means[2] and means[2] > 0.98


@pytest.mark.parametrize("penalty_rates", [(0.2, 0.6), (0.7, 0.4)])
def test_nonlinear_scheme_settles_where_its_mean_drift_vanishes(penalty_rates):
    """E[dp] / a = p ((1 - c1) q^2 - c1 p^2) - q ((1 - c2) p^2 - c2 q^2), with q = 1 - p."""
    c1, c2 = penalty_rates
    p = np.polynomial.Polynomial([0, 1])
    q = 1 - p
    drift = p * ((1 - c1) * q**2 - c1 * p**2) - q * ((1 - c2) * p**2 - c2 * q**2)
    (rest,) = [root.real for root in drift.roots() if abs(root.imag) < 1e-9 and 0 < root.real < 1]
    history = play(SCHEMES["nonlinear"](2, 0.02), penalty_rates, 60_000)
    assert history[:, 0].mean() == pytest.approx(rest, abs=0.01)


@settings(deadline=None, derandomize=True)
@given(
    st.sampled_from(list(SCHEMES)),
    st.integers(2, 5),
    st.floats(0, 1),
    st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.booleans()), max_size=60),
)
def test_probabilities_stay_a_distribution_and_follow_the_response(scheme, count, rate, plays):
    automaton = SCHEMES[scheme](count, rate)
    for draw, rewarded in plays:
        action = automaton.choose(draw)
        before = automaton.probabilities[action]
        automaton.update(action, rewarded)
        assert before > 0 and min(automaton.probabilities) >= 0
        assert sum(automaton.probabilities) == pytest.approx(1)
        assert (automaton.probabilities[action] - before) * (1 if rewarded else -1) >= -1e-12
