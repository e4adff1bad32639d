"""Small models of every kind, and what each answers to fixed questions.

`python test/released_models.py test/released/N` records a set for format version N. A set that has
been released is never recorded again.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import arm_learning
from arm_learning import storage
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.learning.feedforward import Moment
from arm_learning.experiments.ballistic.practice import Practice
from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.experiments.training.run import train
from arm_learning.learners.gptd import GPTD, Matern

TINY = {"steps": 400, "pool": 3, "fresh": 3, "max_size": 24}
POLICIES = {
    "fitted_q": ("CartPole-v1", {}),
    "fitted_q_grid": ("Pendulum-v1", {}),
    "softmax": ("CartPole-v1", {"method": "softmax", "kernel": "polynomial"}),
    "interval": ("CartPole-v1", {"method": "interval"}),
    "actor_discrete": ("CartPole-v1", {"method": "actor_critic", "hidden": [8]}),
    "actor_continuous": ("Pendulum-v1", {"method": "actor_critic", "hidden": [8]}),
    "reach": ("Reach-v0", {"robot": "planar2", "steps": 5000, "hidden": [16]}),
    "octopus_tip": ("OctopusTip-v0", {"max_size": 12}),
    "octopus_chase": ("OctopusChase-v0", {"segments": 4, "max_size": 12, "batch": 8}),
    "octopus_fetch": ("OctopusFetch-v0", {"segments": 4, "max_size": 12, "look_ahead": False}),
}
MAPS = {"map_first_order": False, "map_published": True}
FEEDFORWARDS = ("auto", "ilc", "cmac", "feedback_error")


def spread(*shape):
    """Numbers from -1 to 1 that no change to NumPy's generators can alter."""
    return np.sin(np.arange(1, 1 + np.prod(shape)) ** 2).reshape(shape)


def policy_answers(file, observations):
    policy, observations = arm_learning.load(file), np.array(observations)
    answers = {"actions": policy.act(observations)}
    if hasattr(policy, "action_values"):
        answers["values"] = policy.action_values(observations)
    return answers


def engine_answers(file):
    gp = GPTD.load(file)
    return {"mean": gp.mean(spread(5, 2)), "variance": gp.variance(spread(5, 2))}


def map_answers(file):
    learned = Practice(BallisticSettings(load=str(file))).map
    return {"impulses": learned.actions(*spread(2, 5, 2) / 2)}


def feedforward_answers(file):
    """What the learner adds to the torque and to the reference, along the move that it learned."""
    loop = TrackLoop(TrackSettings(robot="planar2", load=str(file)))
    learner, state = loop.controller.learning.learner, loop.plant.state
    loop.controller.step(state)
    move = Trajectory(state.time, loop.moves[0].offsets, loop.moves[0].knots)
    learner.reference.follow(move)
    learner.begin_move(move)
    times, answers = np.linspace(move.start, move.end, 7)[1:-1], {}
    if learner.gives_torque:
        answers["torque"] = [learner.torque(Moment(t, move.at(t), move.at(t)[0])) for t in times]
    if (shift := learner.shift()) is not None:
        answers["shift"] = [shift.at(t)[0] for t in times]
    return answers


ANSWERS = {
    "policy": policy_answers,
    "gptd": engine_answers,
    "ballistic_map": map_answers,
    "learned dynamics": feedforward_answers,
}


def _new_models(scratch):
    """Yields a name, a model file, and the questions that go with it."""
    for name, (task, values) in POLICIES.items():
        outcome = train(task, TINY | values | {"out": str(scratch / name)})
        starts = outcome.policy.task.start(4, np.random.default_rng(0))
        questions = {"observations": starts.round(6)}
        yield name, outcome.folder / "model.npz", questions
        if name == "fitted_q":
            yield "snapshot", outcome.folder / "snapshots/400.npz", questions
    file, gp = scratch / "model.npz", GPTD(Matern([1.0, 2.0]), max_size=12, prior_mean=0.5)
    gp.update_episode(spread(31, 2), spread(30), terminated=False)
    gp.save(file)
    yield "engine", file, {}
    for name, published in MAPS.items():
        practice = Practice(BallisticSettings(published=published, lattice=(4, 5), trials=300))
        list(practice.trials())
        practice.save(scratch)
        yield name, file, {}
    for name in FEEDFORWARDS:
        loop = TrackLoop(TrackSettings(robot="planar2", feedforward=name, repetitions=4))
        loop.run()
        storage.save_model(file, loop.model.to_save())
        yield name, file, {}


def record(folder):
    recorded = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, file, questions in _new_models(Path(scratch)):
            np.savez_compressed(folder / name, **np.load(file))
            answers = ANSWERS[storage.load_model(file).kind](file, **questions)
            recorded[name] = {"questions": questions, "answers": answers}
    text = json.dumps(recorded, default=np.ndarray.tolist)
    (folder / "recorded.json").write_text(text + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
