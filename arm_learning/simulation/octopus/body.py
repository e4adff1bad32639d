"""The octopus arm as data: its shape and material, its state, its inputs and its target.

The arm is a chain of quadrilateral compartments between pairs of masses, one dorsal and one
ventral. Pair 0 is the base, centred on the origin. Straight, the arm points along +x with its
dorsal side up; gravity is along -y.

A state holds all positions [m] and then all velocities [m/s], each in the order (pair, dorsal |
ventral, x | y): 88 numbers for 10 segments.

An input is a row of 3 * segments + 1 numbers: the activation, from 0 to 1, of each dorsal, each
ventral and each transverse muscle from base to tip, and then the base's turning rate [rad/s].

A target is a row (x, y, vx, vy, carried): a ball's centre [m], its velocity [m/s], and 1 once it
has stuck to the tip.
"""

import math
from typing import NamedTuple

import numpy as np

SEGMENT_LENGTH = 0.024  # [m]
BASE_WIDTH, TIP_WIDTH = 0.020, 0.008  # [m]
DENSITY, WATER_DENSITY = 1042.0, 1022.0  # [kg/m^3]
PASSIVE_MODULUS, ACTIVE_MODULUS = 8e3, 24e3  # [Pa] E = passive + activation * active
SLACK = 0.6  # the share of its initial length below which a muscle does not pull
LONG_VISCOSITY, CROSS_VISCOSITY = 60.0, 10.0  # [Pa s]
NORMAL_DRAG, TANGENTIAL_DRAG = 1.013, 0.0256

# Row i describes pair i and the compartment that ends there; row 0 has the base's mass alone.
# "long" is each of the dorsal and ventral muscles, "cross" the transverse one.
CONSTANTS = np.dtype(
    [
        (name, float)
        for name in (
            *("mass", "weight", "twice_area", "normal_drag", "tangential_drag"),
            *("long_section", "long_slack", "cross_section", "cross_slack"),
        )
    ]
)


def widths(segments: int) -> np.ndarray:
    """The width (segments + 1,) [m] at each pair of masses, tapering from base to tip."""
    return np.linspace(BASE_WIDTH, TIP_WIDTH, segments + 1)


def constants(segments: int, gravity: float) -> np.ndarray:
    """One `CONSTANTS` row a pair, in SI units. A section is a muscle's area over its length."""
    span = widths(segments)
    width = (span[:-1] + span[1:]) / 2  # of a compartment, and also its depth
    area = SEGMENT_LENGTH * width
    edge = np.hypot(SEGMENT_LENGTH, np.diff(span) / 2)
    table = np.zeros(segments + 1, CONSTANTS)
    table["mass"] = np.convolve(DENSITY * area * width / 4, [1, 1])
    table["weight"] = table["mass"] * gravity * (1 - WATER_DENSITY / DENSITY)
    table["cross_section"] = np.convolve(area / 2, [1, 1]) / span
    table["cross_slack"] = SLACK * span
    compartments = table[1:]
    compartments["twice_area"] = 2 * area
    compartments["long_section"] = width**2 / 2 / edge
    compartments["long_slack"] = SLACK * edge
    # On each end of an edge (1/2), per square of the sum of its ends' velocities (1/4).
    drag = -WATER_DENSITY / 2 * (area / 2) / 8
    compartments["normal_drag"] = NORMAL_DRAG * drag
    compartments["tangential_drag"] = TANGENTIAL_DRAG * np.pi * drag
    return table


def straight(segments: int, angles: np.ndarray) -> np.ndarray:
    """States (n, size) of straight arms at rest, turned about the base by `angles` (n,) [rad]."""
    along = SEGMENT_LENGTH * np.arange(segments + 1)
    points = (along[:, None] + 0.5j * np.outer(widths(segments), [1, -1])).ravel()
    turned = np.outer(np.exp(1j * angles), points).view(float)
    return np.hstack([turned, np.zeros_like(turned)])


def positions(states: np.ndarray) -> np.ndarray:
    """A view of the masses' positions in `states`, (..., pairs, 2 sides, 2 axes) [m]."""
    return states.reshape(*states.shape[:-1], 2, states.shape[-1] // 8, 2, 2)[..., 0, :, :, :]


def velocities(states: np.ndarray) -> np.ndarray:
    """A view of the masses' velocities in `states`, (..., pairs, 2 sides, 2 axes) [m/s]."""
    return states.reshape(*states.shape[:-1], 2, states.shape[-1] // 8, 2, 2)[..., 1, :, :, :]


def muscle_ends(state: np.ndarray) -> np.ndarray:
    """(muscles, 2 ends, 2 axes) [m] of one arm, in the order dorsal, ventral, transverse."""
    points = positions(state)
    along = np.stack([points[:-1], points[1:]], axis=2)
    return np.concatenate([along[:, 0], along[:, 1], points[1:]])


DORSAL, VENTRAL, TRANSVERSE = range(3)
MAX_RATE = 1.0  # [rad/s]


def standard_set(segments: int, rotating: bool, full_curls: bool = False) -> np.ndarray:
    """The input rows (k, 3 segments + 1) among which a discrete policy chooses.

    There are six; `rotating` adds four that turn the base, and `full_curls` two that curl the whole
    arm tight.
    """
    near_base = slice(max(round(0.3 * segments), 1))
    muscles = np.zeros((8, 3, segments))
    muscles[0, DORSAL] = muscles[1, VENTRAL] = muscles[2, TRANSVERSE] = 0.4
    muscles[3, DORSAL, near_base] = muscles[4, VENTRAL, near_base] = 0.8
    muscles[3:5, TRANSVERSE] = 0.2
    muscles[5, [DORSAL, VENTRAL]] = 0.3
    muscles[6, DORSAL] = muscles[7, VENTRAL] = 1.0
    chosen = [(pattern, 0.0) for pattern in range(6)]
    if rotating:
        chosen += [(pattern, rate) for pattern in (2, 5) for rate in (MAX_RATE, -MAX_RATE)]
    if full_curls:
        chosen += [(6, 0.0), (7, 0.0)]
    return np.array([np.append(muscles[pattern], rate) for pattern, rate in chosen])


CONTACT_PERIOD = 0.005  # [s] between contact tests, short enough that no tip skips over a goal
X, Y, VX, VY, CARRIED = range(5)  # the columns of a target
FOOD_MASS = 0.001  # [kg], neutrally buoyant
FOOD_RADIUS = 0.005  # [m]
FOOD_DRAG = WATER_DENSITY / 2 * 0.47 * math.pi * FOOD_RADIUS**2  # [kg/m] of a sphere


class Contact(NamedTuple):
    """When an arm has reached its target, and where the target may go. Lengths are in metres."""

    radius: float = 0.0
    first_pair: int = 0  # the masses from this pair to the tip can touch
    inner: float = 0.0  # a moving target reflects off the edges of this ring about the base
    outer: float = math.inf
    sticky: bool = False  # the target is food: it sticks to the tip, and must reach the mouth
    mouth_x: float = 0.0
    mouth_y: float = 0.0
