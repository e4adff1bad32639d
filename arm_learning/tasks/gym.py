"""Our tasks as Gymnasium environments. Importing this module registers their ids.

env = gymnasium.make("arm_learning.tasks.gym:OctopusTip-v0", radius=0.03)
envs = gymnasium.make_vec("arm_learning.tasks.gym:OctopusTip-v0", num_envs=64)

Keyword arguments are the task's settings.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from arm_learning.learners.task import Discrete, StepResult, Task
from arm_learning.settings import InputError
from arm_learning.tasks.registry import TASKS, make_task

Info = dict[str, Any]


class _Episodes:
    """A batch of episodes of one task, each with its own clock, for both environments."""

    def __init__(self, task: Task, count: int, render_mode: str | None):
        self.task, self.count = task, count
        self.metadata: Info = {"render_modes": []}
        if task.frame_rate:
            fps = 1 / task.step_duration if task.step_duration else task.frame_rate
            self.metadata = {"render_modes": ["rgb_array"], "render_fps": fps}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"this task cannot render as {render_mode!r}")
        bound, size = task.observation_bound, task.observation_size
        self.observation_space = gymnasium.spaces.Box(-bound, bound, (size,), np.float64)
        self.action_space = _action_space(task)
        self.observations = np.zeros((count, size))
        self._actions: np.ndarray | None = None
        self._clocks = np.full(count, -1)  # [steps]; negative before the first reset

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        self.observations[rows] = self.task.start(len(rows), rng)
        self._clocks[rows] = 0

    def advance(self, actions: Any, rng: np.random.Generator) -> tuple[StepResult, np.ndarray]:
        """Step every episode. Also returns which of them were truncated, (count,)."""
        if self._clocks[0] < 0:
            raise gymnasium.error.ResetNeeded("call reset before step")
        self._actions = self._checked(np.array(actions))
        step = self.task.advance(np.arange(self.count), self.observations, self._actions, rng)
        self.observations = np.array(step.observations, dtype=float)
        self._clocks += 1
        return step, (self._clocks >= self.task.horizon) & ~step.terminated

    def _checked(self, actions: np.ndarray) -> np.ndarray:
        space = self.task.actions
        if isinstance(space, Discrete):
            whole = actions.shape == (self.count,) and actions.dtype.kind in "iu"
            if whole and actions.min() >= 0 and actions.max() < space.count:
                return actions.astype(np.int64)
        elif actions.shape == (self.count, len(space.low)) and np.isfinite(actions).all():
            return np.clip(actions.astype(float), space.low, space.high)
        raise InputError(f"expected actions in {self.action_space}, got {actions.tolist()}")

    def picture(self, row: int) -> np.ndarray:
        action = None
        if self._actions is not None and self._clocks[row] != 0:
            action = self._actions[row]
        return self.task.render(self.observations[row], action)


def _action_space(task: Task) -> gymnasium.Space:
    if isinstance(task.actions, Discrete):
        return gymnasium.spaces.Discrete(task.actions.count)
    return gymnasium.spaces.Box(np.float32(task.actions.low), np.float32(task.actions.high))


def _as_task(task: str | Task, settings: Info) -> Task:
    return task if isinstance(task, Task) else make_task(task, settings)


class TaskEnv(gymnasium.Env):
    """A task, by id or as an object, as a Gymnasium environment of one episode at a time.

    `info["is_success"]` says whether the step reached the goal.
    """

    metadata: Info = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(self, task: str | Task, render_mode: str | None = None, **settings: Any):
        self.task = _as_task(task, settings)
        self._episodes = _Episodes(self.task, 1, render_mode)
        self.metadata, self.render_mode = self._episodes.metadata, render_mode
        self.observation_space = self._episodes.observation_space
        self.action_space = self._episodes.action_space

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start an episode, and return its first observation (d,). `options` is unused."""
        super().reset(seed=seed)
        self._episodes.restart(np.arange(1), self.np_random)
        return self._episodes.observations[0].copy(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Return observation, reward, terminated, truncated and info. Real actions are clipped."""
        step, truncated = self._episodes.advance([action], self.np_random)
        info = {} if step.success is None else {"is_success": bool(step.success[0])}
        observation, reward = self._episodes.observations[0].copy(), float(step.rewards[0])
        return observation, reward, bool(step.terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        """An RGB image (height, width, 3) of the present state; None without a `render_mode`."""
        return self._episodes.picture(0) if self.render_mode else None


class TaskVectorEnv(VectorEnv):
    """`num_envs` episodes in one batch. One that ends starts again on the next step."""

    metadata: Info = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(
        self, task: str | Task, num_envs: int = 1, render_mode: str | None = None, **settings: Any
    ):
        self.task = _as_task(task, settings)
        self._episodes = _Episodes(self.task, num_envs, render_mode)
        self._ended = np.zeros(num_envs, bool)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = self._episodes.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = self._episodes.observation_space
        self.single_action_space = self._episodes.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start every episode, and return the observations (num_envs, d)."""
        super().reset(seed=seed)
        self._episodes.restart(np.arange(self.num_envs), self.np_random)
        self._ended[:] = False
        return self._episodes.observations.copy(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Step every episode. One that had ended restarts instead, with a reward of 0."""
        step, truncated = self._episodes.advance(actions, self.np_random)
        running = ~self._ended
        if self._ended.any():
            self._episodes.restart(np.flatnonzero(self._ended), self.np_random)
        terminated, truncated = step.terminated & running, truncated & running
        self._ended = terminated | truncated
        info = {}
        if step.success is not None:
            info = {"is_success": step.success & running, "_is_success": running}
        rewards = np.where(running, step.rewards, 0.0)
        return self._episodes.observations.copy(), rewards, terminated, truncated, info

    def render(self) -> Any:
        """An RGB image of each episode; None without a `render_mode`."""
        if not self.render_mode:
            return None
        return tuple(self._episodes.picture(row) for row in range(self.num_envs))


for _name in TASKS:
    gymnasium.register(
        _name,
        entry_point=f"{__name__}:TaskEnv",
        vector_entry_point=f"{__name__}:TaskVectorEnv",
        kwargs={"task": _name},
    )
