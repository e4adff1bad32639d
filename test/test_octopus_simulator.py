import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from arm_learning.settings import InputError
from arm_learning.simulation.octopus import body
from arm_learning.simulation.octopus.body import Contact, standard_set
from arm_learning.simulation.octopus.simulator import SAFE_STEP, STANDARD_STEP, Simulator

ALL_ACTIVATIONS = standard_set(10, rotating=True, full_curls=True)


def straight(count, segments=10):
    return body.straight(segments, np.zeros(count))


def bent(count, seed=0):
    rng, states = np.random.default_rng(seed), straight(count)
    for _ in range(3):
        inputs = rng.choice(ALL_ACTIVATIONS, count)
        states = Simulator(step=STANDARD_STEP).advance(states, inputs, 0.2).states
    return states


def areas(states):
    """By the shoelace formula."""
    points = body.positions(states)
    corners = [points[:, :-1, 1], points[:, 1:, 1], points[:, 1:, 0], points[:, :-1, 0]]
    edges = zip(corners, corners[1:] + corners[:1], strict=True)
    return sum(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0] for a, b in edges) / 2


def worst_area_error(simulator, sequence):
    states = straight(len(sequence[0]), simulator.segments)
    rest, worst = areas(states), 0.0
    for inputs in sequence:
        for duration in [0.005] * 20 + [0.3]:  # the error peaks just after the input changes
            states = simulator.advance(states, inputs, duration).states
            worst = max(worst, np.abs(areas(states) / rest - 1).max())
    return worst


class DenseArm:
    """The same equations with loops and a dense solve, and with its own constants."""

    def __init__(self, segments=10):
        self.rest = body.positions(straight(1, segments))[0].reshape(-1, 2)
        width = np.linspace(0.02, 0.008, 2 * segments + 1)[1::2]
        self.areas, self.mass = 0.024 * width, np.zeros(len(self.rest))
        for i, w in enumerate(width):
            self.mass[2 * i : 2 * i + 4] += 1042 * 0.024 * w * w / 4
        sides = [(2 * i + side, w) for side in (0, 1) for i, w in enumerate(width)]
        self.muscles = [(a, a + 2, w * w / 2, 60, 0.024 * w / 2) for a, w in sides]
        for i in range(segments):
            self.muscles.append((2 * i + 2, 2 * i + 3, self.areas[i : i + 2].sum() / 2, 10, 0))

    def tension_terms(self, x, activations):
        for (a, b, section, *rest), level in zip(self.muscles, activations, strict=True):
            initial = np.linalg.norm(self.rest[b] - self.rest[a])
            length = np.linalg.norm(x[b] - x[a])
            stretch = max(length - 0.6 * initial, 0)
            yield a, b, section / initial, 8e3 + 24e3 * level, stretch, length, *rest

    def energy(self, state):
        x, v = state.reshape(2, -1, 2)
        terms = self.tension_terms(x, np.zeros(len(self.muscles)))
        elastic = sum(k * modulus * stretch**2 / 2 for _, _, k, modulus, stretch, *_ in terms)
        return elastic + self.mass @ ((v**2).sum(axis=1) / 2 + 9.8 * 20 / 1042 * x[:, 1])

    def forces(self, x, v, activations):
        f = np.outer(self.mass, [0, -9.8 * 20 / 1042])
        for a, b, k, modulus, stretch, length, eta, face in self.tension_terms(x, activations):
            t = (x[b] - x[a]) / length
            pull = k * (modulus * stretch + eta * (v[b] - v[a]) @ t) * t
            along = (v[a] + v[b]) / 2 @ t * t
            across = (v[a] + v[b]) / 2 - along
            drag = 1.013 * across * np.linalg.norm(across)
            drag = -511 * face * (drag + 0.0256 * np.pi * along * np.linalg.norm(along))
            f[a] += drag / 2 + pull
            f[b] += drag / 2 - pull
        return f

    def step(self, state, inputs, dt, food):
        x, v = state.reshape(2, -1, 2).copy()
        c, s = np.cos(inputs[-1] * dt), np.sin(inputs[-1] * dt)
        v[:2] = (x[:2] @ [[c, s], [-s, c]] - x[:2]) / dt
        mass, f = self.mass.copy(), self.forces(x, v, inputs[:-1])
        mass[-2:] += food * 0.0005
        tip = v[-2:].mean(axis=0)
        f[-2:] -= food * 511 * 0.47 * np.pi * 0.005**2 * np.linalg.norm(tip) * tip / 2
        inverse = np.repeat(np.r_[0, 0, 1 / mass[2:]], 2)
        x, v = x.ravel(), v.ravel() + dt * inverse * f.ravel()

        def area(rows):
            return areas(np.hstack([rows, rows]))

        nudge = 1e-3 * np.eye(len(x))  # central differences are exact for a quadratic
        jacobian = (area(x + nudge) - area(x - nudge)).T / 2e-3
        deficit = (self.areas - area((x + dt * v)[None])[0]) / dt
        v += inverse * (np.linalg.solve(jacobian * inverse @ jacobian.T, deficit) @ jacobian)
        return np.r_[x + dt * v, v]


@pytest.mark.parametrize("food", [0, 1])
def test_the_kernel_equals_a_dense_implementation(food):
    state, inputs = bent(1), np.random.default_rng(1).random((1, 31))
    target = np.array([[1.0, 1.0, 0, 0, food]])
    found = Simulator(step=0.0005).advance(state, inputs, 0.02, target, Contact(sticky=True))
    expected, arm = state[0], DenseArm()
    for _ in range(40):
        expected = arm.step(expected, inputs[0], 0.0005, food)
    np.testing.assert_allclose(found.states[0], expected, atol=1e-9)


@pytest.mark.parametrize("segments", [1, 3, 10, 25])
def test_areas_hold_within_one_percent_under_the_activation_sets(segments):
    choices = standard_set(segments, rotating=True, full_curls=True)
    sequence = np.random.default_rng(0).choice(choices, (12, 48))
    assert worst_area_error(Simulator(segments, step=STANDARD_STEP), sequence) < 0.01


@settings(max_examples=20, deadline=None, derandomize=True)
@given(arrays(float, (4, 8, 31), elements=st.sampled_from([0.0, 1.0]) | st.floats(0, 1)))
def test_areas_hold_within_one_percent_under_any_input(sequence):
    sequence[..., -1] = 2 * sequence[..., -1] - 1
    assert worst_area_error(Simulator(step=SAFE_STEP), sequence) < 0.01


def test_areas_hold_within_one_percent_when_each_muscle_switches_at_random():
    sequence = np.random.default_rng(0).integers(2, size=(10, 32, 31)).astype(float)
    assert worst_area_error(Simulator(step=SAFE_STEP), sequence) < 0.01


# A passive arm is not in the activation set, so it takes the safe step. At 1 ms the area error
# can hold a trace of energy, against the 5 mJ or more that these arms lose.
@pytest.mark.parametrize(("step", "greatest_rise"), [(SAFE_STEP, 0.0), (STANDARD_STEP, 2e-7)])
def test_a_passive_arm_only_loses_energy(step, greatest_rise):
    simulator, states, arm = Simulator(step=step), bent(4), DenseArm()
    energies = []
    for _ in range(150):
        states = simulator.advance(states, np.zeros((4, 31)), 0.02).states
        energies.append([arm.energy(state) for state in states])
    assert np.diff(energies, axis=0).max() < greatest_rise


def test_the_error_shrinks_in_proportion_to_the_step():
    sequence = np.random.default_rng(0).choice(ALL_ACTIVATIONS[:10], (4, 8))

    def tips(step):
        states = straight(8)
        for inputs in sequence:
            states = Simulator(step=step).advance(states, inputs, 0.4).states
        return body.positions(states)[:, -1]

    fine = tips(0.005 / 160)
    errors = np.array([np.abs(tips(step) - fine).max() for step in (0.001, 0.0005, 0.00025)])
    assert errors[0] < 0.002
    assert (errors[1:] < 0.6 * errors[:-1]).all()


def test_without_gravity_mirrored_inputs_give_the_mirrored_arm():
    simulator, rng = Simulator(gravity=0.0), np.random.default_rng(0)
    states, mirrored = straight(8), straight(8)
    for inputs in rng.random((3, 8, 31)):
        swapped = np.c_[inputs[:, 10:20], inputs[:, :10], inputs[:, 20:30], -inputs[:, 30]]
        states = simulator.advance(states, inputs, 0.4).states
        mirrored = simulator.advance(mirrored, swapped, 0.4).states
    assert np.abs(body.positions(states)[:, -1, :, 1]).max() > 0.05
    for part in (body.positions, body.velocities):
        np.testing.assert_allclose(part(mirrored)[:, :, ::-1] * [1, -1], part(states), atol=1e-9)


def test_a_batch_equals_single_arms_contacts_included():
    rng, simulator = np.random.default_rng(0), Simulator(step=STANDARD_STEP)
    states, inputs = bent(19), rng.choice(ALL_ACTIVATIONS, 19)
    targets = np.c_[rng.uniform([0.1, -0.1], [0.2, 0.1], (19, 2)), rng.normal(0, 0.1, (19, 3))]
    targets[:, 4] = 0
    batch = simulator.advance(states, inputs, 0.4, targets, Contact(radius=0.02))
    assert 3 < np.isnan(batch.hit_times).sum() < 16
    for i in range(19):
        one = slice(i, i + 1)
        single = simulator.advance(states[one], inputs[one], 0.4, targets[one], Contact(0.02))
        for found, expected in zip(batch, single, strict=True):
            np.testing.assert_allclose(found[one], expected, atol=1e-10)


def test_threads_do_not_change_the_result():
    states, inputs = bent(203), np.random.default_rng(0).random((203, 31))
    one, three = (Simulator(threads=n).advance(states, inputs, 0.4).states for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_single_precision_errs_by_under_ten_micrometres_in_a_decision():
    states = bent(48)
    inputs = np.tile(ALL_ACTIVATIONS, (4, 1))
    double, single = (
        Simulator(step=STANDARD_STEP, precision=precision).advance(states, inputs, 0.4).states
        for precision in ("float64", "float32")
    )
    np.testing.assert_allclose(body.positions(single), body.positions(double), atol=1e-5)


def test_the_base_turns_at_its_rate_and_keeps_its_width():
    inputs = np.r_[np.zeros(30), -1.0][None]
    base = body.positions(Simulator().advance(straight(1), inputs, 8.0).states)[0, 0]
    np.testing.assert_allclose(base, np.outer([0.01, -0.01], [np.sin(8), np.cos(8)]), atol=1e-12)


def test_an_arm_stops_at_the_first_touch_even_of_a_goal_that_it_would_sweep_past():
    simulator, curl = Simulator(step=STANDARD_STEP), ALL_ACTIVATIONS[:1]
    passing = simulator.advance(straight(1), curl, 0.2).states
    target = np.r_[body.positions(passing)[0, -1, 0], 0, 0, 0][None]
    found = simulator.advance(straight(1), curl, 0.8, target, Contact(1e-6, first_pair=10))
    assert found.hit_times[0] == pytest.approx(0.2)
    np.testing.assert_allclose(found.states, passing, atol=1e-12)


@pytest.mark.parametrize(
    ("states", "inputs", "duration", "message"),
    [
        (np.zeros((1, 80)), np.zeros((1, 31)), 0.4, r"states must have shape \(1, 88\)"),
        (straight(1), np.zeros((1, 30)), 0.4, r"inputs must have shape \(1, 31\)"),
        (straight(1) * np.nan, np.zeros((1, 31)), 0.4, "states must be finite"),
        (straight(1), np.full((1, 31), 1.5), 0.4, "activations must be from 0 to 1"),
        (straight(1), np.zeros((1, 31)), 0.007, "multiple of 0.005 s"),
    ],
)
def test_bad_input_is_refused(states, inputs, duration, message):
    with pytest.raises(InputError, match=message):
        Simulator().advance(states, inputs, duration)
