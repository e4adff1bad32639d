"""The GPTD planner on fresh targets, beside damped least squares and its own ablations.

    python benchmarks/gptd_planner.py [--arms planar2 ur5 panda xarm7] [--targets 1000]

Starts are uniform within the limits, and each target is the tool point of another such pose.
A planner's time is that of the straight move to its pose, at the joints' speed limits. A bare
policy's is its steps, of which it has 50. Least squares takes the actor's place in the planner, so
it has the same lanes and restarts. Seeds below 1000 were used for tuning, and xarm7 never was.
"""

import argparse
import math
import time

import common
import numpy as np

from arm_learning.estimation.target import Estimate
from arm_learning.experiments.reach.policy import TASK, search_with
from arm_learning.experiments.training.checkpoint import make_trainer
from arm_learning.learners.episodes import play
from arm_learning.planning.goals import GoalChooser

ARMS = ["planar2", "ur5", "panda", "xarm7"]
GOAL = 1e-3  # [m]


class LeastSquares:
    """Damped least squares in units of each joint's step. A joint that pushes into its limit is
    dropped, and the step is solved again."""

    def __init__(self, task):
        self.task, self._arm, self._steps = task, task.arm, task.views.steps

    def actions(self, observations):
        poses, arm = observations[:, :-3], self._arm
        tips, columns = self.task.views.kinematics(poses)
        errors, columns = (
            observations[:, -3:, None] - tips[..., None],
            columns * self._steps[:, None],
        )
        damping = (0.3 * self._steps.mean()) ** 2 * (errors**2).sum(axis=1, keepdims=True) + 1e-14
        while True:
            gram = columns.swapaxes(1, 2) @ columns + damping * np.eye(3)
            actions = (columns @ np.linalg.solve(gram, errors))[..., 0]
            blocked = ((actions > 0) & (poses >= arm.upper)) | (
                (actions < 0) & (poses <= arm.lower)
            )
            if not blocked.any():
                return actions
            columns[blocked] = 0.0


def exactly(target):
    """What a noiseless sensor tells the planner."""
    return Estimate(0.0, target, np.zeros(3), np.zeros((3, 3)), 1)


def planned(policy, options):
    """Each target's time [s], NaN where it was missed, and the CPU time [s] of one plan."""
    task, arm, rng = policy.task, policy.task.arm, np.random.default_rng(options.seed)
    search, times = search_with(arm, policy, rng), []
    cases, began = task.start(options.targets, rng), time.process_time()
    for start, target in zip(cases[:, :-3], cases[:, -3:], strict=True):
        end = GoalChooser(arm, search, rng).next_goal(start, target, exactly(target), 0.0)
        hit = math.dist(arm.tip_position(end), target) < GOAL
        times.append(np.max(np.abs(end - start) / arm.max_speed) if hit else math.nan)
    return np.array(times), (time.process_time() - began) / options.targets


def bare(policy, options):
    task = policy.task
    episodes = play(task, policy.actions, options.targets, np.random.default_rng(options.seed))
    steps = np.array([len(each.rewards) if each.success else math.nan for each in episodes])
    return steps * task.step_duration, None


def trained(values, options, **changes):
    """The untrained policy, the best snapshot, and the CPU time, snapshots included."""
    trainer = make_trainer(TASK, values | {"seed": options.seed} | changes)
    trainer.snapshot()  # Numba compiles here, once an installation
    untrained, began = trainer.best[0], time.process_time()
    for _ in trainer.snapshots():
        pass
    return untrained, trainer.best[0], f"{time.process_time() - began:.1f}"


def rows(name, options):
    values = common.arm_values(name)
    untrained, policy, cpu = trained(values, options)
    _, greedy, greedy_cpu = trained(values, options, discount=0.0)
    peer = LeastSquares(policy.task)
    reference = planned(peer, options)
    for method, training, (times, seconds) in [
        ("**GPTD planner**", cpu, planned(policy, options)),
        ("least squares with restarts", "", reference),
        ("planner without critic", greedy_cpu, planned(greedy, options)),
        ("**bare actor**", cpu, bare(policy, options)),
        ("bare actor without critic", greedy_cpu, bare(greedy, options)),
        ("untrained actor", "0", bare(untrained, options)),
        ("bare least squares", "", bare(peer, options)),
    ]:
        hit, both = np.isfinite(times), np.isfinite(times + reference[0])
        yield [
            *(name, method, training, f"{hit.mean():.1%}"),
            f"{times[hit].mean():.3f}" if hit.any() else "",
            f"{times[both].sum() / reference[0][both].sum():.2f}" if both.any() else "",
            f"{1000 * seconds:.1f}" if seconds else "",
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", default=common.amount(ARMS, ARMS[:1]))
    parser.add_argument("--targets", type=int, default=common.amount(1000, 50))
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    header = ["Arm", "Method", "Training CPU-s", "Within 1 mm", "Time, s", "Ratio", "CPU ms a plan"]
    table = (row for name in options.arms for row in rows(name, options))
    common.print_table(f"{options.targets} fresh targets an arm", header, table)


if __name__ == "__main__":
    main()
