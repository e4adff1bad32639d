"""The settings of the value-gradient method."""

import dataclasses

from arm_learning.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class ValueGradientSettings(Settings):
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
