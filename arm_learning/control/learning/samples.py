"""From noisy control steps to the smooth samples that learners train on."""

import functools
from typing import NamedTuple

import numpy as np

from arm_learning.arm.state import ArmState

SAMPLE_PERIOD = 0.02  # [s]; a sample averages over twice that
STILL_SPEED = 0.01  # [rad/s]


class Step(NamedTuple):
    """What one control step saw and did."""

    state: ArmState
    desired: np.ndarray  # (3, n_joints): position, velocity and acceleration
    error: np.ndarray
    sent: np.ndarray  # [N m], after all limits
    model: np.ndarray
    learned: np.ndarray
    acting: np.ndarray  # [N m] that was sent one measured delay ago


class Sample(NamedTuple):
    """Means under one Hann window. Motion and torque are filtered alike, so physics still holds."""

    time: float  # [s]
    span: float  # [s] of the window
    measured: np.ndarray  # (3, n_joints): position, velocity and acceleration
    desired: np.ndarray  # (3, n_joints)
    sent: np.ndarray  # [N m]
    learned: np.ndarray  # [N m]: the part of `sent` that a learner asked for
    feedback: np.ndarray  # [N m]: the part that neither the model nor a learner asked for
    acting: np.ndarray  # [N m] that was sent one measured delay earlier
    acting_rate: np.ndarray  # [N m/s]

    @property
    def error(self) -> np.ndarray:
        return self.desired[0] - self.measured[0]

    @property
    def responding(self) -> np.ndarray:
        """False for a joint that stands still although it should move."""
        speed, wanted = np.abs(self.measured[1]), np.abs(self.desired[1])
        return (speed > STILL_SPEED) | (wanted < 5 * STILL_SPEED)


class Sampler:
    """Windows overlap by half. A gap or a stall in the stamps starts them anew."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._rows: list[np.ndarray] = []
        self._estimated = False

    def add(self, step: Step, period: float) -> Sample | None:
        time, position, velocity, estimated = step.state
        # Between a measured and an estimated velocity is a step that would read as a force.
        switched, self._estimated = estimated != self._estimated, estimated
        if self._times and (
            switched or not 0 < time - self._times[-1] < max(5 * period, SAMPLE_PERIOD)
        ):
            self._times, self._rows = [], []
        self._times.append(time)
        torques = (step.sent, step.model, step.learned, step.acting)
        self._rows.append(np.concatenate((position, velocity, *torques, step.desired.ravel())))
        hop = max(2, round(SAMPLE_PERIOD / period))
        if len(self._times) <= 2 * hop:
            return None
        sample = _average(np.array(self._times), np.array(self._rows))
        del self._times[:hop], self._rows[:hop]
        return sample


def _average(times: np.ndarray, rows: np.ndarray) -> Sample:
    """The torque of step k causes the change of velocity from k to k + 1."""
    window, difference = _windows(len(times))
    elapsed = times - times[0]
    means = window.dot(rows).reshape(9, -1)
    rates = difference.dot(rows).reshape(9, -1) / difference.dot(elapsed)
    position, velocity, sent, model, learned, acting = means[:6]
    return Sample(
        float(times[0] + window.dot(elapsed)),
        float(elapsed[-1]),
        np.array([position, velocity, rates[1]]),
        means[6:],
        sent,
        learned,
        sent - model - learned,
        acting,
        rates[5],
    )


@functools.cache
def _windows(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights for the mean of x[k], and for that of x[k + 1] - x[k]."""
    hann = np.sin(np.pi * (np.arange(count - 1) + 0.5) / (count - 1)) ** 2
    window = np.append(hann / hann.sum(), 0.0)
    return window, np.roll(window, 1) - window
