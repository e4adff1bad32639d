"""From a task's observations and actions to what a kernel method works on."""

import dataclasses

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.gptd.kernels import Gaussian, Kernel, Matern, Polynomial
from arm_learning.learners.learner import Arrays
from arm_learning.learners.methods import KernelMethodSettings
from arm_learning.learners.task import Continuous, Task


@dataclasses.dataclass(frozen=True, eq=False)
class Inputs:
    """The map from observations (n, d) to a kernel's inputs (n, f).

    inputs = (task.features(observations) - centre) / spread
    """

    task: Task
    centre: np.ndarray  # (f,)
    spread: np.ndarray  # (f,)

    @classmethod
    def unscaled(cls, task: Task) -> "Inputs":
        """The task's features as they are: centre 0 and spread 1."""
        with np.errstate(all="ignore"):  # only the shape matters
            size = task.features(np.ones((1, task.observation_size))).shape[1]
        return cls(task, np.zeros(size), np.ones(size))

    @classmethod
    def standardising(cls, task: Task, features: np.ndarray) -> "Inputs":
        """Give `features` (n, f) mean 0 and standard deviation 1; a constant is only shifted."""
        centre, spread = features.mean(axis=0), features.std(axis=0)
        return cls(task, centre, np.where(spread > 1e-9 * np.abs(centre), spread, 1.0))

    @classmethod
    def restored(cls, task: Task, arrays: Arrays) -> "Inputs":
        """Rebuild the scaling from what `arrays` returned."""
        shape = cls.unscaled(task).centre.shape
        return cls(task, *(finite(name, arrays[name], shape) for name in ("centre", "spread")))

    def arrays(self) -> Arrays:
        """The centre and the spread, for a model file."""
        return {"centre": self.centre, "spread": self.spread}

    def __len__(self) -> int:
        return len(self.centre)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return self.scaled(self.task.features(observations))

    def scaled(self, features: np.ndarray) -> np.ndarray:
        """From the task's features (n, f) to inputs (n, f)."""
        return (features - self.centre) / self.spread

    def features(self, scaled: np.ndarray) -> np.ndarray:
        """The inverse of `scaled`."""
        return scaled * self.spread + self.centre


def state_kernel(settings: KernelMethodSettings, inputs: int, actions: int = 0) -> Kernel:
    """The kernel on `inputs` inputs, followed by that many continuous `actions` from -1 to 1."""
    scale = settings.length_scale * (np.sqrt(inputs) if settings.scale_inputs else 1.0)
    kind = {"gaussian": Gaussian, "matern": Matern, "polynomial": Polynomial}[settings.kernel]
    if not actions:
        return kind(scale, settings.variance)
    return kind(np.repeat([scale, np.sqrt(actions)], [inputs, actions]), settings.variance)


def choice_indices(choices: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """For each action, the index of the nearest choice."""
    if choices.ndim == 1:
        return actions
    return ((actions[:, None] - choices) ** 2).sum(axis=2).argmin(axis=1)


def from_unit(space: Continuous, units: np.ndarray) -> np.ndarray:
    """Map actions (n, a) from [-1, 1] to the task's own range, and clip them to it."""
    return np.clip(space.low + (space.high - space.low) * (units + 1) / 2, space.low, space.high)


def to_unit(space: Continuous, actions: np.ndarray) -> np.ndarray:
    """Map actions (n, a) from the task's own range to [-1, 1]."""
    return 2 * (actions - space.low) / np.maximum(space.high - space.low, 1e-30) - 1
