"""What the arm reaches for.

A target is a row (x, y, vx, vy, carried): a ball's centre [m], its velocity [m/s], and 1 once
it has stuck to the tip.
"""

import math
from typing import NamedTuple

from arm_learning.simulation.octopus.body import WATER_DENSITY

CONTACT_PERIOD = 0.005  # [s]
X, Y, VX, VY, CARRIED = range(5)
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
