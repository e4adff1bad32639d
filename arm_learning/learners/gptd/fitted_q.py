"""GP fitted Q-iteration with replay.

It shares GPTD's prior, dictionary and posterior mean, but is not GPTD: it regresses on frozen,
off-policy targets, so it can reuse every transition and has no meaningful variance. The targets are

    y = r + discount max Q(s', .) - advantage (max Q(s, .) - Q(s, a)),

whose last term (advantage learning) widens the gap between actions, so that small errors of the
fit do not change which one is best.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from arm_learning.learners.checks import finite
from arm_learning.learners.episodes import Episode
from arm_learning.learners.gptd.dictionary import Dictionary
from arm_learning.learners.gptd.inputs import Inputs, choice_indices, state_kernel
from arm_learning.learners.gptd.kernel_learner import KernelLearner
from arm_learning.learners.gptd.policies import ActionValuePolicy, Expansion
from arm_learning.learners.learner import Arrays
from arm_learning.learners.methods import FittedQSettings
from arm_learning.learners.task import Task
from arm_learning.storage import nested, part

_NO_ACTION = -1  # in the row of an episode's last observation


def action_regression(
    features: list[np.ndarray], similarity: float, noise_variance: float
) -> Callable[[list[np.ndarray]], np.ndarray]:
    """A map from each action's targets (n_a,) to the posterior mean weights (k, m).

    Action a has data Z_a (n_a, m). Weights of different actions have prior correlation
    `similarity`, so the prior precision is own I - shared 11'. Solving first for the sum of the
    weights over actions keeps the cost linear in their number.
    """
    count, identity = len(features), np.eye(features[0].shape[1])
    own = noise_variance / (1 - similarity)
    shared = own * similarity / (1 + (count - 1) * similarity)
    inverses = np.array([scipy.linalg.inv(Z.T @ Z + own * identity) for Z in features])
    coupling = shared * scipy.linalg.inv(identity - shared * inverses.sum(axis=0))

    def solve(targets: list[np.ndarray]) -> np.ndarray:
        sums = np.array([y @ Z for Z, y in zip(features, targets, strict=True)])
        apart = (inverses @ sums[:, :, None])[:, :, 0]
        return apart + inverses @ (coupling @ apart.sum(axis=0))

    return solve


def _products(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """weights features', (k, n). For a few rows, BLAS is three times as fast on one at a time."""
    weights = weights.astype(features.dtype)
    products = [features @ row for row in weights] if len(weights) <= 6 else weights @ features.T
    return np.array(products, float)


class FittedQ(KernelLearner):
    """Collects transitions epsilon-greedily, and refits Q to the whole replay buffer at intervals.

    Each fit chooses the dictionary anew, and then makes `sweeps` Bellman backups.
    """

    def __init__(self, task: Task, settings: FittedQSettings, rng: np.random.Generator):
        super().__init__(task, settings, rng)
        self._choices = task.actions.choices(settings.levels)
        self._kernel = state_kernel(settings, len(self.inputs))
        self._kernel(*np.zeros((2, 1, len(self.inputs))))  # so that Numba compiles before any fit
        self._set_policy(np.zeros((0, 0)), np.zeros((0, len(self._choices))))
        # A row for each observation; a transition leads from its row to the next.
        self._replay = {
            "observations": np.zeros((0, task.observation_size)),
            "actions": np.zeros(0, int),
            "rewards": np.zeros(0),
            "terminated": np.zeros(0, bool),
        }

    def _set_policy(self, points: np.ndarray, weights: np.ndarray) -> None:
        mean = Expansion(self._kernel, points, weights, self.settings.prior_mean)
        self._policy = ActionValuePolicy(self.inputs, self._choices, mean, self.settings.discount)

    def _steps_wanted(self) -> float:
        waiting = sum(len(episode.rewards) for episode in self._waiting)
        period = max(self.settings.period, self.settings.growth * (self.steps - waiting))
        return max(0, int(period) - waiting, self._warmup - self.steps)

    def _explore(self, observations: np.ndarray) -> np.ndarray:
        if not self.dictionary_size:
            return self._random_actions(len(observations))
        best = self._policy.action_values(observations).argmax(axis=1)
        return self._choices[self._with_epsilon(best, len(self._choices))]

    def _absorb(self, episodes: list[Episode]) -> None:
        self._store(episodes)
        observations, settings = self._replay["observations"], self.settings
        values = self._policy.action_values(observations)
        self._scale_inputs(observations)
        states = self.inputs(observations)
        threshold = settings.novelty * settings.variance
        dictionary = Dictionary(self._kernel, threshold, settings.max_size)
        dictionary.choose_among(states, self.rng)
        weights = self._sweep(dictionary.features(states).T, values.T.copy())
        coefficients = [dictionary.coefficients(row) for row in weights]
        self._set_policy(dictionary.points, np.transpose(coefficients))

    def _store(self, episodes: list[Episode]) -> None:
        rows = [
            (
                each.observations,
                np.append(choice_indices(self._choices, each.actions), _NO_ACTION),
                np.append(each.rewards, 0.0),
                (np.arange(len(each.observations)) == len(each.rewards) - 1) & each.terminated,
            )
            for each in episodes
        ]
        for (name, old), new in zip(self._replay.items(), zip(*rows, strict=True), strict=True):
            self._replay[name] = np.concatenate([old, *new])[-self.settings.memory :]

    def _sweep(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Make `sweeps` Bellman backups from `values` (k, rows). Returns the weights, (k, m)."""
        settings, actions = self.settings, self._replay["actions"]
        groups = [np.flatnonzero(actions == action) for action in range(len(values))]
        solve = action_regression(
            [features[group] for group in groups], settings.action_similarity, settings.noise_std**2
        )
        rows = np.concatenate(groups)
        ends = np.cumsum([len(group) for group in groups[:-1]], dtype=int)
        rewards, taken = self._replay["rewards"][rows], actions[rows]
        discounts = settings.discount * ~self._replay["terminated"][rows]
        # No return lies outside these bounds; a fit that leaves them would feed on itself.
        horizon = 1 / (1 - settings.discount) if settings.discount < 1 else self.task.horizon
        low, high = horizon * min(0, rewards.min()), horizon * max(0, rewards.max())
        single = features.astype(np.float32)  # its rounding is mere noise on the next targets
        for sweep in range(settings.sweeps):
            best = values.max(axis=0)
            targets = rewards + discounts * np.clip(best[rows + 1], low, high)
            if sweep:
                targets -= settings.advantage * (best[rows] - values[taken, rows])
            weights = solve(np.split(targets - settings.prior_mean, ends))
            values = _products(single, weights) + settings.prior_mean
        return weights

    def policy(self) -> ActionValuePolicy:
        """The greedy policy of the last fit."""
        return self._policy

    @property
    def dictionary_size(self) -> int:
        """The number of states that the last fit chose."""
        return len(self._policy.expansion.points)

    def arrays(self) -> Arrays:
        """The last fit, and the replay buffer under "replay."."""
        return self._policy.saved()[0] | nested("replay", self._replay)

    def restore(self, arrays: Arrays) -> None:
        """Take over the fit, its input scaling and the replay buffer."""
        replay = part("replay", arrays)
        count = len(replay["actions"])
        self._replay = {
            name: finite(name, replay[name], (count, *old.shape[1:])).astype(old.dtype)
            for name, old in self._replay.items()
        }
        self.inputs = Inputs.restored(self.task, arrays)
        self._set_policy(arrays["points"], arrays["weights"])
