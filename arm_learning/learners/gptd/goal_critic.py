"""A GPTD critic for tasks with a goal, whose values are known to vanish there.

V(x) = c (prior_mean + f(x)),    f ~ GP(0, Gaussian),    c = x[0]: 0 at the goal, 1 far away
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from arm_learning.learners.episodes import Episode
from arm_learning.learners.gptd.engine import GPTD
from arm_learning.learners.gptd.kernels import Against, Gaussian, Kernel
from arm_learning.learners.methods import ValueGradientSettings

# Of c in the kernel's distance, beside 1 for each other input. The value depends on c most, and
# the many other inputs would otherwise drown it.
GOAL_DISTANCE_WEIGHT = 3.0
# A dictionary chosen on an early, poor actor's paths does not cover a better actor's.
RENEWAL_GROWTH = 2.6  # the dictionary is chosen anew each time the episodes have grown so much
LAST_RENEWAL = 10_000  # [episodes]; by then the actor's paths have settled


@dataclasses.dataclass(frozen=True, eq=False)
class Vanishing(Kernel):
    """k(x, y) = x[0] y[0] gaussian(x, y): a prior under which V is exactly 0 where x[0] is."""

    gaussian: Gaussian

    def against(self, points: np.ndarray) -> Against:
        """The function from states (n, d) to k(states, points), (n, m)."""
        gaussian, goal_distances = self.gaussian.against(points), points[:, 0].copy()
        return lambda states: gaussian(states) * np.outer(states[:, 0], goal_distances)

    def diagonal(self, states: np.ndarray) -> np.ndarray:
        """k(x, x) = variance x[0]^2, (n,)."""
        return self.gaussian.diagonal(states) * states[:, 0] ** 2

    def gradient(self, states: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """d/dx of sum_j weights_j k(x, points_j), (n, d), by the product rule."""
        weights = weights * points[:, 0]
        sums = self.gaussian(states, points) @ np.column_stack([weights[:, None] * points, weights])
        weighted_points, f = sums[:, :-1], sums[:, -1:]
        slopes = states[:, :1] * (weighted_points - f * states) / self.gaussian.length_scale**2
        slopes[:, :1] += f
        return slopes


class GoalCritic:
    """Learns V on the `inputs` columns of a task's `critic_view`, and gives its gradient."""

    def __init__(self, settings: ValueGradientSettings, inputs: int):
        self._settings = settings
        scales = np.full(inputs, settings.length_scale * np.sqrt(inputs))
        scales[0] /= GOAL_DISTANCE_WEIGHT
        self._kernel = Vanishing(Gaussian(scales, settings.variance))
        self.gp = self._new_engine()
        self._renewed = 0  # [episodes]

    def _new_engine(self) -> GPTD:
        settings = self._settings
        return GPTD(
            self._kernel,
            settings.discount,
            settings.noise_std,
            threshold=settings.novelty * settings.variance,
            max_size=settings.max_size,
            prior_mean=lambda states: settings.prior_mean * states[:, 0],
        )

    def absorb(
        self,
        episodes: list[Episode],
        view: Callable[[np.ndarray], np.ndarray],
        played: int,
        rng: np.random.Generator,
    ) -> None:
        """Learn from one round's episodes, whose observations `view` turns into inputs.

        `played` counts these episodes and all earlier ones.
        """
        states = view(np.concatenate([episode.observations for episode in episodes]))
        if not len(self.gp) or RENEWAL_GROWTH * self._renewed < played <= LAST_RENEWAL:
            self.gp, self._renewed = self._new_engine(), played
            self.gp.dictionary.choose_among(states, rng)
        else:
            self.gp.forget(self._settings.keep)
        ends = np.cumsum([len(episode.observations) for episode in episodes])
        paths = zip(np.split(states, ends[:-1]), episodes, strict=True)
        self.gp.update_episodes((path, self._rewards(episode), True) for path, episode in paths)

    def _rewards(self, episode: Episode) -> np.ndarray:
        """A time-out counts as being stuck: the last reward r becomes r / (1 - discount)."""
        rewards = episode.rewards.copy()
        if not episode.terminated:
            rewards[-1] /= 1 - self.gp.discount
        return rewards

    def slopes(self, states: np.ndarray) -> np.ndarray:
        """discount dV/dx, (n, k)."""
        gp, slopes = self.gp, np.zeros(states.shape)
        if len(gp):
            slopes = self._kernel.gradient(states, gp.dictionary.points, gp.coefficients)
        slopes[:, 0] += self._settings.prior_mean
        return gp.discount * slopes
