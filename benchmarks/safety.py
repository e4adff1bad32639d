"""six_axis in MuJoCo under torque, on a real arm's defaults: contact, false stops and late states.

    python benchmarks/safety.py [contact] [free] [late] [sequences] [mutants]

The controller is told nothing of gears, masses, payload or obstacles. It was tuned on seeds below
2,000; those here are others. `sequences` runs the tests' Hypothesis state machine at length, and
`mutants` shows that it finds a guard that is taken out.
"""

import itertools
import os
import sys
from pathlib import Path
from unittest import mock

from common import amount, print_table  # isort: skip

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import numpy as np
from lurch_machine import OUTPUTS, run_sequences
from safety_trials import NORMALS, press, reach, unknown_arm

from arm_learning.arm.state import StateReader
from arm_learning.control import reference, splicing
from arm_learning.control.learning.supervisor import Supervisor

FIRST_SEED = int(os.environ.get("FIRST_SEED", 2000))
GEARS = {"geared": True, "gearless": False}
LEARNERS = ("none", "auto")  # taking turns, so that each table covers both


def seeds(full):
    return range(FIRST_SEED, FIRST_SEED + amount(full, 4))


def learner(seed):
    return {"feedforward": LEARNERS[seed // 2 % 2]}


def contact():
    def row(gears, kind):
        trials = [press(seed, GEARS[gears], kind, **learner(seed))[:4] for seed in seeds(24)]
        peak, lasting, freed, reasons = zip(*trials, strict=True)
        said = sum(each.startswith("contact") for each in reasons)
        figures = f"{max(peak):.0f}", f"{max(lasting):.0f}", f"{max(freed):.2f}"
        return [gears, kind, f"{said} of {len(trials)}", *figures]

    print_table(
        "Targets 1 mm to 30 cm behind an unknown slab: the worst trial",
        ["Arm", "Slab", "Said contact", "Blow (N)", "Lasting force (N)", "Freed (rad/s)"],
        itertools.starmap(row, itertools.product(GEARS, NORMALS)),
    )


def free():
    def row(gears):
        worlds = {
            each: unknown_arm(np.random.default_rng(each), GEARS[gears]) for each in seeds(50)
        }
        runs = [reach(seed, world, 5, **learner(seed)) for seed, world in worlds.items()]
        errors = np.concatenate([each.errors for each in runs])
        stops = sum(bool(each.reason) for each in runs)
        fastest = max(each.fastest for each in runs)
        return [gears, len(errors) + stops, stops, f"{_rms(errors):.2f}", f"{fastest:.2f}"]

    print_table(
        "Free moves with up to 3 kg of payload, and masses off by up to 30%",
        ["Arm", "Moves", "False stops", "RMS error (noise floors)", "Fastest joint (rad/s)"],
        map(row, GEARS),
    )


def late():
    def row(gears, milliseconds):
        cases = itertools.product((100, 250, 1000), (True, False))
        runs = [
            reach(
                seed, {"geared": GEARS[gears]}, amount(3, 1), milliseconds / 1e3, shown, rate=rate
            )
            for seed, (rate, shown) in enumerate(cases, FIRST_SEED)
        ]
        errors = np.concatenate([each.errors for each in runs])
        stops = sum(bool(each.reason) for each in runs)
        speeds = max(each.fastest for each in runs), max(each.unrest for each in runs)
        return [gears, milliseconds, stops, *(f"{x:.2f}" for x in (errors.max(), *speeds))]

    print_table(
        "Late states at 100, 250 and 1,000 Hz, with stamps that show it and stamps that do not",
        ["Arm", "Late (ms)", "Stops", "Worst error (noise floors)", "Fastest", "Stopped (rad/s)"],
        itertools.starmap(row, itertools.product(GEARS, (0, 20, 40, 60))),
    )


def sequences():
    def row(output):
        run_sequences(count := amount(670, 10), (output,), findings := [])
        return [output, count, len(findings), "; ".join(findings)]

    print_table("Drawn sequences", ["Output", "Sequences", "Faulty", "Faults"], map(row, OUTPUTS))


def _believe_any_jump():
    return mock.patch.object(StateReader, "_jump", lambda *_: "")


def _learn_in_any_mode():
    learn = Supervisor.learn
    return mock.patch.object(Supervisor, "learn", lambda *arguments: learn(*arguments[:3], True))


def _brake_only_within_the_limits():
    def stop_along(arm, trajectory, now, haste=1.0):
        stop = splicing.stop_along(arm, trajectory, now, haste)
        return trajectory.after(now) if splicing.limit_violation(arm, stop, 1.01, 1.1) else stop

    return mock.patch.object(reference, "stop_along", stop_along)


def mutants():
    def row(name, take_out, output):
        try:
            with take_out():
                run_sequences(amount(670, 10), (output,))
        except AssertionError as error:
            return [name, output, str(error).partition("\n")[0]]
        return [name, output, "nothing"]

    cases = [
        ("the check on jumps of the joint states", _believe_any_jump, "effort"),
        ("learning only while active", _learn_in_any_mode, "trajectory_effort"),
        ("braking from beyond the limits", _brake_only_within_the_limits, "trajectory"),
    ]
    header = ["Guard taken out", "Output", "The sequences find"]
    print_table("Mutants", header, itertools.starmap(row, cases))


def _rms(values):
    return np.sqrt(np.mean(np.square(values)))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (contact, free, late, sequences, mutants)}
    for name in sys.argv[1:] or parts:
        parts[name]()
