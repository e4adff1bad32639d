"""Measuring the delay of the torque loop: from a state's measurement until its command acts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arm_learning.arm.model import Arm
from arm_learning.arm.state import ArmState

LONGEST = 0.12  # [s] that can be measured; an older stamp is taken to be from another clock
WINDOW = 0.12  # [s] of response that each comparison uses
RESOLUTION = 0.004  # [s], or one period
SMOOTHING = 0.012  # [s] over which the signals are averaged, against encoder noise
EVERY = 0.02  # [s] between comparisons
GOOD_FIT = 0.15  # share of a joint's response that its torque may leave unexplained
FAIR_FIT = 0.4  # unless three joints fit this well, a longer delay must be found twice running
BEST_FIT = 0.01  # shares below this are all alike, so that one noiseless joint does not decide
DECISIVE = 3.0  # how much better, in log misfit summed over joints, another delay must fit
GAINS = (0.55, 2.0)  # response / torque: beyond these, something else is moving the joint
TWO_SIDED = 0.3  # of its peak: a response must swing both ways, as friction delays any mere rise
MINOR = 0.03  # of the largest response in energy: less may be only the other joints' coupling
RINGING = 0.7  # [rad] of phase that a delay must cost the response, to be what makes it swing
RECOVERY = 0.1  # share by which one comparison may shorten the delay; friction feigns a short one
AGE_RISE, AGE_FALL = 0.1, 0.02  # share of a change of age that one state brings in
CAPACITY = 1024  # steps: LONGEST + WINDOW + 2 SMOOTHING at 2 kHz, and as much again


class DelayMeter:
    """The longer of two measures of the delay d [s].

    One is the age of a state's stamp on arrival. The other also sees what stamps hide: the torque
    that explains the measured motion, M(q) a + C v + g, is the torque that was sent d earlier. Both
    torques are band-passed, and d is the lag at which they correlate clearly best. An arm that
    starts to oscillate gives just the signal that is needed.
    """

    def __init__(self, arm: Arm):
        self._arm = arm
        self._rows = np.zeros((CAPACITY, 2, arm.n_joints))  # sent, and what explains its effect
        self._inertia = arm.mass_matrix(arm.home).diagonal().copy()
        self._count = 0
        self._previous: ArmState | None = None
        self._due = 0  # steps until the next comparison
        self._age = self._response = self._suspected = 0.0  # [s]

    @property
    def delay(self) -> float:
        """[s], beyond the half period for which each command is held."""
        return max(self._age, self._response)

    def hear_age(self, age: float) -> None:
        """A state has arrived this long [s] after its stamp."""
        if 0.0 <= age < LONGEST:
            share = AGE_RISE if age > self._age else AGE_FALL
            self._age += (share if self._age else 1.0) * (age - self._age)

    def sent_before(self, delay: float, period: float) -> np.ndarray:
        """The torque that went out `delay` [s] before the last one that was added [N m]."""
        return self._rows[max(self._count - 1 - round(delay / period), 0), 0].copy()

    def add(
        self, state: ArmState, sent: np.ndarray, more_inertia: np.ndarray, period: float
    ) -> None:
        """Take in one step. `more_inertia` [kg m^2] is what the description lacks."""
        previous, self._previous = self._previous, state
        if previous is None or not 0.0 < state.time - previous.time < 5 * period:
            self._rows[0, 0], self._count = sent, 1
            return
        acceleration = (state.velocity - previous.velocity) / (state.time - previous.time)
        needed = self._arm.inverse_dynamics(previous.position, previous.velocity, acceleration)
        self._rows[self._count - 1, 1] = needed + more_inertia * acceleration
        if self._count == CAPACITY:
            self._count = CAPACITY * 3 // 4
            self._rows[: self._count] = self._rows[-self._count :]
        self._rows[self._count, 0] = sent
        self._count += 1
        self._due -= 1
        if self._due <= 0:
            self._due = round(EVERY / period)
            self._compare(period)

    def _compare(self, period: float) -> None:
        stride, width = max(1, round(RESOLUTION / period)), max(1, round(SMOOTHING / period))
        tick = stride * period
        lags, window = round(LONGEST / tick) + 1, max(8, round(WINDOW / tick))
        # Before the first step, both torques count as constant.
        length = (lags + window - 2) * stride + 2 * width
        rows = self._rows.take(np.arange(self._count - 1 - length, self._count - 1), 0, mode="clip")
        sums = np.concatenate([0 * rows[:1], (rows - rows[-1]).cumsum(axis=0)])
        changes = (sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width])[::stride]
        response = changes[-window:, 1]
        power = np.einsum("kj,kj->j", response, response)
        if power.max() < 1e-12:
            return
        sent = sliding_window_view(changes[:, 0], window, axis=0)[::-1]  # (lags, n_joints, window)
        cross = np.einsum("ljk,kj->lj", sent, response)
        gain = cross / (np.einsum("ljk,ljk->lj", sent, sent) + 1e-18)
        highest, lowest = response.max(axis=0), -response.min(axis=0)
        swings = np.minimum(highest, lowest) > TWO_SIDED * np.maximum(highest, lowest)
        energy = power / self._inertia
        swings &= energy > MINOR * energy.max()
        is_caused = swings & (gain > GAINS[0]) & (gain < GAINS[1])
        frequency = np.sqrt((np.diff(response, axis=0) ** 2).sum(axis=0) / (power + 1e-12)) / tick
        lag = tick * np.arange(lags)[:, None]
        # A wrong inertia shifts a slow swing's phase too, but by little.
        is_caused &= (lag <= self._response) | (lag * frequency > RINGING)
        misfit = np.where(is_caused, 1.0 - gain * cross / (power + 1e-12), 1.0)
        cost = np.log(np.maximum(misfit[:, misfit.min(axis=0) < GOOD_FIT], BEST_FIT)).sum(axis=1)
        # A steady oscillation fits as well a whole cycle later, so take the first good minimum.
        best = int(np.argmax(cost < cost.min() + DECISIVE / 3))
        while best + 1 < lags and cost[best + 1] < cost[best]:
            best += 1
        suspected, self._suspected = self._suspected, 0.0
        if cost[min(round(self._response / tick), lags - 1)] - cost[best] <= DECISIVE:
            return
        found = self._suspected = best * tick
        is_confirmed = abs(found - suspected) < 1.5 * tick or (misfit[best] < FAIR_FIT).sum() >= 3
        if found < self._response or is_confirmed:
            self._response = max(found, (1.0 - RECOVERY) * self._response)
