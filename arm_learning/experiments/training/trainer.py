"""The training loop: learn, take a snapshot, run it greedily on the pool, keep the best."""

import dataclasses
import time
from collections.abc import Iterator

from arm_learning.experiments.training.plan import Plan
from arm_learning.experiments.training.scoring import Score, Stream, Watch, score, unwatched
from arm_learning.learners.learner import Policy


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """One point of the learning curve. Counts run on through resumed runs."""

    steps: int
    episodes: int
    dictionary_size: int
    training_cpu_s: float
    evaluation_steps: int
    score: Score


class Trainer:
    """Trains a learner, and keeps its best snapshot in `best`. It writes no file.

    Iterate over `snapshots()` to train. `history` has the snapshots of a run that is resumed.
    """

    def __init__(self, plan: Plan, history: tuple[Snapshot, ...] = ()):
        self.plan, self.settings, self.history = plan, plan.settings, list(history)
        steps, episodes = (history[-1].steps, history[-1].episodes) if history else (0, 0)
        self.learner = plan.new_learner(Stream.TRAINING.rng(self.settings.seed, steps))
        self.learner.steps, self.learner.episodes = steps, episodes
        self.learner.budget = steps + self.settings.steps
        self._last_episode = episodes + (self.settings.episodes or float("inf"))
        self.training_cpu_s = history[-1].training_cpu_s if history else 0.0
        self.evaluation_steps = history[-1].evaluation_steps if history else 0
        self.scoring_task = plan.new_task()  # its own copy, so that scoring disturbs no episode
        self.best: tuple[Policy, Snapshot] | None = None
        self.goal_met = False
        self.watch: Watch = unwatched

    @property
    def has_goal(self) -> bool:
        """Whether training stops early, at a given return or success rate."""
        return self.settings.goal_return is not None or self.settings.goal_success is not None

    def snapshots(self) -> Iterator[tuple[Policy, Snapshot]]:
        """Train to the end, yielding each snapshot. The first is the untrained policy."""
        if not self.history:
            yield self.snapshot()
        while not self._finished():
            start = self.learner.steps
            gap = max(self.settings.snapshot_steps, int(self.settings.snapshot_growth * start))
            while self.learner.steps < start + gap and not self._finished():
                self._learn()
            yield self.snapshot()

    def _finished(self) -> bool:
        spent = self.learner.steps >= self.learner.budget
        return self.goal_met or spent or self.learner.episodes >= self._last_episode

    def _learn(self) -> None:
        start = time.process_time()
        self.learner.learn(int(self.learner.budget) - self.learner.steps)
        self.training_cpu_s += time.process_time() - start
        self.watch("learning")

    def snapshot(self) -> tuple[Policy, Snapshot]:
        """Freeze the greedy policy, score it on the pool, and keep it if it is the best so far."""
        learner, policy = self.learner, self.learner.policy()
        result = self._score_and_check_goal(policy)
        counts = (learner.steps, learner.episodes, learner.dictionary_size)
        snapshot = Snapshot(*counts, self.training_cpu_s, self.evaluation_steps, result)
        self.history.append(snapshot)
        if self.goal_met or self.best is None or result.rank >= self.best[1].score.rank:
            self.best = policy, snapshot
        return policy, snapshot

    def restore_best(self, policy: Policy, snapshot: Snapshot) -> None:
        """Start from an earlier run's best policy, scored again as the pool may have changed."""
        self.best = policy, dataclasses.replace(snapshot, score=self._score_on_pool(policy))

    def _score_and_check_goal(self, policy: Policy) -> Score:
        """Score on the pool. The first score to pass a goal is biased, so new starts confirm it."""
        settings, result = self.settings, self._score_on_pool(policy)
        goal = settings.goal_return, settings.goal_success
        if self.has_goal and result.meets(*goal):
            starts = (Stream.CONFIRMATION, settings.seed, self.learner.steps)
            self.goal_met = self._score(policy, settings.fresh, *starts).meets(*goal)
        return result

    def _score_on_pool(self, policy: Policy) -> Score:
        return self._score(policy, self.settings.pool, Stream.POOL, self.settings.seed)

    def _score(self, policy: Policy, count: int, stream: Stream, *seed: int) -> Score:
        result = score(self.scoring_task, policy.actions, count, stream.rng(*seed), self.watch)
        self.evaluation_steps += result.steps
        return result

    def close(self) -> None:
        """Close both instances of the task."""
        self.scoring_task.close()
        self.learner.task.close()
