"""The settings of `train` and `evaluate` that no method or task owns.

They are apart from the code that uses them so that `--help` need not import NumPy.
"""

import dataclasses

from arm_learning.settings import Settings, setting

MOST_EPISODES = 100_000  # in one evaluation; a mistyped count must not run for days


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingSettings(Settings):
    """When `train` stops, how often it takes snapshots, and how it scores them."""

    method: str = setting("epsilon_greedy", "how to learn; each task has its own default")
    steps: int = setting(10_000, "most training steps; evaluation is counted apart", low=1)
    episodes: int | None = setting(None, "stop once this many episodes are learned from", low=1)
    goal_return: float | None = setting(
        None, "stop once a snapshot earns this mean return, on the pool and on fresh episodes"
    )
    goal_success: float | None = setting(None, "the same for a success rate", low=0, high=1)
    snapshot_steps: int = setting(200, "fewest steps between snapshots", low=1)
    snapshot_growth: float = setting(
        0.1, "steps between snapshots, as a share of those so far", low=0, high=10
    )
    pool: int = setting(30, "starts that each snapshot is run from", low=1, high=MOST_EPISODES)
    fresh: int = setting(100, "new starts to score the best one on", low=1, high=MOST_EPISODES)
    seed: int = setting(0, "fixes every random choice", low=0)
    out: str = setting("", "the run folder; by default a new one under runs/")
    load: str = setting("", "an earlier run folder to resume, whose settings become the defaults")


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    """How many episodes `evaluate` runs, and what they must achieve."""

    episodes: int = setting(100, "fresh episodes to run", low=1, high=MOST_EPISODES)
    seed: int = setting(0, "fixes their starts, which no training run shares", low=0)
    goal_return: float | None = setting(None, "exit with 1 if the mean return is lower")
    goal_success: float | None = setting(
        None, "exit with 1 if the success rate is lower", low=0, high=1
    )
    out: str = setting("", "a folder for a report; by default nothing is written")
