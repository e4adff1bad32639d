"""What a learner of feed-forward is. A new one is a subclass, and a line in `LEARNERS`."""

import importlib
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from arm_learning.arm.model import Arm
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.feedback import Feedback
from arm_learning.control.learning.samples import Sample
from arm_learning.control.model_torque import ModelTorque
from arm_learning.control.reference import Reference
from arm_learning.control.settings import LEARNERS

Arrays = dict[str, np.ndarray]
GEARED_FRICTION = 0.055  # share of a joint's torque limit


class Servo(NamedTuple):
    """The parts of the controller that a learner may read."""

    arm: Arm
    reference: Reference
    model: ModelTorque
    feedback: Feedback


class Moment(NamedTuple):
    """A moment a few milliseconds ahead."""

    time: float  # [s] on the arm's clock
    desired: np.ndarray  # (3, n_joints): position, velocity and acceleration
    position: np.ndarray  # where the arm will be if its error stays as it is


class FeedForward:
    """This base learns nothing. The supervisor fades, bounds, pauses and rolls back any subclass.

    All of it runs between control steps. Each call, or each stretch up to a `yield`, must be short
    beside the time between two states.
    """

    gives_torque = False  # whether `torque` has anything to say yet
    needs_model: ClassVar[bool] = False  # whether it only corrects the description's model
    guarded: ClassVar[bool] = True  # published forms are left to diverge, as they were published

    def __init__(self, servo: Servo):
        self.arm, self.reference, self.model, self.feedback = servo

    def torque(self, moment: Moment) -> np.ndarray:
        """What to add to the model's torque then, (n_joints,) [N m], if `gives_torque`."""
        raise NotImplementedError

    def friction(self) -> np.ndarray:
        """The torque that may hold a resting joint, beyond the description's [N m]. Unless a
        learner knows better, that of a geared arm."""
        return GEARED_FRICTION * self.arm.max_torque

    def shift(self) -> Trajectory | None:
        """What to add to the reference, on the arm's clock. It needs no torque interface."""
        return None

    def observe(self, sample: Sample) -> Iterator[None]:
        """Learn from the last 40 ms. Not called while learning is paused."""
        yield from ()

    def replay(self, sample: Sample) -> None:
        """In place of `observe`, with `learn` off. It must change nothing that `arrays` returns."""

    def begin_move(self, move: Trajectory | None) -> None:
        """The reference has set off on this move, or on a motion that is no whole move."""

    def end_move(self, move: Trajectory) -> Iterator[None]:
        """The move was followed to its end, and learning never paused on the way."""
        yield from ()

    def arrays(self) -> Arrays:
        """A copy of all that has been learned. Names and meanings are part of the saved format."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Go back to what `arrays` returned, without keeping or changing those arrays."""

    def findings(self) -> dict[str, float | list[float]]:
        """What it has identified, for people to read; each name ends in its unit."""
        return {}


def learner_class(name: str, published: bool = False) -> type[FeedForward]:
    module, *forms = LEARNERS[name]
    found: type[FeedForward] = getattr(
        importlib.import_module(f"{__package__}.{module}"), forms[published]
    )
    return found
