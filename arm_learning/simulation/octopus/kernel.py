"""The compiled loop: load arms into SIMD lanes a block at a time, step them, test for contact."""

import math
from typing import Any

import numpy as np

from arm_learning.compiling import cached
from arm_learning.simulation.octopus.body import (
    ACTIVE_MODULUS,
    CARRIED,
    CONTACT_PERIOD,
    FOOD_DRAG,
    FOOD_MASS,
    PASSIVE_MODULUS,
    VX,
    VY,
    Contact,
    X,
    Y,
)
from arm_learning.simulation.octopus.dynamics import COMPILE_OPTIONS, inlined, step
from arm_learning.simulation.octopus.lanes import dot, greater, load, store


@cached(nogil=True, **COMPILE_OPTIONS)
def advance_arms(
    states: np.ndarray,
    targets: np.ndarray,
    inputs: np.ndarray,
    hit_times: np.ndarray,
    work: Any,
    body: Any,
    contact: Contact,
    periods: int,
    steps_per_period: int,
) -> None:
    """Advance `states` and `targets` in place, by `periods` contact periods.

    An arm stops at its hit, whose time [s] replaces the NaN in `hit_times`. `work` is scratch
    space: the pair records, and one outside record.
    """
    arm, outside = work[0], work[1][0]
    lanes, dt = len(outside.nearness), CONTACT_PERIOD / steps_per_period
    for first in range(0, len(states), lanes):
        count = running = min(lanes, len(states) - first)
        for lane in range(lanes):
            row = first + min(lane, count - 1)  # spare lanes repeat the last arm
            _fill(arm, outside, lane, states[row], targets[row], inputs[row], body, dt)
        for period in range(1, periods + 1):
            for _ in range(steps_per_period):
                step(arm, outside, body, dt)
            for lane in range(count):
                if math.isnan(hit_times[first + lane]):
                    _drift(targets[first + lane], outside, lane, contact)
            _sense(arm, outside, contact)
            for lane in range(count):
                row = first + lane
                if math.isnan(hit_times[row]):
                    if _hit(arm, outside, lane, targets[row], body, contact):
                        hit_times[row] = period * CONTACT_PERIOD
                        running -= 1
                    if period == periods or not math.isnan(hit_times[row]):
                        _read(arm, lane, states[row])
            if running == 0:
                break


@inlined
def _fill(
    arm: Any, outside: Any, lane: int, state: Any, target: Any, inputs: Any, body: Any, dt: float
) -> None:
    """Load one arm's state and inputs into `lane` of the work records."""
    segments, half = len(arm) - 1, len(state) // 2
    for i in range(len(arm)):
        pair = arm[i]
        for axis in range(2):
            pair.dorsal[axis, lane] = state[4 * i + axis]
            pair.ventral[axis, lane] = state[4 * i + 2 + axis]
            pair.dorsal_velocity[axis, lane] = state[half + 4 * i + axis]
            pair.ventral_velocity[axis, lane] = state[half + 4 * i + 2 + axis]
    for i in range(segments):
        pair = arm[i + 1]
        pair.inverse_mass[lane] = 1.0 / body[i + 1].mass
        pair.dorsal_modulus[lane] = PASSIVE_MODULUS + ACTIVE_MODULUS * inputs[i]
        pair.ventral_modulus[lane] = PASSIVE_MODULUS + ACTIVE_MODULUS * inputs[segments + i]
        pair.cross_modulus[lane] = PASSIVE_MODULUS + ACTIVE_MODULUS * inputs[2 * segments + i]
    angle = inputs[3 * segments] * dt
    outside.spin_sine[lane] = math.sin(angle) / dt
    outside.spin_cosine[lane] = (math.cos(angle) - 1.0) / dt
    outside.down[1, lane] = -1.0
    _load_tip(arm[segments], outside, lane, body[segments].mass, target[CARRIED])


@inlined
def _read(arm: Any, lane: int, state: Any) -> None:
    """Copy the arm in `lane` back into its state vector."""
    half = len(state) // 2
    for i in range(len(arm)):
        pair = arm[i]
        for axis in range(2):
            state[4 * i + axis] = pair.dorsal[axis, lane]
            state[4 * i + 2 + axis] = pair.ventral[axis, lane]
            state[half + 4 * i + axis] = pair.dorsal_velocity[axis, lane]
            state[half + 4 * i + 2 + axis] = pair.ventral_velocity[axis, lane]


@inlined
def _load_tip(tip: Any, outside: Any, lane: int, mass: float, carried: float) -> None:
    """The two tip masses share the food's inertia and drag."""
    tip.inverse_mass[lane] = 1.0 / (mass + carried * FOOD_MASS / 2)
    outside.tip_drag[lane] = carried * FOOD_DRAG / 2


@inlined
def _drift(target: Any, outside: Any, lane: int, contact: Contact) -> None:
    """Move the target for one contact period, reflecting it off the edges of the ring."""
    x, y = target[X] + target[VX] * CONTACT_PERIOD, target[Y] + target[VY] * CONTACT_PERIOD
    square, outward = x * x + y * y, x * target[VX] + y * target[VY]
    if (square > contact.outer**2 and outward > 0) or (square < contact.inner**2 and outward < 0):
        target[VX] -= 2 * outward / square * x
        target[VY] -= 2 * outward / square * y
    target[X] = outside.target[0, lane] = x
    target[Y] = outside.target[1, lane] = y


@inlined
def _sense(arm: Any, outside: Any, contact: Contact) -> None:
    """Find minus the squared distance from the target to the nearest mass that can touch."""
    store(outside.nearness, -1e30)
    target, nearness = load(outside.target), load(outside.nearness)
    for i in range(contact.first_pair, len(arm)):
        dorsal, ventral = load(arm[i].dorsal) - target, load(arm[i].ventral) - target
        nearness = greater(nearness, greater(-dot(dorsal, dorsal), -dot(ventral, ventral)))
    store(outside.nearness, nearness)


@inlined
def _hit(arm: Any, outside: Any, lane: int, target: Any, body: Any, contact: Contact) -> bool:
    """Whether the arm in `lane` has reached its goal. Food that it touches sticks to the tip."""
    touching = -outside.nearness[lane] < contact.radius**2
    if not contact.sticky:
        return touching
    tip, mass = arm[len(arm) - 1], body[len(arm) - 1].mass
    if touching and not target[CARRIED]:
        target[CARRIED] = 1.0
        _load_tip(tip, outside, lane, mass, 1.0)
        for axis in range(2):  # the food is at rest, and momentum is kept
            tip.dorsal_velocity[axis, lane] *= mass * tip.inverse_mass[lane]
            tip.ventral_velocity[axis, lane] *= mass * tip.inverse_mass[lane]
    if not target[CARRIED]:
        return False
    for axis in range(2):
        target[axis] = (tip.dorsal[axis, lane] + tip.ventral[axis, lane]) / 2
    dx, dy = target[X] - contact.mouth_x, target[Y] - contact.mouth_y
    return dx * dx + dy * dy < contact.radius**2
