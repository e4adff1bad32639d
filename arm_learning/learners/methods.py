"""The learning methods by name, and their settings. Nothing heavy is imported until one is used."""

import dataclasses
import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from arm_learning.settings import Settings, require_choice, setting

if TYPE_CHECKING:
    from arm_learning.learners.learner import Learner, Policy


@dataclasses.dataclass(frozen=True, kw_only=True)
class KernelMethodSettings(Settings):
    """The Gaussian-process prior, its dictionary and exploration, for every kernel method."""

    discount: float = setting(0.9, "weight of a reward one step later", low=0, high=1)
    kernel: str = setting(
        "gaussian", "prior covariance of values", choices=("gaussian", "matern", "polynomial")
    )
    length_scale: float = setting(1.0, "distance over which values change", low=1e-6, high=1e6)
    scale_inputs: bool = setting(
        False, "measure length_scale in spreads of the states seen, not in the task's units"
    )
    variance: float = setting(1.0, "prior variance of a value", unit="reward^2", low=1e-9, high=1e9)
    prior_mean: float = setting(0.0, "prior mean of a value", unit="reward", low=-1e9, high=1e9)
    noise_std: float = setting(0.3, "noise on what is learned", unit="reward", low=1e-4, high=1e9)
    novelty: float = setting(
        0.02,
        "share of the prior variance that a state must add to join the dictionary",
        low=1e-8,
        high=1,
    )
    max_size: int = setting(1000, "most entries in the dictionary", low=1, high=8000)
    action_similarity: float = setting(
        0.5, "prior correlation between two actions' values, without look-ahead", low=0, high=0.999
    )
    levels: int = setting(3, "values to choose from for each continuous action", low=2, high=64)
    epsilon: float = setting(0.1, "share of random actions while learning", low=0, high=1)
    warmup: int = setting(0, "random steps before the first update", low=0)
    batch: int = setting(1, "episodes played side by side", low=1, high=4096)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IterationSettings(KernelMethodSettings):
    """Policy iteration with a GPTD critic: `epsilon_greedy`, `softmax` and `interval`."""

    transitions: str = setting(
        "stochastic", "the GPTD model", choices=("stochastic", "deterministic")
    )
    look_ahead: bool | None = setting(
        None, "choose actions by the task's model, else by GPSARSA; by default, if it has one"
    )
    keep: float = setting(1.0, "weight that older data keep at each update", low=0.01, high=1)
    renewal: int = setting(
        0,
        "latest steps from which the critic and its dictionary are built anew as the run grows; "
        "0 never does",
        low=0,
        high=1_000_000,
    )
    bootstrap: bool | None = setting(
        None,
        "take the value after a time-out from the present estimate, rather than infer it; "
        "by default, for a continuous actor",
    )
    temperature: float = setting(0.5, "softmax: how random choices are", unit="reward", low=1e-9)
    optimism: float = setting(1.0, "interval: standard deviations added to each value", low=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(IterationSettings):
    """`actor_critic`: those of policy iteration, and the actor network's."""

    keep: float = setting(0.97, "weight that older data keep at each update", low=0.01, high=1)
    batch: int = setting(16, "episodes played side by side", low=1, high=4096)
    hidden: tuple[int, ...] = setting((64, 64), "sizes of the actor's layers", low=1, high=1024)
    learning_rate: float = setting(2e-3, "the actor's step, which anneals to 0", low=0, high=1)
    actor_steps: int = setting(30, "the actor's steps at each update", low=1)
    entropy: float = setting(
        0.3, "weight of a discrete actor's entropy bonus", unit="reward", low=0
    )
    action_noise: float = setting(0.3, "a continuous actor's noise, in half ranges", low=0, high=2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FittedQSettings(KernelMethodSettings):
    """`fitted_q`: how often and how long it fits, and the size of its replay buffer."""

    period: int = setting(200, "fewest steps between fits", low=1)
    growth: float = setting(0.1, "steps between fits, as a share of those so far", low=0, high=10)
    sweeps: int = setting(50, "Bellman backups in each fit", low=1)
    advantage: float = setting(
        0.7, "share of its gap to the best by which an action's target is lowered", low=0, high=0.99
    )
    memory: int = setting(50_000, "latest steps kept for replay", low=10, high=1_000_000)


@dataclasses.dataclass(frozen=True, kw_only=True)
class AnyMethodSettings(FittedQSettings, ActorCriticSettings):
    """Every setting of the kernel methods, for the help and the reference page."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ValueGradientSettings(Settings):
    """`value_gradient`: the critic's prior and dictionary, and the actor network's."""

    discount: float = setting(
        0.96, "weight of a reward one step later; 0 leaves out the critic", low=0, high=0.999
    )
    length_scale: float = setting(
        1.0, "distance over which values change, for each input", low=1e-3, high=1e3
    )
    variance: float = setting(
        25.0, "prior variance of a value far from the goal", unit="reward^2", low=1e-6, high=1e6
    )
    prior_mean: float = setting(
        -15.0, "prior mean of a value far from the goal", unit="reward", low=-1e6, high=0
    )
    noise_std: float = setting(1.0, "noise on what is learned", unit="reward", low=1e-2, high=1e6)
    novelty: float = setting(
        1e-4,
        "share of the prior variance that a state must add to join the dictionary",
        low=1e-8,
        high=1,
    )
    max_size: int = setting(160, "most entries in the dictionary", low=1, high=2000)
    keep: float = setting(0.9, "weight that older data keep at each update", low=0.01, high=1)
    batch: int = setting(64, "episodes played side by side", low=1, high=4096)
    patience: int = setting(30, "steps after which a training episode counts as stuck", low=1)
    hidden: tuple[int, ...] = setting((64, 64), "sizes of the actor's layers", low=1, high=1024)
    learning_rate: float = setting(3e-3, "the actor's step, which anneals to 0", low=0, high=1)
    actor_steps: int = setting(10, "the actor's steps at each update", low=1, high=10_000)
    action_noise: float = setting(0.3, "the actor's noise while it learns", low=0, high=2)


class Method(NamedTuple):
    """An entry of `METHODS`. The learner is named by text, so that listing it imports nothing."""

    learner: str  # "module:subclass of Learner"
    settings: type[Settings]


_GPTD = "arm_learning.learners.gptd"

METHODS: dict[str, Method] = {
    "epsilon_greedy": Method(f"{_GPTD}.iteration:EpsilonGreedy", IterationSettings),
    "softmax": Method(f"{_GPTD}.iteration:Softmax", IterationSettings),
    "interval": Method(f"{_GPTD}.iteration:IntervalEstimation", IterationSettings),
    "actor_critic": Method(f"{_GPTD}.actor_critic:ActorCritic", ActorCriticSettings),
    "fitted_q": Method(f"{_GPTD}.fitted_q:FittedQ", FittedQSettings),
    "value_gradient": Method(f"{_GPTD}.value_gradient:ValueGradient", ValueGradientSettings),
}

# Policy.kind: "module:subclass of Policy". Model files name these kinds: never remove one.
POLICIES: dict[str, str] = {
    "look_ahead": f"{_GPTD}.policies:LookAheadPolicy",
    "action_value": f"{_GPTD}.policies:ActionValuePolicy",
    "actor": f"{_GPTD}.policies:ActorPolicy",
    "goal_actor": f"{_GPTD}.value_gradient:GoalPolicy",
}


def method_settings(method: str) -> type[Settings]:
    """The settings group of a key of `METHODS`. Any other name raises `InputError`."""
    require_choice("method", method, METHODS)
    return METHODS[method].settings


def learner_type(method: str) -> type["Learner"]:
    """Import and return the learner class of a key of `METHODS`."""
    require_choice("method", method, METHODS)
    found: type[Learner] = pkgutil.resolve_name(METHODS[method].learner)
    return found


def policy_type(kind: str) -> type["Policy"]:
    """Import and return the policy class of a key of `POLICIES`."""
    found: type[Policy] = pkgutil.resolve_name(POLICIES[kind])
    return found
