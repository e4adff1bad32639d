"""Sparse online GPTD: a Gaussian-process posterior over a value function."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.learners.checks import finite, fraction, positive
from arm_learning.learners.gptd.dictionary import Dictionary, padded
from arm_learning.learners.gptd.kernels import Kernel, described_kernel
from arm_learning.learners.gptd.posterior import MODELS, OpenEpisode, Posterior
from arm_learning.settings import InputError, require_choice
from arm_learning.storage import SavedModel, intact, load_model, save_model

PriorMean = float | Callable[[np.ndarray], np.ndarray]
LARGEST_DICTIONARY = 8000  # its two matrices then take 1 GB


class GPTD:
    """V ~ GP(prior_mean, kernel), conditioned on r_t = V(x_t) - discount V(x_t+1) + noise.

    noise_std [reward]: with "deterministic" transitions, of each reward; with "stochastic" ones,
        of each return about its value. Only the second is unbiased when transitions are random.
    threshold [reward^2]: a state joins the dictionary if the dictionary leaves more than this
        much of its prior variance unexplained. Other states, and all once there are `max_size`
        entries, are learned from through their projection.
    prior_mean [reward]: a number, or a function from states (n, d) to values (n,).

    A call that refuses its input leaves the learner as it was.
    """

    def __init__(
        self,
        kernel: Kernel,
        discount: float = 0.9,
        noise_std: float = 0.3,
        threshold: float = 1e-3,
        max_size: int = 1000,
        transitions: str = "stochastic",
        prior_mean: PriorMean = 0.0,
    ):
        fraction("discount", discount)
        positive("noise_std", noise_std)
        require_choice("transitions", transitions, MODELS)
        if finite("threshold", threshold, ()) < 0:
            raise InputError(f"threshold must be at least 0, got {threshold}")
        if max_size not in range(1, LARGEST_DICTIONARY + 1):
            raise InputError(f"max_size must be from 1 to {LARGEST_DICTIONARY}, got {max_size}")
        if not callable(prior_mean):
            prior_mean = float(finite("prior_mean", prior_mean, ()))
        self.kernel, self.discount, self.noise_std = kernel, float(discount), float(noise_std)
        self.transitions, self.prior_mean = transitions, prior_mean
        self.dictionary = Dictionary(kernel, threshold, int(max_size))
        self._posterior = Posterior(self.dictionary.capacity)
        self._open: OpenEpisode | None = None
        self._coefficients: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.dictionary)

    def update(
        self,
        state: Any,
        reward: float,
        next_state: Any,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Learn from one transition. States are (d,); `next_state` is ignored once terminated.

        A state other than the last `next_state` begins a new episode, as after a truncation.
        """
        seen = [finite("state", state, (self._width,))]
        if not terminated:
            seen.append(finite("next_state", next_state, seen[0].shape))
        states, episode = np.array(seen), self._open
        residual = self._residuals(states, finite("reward", reward, ())[None]).item()
        if episode is None or (episode.state != states[0]).any():
            features = self._observe(states)
            episode = OpenEpisode(states[0], features[:, 0], np.zeros(len(features)))
        elif terminated:
            features = episode.features[:, None]
        else:
            features = self._observe(states[1:])
        discount = 0.0 if terminated else self.discount
        variance = self.noise_std**2
        noise = (variance, 0.0)
        if self.transitions == "stochastic":
            noise = ((1 + discount**2) * variance, self.discount * variance)
        episode.advance(self._posterior, residual, features[:, -1], discount, noise)
        episode.state = states[-1]
        self._open = None if terminated or truncated else episode
        self._coefficients = None

    def update_episode(self, states: Any, rewards: Any, terminated: bool = True) -> None:
        """Learn from states (T + 1, d) and rewards (T,). If not terminated, it was truncated."""
        self.update_episodes([(states, rewards, terminated)])

    def update_episodes(self, episodes: Iterable[tuple[Any, Any, bool]]) -> None:
        """Learn from many (states, rewards, terminated); faster than `update_episode` on each."""
        visits, residuals, width = [], [], self._width
        for states, rewards, terminated in episodes:
            rewards = finite("rewards", rewards, (None,))
            states = finite("states", states, (len(rewards) + 1, width))
            if len(rewards):
                visits.append(states[:-1] if terminated else states)
                residuals.append(self._residuals(visits[-1], rewards))
                width = states.shape[1]
        if not visits:
            return
        features = self._observe(np.concatenate(visits) if len(visits) > 1 else visits[0])
        targets, model, start = np.empty(features.shape[1]), MODELS[self.transitions], 0
        for states, residual in zip(visits, residuals, strict=True):
            own = slice(start, start + len(states))
            start = own.stop
            model(features.T[own], targets[own], np.ascontiguousarray(residual), self.discount)
        self._open = self._coefficients = None
        self._posterior.condition(features, targets, self.noise_std)

    def forget(self, keep: float) -> None:
        """Discount all data so far by `keep`, in (0, 1], as when the policy has since changed."""
        positive("keep", keep)
        fraction("keep", keep)
        if keep < 1:
            self._posterior.forget(keep)
            self._open = self._coefficients = None

    @property
    def coefficients(self) -> np.ndarray:
        """alpha (m,), in mean(x) = prior_mean(x) + k(x, dictionary.points) alpha."""
        if self._coefficients is None:
            self._coefficients = self.dictionary.coefficients(self._posterior.mean)
        return self._coefficients

    def mean(self, states: Any) -> np.ndarray:
        """The expected value [reward] of states (n, d), as (n,); or of one state (d,)."""
        rows, shape = self._rows(states)
        values = np.zeros(len(rows))
        if len(self):
            values = self.dictionary.covariances(rows).dot(self.coefficients)
        if self.prior_mean:
            values += self._prior(rows)
        return values if shape else values[0]

    def variance(self, states: Any) -> np.ndarray:
        """The posterior variance [reward^2] of the value of states (n, d), or of one state (d,).

            z'P z + k(x, x) - z'z

        The first term is that of the weights, and the rest is what the dictionary cannot represent.
        """
        rows, shape = self._rows(states)
        features = self.dictionary.features(rows)
        missed = self.kernel.diagonal(rows) - np.einsum("ij,ij->j", features, features)
        variances = np.maximum(missed, 0.0) + self._posterior.variance(features)
        return variances.reshape(shape)[()]  # a scalar for one state

    def gradient(self, states: Any) -> np.ndarray:
        """d mean / d state, (n, d). A prior mean that is a function is differenced centrally."""
        rows, shape = self._rows(states)
        slopes = np.zeros(rows.shape)
        if len(self):
            slopes = self.kernel.gradient(rows, self.dictionary.points, self.coefficients)
        if callable(self.prior_mean):
            for axis, step in enumerate(1e-5 * np.eye(rows.shape[1])):
                slopes[:, axis] += (self._prior(rows + step) - self._prior(rows - step)) / 2e-5
        return slopes.reshape(*shape, rows.shape[1])

    @property
    def _width(self) -> int | None:
        return self.dictionary.points.shape[1] or None

    def _rows(self, states: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        array = finite("states", states)
        if array.ndim not in (1, 2) or self._width not in (None, array.shape[-1]):
            raise InputError(f"states must have shape (n, {self._width or 'd'}), got {array.shape}")
        rows = array if array.ndim == 2 else array[None]
        return rows, array.shape[:-1]

    def _prior(self, states: np.ndarray) -> np.ndarray:
        if callable(self.prior_mean):
            return finite("the prior mean", self.prior_mean(states), (len(states),))
        return np.full(len(states), self.prior_mean)

    def _residuals(self, states: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """r_t - (m(x_t) - discount m(x_t+1)) for the prior mean m, so the GP has mean 0."""
        if not self.prior_mean:
            return rewards
        values = np.append(self._prior(states), 0.0)[: len(rewards) + 1]  # 0 once terminated
        return rewards - (values[:-1] - self.discount * values[1:])

    def _observe(self, states: np.ndarray) -> np.ndarray:
        features = self.dictionary.observe(states)
        self._posterior.grow(len(features))
        return features

    def arrays(self) -> dict[str, np.ndarray]:
        """All that was learned. `restore` gives it to a new learner with the same kernel."""
        size = len(self)
        return {
            "points": self.dictionary.points.copy(),
            "factor": self.dictionary.factor[:size, :size].copy(),
            "mean": self._posterior.mean[:size].copy(),
            "covariance": np.tril(self._posterior.covariance[:size, :size]),
        }

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        """Replace the dictionary and the posterior by what `arrays` returned."""
        points = finite("points", arrays["points"], (None, None))
        square = (len(points), len(points))
        dictionary = Dictionary(self.kernel, self.dictionary.threshold, self.dictionary.max_size)
        if len(points):
            dictionary.extend(points, finite("factor", arrays["factor"], square))
        posterior = Posterior(dictionary.capacity)
        posterior.mean[: len(points)] = finite("mean", arrays["mean"], square[:1])
        covariance = finite("covariance", arrays["covariance"], square)
        posterior.covariance = padded(covariance, dictionary.capacity)
        self.dictionary, self._posterior = dictionary, posterior
        self._open = self._coefficients = None

    def save(self, path: str | Path) -> None:
        """Write a model file. An episode in progress counts as truncated."""
        metadata = {
            "kernel": self.kernel.describe(),
            "discount": self.discount,
            "noise_std": self.noise_std,
            "threshold": self.dictionary.threshold,
            "max_size": self.dictionary.max_size,
            "transitions": self.transitions,
            "prior_mean": None if callable(self.prior_mean) else self.prior_mean,
        }
        save_model(Path(path), SavedModel("gptd", self.arrays(), metadata))

    @classmethod
    def load(cls, path: str | Path, prior_mean: PriorMean | None = None) -> "GPTD":
        """Read what `save` wrote. A file cannot hold a function: give such a prior mean again."""
        saved = load_model(path, "gptd")
        if prior_mean is None and saved.metadata.get("prior_mean", 0.0) is None:
            raise InputError(f"{path} was learned with a function as prior_mean; pass it to load")
        with intact(path):
            values = dict(saved.metadata)
            if prior_mean is not None:
                values["prior_mean"] = prior_mean
            learner = cls(described_kernel(values.pop("kernel")), **values)
            learner.restore(saved.arrays)
        return learner
