"""A small ReLU network and Adam, for actors. At this size NumPy is faster than a framework."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from arm_learning.learners.checks import finite


class Network:
    """A multilayer perceptron of `sizes` = (inputs, hidden..., outputs), with a linear last layer.

    `parameters` is one flat vector: each layer's weights (inputs, outputs), and then its biases.
    """

    def __init__(self, sizes: Sequence[int], parameters: np.ndarray):
        self.sizes = tuple(map(int, sizes))
        finite("network parameters", parameters, (self._count(self.sizes),))
        self.parameters = np.array(parameters)  # update it in place: the layers are views of it
        self._layers = self._split(self.parameters)
        self._activations: list[np.ndarray] = []

    @classmethod
    def untrained(
        cls, sizes: Sequence[int], rng: np.random.Generator, dtype: Any = np.float32
    ) -> "Network":
        """He initialisation, but for a last layer of zeros: every output starts at 0."""
        network = cls(sizes, np.zeros(cls._count(sizes), dtype))
        for weights, _ in network._layers[:-1]:
            weights[:] = rng.normal(0.0, np.sqrt(2 / len(weights)), weights.shape)
        return network

    @staticmethod
    def _count(sizes: Sequence[int]) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))

    def _split(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        layers = []
        for inputs, outputs in itertools.pairwise(self.sizes):
            layer, flat = np.split(flat, [(inputs + 1) * outputs])
            layers.append((layer[:-outputs].reshape(inputs, outputs), layer[-outputs:]))
        return layers

    def copy(self) -> "Network":
        """A network with parameters of its own, which further training does not change."""
        return Network(self.sizes, self.parameters)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Outputs (n, outputs) for inputs (n, inputs)."""
        activations = [inputs.astype(self.parameters.dtype, copy=False)]
        for weights, bias in self._layers[:-1]:
            activations.append(np.maximum(activations[-1] @ weights + bias, 0))
        self._activations = activations
        weights, bias = self._layers[-1]
        return activations[-1] @ weights + bias

    def gradient(self, output_gradient: np.ndarray) -> np.ndarray:
        """Backpropagate dJ / d outputs (n, outputs) to d mean(J) / d parameters.

        The gradient is taken at the inputs of the last call of the network.
        """
        gradient = np.empty_like(self.parameters)
        output_gradient = (output_gradient / len(output_gradient)).astype(gradient.dtype)
        for index, (weight_gradient, bias_gradient) in reversed(
            list(enumerate(self._split(gradient)))
        ):
            inputs = self._activations[index]
            weight_gradient[:], bias_gradient[:] = (
                inputs.T @ output_gradient,
                output_gradient.sum(axis=0),
            )
            if index:
                output_gradient = (output_gradient @ self._layers[index][0].T) * (inputs > 0)
        return gradient


class Adam:
    """Gradient ascent on `parameters`, in place (Kingma and Ba, 2015)."""

    def __init__(self, parameters: np.ndarray, decays: tuple[float, float] = (0.9, 0.99)):
        self._parameters, self._decays = parameters, decays
        self._mean, self._square = np.zeros_like(parameters), np.zeros_like(parameters)
        self._count = 0

    def ascend(self, gradient: np.ndarray, rate: float) -> None:
        """parameters += rate m / sqrt(v), for the gradient's bias-corrected moments m and v."""
        first, second = self._decays
        self._count += 1
        # The offset keeps the moments of a dead unit from decaying into slow denormal numbers.
        gradient = gradient + 1e-15
        self._mean += (1 - first) * (gradient - self._mean)
        self._square += (1 - second) * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - second**self._count)) + 1e-8
        self._parameters += rate / (1 - first**self._count) * self._mean / size


def annealed(rate: float, progress: float) -> float:
    """`rate` for the first half of training, then falling linearly to 0 at progress 1."""
    return rate * min(1.0, max(0.0, 2 * (1 - progress)))
