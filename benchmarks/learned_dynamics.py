"""How far each learner of dynamics lowers the tracking error, and what a control step costs.

    python benchmarks/learned_dynamics.py [TABLE[:LEARNER,...]] ...

The tables are learners, long, published, plants, reach and step, which run by default, and gazebo,
which needs Gazebo's Python bindings. Learners were tuned on seeds 0 to 2; those here are others.
"""

import contextlib
import sys
import time
from pathlib import Path

from common import amount, arm_values, print_table  # isort: skip

import numpy as np
from learned_dynamics_peers import MujocoEngine, SlotineLi

from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.benchmark_plant import SIX_AXIS, with_plant_filled_in
from arm_learning.experiments.reach.loop import ReachLoop
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.simulation.plant import true_arm

SEEDS = range(101, 101 + amount(5, 1))
MANY, LONG = amount(30, 3), amount(500, 20)  # repetitions
LEARNERS = ("auto", "ilc", "cmac", "feedback_error")


def track(learner, repetitions, engine=None, only=None, short=False, **values):
    """The record of a run. `only` picks some of the generated moves; `short` keeps their first
    leg and the way back."""
    feedforward = "none" if learner == "Slotine-Li" else learner
    settings = TrackSettings(feedforward=feedforward, repetitions=repetitions, **values)
    loop = TrackLoop(settings)
    if only:
        loop.moves[:] = [loop.moves[index] for index in only]
    if short:
        loop.moves[:] = [Trajectory(0.0, m.offsets[:3], m.knots[[0, 1, 0]]) for m in loop.moves]
    if learner == "Slotine-Li":
        SlotineLi(loop, SIX_AXIS["kp"])
    if engine:
        truth = true_arm(loop.arm, with_plant_filled_in(settings))
        loop.plant.engine = engine(truth, loop.plant.engine.position, loop.plant.period)
    with contextlib.closing(loop.plant):
        return loop.run_unattended()


def learners(names=("auto", "Slotine-Li", *LEARNERS[1:])):
    """Each factor is the error of a run without learning, on the same move, over the learner's."""
    without = np.array(
        [track("none", 3, only=(0, 1, MANY), moves=MANY + 1, seed=s).errors for s in SEEDS]
    )

    def row(learner):
        same = np.array([track(learner, MANY, seed=seed).errors for seed in SEEDS])
        factors = [without[:, 0] / same[:, MANY // 3 - 1], without[:, 0] / same[:, -1]]
        if learner != "ilc":  # it adds nothing to a move that it has not seen
            new = np.array(
                [track(learner, MANY + 1, moves=MANY + 1, seed=seed).errors for seed in SEEDS]
            )
            factors += [without[:, 1] / new[:, 1], without[:, 2] / new[:, -1]]
        cells = [
            f"{np.median(each):.0f} ({each.min():.0f} to {each.max():.0f})" for each in factors
        ]
        return [learner, *cells, *["1"] * (4 - len(cells))]

    print_table(
        f"Factor by which RMS error falls from {1e3 * np.median(without):.1f} mrad: "
        f"median and range of {len(SEEDS)} seeds",
        [
            "Learner",
            f"Repetition {MANY // 3}",
            f"Repetition {MANY}",
            "New move after 1",
            f"New move after {MANY}",
        ],
        map(row, names),
    )


def long(names=LEARNERS):
    def row(learner):
        record = track(learner, LONG, seed=SEEDS[0])
        errors = 1e3 * np.array(record.errors)
        tens = errors.reshape(-1, 10).mean(axis=1)
        figures = (tens.min(), tens[-1], tens[-1] / tens.min(), errors[-1] / errors.min())
        return [learner, *(f"{each:.2f}" for each in figures), record.learning.rollbacks]

    print_table(
        f"{LONG} repetitions, one seed: RMS error in mrad, as means of ten",
        ["Learner", "Best ten", "Last ten", "Ratio", "Last one / best one", "Rollbacks"],
        map(row, names),
    )


def published():
    counts = amount((3, 10, 30), (3,))

    def row(name, learner, **values):
        errors = np.array(track(learner, counts[-1], short=True, seed=SEEDS[0], **values).errors)
        return [name, *(f"{errors[0] / errors[count - 1]:.1f}" for count in counts)]

    cases = [(f"{each} as published", each, {"published": True}) for each in LEARNERS[1:]]
    cases.append(("cmac with no model", "cmac", {"use_model": False}))
    print_table(
        "Factor by which RMS error falls on two legs, one seed",
        ["Learner", *(f"Repetition {count}" for count in counts)],
        (row(name, learner, **values) for name, learner, values in cases),
    )


def _plant_table(cases):
    def row(name, values):
        errors = np.array([track("auto", 5, seed=seed, **values).errors for seed in SEEDS[:3]])
        factors = np.median(errors[:, :1] / errors, axis=0)
        return [
            name,
            f"{1e3 * np.median(errors[:, 0]):.1f}",
            f"{factors[1]:.0f}",
            f"{factors[4]:.0f}",
        ]

    print_table(
        f"auto on other arms and simulators: median of {len(SEEDS[:3])} seeds",
        ["Plant", "Without learning [mrad]", "Factor at repetition 2", "At 5"],
        (row(*case) for case in cases),
    )


def kinova():
    robots = Path(arm_values("ur5")["robot"]).parents[2]
    robot = str(robots / "kinova_description/robots/kinova.urdf")
    return {"robot": robot, "tip": "j2s6s200_end_effector"}


def plants():
    _plant_table(
        [
            ("Panda", arm_values("panda")),
            ("Kinova Jaco 2 (never tuned on)", kinova()),
            ("six_axis in MuJoCo", {"engine": MujocoEngine}),
        ]
    )


def gazebo():
    _plant_table([("six_axis in Gazebo", {"backend": "gazebo"})])


def reach():
    def case(robot, pickup, seed, feedforward):
        mass = np.random.default_rng(seed).uniform(1, 3)
        settings = ReachSettings(
            **arm_values(robot),
            **{"payload": mass, "payload_time": pickup, "feedforward": feedforward, "seed": seed},
            **{"targets": 1, "observations": 294},  # the last of them comes at 9.8 s
        )
        record = ReachLoop(settings).run(10.0)
        floors = (
            record.results[0].error / record.results[0].noise_floor if record.results else np.inf
        )
        return floors, abs((record.learning.payload_kg or 0.0) / mass - 1)

    def row(robot, pickup):
        floors, misses = np.max([case(robot, pickup, seed, "auto") for seed in SEEDS], axis=0)
        without = case(robot, pickup, SEEDS[0], "none")[0]
        return [robot, f"{pickup} s", f"{floors:.1f}", f"{misses:.1%}", f"{without:.1f}"]

    print_table(
        f"reach with 1 to 3 kg unknown, after 10 s: worst of {len(SEEDS)} seeds",
        ["Arm", "Picked up at", "Error [floors]", "Payload off by", "One seed without learning"],
        (row(robot, pickup) for robot in ("six_axis", "panda") for pickup in (0, 5)),
    )


def step():
    def row(learner):
        loop = TrackLoop(TrackSettings(robot="seven_axis", rate=1000, feedforward=learner))
        loop.run(2)
        loop.controller.require_active()
        controller, times = loop.controller, []
        while loop.player.finished < 3:
            began = time.perf_counter()
            controller.step(loop.plant.state)
            stepped = time.perf_counter()
            controller.digest()
            times.append((stepped - began, time.perf_counter() - stepped))
            loop.step()  # the controller has had this state, so it does nothing more
        steps, slices = 1e6 * np.transpose(times)
        usual = slices[slices < 1500]  # the rest is other processes' turns on the core
        figures = (np.median(steps), usual.mean(), np.percentile(usual, 99))
        return [learner, *(f"{each:.0f}" for each in figures)]

    print_table(
        "Seven joints at 1 kHz, in microseconds",
        ["Learner", "Step (median)", "Learning after it (mean)", "(99th percentile)"],
        map(row, ("none", *LEARNERS)),
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (learners, long, published, plants, reach, step)}
    for argument in sys.argv[1:] or parts:
        name, *chosen = argument.split(":")
        (parts | {"gazebo": gazebo})[name](*(each.split(",") for each in chosen))
