"""Holding a simulation back to the wall clock."""

import time

LONGEST_CATCH_UP = 0.1  # [s]; time lost beyond this stays lost, so the arm never races


class Pacer:
    """Sleeps so that simulated time runs at a set multiple of the steady clock."""

    def __init__(self, speed: float):
        """`speed` is in simulated seconds a second; 0 never waits."""
        self._speed = speed
        self._origin = -float("inf")  # the steady clock's reading at simulated time 0

    def wait_until(self, simulated_time: float) -> None:
        """Return once this simulated time [s] is due."""
        if self._speed:
            ahead = self._origin + simulated_time / self._speed - time.monotonic()
            if ahead > 0:
                time.sleep(ahead)
            elif ahead < -LONGEST_CATCH_UP:
                self._origin = time.monotonic() - simulated_time / self._speed
