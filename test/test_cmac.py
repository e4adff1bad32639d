import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning.learners.cmac import CMAC

coordinates = st.floats(-50, 50)


@settings(deadline=None, derandomize=True)
@given(coordinates, st.floats(-2, 2))
def test_one_example_generalises_as_a_triangle_one_tile_wide(x, distance):
    cmac = CMAC(1, [[[0]]], layers=32, bits=20)
    cmac.train(np.array([x]), np.array([1.0]), rate=1.0)
    expected = max(0.0, 1 - abs(distance))
    assert cmac.predict(np.array([x + distance]))[0] == pytest.approx(expected, abs=2.01 / 32)


def test_additive_tables_carry_over_to_corners_where_one_table_knows_nothing():
    def f(x):
        return np.sin(x[:1] / 2) + np.cos(x[1:] / 3)

    additive, classic = CMAC(2, [[[0], [1]]]), CMAC(2, [[[0, 1]]])
    for x in np.random.default_rng(0).uniform(-6, 6, (4000, 2)):
        if x.min() < 0:  # never the quadrant where both are positive
            additive.train(x, f(x), 0.2)
            classic.train(x, f(x), 0.2)
    unseen = np.array([3.0, 2.0])
    assert additive.predict(unseen) == pytest.approx(f(unseen), abs=0.05)
    assert abs(classic.predict(unseen)[0]) < 0.4 < f(unseen)[0]


def test_a_large_output_never_leaks_into_a_small_one_however_full_the_table():
    cmac, rng = CMAC(2, [[[0]], [[1]]], bits=6), np.random.default_rng(0)
    for x in rng.uniform(-100, 100, (200, 2)):
        cmac.train(x, np.array([1000.0, 5.0]), np.array([0.5, 0.0]))
    outputs = np.array([cmac.predict(x) for x in rng.uniform(-100, 100, (50, 2))])
    assert outputs[:, 0].min() > 100 and not outputs[:, 1].any()


def test_new_weights_learn_as_a_running_mean():
    cmac, targets = CMAC(1, [[[0]]]), np.random.default_rng(0).normal(3, 1, 50)
    for target in targets:
        cmac.train(np.zeros(1), np.array([target]), 1e-12, first_rate=1.0)
    assert cmac.predict(np.zeros(1))[0] == pytest.approx(targets.mean(), rel=1e-4)


def test_the_hash_is_the_one_that_saved_models_were_written_with():
    cmac = CMAC(2, [[[0, 1]]], layers=4)
    cmac.train(np.array([0.3, -7.2]), np.ones(1), 1.0)
    assert np.flatnonzero(cmac.weights).tolist() == [1720, 3530, 9099, 46609]
