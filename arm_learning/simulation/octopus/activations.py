"""The arm's inputs, and the sets of them that a discrete policy chooses from.

An input is a row of 3 * segments + 1 numbers: the activation, from 0 to 1, of each dorsal, each
ventral and each transverse muscle from base to tip, and then the base's turning rate [rad/s].
"""

import numpy as np

DORSAL, VENTRAL, TRANSVERSE = range(3)
MAX_RATE = 1.0  # [rad/s]


def standard_set(segments: int, rotating: bool, full_curls: bool = False) -> np.ndarray:
    """Six inputs; four more that turn the base; and two more that curl the whole arm tight."""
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
