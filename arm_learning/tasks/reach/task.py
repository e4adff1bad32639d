"""Reach-v0: from a random configuration, bring the tool to a random point that it can reach.

Observation: the joint positions q from base to tip [rad], then the target's x, y, z [m].
Action: for each joint, -1 to 1 times the step that its speed limit allows in `step_duration`.
Reward: -(time_cost + (1 - time_cost) c), where c is 0 at the target and 1 an arm's size away.
An episode terminates within `goal_radius`. Joints stop at their limits; nothing else is modelled.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from arm_learning.arm.settings import ArmSettings
from arm_learning.learners.task import Continuous, GoalTask, Kept, StepResult, ValueSlopes
from arm_learning.settings import InputError, Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReachTaskSettings(ArmSettings):
    """The arm, the goal and the reward of Reach-v0."""

    goal_radius: float = setting(
        0.001, "How near the tool must come to the target", unit="m", low=1e-6, high=10
    )
    target: tuple[float, ...] = setting(
        (),
        "One target for all episodes, as x, y, z; by default a random point within reach",
        unit="m",
        low=-1000,
        high=1000,
    )
    reward: str = setting(
        "log_distance",
        "How the cost of a step grows with the distance that is left",
        choices=("log_distance", "distance"),
    )
    time_cost: float = setting(
        0.2, "Share of a step's cost that is fixed; with 1, only time counts", low=0, high=1
    )
    horizon: int = setting(50, "Steps after which an episode is truncated", low=1, high=10_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.target) not in (0, 3):
            raise InputError(f"target must be [x, y, z], got {list(self.target)}")


class Reach(GoalTask):
    """The task on the arm that `settings` names or, given `kept`, on a saved policy's own arm."""

    settings_type: ClassVar[type[Settings]] = ReachTaskSettings

    def __init__(self, settings: ReachTaskSettings | None = None, kept: Kept | None = None):
        # Pinocchio and Numba are slow to import, and `--help` needs neither.
        from arm_learning.tasks.reach.source import described_arm, kept_arm
        from arm_learning.tasks.reach.views import Views

        settings = settings or ReachTaskSettings()
        arm = kept_arm(settings, kept) if kept else described_arm(settings)
        self.arm = arm
        super().__init__(arm.settings)
        self.views = views = Views(arm)
        self.observation_size, self.horizon = arm.n_joints + 3, self.settings.horizon
        self.actions = Continuous(-np.ones(arm.n_joints), np.ones(arm.n_joints))
        self.step_duration = views.step_time
        kinematics = views.kinematics
        joints = [kinematics.twists, views.lowest, views.width, arm.continuous, views.steps]
        self.signature = np.append(np.column_stack(joints), kinematics.zero_tip)

    @classmethod
    def training_defaults(cls, method: str | None) -> Mapping[str, Any]:
        """`value_gradient` for 400,000 steps, with evenly spaced snapshots."""
        run = {"steps": 400_000, "snapshot_steps": 25_000, "snapshot_growth": 0.0}
        return run | {"method": "value_gradient", "pool": 1000, "fresh": 1000}

    def kept(self) -> Kept:
        """The arm's URDF, so that a saved policy does not depend on the user's files."""
        from arm_learning.tasks.reach.source import keep_arm

        return keep_arm(self.arm)

    @classmethod
    def rebuilt(cls, settings: Any, kept: Kept) -> "Reach":
        """The task on the arm in `kept`."""
        return cls(settings, kept)

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly random configurations, each with the tool point of another as its target."""
        fractions = rng.random((2, count, self.arm.n_joints))
        q, goals = self.views.lowest + self.views.width * fractions
        targets = self.settings.target or self.views.kinematics(goals)[0]
        return np.hstack([q, np.broadcast_to(targets, (count, 3))])

    def moved(self, q: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The configurations (n, n_joints) [rad] one step after `q`, clipped to the limits."""
        free = q + self.views.steps * np.minimum(np.maximum(actions, -1.0), 1.0)
        return np.minimum(np.maximum(free, self.arm.lower), self.arm.upper)

    def step(self, observations: np.ndarray, actions: np.ndarray) -> StepResult:
        """Move the joints, and charge for the distance that is left."""
        q, targets = self.moved(observations[:, :-3], actions), observations[:, -3:]
        distances = np.linalg.norm(targets - self.views.kinematics(q)[0], axis=1)
        cost = distances / self.views.size
        if self.settings.reward == "log_distance":
            cost = self.views.log_distance(cost)
        rewards = -self.settings.time_cost - (1 - self.settings.time_cost) * cost
        reached = distances < self.settings.goal_radius
        return StepResult(np.hstack([q, targets]), rewards, reached, reached)

    def features(self, observations: np.ndarray) -> np.ndarray:
        """The critic's inputs, which the other kernel methods use too."""
        return self.critic_view(observations)

    def actor_view(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actor's inputs (n, f) and basis terms (n, 3, n_joints); see `Views.actor`."""
        return self.views.actor(self.views.geometry(observations[:, :-3], observations[:, -3:]))

    def critic_view(self, observations: np.ndarray) -> np.ndarray:
        """The critic's inputs (n, k); see `Views.critic`."""
        return self.views.critic(self.views.geometry(observations[:, :-3], observations[:, -3:]))

    def action_slopes(
        self, observations: np.ndarray, actions: np.ndarray, value_slopes: ValueSlopes
    ) -> np.ndarray:
        """d(reward + discounted value) / d action, (n, n_joints), through the Jacobian.

        At a limit of the action or of a joint, only a gradient that leads away from it is kept, so
        that the actor can return.
        """
        q = self.moved(observations[:, :-3], actions)
        geometry = self.views.geometry(q, observations[:, -3:])
        states = self.views.critic(geometry)
        slopes = value_slopes(states)
        cost_column = 0 if self.settings.reward == "log_distance" else 1
        slopes[:, cost_column] -= 1 - self.settings.time_cost  # the reward's own gradient
        slopes = self.views.steps * self.views.joint_gradient(geometry, states, slopes)
        may_rise = (actions < 1) & (q < self.arm.upper)
        may_fall = (actions > -1) & (q > self.arm.lower)
        return slopes * np.where(slopes > 0, may_rise, may_fall)
