"""One semi-implicit Euler step, for several arms at once: one in each SIMD lane.

    v += dt M^-1 f                                      muscles, drag and weight
    (J M^-1 J') p = (A0 - A(x + dt v)) / dt             J = dA/dx at x; the matrix is tridiagonal
    v += M^-1 J' p,   x += dt v                         pressure keeps each compartment's area

A compartment's area is half the cross product of its diagonals.
"""

import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from arm_learning.simulation.octopus.body import CROSS_VISCOSITY, LONG_VISCOSITY
from arm_learning.simulation.octopus.lanes import dot, greater, load, perpendicular, store

# Nothing here allocates, so Numba need not count references (`_nrt`).
COMPILE_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
# Helpers compile into the kernel that calls them, and are cached with it.
_INLINE_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined = numba.njit(**COMPILE_OPTIONS, **_INLINE_OPTIONS)


def pair_record(lanes: int, precision: str) -> np.dtype:
    """A pair of masses, and the compartment that ends there, in each lane."""
    vectors = ("dorsal", "ventral", "dorsal_velocity", "ventral_velocity", "rising", "falling")
    moduli = ("dorsal_modulus", "ventral_modulus", "cross_modulus")
    return _record(vectors, (*moduli, "inverse_mass", "pressure", "coupling"), lanes, precision)


def outside_record(lanes: int, precision: str) -> np.dtype:
    """What acts on the arm from outside, in each lane."""
    numbers = ("spin_sine", "spin_cosine", "tip_drag", "nearness")
    return _record(("down", "target"), numbers, lanes, precision)


def _record(vectors: Sequence[str], numbers: Sequence[str], lanes: int, precision: str) -> np.dtype:
    return np.dtype(
        [(name, precision, (2, lanes)) for name in vectors]
        + [(name, precision, (lanes,)) for name in numbers]
    )


@inlined
def step(arm: Any, outside: Any, body: Any, dt: float) -> None:
    """Advance by `dt` [s], in place.

    `arm` has a `pair_record` and `body` a row of `body.CONSTANTS` for each pair of masses, from the
    base to the tip. `outside` is one `outside_record`.
    """
    _drive_base(arm[0], outside)
    _apply_forces(arm, outside, body, dt)
    _eliminate(arm, body, dt)
    _apply_pressure_and_move(arm, dt)


@inlined
def _drive_base(base: Any, outside: Any) -> None:
    """Give the base the velocity of the chord that it covers in one step, so it keeps its width."""
    dorsal = load(base.dorsal)
    velocity = load(outside.spin_sine) * perpendicular(dorsal) + load(outside.spin_cosine) * dorsal
    store(base.dorsal_velocity, velocity)
    store(base.ventral_velocity, -velocity)


@inlined
def _muscle(span: Any, span_rate: Any, modulus: Any, slack: float, viscosity: float) -> Any:
    """A muscle's direction, and its tension over its section."""
    length = math.sqrt(dot(span, span))
    direction = span * (1.0 / length)
    stretch = greater(length - slack, length - length)
    return direction, modulus * stretch + viscosity * dot(span_rate, direction)


@inlined
def _edge(span: Any, near_velocity: Any, far_velocity: Any, modulus: Any, part: Any) -> Any:
    """The forces of a longitudinal muscle, and of the water on it, on its near and far ends."""
    rate = far_velocity - near_velocity
    tangent, stress = _muscle(span, rate, modulus, part.long_slack, LONG_VISCOSITY)
    normal, twice_velocity = perpendicular(tangent), near_velocity + far_velocity
    along, across = dot(twice_velocity, tangent), dot(twice_velocity, normal)
    drag = tangent * (along * math.fabs(along) * part.tangential_drag)
    drag = drag + normal * (across * math.fabs(across) * part.normal_drag)
    pull = tangent * (stress * part.long_section)
    return drag + pull, drag - pull


@inlined
def _apply_forces(arm: Any, outside: Any, body: Any, dt: float) -> None:
    down = load(outside.down)
    on_dorsal = on_ventral = down  # on the near pair so far; the base ignores forces
    for i in range(1, len(arm)):
        near, far, part = arm[i - 1], arm[i], body[i]
        dorsal, dorsal_velocity = load(far.dorsal), load(far.dorsal_velocity)
        ventral, ventral_velocity = load(far.ventral), load(far.ventral_velocity)
        near_dorsal, far_dorsal = _edge(
            dorsal - load(near.dorsal),
            load(near.dorsal_velocity),
            dorsal_velocity,
            load(far.dorsal_modulus),
            part,
        )
        near_ventral, far_ventral = _edge(
            ventral - load(near.ventral),
            load(near.ventral_velocity),
            ventral_velocity,
            load(far.ventral_modulus),
            part,
        )
        _accelerate(near, on_dorsal + near_dorsal, on_ventral + near_ventral, dt)
        rate, modulus = dorsal_velocity - ventral_velocity, load(far.cross_modulus)
        across, stress = _muscle(dorsal - ventral, rate, modulus, part.cross_slack, CROSS_VISCOSITY)
        pull, weight = across * (stress * part.cross_section), down * part.weight
        on_dorsal, on_ventral = far_dorsal + weight - pull, far_ventral + weight + pull
    tip = arm[len(arm) - 1]
    velocity = (load(tip.dorsal_velocity) + load(tip.ventral_velocity)) * 0.5
    drag = velocity * (math.sqrt(dot(velocity, velocity)) * load(outside.tip_drag))
    _accelerate(tip, on_dorsal - drag, on_ventral - drag, dt)


@inlined
def _accelerate(pair: Any, on_dorsal: Any, on_ventral: Any, dt: float) -> None:
    gain = load(pair.inverse_mass) * dt
    store(pair.dorsal_velocity, load(pair.dorsal_velocity) + on_dorsal * gain)
    store(pair.ventral_velocity, load(pair.ventral_velocity) + on_ventral * gain)


@inlined
def _eliminate(arm: Any, body: Any, dt: float) -> None:
    """The forward sweep of the Thomas algorithm, written for twice the areas.

    The diagonal from the near ventral to the far dorsal mass rises, and the other falls. The
    gradient of twice the area at a corner is the opposite diagonal, rotated by 90 degrees.
    """
    inverse_pivot = load(arm[0].inverse_mass)  # zero: no compartment comes before the first
    for i in range(1, len(arm)):
        near, far = arm[i - 1], arm[i]
        rising = load(far.dorsal) - load(near.ventral)
        falling = load(far.ventral) - load(near.dorsal)
        next_rising = rising + (load(far.dorsal_velocity) - load(near.ventral_velocity)) * dt
        next_falling = falling + (load(far.ventral_velocity) - load(near.dorsal_velocity)) * dt
        deficit = (body[i].twice_area - dot(perpendicular(next_falling), next_rising)) * (1.0 / dt)
        shared = load(near.inverse_mass)
        diagonal = (shared + load(far.inverse_mass)) * (dot(rising, rising) + dot(falling, falling))
        beside = shared * (dot(load(near.falling), rising) + dot(load(near.rising), falling))
        coupling = beside * inverse_pivot
        inverse_pivot = 1.0 / (diagonal - beside * coupling)
        store(near.coupling, coupling)
        store(far.pressure, (deficit - beside * load(near.pressure)) * inverse_pivot)
        store(far.rising, rising)
        store(far.falling, falling)


@inlined
def _apply_pressure_and_move(arm: Any, dt: float) -> None:
    """The backward sweep. A pair moves as soon as the pressures on both its sides are known."""
    pressure = load(arm[0].pressure)  # zero: no compartment comes after the last
    push_rising = push_falling = load(arm[0].rising)
    for i in range(len(arm) - 1, -1, -1):
        pair = arm[i]
        pressure = load(pair.pressure) - load(pair.coupling) * pressure
        rising, falling = load(pair.rising) * pressure, load(pair.falling) * pressure
        inverse_mass = load(pair.inverse_mass)
        dorsal = load(pair.dorsal_velocity) + perpendicular(falling + push_rising) * inverse_mass
        ventral = load(pair.ventral_velocity) - perpendicular(rising + push_falling) * inverse_mass
        store(pair.dorsal_velocity, dorsal)
        store(pair.ventral_velocity, ventral)
        store(pair.dorsal, load(pair.dorsal) + dorsal * dt)
        store(pair.ventral, load(pair.ventral) + ventral * dt)
        push_rising, push_falling = rising, falling
