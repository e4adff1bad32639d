"""The ballistic map's velocity error, and the plain Kohonen map's speed beside MiniSom's.

    python benchmarks/ballistic.py [--seeds 5]

Seeds below 1000 were used for tuning.
"""

import argparse

import common
import numpy as np

from arm_learning.experiments.ballistic.practice import Practice
from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.learners.som import KohonenMap

TRIALS = 3000  # before the change of mass, and again after it
CHANGES = {"all masses +50%": {"mass_change": 0.5}, "tip mass +50%": {"payload": 0.5}}


def errors(**values):
    """The map's mean error before the change, right after it and at the end; then the model's."""
    practice = Practice(BallisticSettings(trials=2 * TRIALS, **values))
    for _ in practice.trials():
        pass
    before, final = practice.before_change, practice.test()
    at_change = [error for done, error, _ in practice.curve if done == TRIALS][-1]
    ours = before.errors.mean(), at_change, final.errors.mean()
    return *ours, before.model_error, final.model_error


def learning_rows(seeds):
    for robot in ("point_mass2", "point_mass3"):
        for published in (True, False):
            for change, values in CHANGES.items():
                runs = [errors(robot=robot, published=published, seed=s, **values) for s in seeds]
                middle, worst = 100 * np.median(runs, axis=0), 100 * np.max(runs, axis=0)
                yield [
                    *(robot, "as published" if published else "first order", change),
                    *(f"{middle[0]:.2f} ({worst[0]:.2f})", f"{middle[1]:.0f}"),
                    *(
                        f"{middle[2]:.2f} ({worst[2]:.2f})",
                        f"{middle[3]:.2f}, then {middle[4]:.0f}",
                    ),
                ]


def speed_row(shape, inputs, count):
    """Both start from the same weights and see the same samples, with Gaussian neighbourhoods."""
    from minisom import MiniSom

    rng = np.random.default_rng(1000)
    samples, fresh = rng.random((count, inputs)), rng.random((1000, inputs))
    weights, width, maps = rng.random((*shape, inputs)), max(shape) / 3, {}

    def ours():
        maps["ours"] = KohonenMap(weights)
        maps["ours"].fit(samples, (0.5, 0.02), (width, 0.5))

    def peer():
        maps["peer"] = MiniSom(
            *shape, inputs, width, 0.5, sigma_decay_function="linear_decay_to_one"
        )
        maps["peer"].get_weights()[:] = weights
        maps["peer"].train(samples, count)

    rates = [count / common.seconds_per_call(each, 1, rounds=3) for each in (ours, peer)]
    quality = maps["ours"].quantisation_error(fresh), maps["peer"].quantization_error(fresh)
    return [
        *(f"{shape[0]} x {shape[1]}", inputs, *(f"{rate:,.0f}" for rate in rates)),
        *(f"{rates[0] / rates[1]:.1f}", "{:.3f} / {:.3f}".format(*quality)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=common.amount(5, 1))
    seeds = range(1000, 1000 + parser.parse_args().seeds)
    sizes = [
        ((15, 24), 2, 10_000),
        ((5, 5), 3, 10_000),
        ((30, 30), 32, 2000),
        ((100, 100), 3, 1000),
    ]
    header = ["Lattice", "Inputs", "Ours", "MiniSom", "Ratio", "Quantisation error: ours / MiniSom"]
    common.print_table("Updates a CPU-second", header, (speed_row(*size) for size in sizes))
    if seeds:
        header = ["Arm", "Form", "Change", f"After {TRIALS:,} trials", "At the change"]
        header += [f"{TRIALS:,} later", "From the URDF"]
        title = f"Mean velocity error in %, median (worst) of {len(seeds)} seeds"
        common.print_table(title, header, learning_rows(seeds))


if __name__ == "__main__":
    main()
