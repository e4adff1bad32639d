"""Scoring a policy on whole episodes."""

import dataclasses
import enum
from collections.abc import Callable, Sequence

import numpy as np

from arm_learning.learners.episodes import Episode, play
from arm_learning.learners.task import Act, Task
from arm_learning.settings import InputError

BATCH_SIZE = 250  # most episodes stepped together; a Gymnasium task opens a copy for each

Watch = Callable[[str], None]
"""Hears, at every step of long work, a line about how far it has come."""


def unwatched(line: str) -> None:
    """The `Watch` that shows nothing."""


class Stream(enum.IntEnum):
    """Separate random numbers for each use, so that no score sees a start that was learned on."""

    TRAINING, POOL, CONFIRMATION, FINAL, EVALUATION = range(5)

    def rng(self, *seed: int) -> np.random.Generator:
        """This stream's generator for `seed`. The same arguments give the same numbers."""
        return np.random.default_rng([self.value, *seed])


@dataclasses.dataclass(frozen=True)
class Score:
    """The statistics of one policy over whole episodes."""

    episodes: int
    steps: int  # over all of them
    mean_return: float  # undiscounted
    return_error: float  # standard error of that mean
    success_rate: float | None  # None where the task has no goal
    steps_to_goal: float | None  # mean of the episodes that reached it

    @classmethod
    def of(cls, outcomes: Sequence[tuple[float, int, bool | None]]) -> "Score":
        """From each episode's return, length and success."""
        returns, lengths, successes = zip(*outcomes, strict=True)
        wins = [length for length, won in zip(lengths, successes, strict=True) if won]
        count, has_goal = len(returns), any(won is not None for won in successes)
        return cls(
            count,
            sum(lengths),
            float(np.mean(returns)),
            float(np.std(returns) / np.sqrt(max(count - 1, 1))),
            len(wins) / count if has_goal else None,
            float(np.mean(wins)) if wins else None,
        )

    @property
    def rank(self) -> tuple[float, float]:
        """The key by which snapshots are compared: success rate first, and then mean return."""
        return self.success_rate or 0.0, self.mean_return

    def meets(self, goal_return: float | None, goal_success: float | None) -> bool:
        """Whether it reaches both goals. None is no goal."""
        if goal_success is not None and self.success_rate is None:
            raise InputError("this task reports no success; use goal_return instead")
        earns = goal_return is None or self.mean_return >= goal_return
        return earns and (self.success_rate or 0.0) >= (goal_success or 0.0)

    def __str__(self) -> str:
        text = f"return {self.mean_return:.2f} +- {self.return_error:.2f}"
        if self.success_rate is not None:
            text += f", success {self.success_rate:.1%}"
        if self.steps_to_goal is not None:
            text += f", {self.steps_to_goal:.2f} steps to goal"
        return text


def _outcome(episode: Episode) -> tuple[float, int, bool | None]:
    return float(episode.rewards.sum()), len(episode.rewards), episode.success


def score(
    task: Task, act: Act, count: int, rng: np.random.Generator, watch: Watch = unwatched
) -> Score:
    """Run `count` episodes. Generators in the same state give the same starts to any policy."""
    sizes = [min(BATCH_SIZE, count - start) for start in range(0, count, BATCH_SIZE)]
    outcomes: list[tuple[float, int, bool | None]] = []
    steps = 0

    def watched(running: np.ndarray) -> np.ndarray:
        nonlocal steps
        steps += len(running)
        done = min(len(outcomes) + BATCH_SIZE, count) - len(running)
        watch(f"{done} of {count} episodes, {steps} steps")
        return act(running)

    for size, own in zip(sizes, rng.spawn(len(sizes)), strict=True):
        outcomes += map(_outcome, play(task, watched, size, own))
    return Score.of(outcomes)


def score_beside_baselines(
    task: Task, act: Act, count: int, stream: Stream, seed: int, watch: Watch = unwatched
) -> dict[str, Score]:
    """The scores of "learned", "random" and the task's own baselines, from the same starts."""
    learned = score(task, act, count, stream.rng(seed), _naming("learned", watch))
    return {"learned": learned} | baseline_scores(task, count, stream, seed, watch)


def baseline_scores(
    task: Task, count: int, stream: Stream, seed: int, watch: Watch = unwatched
) -> dict[str, Score]:
    """The scores of "random" and the task's own baselines, each from the same `count` starts."""
    rng = np.random.default_rng(seed)
    policies: dict[str, Act] = {
        "random": lambda observations: task.actions.sample(len(observations), rng),
        **task.baselines(),
    }
    return {
        name: score(task, each, count, stream.rng(seed), _naming(name, watch))
        for name, each in policies.items()
    }


def _naming(policy: str, watch: Watch) -> Watch:
    return lambda line: watch(f"scoring {policy}, {line}")
