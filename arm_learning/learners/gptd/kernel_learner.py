"""The base of the kernel methods: collecting experience, and deciding when to update."""

import abc
from typing import Any, ClassVar

import numpy as np

from arm_learning.learners.checks import finite
from arm_learning.learners.episodes import Episode, Runner
from arm_learning.learners.gptd.inputs import Inputs
from arm_learning.learners.learner import Learner
from arm_learning.learners.task import Continuous, Task
from arm_learning.settings import InputError

_FEWEST_TO_SCALE = 50  # [steps]; fewer give too poor an estimate of the inputs' deviations


class KernelLearner(Learner):
    """Either let it `learn` on its task, or drive it from your own loop by `explore` and `record`.

    A subclass gives `_explore`, its behaviour policy, and `_absorb`, its update.
    """

    fixed_settings: ClassVar[tuple[str, ...]] = (
        *("discount", "kernel", "length_scale", "scale_inputs", "variance", "prior_mean"),
        *("action_similarity", "levels", "look_ahead", "hidden"),
    )

    def __init__(self, task: Task, settings: Any, rng: np.random.Generator):
        super().__init__(task, settings, rng)
        self.inputs = Inputs.unscaled(task)
        self._runner = Runner(task, settings.batch, rng)
        self._warmup = max(settings.warmup, _FEWEST_TO_SCALE if settings.scale_inputs else 0)
        self._waiting: list[Episode] = []  # played, and not yet learned from
        self._live: list[tuple[np.ndarray, Any, float, np.ndarray]] = []

    @abc.abstractmethod
    def _explore(self, observations: np.ndarray) -> np.ndarray: ...

    @abc.abstractmethod
    def _absorb(self, episodes: list[Episode]) -> None: ...

    def _steps_wanted(self) -> float:
        """Steps still to play before the next update; infinite to update after each batch."""
        return np.inf

    def explore(self, observations: np.ndarray) -> np.ndarray:
        """The actions to try while learning, for a batch of observations (n, d)."""
        if self.steps < self._warmup:
            return self._random_actions(len(observations))
        return self._explore(observations)

    def _random_actions(self, count: int) -> np.ndarray:
        return self.rng.choice(self.task.actions.choices(self.settings.levels), count)

    def learn(self, step_limit: int) -> None:
        """Play until an update is due, or for `step_limit` steps, and then update."""
        last = self.steps + step_limit
        while self.steps < last:
            finished, batch = self._runner.finished, self.settings.batch
            wanted = np.ceil(self._steps_wanted() / batch) * batch  # the same for every episode
            limit = min(last - self.steps, wanted)
            episodes = self._runner.run(self.explore, limit)
            self.episodes += self._runner.finished - finished
            if self._take(episodes):
                return
        self._update()

    def record(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Add one transition of your own loop. Observations are (d,).

        It is learned from once its episode ends. An `observation` other than the last
        `next_observation` truncates that episode, and begins another.
        """
        shape = (self.task.observation_size,)
        before = finite("observation", observation, shape).copy()
        after = finite("next_observation", next_observation, shape).copy()
        transition = (before, self._checked(action), float(finite("reward", reward, ())), after)
        if self._live and (self._live[-1][3] != before).any():
            self._end_live_episode(False)
        self._live.append(transition)
        if terminated or truncated:
            self._end_live_episode(terminated)

    def _checked(self, action: Any) -> Any:
        space = self.task.actions
        if isinstance(space, Continuous):
            return finite("action", action, space.low.shape).copy()
        if float(finite("action", action, ())) not in range(space.count):
            raise InputError(f"action must be a whole number below {space.count}, got {action}")
        return int(action)

    def _end_live_episode(self, terminated: bool) -> None:
        before, actions, rewards, after = map(np.array, zip(*self._live, strict=True))
        self._live = []
        self.episodes += 1
        self._take([Episode(np.concatenate([before[:1], after]), actions, rewards, terminated)])

    def _take(self, episodes: list[Episode]) -> bool:
        """Count the episodes, and say whether they brought on an update."""
        self._waiting += episodes
        self.steps += sum(len(episode.rewards) for episode in episodes)
        if self.steps < self._warmup or 0 < self._steps_wanted() < np.inf:
            return False
        self._update()
        return True

    def _update(self) -> None:
        episodes, self._waiting = self._waiting, []
        self._absorb(episodes)

    def _scale_inputs(self, observations: np.ndarray) -> None:
        if self.settings.scale_inputs:
            self.inputs = Inputs.standardising(self.task, self.task.features(observations))

    def _with_epsilon(self, best: np.ndarray, choices: int) -> np.ndarray:
        """Replace a share `epsilon` of the indices `best` by random ones."""
        draws, epsilon = self.rng.random(len(best)), self.settings.epsilon
        for row in (draws < epsilon).nonzero()[0]:
            best[row] = draws[row] / epsilon * choices  # given draw < epsilon, this is uniform
        return best
