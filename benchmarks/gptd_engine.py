"""The GPTD engine.    python benchmarks/gptd_engine.py [speed] [stability] [long]

speed: the cost of a transition, beside the textbook recursion
stability: the variance after a million updates
long: error, memory and step time over simulated hours, alone and in the octopus scenario
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

from common import amount, print_table, resident_megabytes, seconds_per_call

# isort: split
import numpy as np

from arm_learning.experiments.octopus.loop import OctopusLoop
from arm_learning.experiments.octopus.settings import OctopusRunSettings
from arm_learning.experiments.training.scoring import Score
from arm_learning.learners.gptd import GPTD, Gaussian

MODELS = ("deterministic", "stochastic")
HOUR, RATE = 3600, 50  # [s], [transitions/s]
INPUTS, STEPS, DISCOUNT, NOISE, SCALE = 88, 10, 0.9, 0.3, 8.0
CALLS, HOURS = amount(1_000_000, 10_000), 6
LIMITS = {100: 10, 500: 80, 2000: 1500}  # dictionary size: [us] a transition


class Textbook:
    """The per-step recursion of Engel, Mannor and Meir (2005) in NumPy, on a full dictionary."""

    def __init__(self, points):
        self.points, self.norms = points, (points**2).sum(axis=1)
        self.inverse_gram = np.linalg.inv([self.kernel(x) for x in points])
        self.alpha, self.C = np.zeros(len(points)), np.zeros((len(points),) * 2)

    def kernel(self, x):
        return np.exp((2 * (self.points @ x) - self.norms - x @ x) / (2 * SCALE**2))

    def update_episode(self, states, rewards, terminated):
        k = self.kernel(states[0])
        a, c, d, s = self.inverse_gram @ k, 0.0, 0.0, np.inf
        for state, reward in zip(states[1:], rewards, strict=True):
            next_k = self.kernel(state)
            next_a = self.inverse_gram @ next_k
            dk, q = k - DISCOUNT * next_k, DISCOUNT * NOISE**2 / s
            d = q * d + reward - dk @ self.alpha
            next_c = q * c + a - DISCOUNT * next_a - self.C @ dk
            s = (1 + DISCOUNT**2 - q * DISCOUNT) * NOISE**2 + dk @ (next_c + q * c)
            a, k, c = next_a, next_k, next_c
            self.alpha += c * (d / s)
            self.C += np.outer(c, c / s)

    def mean(self, state):
        return self.kernel(state) @ self.alpha


def full_engine(points):
    gp = GPTD(Gaussian(SCALE), DISCOUNT, NOISE, threshold=1e-3, max_size=len(points))
    gp.dictionary.observe(points)
    assert len(gp) == len(points)
    return gp


def stepwise(gp):
    def update_episode(states, rewards, terminated):
        for t, reward in enumerate(rewards):
            gp.update(states[t], reward, states[t + 1])

    return update_episode


def cost(learner, update, episodes, calls):
    """[us] a transition, with the posterior read after each episode."""
    cycle = itertools.cycle(episodes)

    def one_episode():
        states, rewards = next(cycle)
        update(states, rewards, False)
        learner.mean(states[0])

    return 1e6 * seconds_per_call(one_episode, calls) / STEPS


def speed_row(size, rng):
    points, calls = rng.normal(size=(size, INPUTS)), max(2, 2_000_000 // size**2)
    episodes = [(rng.normal(size=(STEPS + 1, INPUTS)), rng.normal(size=STEPS)) for _ in range(50)]
    ours, single, book = full_engine(points), full_engine(points), Textbook(points)
    by_episode = cost(ours, ours.update_episode, episodes, calls)
    by_step = cost(single, stepwise(single), episodes, calls)
    textbook = cost(book, book.update_episode, episodes, calls)
    assert abs(ours.mean(points[0]) - book.mean(points[0])) < 1e-8, "they solve the same problem"
    figures = (f"{each:.1f}" for each in (by_episode, by_step, textbook))
    return size, LIMITS[size], *figures, f"{by_episode / textbook:.2f}"


def stability_row(model, rng):
    gp = GPTD(Gaussian(), DISCOUNT, NOISE, threshold=1e-8, transitions=model)
    for _ in range(CALLS // 100):
        walk = np.sin(rng.uniform(-3, 3, 2) + rng.normal(0, 0.1, (101, 2)).cumsum(axis=0))
        stepwise(gp)(walk, rng.normal(size=100), False)
    return model, len(gp), f"{gp.variance(rng.uniform(-1.5, 1.5, (10_000, 2))).min():.1e}"


def known_value(states):
    return np.sin(2 * states[:, 0]) * np.cos(states[:, 1])


def stream_rows(model, hours, rng):
    """One episode that never ends: a Lissajous path, with noisy rewards of known values."""
    gp = GPTD(Gaussian(), DISCOUNT, NOISE, threshold=1e-6, transitions=model)
    probes = rng.uniform(-1, 1, (2000, 2))
    for hour in range(hours):
        ticks = np.arange(hour * HOUR * RATE, (hour + 1) * HOUR * RATE + 1)
        states = np.sin(np.outer(ticks, [0.1, 0.1 * np.sqrt(2)]))
        values = known_value(states)
        rewards = values[:-1] - DISCOUNT * values[1:] + rng.normal(0, NOISE, len(ticks) - 1)
        start = time.process_time()
        stepwise(gp)(states, rewards, False)
        each = 1e6 * (time.process_time() - start) / len(rewards)
        error = np.sqrt(np.mean((gp.mean(probes) - known_value(probes)) ** 2))
        figures = f"{error:.4f}", f"{gp.variance(probes).min():.1e}", len(gp), f"{each:.0f}"
        yield model, hour + 1, *figures, f"{resident_megabytes():.0f}"


def octopus_rows(hours, folder):
    """Live learning with the defaults, with its snapshots and saves."""
    loop = OctopusLoop(OctopusRunSettings(seed=1000), folder)
    for hour in range(1, hours + 1):
        first, start = len(loop.record.trials), time.process_time()
        while loop.world.now.time < hour * HOUR:
            loop.trial()
        score = Score.of(loop.record.trials[first:])
        each = 1e3 * (time.process_time() - start) / score.steps
        figures = f"{100 * score.success_rate:.1f}", f"{score.steps_to_goal:.2f}"
        size = loop.planner.status()[1]["dictionary_size"]
        yield hour, score.episodes, *figures, size, f"{each:.2f}", f"{resident_megabytes():.0f}"


def speed(rng):
    print_table(
        "CPU time of a transition [us]: 10-step episodes of 88 inputs, read after each",
        ["dictionary", "limit", "by episode", "by step", "textbook", "by episode / textbook"],
        (speed_row(size, rng) for size in LIMITS),
    )


def stability(rng):
    print_table(
        f"After {CALLS:,} calls of update, at a threshold of 1e-8",
        ["model", "dictionary", "least variance of 10,000 states"],
        (stability_row(model, rng) for model in MODELS),
    )


def long(rng):
    print_table(
        f"One endless episode, at {RATE} transitions a second",
        ["model", "hour", "RMS error", "least variance", "dictionary", "us a step", "MB"],
        (row for model in MODELS for row in stream_rows(model, HOURS, rng)),
    )
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "OctopusTip-v0 learned live, with a tenth of the actions random",
            ["hour", "trials", "success %", "steps to goal", "dictionary", "ms a step", "MB"],
            octopus_rows(HOURS, Path(folder)),
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (speed, stability, long)}
    for name in sys.argv[1:] or amount(parts, ["speed", "stability"]):
        parts[name](np.random.default_rng(0))
