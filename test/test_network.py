import numpy as np

from arm_learning.learners.network import Adam, Network


def test_the_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    network = Network.untrained((3, 5, 4, 2), rng, np.float64)
    network.parameters += rng.normal(size=network.parameters.shape)
    inputs, slopes = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))

    def objective(parameters):
        return (Network(network.sizes, parameters)(inputs) * slopes).sum() / 7

    start = network.parameters
    steps = 1e-6 * np.eye(len(start))
    expected = [(objective(start + step) - objective(start - step)) / 2e-6 for step in steps]
    network(inputs)
    np.testing.assert_allclose(network.gradient(slopes), expected, atol=1e-7)


def test_adam_fits_a_function_from_an_output_of_zero():
    network = Network.untrained((1, 16, 1), np.random.default_rng(1))
    inputs, adam = np.linspace(-1, 1, 32)[:, None], Adam(network.parameters)
    assert not network(inputs).any()
    for _ in range(500):
        adam.ascend(network.gradient(inputs**2 - network(inputs)), 0.005)
    np.testing.assert_allclose(network(inputs), inputs**2, atol=0.05)
