"""six_axis in MuJoCo under torque, on a real arm's defaults: contact, false stops and late states.

    python benchmarks/safety.py [contact] [free] [late] [sequences]

The controller is told nothing of gears, masses, payload or obstacles. It was tuned on seeds below
1,000; those here are others. `sequences` runs the tests' Hypothesis state machine at length.
"""

import itertools
import os
import sys
from pathlib import Path

from common import amount, print_table  # isort: skip

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import numpy as np
from lurch_machine import OUTPUTS, run_sequences
from safety_trials import NORMALS, press, reach, unknown_arm

FIRST_SEED = int(os.environ.get("FIRST_SEED", 1000))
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
    count = amount(670, 10)
    for output in OUTPUTS:
        run_sequences(count, (output,))
        print(f"{count} sequences under output {output}: none lurched", flush=True)


def _rms(values):
    return np.sqrt(np.mean(np.square(values)))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (contact, free, late, sequences)}
    for name in sys.argv[1:] or parts:
        parts[name]()
