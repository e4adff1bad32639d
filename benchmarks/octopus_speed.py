"""Simulated seconds per CPU second of the octopus arm, beside PyElastica's rod at the same step.

python benchmarks/octopus_speed.py
"""

import itertools
import time

from common import print_table, seconds_per_call  # isort: skip

import elastica
import numpy as np

from arm_learning.simulation.octopus import body
from arm_learning.simulation.octopus.body import Contact, standard_set
from arm_learning.simulation.octopus.simulator import STANDARD_STEP, Simulator

DECISION = 0.4  # [s]


class Rods(elastica.BaseSystemCollection, elastica.Constraints, elastica.Forcing, elastica.Damping):
    pass


def rod_speed():
    """A passive, clamped rod of 10 elements with the arm's size, weight and mean stiffness."""
    rods = Rods()
    origin, along, up = np.zeros(3), np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
    rod = elastica.CosseratRod.straight_rod(
        10, origin, along, up, 0.24, 0.007, 1042.0, youngs_modulus=1e4
    )
    rods.append(rod)
    rods.constrain(rod).using(
        elastica.OneEndFixedBC, constrained_position_idx=(0,), constrained_director_idx=(0,)
    )
    rods.add_forcing_to(rod).using(elastica.GravityForces, acc_gravity=-9.8 * 20 / 1042 * up)
    rods.dampen(rod).using(
        elastica.AnalyticalLinearDamper, uniform_damping_constant=1.0, time_step=STANDARD_STEP
    )
    rods.finalize()
    stepper, step = elastica.PositionVerlet(), np.float64(STANDARD_STEP)
    seconds = seconds_per_call(lambda: stepper.step(rods, np.float64(0), step), calls=1000)
    assert np.isfinite(rod.position_collection).all()
    return STANDARD_STEP / seconds


def decisions(arms, segments=10, precision="float64", threads=1):
    """A function that takes one random decision in each arm, with contact tested as in a task."""
    simulator = Simulator(segments, step=STANDARD_STEP, precision=precision, threads=threads)
    choices = np.random.default_rng(0).choice(standard_set(segments, rotating=True), (16, arms))
    inputs, states = itertools.cycle(choices), body.straight(segments, np.zeros(arms))
    out_of_reach, contact = np.tile([9.0, 9, 0, 0, 0], (arms, 1)), Contact(0.02, segments)

    def decide():
        states[:] = simulator.advance(states, next(inputs), DECISION, out_of_reach, contact).states

    return decide


def arm_speed(arms, **options):
    return arms * DECISION / seconds_per_call(decisions(arms, **options), max(128 // arms, 1))


def wall_speed(arms):
    decide, seconds = decisions(arms, threads=None), []
    for _ in range(7):
        start = time.perf_counter()
        decide()
        seconds.append(time.perf_counter() - start)
    return arms * DECISION / min(seconds)


def rows():
    rod = rod_speed()
    speeds = {
        "PyElastica, one rod of 10 elements": rod,
        "one arm": arm_speed(1),
        "256 arms": arm_speed(256),
        "256 arms, float32 (the look-ahead model)": arm_speed(256, precision="float32"),
        "one arm of 100 segments": arm_speed(1, segments=100),
        "256 arms of 100 segments": arm_speed(256, segments=100),
        "2,048 arms on all cores, per second of wall time": wall_speed(2048),
    }
    return [(name, f"{speed:,.0f}", f"{speed / rod:.0f}") for name, speed in speeds.items()]


if __name__ == "__main__":
    header = ["1 ms step, float64, one core", "simulated s per CPU-s", "times PyElastica"]
    print_table("Octopus simulator", header, rows())
