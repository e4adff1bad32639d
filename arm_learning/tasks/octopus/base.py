"""What the octopus tasks share: starts, steps, rewards and pictures."""

import abc
import functools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from arm_learning.learners.task import Act, Continuous, Discrete, StepResult, Task
from arm_learning.settings import InputError
from arm_learning.simulation.octopus import body
from arm_learning.simulation.octopus.body import MAX_RATE, Contact, standard_set
from arm_learning.tasks.octopus import baselines
from arm_learning.tasks.octopus.picture import draw

if TYPE_CHECKING:
    from arm_learning.simulation.octopus.simulator import Simulator

DECISION_PERIOD = 0.4  # [s]
FRAME_PERIOD = 0.05  # [s]
WARM_UP_STEPS = 6  # random decisions before an episode, so that no start is just a straight arm
VELOCITY_WEIGHT = 0.3  # [s] of a velocity in the features, against a position
MAX_START_ROUNDS = 100  # redraws of arms that start in the goal, which could go on for ever

# Chosen on the Tip task, with seeds from 100 up.
_LEARNING = {
    "method": "epsilon_greedy",
    "discount": 0.8,
    "length_scale": 2.5,
    "variance": 50.0,
    "noise_std": 2.0,
    "novelty": 0.01,
    "max_size": 600,
    "batch": 16,
    "steps": 4000,
    "snapshot_steps": 300,
    "snapshot_growth": 0.4,
    "pool": 200,
    "fresh": 500,
    "keep": 1.0,
    "sweeps": 15,
    "advantage": 0.3,
}
# With the steeper discount an actor settles for a way that is half a step longer.
_ACTOR_CRITIC = {"discount": 0.9, "transitions": "deterministic", "noise_std": 1.0}


class OctopusTask(Task):
    """Bring the arm to a target within `horizon` decisions, 0.4 s apart.

    Observation: the arm's state [m, m/s] (see `body`), then the first `observed` columns of the
    target (x, y, vx, vy, carried).
    Action: an index into `activations`; or, if `continuous`, each muscle's activation from 0 to 1
    and then, for a rotating base, its rate [rad/s].
    Reward: `step_reward`, or `hit_reward` for the step that hits, which stops at the contact.
    """

    horizon = 10
    step_duration = DECISION_PERIOD
    frame_rate = 1 / FRAME_PERIOD
    rotating: ClassVar[bool] = True
    full_curls: ClassVar[bool] = False
    observed: ClassVar[int] = 0
    learning: ClassVar[Mapping[str, Any]] = {}  # where this task departs from `_LEARNING`

    def __init__(self, settings: Any = None):
        from arm_learning.simulation.octopus import simulator  # Numba is slow to import

        super().__init__(settings)
        settings = self.settings
        segments = settings.segments
        self.length = segments * body.SEGMENT_LENGTH
        standard = not settings.continuous and settings.activations is None
        step = simulator.STANDARD_STEP if standard else simulator.SAFE_STEP
        self.simulator = simulator.Simulator(segments, settings.gravity, step)
        # Looking ahead is most of the cost of learning, and errs by under a micrometre this way.
        self._model = simulator.Simulator(segments, settings.gravity, step, "float32")
        self.arm_size = self.simulator.state_size
        self.observation_size = self.arm_size + self.observed
        self.observation_bound = max(10.0, float(segments))
        self.contact = Contact(settings.radius, segments if settings.touch == "tip" else 0)
        self._warm_up_inputs = standard_set(segments, self.rotating)
        self.activations = self._activation_set()
        self.actions = self._muscles() if settings.continuous else Discrete(len(self.activations))
        # Differencing the model along every muscle would cost half a minute an update.
        self.has_model = not settings.continuous

    @classmethod
    def training_defaults(cls, method: str | None) -> Mapping[str, Any]:
        """The shared defaults, overridden by the method's, and then by this task's `learning`."""
        of_method = _ACTOR_CRITIC if method == "actor_critic" else {}
        return {**_LEARNING, **of_method, **cls.learning}

    def _activation_set(self) -> np.ndarray:
        if self.settings.activations is None:
            return standard_set(self.settings.segments, self.rotating, self.full_curls)
        rows = np.reshape(self.settings.activations, (-1, self.simulator.input_size))
        if not self.rotating and rows[:, -1].any():
            raise InputError("activations: this task's base is fixed, so each row must end with 0")
        return self.simulator.checked_inputs(rows, len(rows))

    def _muscles(self) -> Continuous:
        size = self.simulator.input_size
        if not self.rotating:
            size -= 1  # the base's rate
        low, high = np.zeros(size), np.ones(size)
        if self.rotating:
            low[-1], high[-1] = -MAX_RATE, MAX_RATE
        return Continuous(low, high)

    @abc.abstractmethod
    def draw_targets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The targets (count, 5) of new episodes."""

    def targets(self, observations: np.ndarray) -> np.ndarray:
        """The whole target rows (n, 5) of observations."""
        targets = np.zeros((len(observations), 5))
        targets[:, : self.observed] = observations[:, self.arm_size :]
        return targets

    def observe(self, arms: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Observations (n, d), from arm states (n, arm_size) and target rows (n, 5)."""
        return np.hstack([arms, targets[:, : self.observed]])

    def inputs(self, actions: np.ndarray) -> np.ndarray:
        """The simulator's inputs (n, 3 segments + 1) for actions."""
        if isinstance(self.actions, Discrete):
            return self.activations[actions]
        clipped = np.clip(actions, self.actions.low, self.actions.high)
        return clipped if self.rotating else np.pad(clipped, ((0, 0), (0, 1)))

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """First observations (count, d): randomly bent arms, each with a new target."""
        return self.start_toward(self.draw_targets(count, rng), rng)

    def start_toward(self, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """First observations for these targets (n, 5). No arm touches its target yet."""
        observations = np.zeros((len(targets), self.observation_size))
        rows = np.arange(len(targets))
        for _ in range(MAX_START_ROUNDS):
            observations[rows] = self.observe(self._draw_arms(len(rows), rng), targets[rows])
            rows = rows[self.distances(observations[rows]) < self.settings.radius]
            if not len(rows):
                return observations
        raise InputError("the arm nearly always starts in the goal; move it or lower its radius")

    def _draw_arms(self, count: int, rng: np.random.Generator) -> np.ndarray:
        angles = rng.uniform(-np.pi, np.pi, count) if self.rotating else np.zeros(count)
        arms = body.straight(self.settings.segments, angles)
        for _ in range(WARM_UP_STEPS):
            moved = rng.random(count) < 0.5
            inputs = rng.choice(self._warm_up_inputs, moved.sum())
            arms[moved] = self.simulator.advance(arms[moved], inputs, DECISION_PERIOD).states
        return arms

    def step(self, observations: np.ndarray, actions: np.ndarray) -> StepResult:
        """Predict one decision in single precision, for looking ahead."""
        return self._simulate(self._model, observations, self.inputs(actions), DECISION_PERIOD)

    def advance(
        self,
        episodes: np.ndarray,
        observations: np.ndarray,
        actions: np.ndarray,
        rng: np.random.Generator,
    ) -> StepResult:
        """Take one real decision, in double precision."""
        return self.hold(observations, self.inputs(actions), DECISION_PERIOD)

    def hold(self, observations: np.ndarray, inputs: np.ndarray, duration: float) -> StepResult:
        """Simulate `inputs` (n, input_size) for `duration` [s] or until a hit, as a real step."""
        return self._simulate(self.simulator, observations, inputs, duration)

    def _simulate(
        self, simulator: "Simulator", observations: np.ndarray, inputs: np.ndarray, duration: float
    ) -> StepResult:
        arms, targets = observations[:, : self.arm_size], self.targets(observations)
        after = simulator.advance(arms, inputs, duration, targets, self.contact)
        hit = ~np.isnan(after.hit_times)
        rewards = np.where(hit, self.settings.hit_reward, self.settings.step_reward)
        return StepResult(self.observe(after.states, after.targets), rewards, hit, hit.copy())

    def distances(self, observations: np.ndarray) -> np.ndarray:
        """The distance (n,) [m] from each target to the nearest mass that may touch it."""
        points = body.positions(observations[:, : self.arm_size])[:, self.contact.first_pair :]
        offsets = points - self.targets(observations)[:, None, None, :2]
        return np.linalg.norm(offsets, axis=-1).min(axis=(1, 2))

    def features(self, observations: np.ndarray) -> np.ndarray:
        """Positions and weighted velocities, in arm lengths."""
        return observations[:, : self.arm_size] * self._feature_scale

    @functools.cached_property
    def _feature_scale(self) -> np.ndarray:
        return np.repeat([1.0, VELOCITY_WEIGHT], self.arm_size // 2) / self.length

    def baselines(self) -> Mapping[str, Act]:
        """The best constant action, and one-step look-ahead on the distance to the goal."""
        choices = np.arange(len(self.activations))
        if isinstance(self.actions, Continuous):
            choices = self.activations[:, : len(self.actions.low)]
        return {
            "best constant action": baselines.best_constant(self, choices),
            "look-ahead on distance": baselines.nearest_next(self, choices, self.distances),
        }

    def render(self, observation: np.ndarray, action: np.ndarray | None) -> np.ndarray:
        """An RGB image of the arm, with its muscles coloured by `action`."""
        if action is None:
            return self._picture(observation, np.zeros(self.simulator.input_size))
        return self._picture(observation, self.inputs(np.array([action]))[0])

    def animate(self, observations: np.ndarray, actions: np.ndarray) -> Iterator[np.ndarray]:
        """The frames of one episode, `FRAME_PERIOD` apart, simulated anew between decisions."""
        return self.film(observations, self.inputs(actions))

    def film(self, observations: np.ndarray, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """The pictures of an episode, from the observation and the input at each decision."""
        yield self.render(observations[0], None)
        for observation, held in zip(observations, inputs, strict=False):
            for step in self.frames(observation, held):
                yield self._picture(step.observations[0], held)

    def frames(self, observation: np.ndarray, inputs: np.ndarray) -> Iterator[StepResult]:
        """One arm's decision in slices of `FRAME_PERIOD`. After a hit the arm stays as it was."""
        step = None
        for _ in range(round(DECISION_PERIOD / FRAME_PERIOD)):
            if step is None or not step.terminated[0]:
                step = self.hold(observation[None], inputs[None], FRAME_PERIOD)
                observation = step.observations[0]
            yield step

    def _picture(self, observation: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        target = self.targets(observation[None])[0]
        return draw(observation[: self.arm_size], inputs, target, self.contact)
