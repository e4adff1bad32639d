"""Seeded trials of contact, free moves and late states, for the tests and benchmarks/safety.py."""

from typing import NamedTuple

import numpy as np
from rude_arm import START, RudeArm

from arm_learning.control.authority import Mode

NORMALS = {"table": (0, 0, 1), "shelf": (0, 0, -1), "wall": None}


def unknown_arm(rng, geared):
    """Each mass off by up to 30%, or all of them by just that; up to 3 kg in the tool."""
    masses = [rng.uniform(0.7, 1.3, 6), 0.7, 1.3][rng.integers(3)]
    return {"geared": geared, "masses": masses, "payload": min(rng.uniform(-0.5, 3.5), 3.0)}


def clear_configuration(rig, rng, around, spread):
    while True:
        configuration = np.add(around, rng.uniform(-spread, spread, 6))
        if rig.planner.scene.is_clear(configuration):
            return configuration


class Contact(NamedTuple):
    peak: float  # [N]
    lasting: float  # [N], the most in the last half second
    freed: float  # [rad/s], the highest joint speed once the slab is gone
    reason: str  # why the controller stopped, if it did
    rig: RudeArm


def press(seed, geared, kind, depth=None, **settings):
    """Reach for a target behind the slab, from 1 mm to 30 cm deep unless `depth` [m] is given."""
    rng = np.random.default_rng(seed)
    world = unknown_arm(rng, geared) if seed % 2 else {"geared": geared}
    rig = RudeArm(world=world, seed=seed, **{"rate": 500} | settings)
    rig.run(0.5)
    while True:
        rig.target = rig.arm.tip_position(clear_configuration(rig, rng, START, 0.7))
        way = rig.tool - rig.target
        normal = np.array(NORMALS[kind] or way * [1, 1, 0] / np.hypot(*way[:2]), dtype=float)
        behind = depth or 0.001 * 300 ** rng.random()
        share = behind / max(way.dot(normal), 1e-9)  # of the way back, at which that meets the slab
        if share < 0.8 and rig.world.place_slab(rig.target + min(share, 0.8) * way, normal):
            break
    forces = []
    rig.watchers.append(lambda: forces.append(rig.world.contact_force()))
    rig.run_until(lambda: rig.controller.mode is Mode.STOPPED, 5.0)
    rig.run(1.5)
    peak, lasting = max(forces), max(forces[-round(0.5 / rig.period) :])
    rig.world.remove_slab()
    return Contact(peak, lasting, rig.run(0.7), rig.controller.authority.reason, rig)


class Reaches(NamedTuple):
    errors: list[float]  # [noise floors], one a target
    fastest: float  # [rad/s]
    unrest: float  # [rad/s], the highest joint speed from a second after a stop
    reason: str  # why the controller stopped by itself, if it did


def reach(seed, world, targets, lateness=0.0, stamps_show_it=True, **settings):
    """Each target is shown as the simulated sensor shows it: 120 times, with 2 cm of noise, and on
    until the arm has arrived."""
    rng = np.random.default_rng(seed)
    rig = RudeArm(
        world=world, seed=seed, lateness=lateness, stamps_show_it=stamps_show_it, **settings
    )
    rig.noise, errors, speeds = 0.02, [], [rig.speed]
    rig.watchers.append(lambda: speeds.append(rig.speed))
    for _ in range(targets):
        configuration = clear_configuration(rig, rng, rig.position, 1.0)
        rig.target, began = rig.arm.tip_position(configuration), rig.plant.state.time
        rig.run(3.0)
        for _ in range(3):  # the planner may set off again, for another branch of its solutions
            rig.run_until(lambda: not rig.planner.is_moving, 8.0)
            if rig.run(1.0) < 0.3:
                break
        if rig.controller.mode is not Mode.ACTIVE:
            break
        floor = rig.noise * np.sqrt(3 / (30 * (rig.plant.state.time - began)))
        errors.append(float(np.linalg.norm(rig.tool - rig.target) / floor))
    reason = rig.controller.authority.reason
    rig.controller.stop("done")
    rig.run(2.0)
    return Reaches(errors, max(speeds), rig.run(0.5), reason)
