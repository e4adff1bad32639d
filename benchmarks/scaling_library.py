"""Each feature through the library. A case prepares its input, and returns the work to time."""

import contextlib
from pathlib import Path

import numpy as np
from scaling_inputs import FOLDER, snake, spheres, wave

import arm_learning
from arm_learning.experiments.parts import make_arm, make_scene
from arm_learning.experiments.reach.loop import ReachLoop
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.storage import save_model

CASES = {}
OUT = Path(FOLDER.name)


def case(feature, unit, usual, **options):
    """Registers it, to run at its usual size and ten times that."""

    def register(prepare):
        CASES[feature] = (unit, usual, lambda size: prepare(size, **options))
        return prepare

    return register


@case("Load an arm and its shapes", "joints", 7)
def load_arm(joints):
    settings = ReachSettings(**snake(joints))
    return lambda: make_scene(make_arm(settings), settings)


def holding_a_payload(joints):
    loop = TrackLoop(TrackSettings(**snake(joints), plant="described", payload=0.7))
    loop.controller.learning.output.withheld = False
    for _ in range(1500):
        loop.step()
    assert loop.controller.learning.learner.gives_torque
    return loop


@case("1,000 control steps, with `auto` learning", "joints", 7)
def control(joints):
    loop = holding_a_payload(joints)
    controller, plant = loop.controller, loop.plant

    def work(untimed):
        for _ in range(1000):
            controller.step(plant.state)
            controller.digest()
            with untimed:
                loop.step()  # the controller has had this state, so it does nothing more

    return work


@case("1,000 steps of the builtin plant", "joints", 7)
def plant(joints):
    loop = holding_a_payload(joints)

    def work(untimed):
        for _ in range(1000):
            loop.plant.step(loop.controller.command)
            with untimed:
                loop.controller.step(loop.plant.state)

    return work


def planning(**values):
    """The planner's share of a reach scenario."""
    loop = ReachLoop(ReachSettings(**{"seed": 1000, "rate": 200} | values))

    def work(untimed):
        for name in ("plan", "observe"):
            setattr(loop.planner, name, untimed.except_for(getattr(loop.planner, name)))
        with untimed:
            results = loop.run().results
        assert all(each.reached for each in results)

    return work


@case("Plan for four targets, by automata", "joints", 7)
def automata(joints):
    return planning(**snake(joints))


@case("Plan for four targets, among obstacles", "obstacles", 3)
def obstacles(count):
    return planning(robot="seven_axis", obstacles=spheres(count))


@case("Estimate and plan for a full pose", "observations", 120)
def observations(count):
    return planning(robot="seven_axis", targets=1, observations=count, orientation=True)


@case("Write the run folder of `reach`", "targets", 4)
def reach_report(targets):
    from arm_learning.experiments.reach.report import write_run

    settings = ReachSettings(targets=targets, rate=200)
    record = ReachLoop(settings).run()
    return lambda: write_run(OUT, record, settings)


@case("Read and check a CSV move", "s of move", 4)
def read_move(seconds):
    from arm_learning.experiments.track.scenario import make_moves

    settings = TrackSettings(move=wave(seconds))
    arm = make_arm(settings)
    scene = make_scene(arm, settings)
    return lambda: make_moves(arm, settings, scene)


@case("Three repetitions with `auto`", "s of move", 4, learner="auto")
@case("Three repetitions with `feedback_error`", "s of move", 4, learner="feedback_error")
@case("Three repetitions with `cmac`", "s of move", 4, learner="cmac")
@case("Three repetitions with `ilc`", "s of move", 4, learner="ilc")
def track(seconds, learner):
    settings = TrackSettings(move=wave(seconds), feedforward=learner, repetitions=3)
    return TrackLoop(settings).run_unattended


def tracked(seconds):
    settings = TrackSettings(move=wave(seconds), repetitions=2)
    loop = TrackLoop(settings)
    loop.run_unattended()
    return loop, settings


@case("Save and load what `auto` learned", "s of move", 4)
def track_model(seconds):
    from arm_learning.experiments.parts import make_learned_model

    loop, _ = tracked(seconds)

    def work():
        save_model(OUT / "model.npz", loop.model.to_save())
        make_learned_model(loop.arm, TrackSettings(load=str(OUT)))

    return work


@case("Write the run folder of `track`", "s of move", 4)
def track_report(seconds):
    from arm_learning.experiments.track.report import write_run

    loop, settings = tracked(seconds)
    return lambda: write_run(OUT, loop.record, settings)


def full_gptd(entries):
    from arm_learning.learners.gptd import GPTD, Gaussian

    rng = np.random.default_rng(1000)
    gp = GPTD(Gaussian(8.0), 0.9, 0.3, max_size=entries)
    gp.update_episode(rng.normal(size=(entries + 1, 88)), np.zeros(entries), False)
    assert len(gp) == entries
    gp.mean(np.zeros((1, 88)))
    return gp, rng.normal(size=(100, 11, 88))


@case("1,000 GPTD transitions", "dictionary entries", 200)
def gptd_learning(entries):
    gp, episodes = full_gptd(entries)

    def work():
        for states in episodes:
            gp.update_episode(states, states[1:, 0], False)
            gp.mean(states[:1])

    return work


@case("GPTD's mean and variance at 1,100 states", "dictionary entries", 200)
def gptd_reading(entries):
    gp, episodes = full_gptd(entries)
    states = episodes.reshape(-1, 88)
    gp.variance(states[:1])
    return lambda: (gp.mean(states), gp.variance(states))


@case("Save a training run, load its policy, and act 1,000 times", "dictionary entries", 160)
def policy(entries):
    from arm_learning.experiments.training.checkpoint import make_trainer, save_checkpoint

    values = {"max_size": entries, "novelty": 1e-6, "steps": 2000, "snapshot_steps": 2000}
    with contextlib.closing(make_trainer("CartPole-v1", values | {"pool": 1})) as trainer:
        for _ in trainer.snapshots():
            pass

    def work():
        save_checkpoint(OUT, trainer)
        loaded = arm_learning.load(OUT)
        for _ in range(1000):
            loaded.act(np.zeros(4))

    return work


@case("1,000 steps of an octopus environment", "segments", 10)
def octopus(segments):
    import gymnasium

    env = gymnasium.make("arm_learning.tasks.gym:OctopusTip-v0", segments=segments)
    env.reset(seed=1000)
    env.step(0)

    def work():
        for action in np.random.default_rng(1000).integers(env.action_space.n, size=1000):
            if any(env.step(action)[2:4]):
                env.reset()

    return work


@case("3,000 ballistic trials", "lattice units", 360)
def ballistic(units):
    from arm_learning.experiments.ballistic.practice import Practice
    from arm_learning.experiments.ballistic.settings import BallisticSettings

    list(Practice(BallisticSettings(trials=10)).trials())  # Numba loads here
    practice = Practice(BallisticSettings(lattice=lattice(units)))
    return lambda: sum(1 for _ in practice.trials())


@case("10,000 updates of a Kohonen map", "lattice units", 360)
def kohonen(units):
    from arm_learning.learners.som import KohonenMap

    rng = np.random.default_rng(1000)
    som, samples = KohonenMap(rng.random((*lattice(units), 2))), rng.random((10_000, 2))
    som.fit(samples[:2], (0.5, 0.5), (1.0, 1.0))
    return lambda: som.fit(samples, (0.5, 0.02), (max(lattice(units)) / 3, 0.5))


def lattice(units):
    return {360: (15, 24), 3600: (48, 75)}[units]
