"""Any Gymnasium environment with a vector observation, as a task without a model."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from arm_learning.learners.task import Continuous, Discrete, StepResult, Task
from arm_learning.settings import InputError, one_line

DEFAULT_HORIZON = 1000  # [steps] for an environment that sets no limit of its own

# One set for every environment: inputs are standardised, and the mean does not depend on the
# reward's unit.
_DEFAULTS = {
    "method": "fitted_q",
    "discount": 0.99,
    "kernel": "matern",
    "scale_inputs": True,
    "novelty": 0.003,
    "action_similarity": 0.9,
    "warmup": 200,
}
_FITTED_Q = {
    "length_scale": 1.4,
    "noise_std": 0.06,
    "novelty": 0.001,
    "max_size": 200,
    "sweeps": 40,
}
_ACTOR_CRITIC = {"noise_std": 0.5, "max_size": 300, "keep": 0.95, "batch": 1}
_OPTIMISTIC = {"noise_std": 0.5, "max_size": 200, "keep": 0.85, "renewal": 3000}


class GymTask(Task):
    """Runs one copy of the environment `name` for each episode of a batch.

    If Gymnasium does not know `name`, the error offers the closest id among `suggestions`.
    """

    has_model = False

    def __init__(self, name: str, suggestions: Iterable[str] = ()):
        super().__init__()
        self._name, self._suggestions = name, list(suggestions)
        self._copies = [self._make()]
        first = self._copies[0]
        self.observation_size = _observation_size(name, first.observation_space)
        self.actions = _actions(name, first.action_space)
        self._action_type = first.action_space.dtype  # read once: it is slow through wrappers
        self.horizon = (first.spec and first.spec.max_episode_steps) or DEFAULT_HORIZON

    @classmethod
    def training_defaults(cls, method: str | None) -> Mapping[str, Any]:
        """Defaults for each method, the same for every environment."""
        own = {None: _FITTED_Q, "fitted_q": _FITTED_Q, "actor_critic": _ACTOR_CRITIC}
        return _DEFAULTS | own.get(method, _OPTIMISTIC)

    def _make(self) -> gymnasium.Env:
        try:
            return gymnasium.make(self._name, disable_env_checker=True)
        except (gymnasium.error.Error, ImportError, ValueError) as error:
            close = difflib.get_close_matches(self._name, self._suggestions, n=1, cutoff=0.7)
            cause = f"did you mean {close[0]}?" if close else one_line(error)
            raise InputError(f"cannot make the task {self._name!r}: {cause}") from None

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Reset `count` copies with seeds drawn from `rng`, making more copies if needed."""
        self._copies += [self._make() for _ in range(count - len(self._copies))]
        seeds = rng.integers(2**62, size=count).tolist()
        pairs = zip(self._copies, seeds, strict=False)
        return self._stack([copy.reset(seed=seed)[0] for copy, seed in pairs])

    def advance(
        self,
        episodes: np.ndarray,
        observations: np.ndarray,
        actions: np.ndarray,
        rng: np.random.Generator,
    ) -> StepResult:
        """Step the copies `episodes`. Each holds its own state, so `observations` is unused."""
        given = actions.astype(self._action_type) if actions.ndim > 1 else actions.tolist()
        results = [self._copies[i].step(a) for i, a in zip(episodes.tolist(), given, strict=True)]
        seen, rewards, terminated, truncated, infos = zip(*results, strict=True)
        success = None
        if any("is_success" in info for info in infos):
            success = np.array([info.get("is_success", False) for info in infos], bool)
        return StepResult(
            self._stack(seen),
            np.array(rewards, float).reshape(-1),
            np.array(terminated, bool),
            success,
            np.array(truncated, bool),
        )

    def _stack(self, observations: Any) -> np.ndarray:
        for each in observations:
            if np.shape(each) != (self.observation_size,):
                raise InputError(
                    f"{self._name} gave an observation of shape {np.shape(each)}, "
                    f"but declares ({self.observation_size},)"
                )
        return np.array(observations, float)

    def close(self) -> None:
        """Close every copy of the environment."""
        for copy in self._copies:
            copy.close()


def _observation_size(name: str, space: gymnasium.Space) -> int:
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        return space.shape[0]
    raise InputError(f"{name} observes {one_line(space)}; only a vector (a 1-D Box) is supported")


def _actions(name: str, space: gymnasium.Space) -> Discrete | Continuous:
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return Discrete(int(space.n))
    if isinstance(space, spaces.Box) and len(space.shape) == 1 and space.is_bounded():
        return Continuous(space.low.astype(float), space.high.astype(float))
    raise InputError(
        f"{name} acts in {one_line(space)}; only Discrete from 0 or a bounded 1-D Box is supported"
    )
