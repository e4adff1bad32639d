"""Telling contact from a payload, by the force that the arm's dynamics do not explain."""

import enum
import itertools
import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import GRAVITY, Arm
from arm_learning.control.learning.samples import Sample
from arm_learning.control.observer import DynamicsObserver, Residual

FORCE_SHARE = 0.3  # the default max_force, as a share of the arm's strength
HARMLESS_FORCE = 10.0  # [N]: toward this a weak arm gets twice the share, against its own friction
NOTICEABLE = 0.2  # share of max_force from which a force is not put down to the model
EVIDENT = 2.0  # standard deviations; near a singularity, unknown friction reads as a large force
FAINT = 0.04  # share of max_force below which a force has no direction to go by
BACK_OFF = 0.01  # share of the arm's reach; a tool left resting on an obstacle goes on pressing
ASIDE = 0.35  # share of a payload's force that may point another way than its weight
STEADY = 0.2  # share by which a payload's apparent mass may vary
STEADY_SAMPLES = 4
LIFT = 0.005  # share of the arm's reach that a payload must rise or sink with a steady weight
KEEPING_UP = 0.8  # share of its reference's rise that a tool must make against a payload
FREE_TRAVEL = 0.06  # share of the reach: what gives way so far along its force is no obstacle
TRIAL = 0.5  # [s] for a weight above max_force to show that it is a payload
STRADDLING = 2  # samples after a jolt whose windows may hold both the old payload and the new
HISTORY = 100  # samples


def strength(arm: Arm) -> float:
    """The force [N] at the tool that takes all the torque of the joint which is weakest for its
    lever."""
    return float(np.min(arm.max_torque / np.maximum(arm.levers, 1e-3)))


class Touch(enum.Enum):
    """What acts on the arm."""

    FREE = enum.auto()
    WEIGHT = enum.auto()  # a force that may be a payload's
    PUSH = enum.auto()  # any other force below max_force
    CONTACT = enum.auto()


class _Weighing(NamedTuple):
    mass: float  # [kg] that would give the force
    height: float  # [m] of the tool
    asked: float  # [m]: the height of its reference


class ContactDetector:
    """A payload of mass m pulls the tool with m (g - a), wherever the tool goes. An obstacle's
    force can have any direction, and grows while the tool stays where it is. So a force is a
    payload's only if it has that direction, the arm can carry it, and it stays the same as the tool
    rises or sinks. The underside of a shelf fails the last test.
    """

    def __init__(self, arm: Arm, arm_compensates_gravity: bool, max_force: float | None):
        self._arm, self._data = arm, arm.model.createData()
        harmless = min(HARMLESS_FORCE, 2 * FORCE_SHARE * strength(arm))
        self.max_force = max_force or max(FORCE_SHARE * strength(arm), harmless)  # [N]
        self.observer = DynamicsObserver(arm, arm_compensates_gravity, self.max_force)
        self._gravity = np.array(arm.model.gravity.linear)
        self._capacity, self._reach = strength(arm) / GRAVITY, float(arm.levers.max())
        self._onset: np.ndarray | None = None  # where the tool was when the force appeared
        self._weighings: list[_Weighing] = []
        self._heavy_since = math.inf  # [s]
        self._in_doubt_for = 0  # samples
        self._weighing_for = 0  # samples
        self.touch, self.force = Touch.FREE, np.zeros(3)  # [N] in the base frame

    @property
    def payload_is_known(self) -> bool:
        """False from a sign that the payload has changed, until the observer weighs it anew."""
        return self.touch is Touch.FREE and self._in_doubt_for < STRADDLING

    @property
    def is_pushed(self) -> bool:
        """Whether a force acts that cannot be a payload's."""
        return self.touch in (Touch.PUSH, Touch.CONTACT)

    def way_out(self, position: np.ndarray) -> np.ndarray:
        """The change of the joints [rad] that takes the tool a little way along the force."""
        size = float(np.linalg.norm(self.force))
        if size < FAINT * self.max_force:
            return np.zeros(len(position))
        jacobian = self._arm.tip_jacobian(position)
        damped = jacobian.dot(jacobian.T) + (0.05 * self._reach) ** 2 * np.eye(3)
        return np.linalg.solve(damped, BACK_OFF * self._reach * self.force / size).dot(jacobian)

    def doubt_payload(self) -> None:
        """The arm has been jolted."""
        self._in_doubt_for = STRADDLING

    def forget_the_latest(self) -> None:
        """What has lately acted on the arm was no payload."""
        self.observer.doubt_the_latest()
        self._in_doubt_for = self._weighing_for = 0

    def update(self, sample: Sample, may_learn: bool) -> Touch:
        """Judge one sample, and let the observer learn from it if nothing touched the arm."""
        residual = self.observer.compare(sample)
        self.force = residual.force
        size = math.hypot(*residual.force.tolist())
        certain = size - residual.force_std  # [N] at least
        # An impact leaves the force uncertain, and must not pass for a new payload.
        is_evident = size > EVIDENT * residual.force_std
        if (size if self._in_doubt_for else certain * is_evident) >= NOTICEABLE * self.max_force:
            self.touch = self._judge(sample, residual, certain)
        elif may_learn:
            self._start_afresh()
            if self._in_doubt_for:
                self._in_doubt_for -= 1
                self.observer.expect_new_payload()
            self.observer.absorb(residual)
            if self._weighing_for:
                self._weighing_for -= 1
                self.observer.trust_the_latest()
        else:
            self._start_afresh()
        return self.touch

    def _judge(self, sample: Sample, residual: Residual, certain: float) -> Touch:
        tool, acceleration = self._tool_motion(sample)
        if self._onset is None:
            self._onset = tool
        is_heavy = certain > self.max_force
        self._heavy_since = min(self._heavy_since, sample.time) if is_heavy else math.inf
        mass = self._as_payload(residual, self._gravity - acceleration)
        if mass is not None:
            heights = np.dot([tool, self._arm.tip_position(sample.desired[0])], self._gravity)
            if self._is_carried(_Weighing(mass, *heights / -GRAVITY)):
                return self._reweigh()
            has_failed = sample.time - self._heavy_since > TRIAL or (
                is_heavy and self._is_growing()
            )
            return Touch.CONTACT if has_failed else Touch.WEIGHT
        self._weighings = []
        if is_heavy:
            return Touch.CONTACT
        along = (tool - self._onset).dot(residual.force) / np.linalg.norm(residual.force)
        if abs(along) > FREE_TRAVEL * self._reach:
            self.observer.absorb(residual)
        return Touch.PUSH

    def _as_payload(self, residual: Residual, pull: np.ndarray) -> float | None:
        """The mass [kg] picked up, or put down if negative, that gives the force; None if none can.
        `pull` [N/kg] is g - a."""
        mass = float(residual.force.dot(pull) / (pull.dot(pull) + 1.0))
        aside = np.linalg.norm(residual.force - mass * pull)
        if aside > ASIDE * np.linalg.norm(residual.force) + 2 * residual.force_std:
            return None
        held, deviation = self.observer.payload
        lightest = -(1 + STEADY) * max(held, 0.0) - 3 * deviation - residual.force_std / GRAVITY
        return mass if lightest < mass < self._capacity - max(held, 0.0) else None

    def _is_carried(self, latest: _Weighing) -> bool:
        self._weighings = [*self._weighings[-HISTORY:], latest]
        steady = itertools.takewhile(
            lambda each: abs(each.mass - latest.mass) < STEADY * abs(latest.mass),
            reversed(self._weighings),
        )
        against, lift = np.sign(latest.mass), LIFT * self._reach  # the force's, in height; [m]
        for earlier in itertools.islice(steady, STEADY_SAMPLES - 1, None):
            risen = against * (latest.height - earlier.height)
            asked = against * (latest.asked - earlier.asked)
            # Under a shelf, a folding wrist lets the tool rise or sink, but never keep up.
            has_sunk = risen < -lift and asked < lift / 4
            if has_sunk or risen > max(lift, KEEPING_UP * asked):
                return True
        return False

    def _is_growing(self) -> bool:
        """A payload's weight is all there after the windows that straddle its arrival."""
        masses = [abs(each.mass) for each in self._weighings[STRADDLING:]]
        return len(masses) > 2 and masses[-1] > (1 + STEADY) * masses[-3]

    def _reweigh(self) -> Touch:
        self.observer.expect_new_payload()
        self.observer.trust_the_latest()
        self._in_doubt_for, self._weighing_for = 0, STEADY_SAMPLES
        self._start_afresh()
        return self.touch

    def _start_afresh(self) -> None:
        self.touch, self._onset, self._weighings = Touch.FREE, None, []
        self._heavy_since = math.inf

    def _tool_motion(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The tool's position [m] and acceleration [m/s^2] in the base frame."""
        model, data, frame = self._arm.model, self._data, self._arm.tool_frame
        pin.forwardKinematics(model, data, *sample.measured)
        acceleration = pin.getFrameClassicalAcceleration(
            model, data, frame, pin.LOCAL_WORLD_ALIGNED
        )
        placement = pin.updateFramePlacement(model, data, frame)
        return placement.translation.copy(), acceleration.linear.copy()
