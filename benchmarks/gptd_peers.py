"""Stable-Baselines3 with RL Zoo's tuned settings, judged exactly as `train` judges a learner."""

import time
from typing import NamedTuple

import common  # noqa: F401 (one thread)

# isort: split
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from arm_learning.experiments.training.scoring import Stream, score
from arm_learning.tasks.gym_task import GymTask

POOL, FRESH = 20, 100  # episodes that must first pass, and then confirm it
WIDE = {"policy_kwargs": {"net_arch": [256, 256]}}

# From hyperparams/*.yml of https://github.com/DLR-RM/rl-baselines3-zoo
# fmt: off
ZOO = {
    ("PPO", "CartPole-v1"): dict(
        total=100_000, envs=8, n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98, n_epochs=20,
        learning_rate=lambda left: 1e-3 * left, clip_range=lambda left: 0.2 * left),
    ("PPO", "Acrobot-v1"): dict(
        total=1_000_000, envs=16, normalize=True, n_steps=256, gae_lambda=0.94, n_epochs=4),
    ("PPO", "MountainCar-v0"): dict(
        total=1_000_000, envs=16, normalize=True, n_steps=16, gae_lambda=0.98, n_epochs=4),
    ("PPO", "Pendulum-v1"): dict(
        total=100_000, envs=4, n_steps=1024, gamma=0.9, learning_rate=1e-3, use_sde=True,
        sde_sample_freq=4),
    ("DQN", "CartPole-v1"): dict(
        total=50_000, learning_rate=2.3e-3, batch_size=64, buffer_size=100_000,
        learning_starts=1000, target_update_interval=10, train_freq=256, gradient_steps=128,
        exploration_fraction=0.16, exploration_final_eps=0.04, **WIDE),
    ("DQN", "Acrobot-v1"): dict(
        total=100_000, learning_rate=6.3e-4, batch_size=128, buffer_size=50_000, learning_starts=0,
        target_update_interval=250, train_freq=4, gradient_steps=-1, exploration_fraction=0.12,
        exploration_final_eps=0.1, **WIDE),
    ("DQN", "MountainCar-v0"): dict(
        total=120_000, learning_rate=4e-3, batch_size=128, buffer_size=10_000, learning_starts=1000,
        gamma=0.98, target_update_interval=600, train_freq=16, gradient_steps=8,
        exploration_fraction=0.2, exploration_final_eps=0.07, **WIDE),
    ("SAC", "Pendulum-v1"): dict(total=20_000, learning_rate=1e-3),
}
# fmt: on


class Result(NamedTuple):
    passed: bool
    steps: int
    cpu_s: float  # of training alone


class Judge(BaseCallback):
    """Looks at the policy on `train`'s schedule, just after an update, until it passes."""

    def __init__(self, name, goal, seed, cap):
        super().__init__()
        self.task, self.goal, self.seed, self.cap = GymTask(name), goal, seed, cap
        self.result, self.next_look = Result(False, 0, 0.0), 200

    def _on_training_start(self):
        self.start = time.process_time()

    def _on_rollout_start(self):
        steps, cpu_s = self.model.num_timesteps, time.process_time() - self.start
        passed = False
        if steps >= self.next_look:
            self.next_look = steps + max(200, steps // 10)
            passed = self.passes(POOL, Stream.POOL.rng(self.seed))
            passed = passed and self.passes(FRESH, Stream.CONFIRMATION.rng(self.seed, steps))
        self.result, self.start = Result(passed, steps, cpu_s), time.process_time() - cpu_s

    def _on_step(self):
        return not self.result.passed and self.result.cpu_s < self.cap

    def passes(self, episodes, rng):
        return score(self.task, self.act, episodes, rng).mean_return >= self.goal

    def act(self, observations):
        if normaliser := self.model.get_vec_normalize_env():
            observations = normaliser.normalize_obs(observations)
        return self.model.predict(observations, deterministic=True)[0]


def run_peer(algorithm, name, goal, seed, cap):
    """Train until the goal is confirmed, or for `cap` CPU-s."""
    torch.set_num_threads(1)
    settings = dict(ZOO[algorithm, name])
    total, envs = settings.pop("total"), make_vec_env(name, settings.pop("envs", 1), seed=seed)
    if settings.pop("normalize", False):
        envs = VecNormalize(envs)
    model = getattr(stable_baselines3, algorithm)("MlpPolicy", envs, seed=seed, **settings)
    judge = Judge(name, goal, seed, cap)
    model.learn(total, callback=judge)
    return judge.result
