"""Whether a configuration or a motion keeps the arm clear of itself, the floor and obstacles."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from arm_learning.arm.distances import Pair, PairDistances, require_coal_in_pinocchio
from arm_learning.arm.model import Arm
from arm_learning.arm.shapes import Obstacle, arm_shapes, floor_shape, mounting_plane_shape
from arm_learning.arm.srdf import DisabledPairs, read_srdf
from arm_learning.arm.trajectory import Trajectory

OWN_SHARE = 0.25  # of the clearance is kept between the arm's own links, whose places are known
SPARE = 0.25  # of a pair's margin may go unseen between two checks of a motion
UNFOLDING_DEPTH = 1.5  # a link that is folded past the middle of another must cross that again
IN_PLANE = 1e-3  # [m] behind the mounting plane that still count as on it
TOUCHING = 1e-3  # [m] of usual distance, below which a pair is in contact by design


class Scene:
    """Each pair of shapes has a margin [m] to keep. Configurations are (n_joints,) [rad].

    `contact` says in words which pair was last found too close, `warnings` what in the geometry
    is a guess or has no effect, and `disabled` what the SRDF exempts.
    """

    def __init__(
        self,
        arm: Arm,
        clearance: float = 0.02,
        floor: float | None = None,
        obstacles: Sequence[Obstacle] = (),
        default_floor: bool = False,
        srdf: str = "",
    ):
        """`clearance` and the height `floor` are in metres. With `default_floor` and no `floor`,
        `start_from` makes the arm's mounting plane the floor."""
        require_coal_in_pinocchio()
        self._arm, self._clearance = arm, clearance
        self._own, shape_warnings = arm_shapes(arm)
        self.disabled = read_srdf(srdf, arm) if srdf else DisabledPairs()
        self.warnings = [*shape_warnings, *self.disabled.warnings]
        self._notices = list(self.warnings)
        self._floor = [] if floor is None else [floor_shape(floor)]
        self._mount = mounting_plane_shape(arm) if default_floor and floor is None else None
        self._floor_is_decided = self._mount is None
        self._own_pairs = list(self._pairs_of_links())
        self._margins_by_design: dict[Pair, float] = {}
        self.contact = ""
        self.set_obstacles(obstacles)

    @property
    def has_default_floor(self) -> bool:
        """Whether the mounting plane has become the floor."""
        return self._mount is not None and bool(self._floor)

    @property
    def overlapping_links(self) -> list[tuple[str, str]]:
        """The pairs of links that are not checked, because they touch in most configurations."""
        dropped = [pair for pair in self._own_pairs if not self._margins_by_design[pair]]
        return sorted({(self._own[inner].name, self._own[outer].name) for inner, outer in dropped})

    def start_from(self, q: np.ndarray) -> None:
        """Decide on the default floor, from the configuration in which the arm first rests.
        Only the first call counts.

        The joints' origins and the tool point decide whether the arm starts below the plane.
        Shapes are larger than links, so those of an arm that lies on its table are in it.
        """
        if self._floor_is_decided:
            return
        if any(map(self.is_behind_mount, self._arm.skeleton(q)[1:])):
            self._floor_is_decided = True
            self._note_no_floor("the arm starts below its mounting plane")
        else:
            self.add_default_floor()

    def add_default_floor(self) -> None:
        """`start_from`, for an arm that is taken to start above its mounting plane."""
        if self._floor_is_decided or self._mount is None:
            return
        self._floor_is_decided, self._floor = True, [self._mount]
        self.set_obstacles(self.obstacles)
        with_floor = np.flatnonzero(self._distances.pairs[:, 0] == len(self._own)).tolist()
        for q in self._arm.survey_configurations:
            if (self._distances.exact(q, with_floor) >= self._margins[with_floor]).all():
                return
        self._floor = []
        self.set_obstacles(self.obstacles)
        self._note_no_floor("the arm cannot keep clear of its mounting plane")

    def is_behind_mount(self, point: np.ndarray) -> bool:
        """Whether a point (3,) [m] is past the plane that is, or may become, the default floor."""
        return self._mount is not None and bool(self._mount.placement.actInv(point)[2] < -IN_PLANE)

    def take_notice(self) -> str:
        """The next line for the log, or "": each of `warnings`, and why there is no floor."""
        return self._notices.pop(0) if self._notices else ""

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace all obstacles."""
        self.obstacles = list(obstacles)
        self._shapes = [*self._own, *self._floor, *(each.shape() for each in obstacles)]
        moving = [index for index, shape in enumerate(self._own) if shape.body]
        surroundings = range(len(self._own), len(self._shapes))
        pairs = [*self._own_pairs, *itertools.product(surroundings, moving)]
        self._distances = PairDistances(self._arm, self._shapes, pairs)
        margins = np.array([self._margin(index, pair) for index, pair in enumerate(pairs)])
        checked = list(itertools.compress(pairs, margins > 0))
        self._distances = PairDistances(self._arm, self._shapes, checked)
        self._margins = margins[margins > 0]
        self._spare = SPARE * self._margins

    def is_clear(self, q: np.ndarray) -> bool:
        """Whether every pair keeps its whole margin."""
        return self._keeps(q, self._margins)

    def is_line_clear(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether the straight line between two configurations is clear."""
        way = end - start
        least = self._margins - self._spare / 2
        return self._sweep(lambda share: start + share * way, 1.0, np.abs(way), least) is None

    def is_motion_clear(self, trajectory: Trajectory) -> bool:
        """It asks for less than `is_line_clear` ensures, so a clear line can always be followed.
        What is left for certain is 0.35 of each margin."""
        return self.first_contact(trajectory) is None

    def first_contact(self, trajectory: Trajectory) -> float | None:
        """The offset [s] at which the motion ceases to be clear, if it does."""
        speeds = np.abs(trajectory.sample(trajectory.dense_offsets())[:, 1]).max(axis=0)
        return self._sweep(
            lambda offset: trajectory.at(trajectory.start + offset)[0],
            float(trajectory.offsets[-1]),
            1.05 * speeds,
            self._margins - 1.6 * self._spare,
        )

    def intrusion(self, q: np.ndarray) -> float:
        """By how much the pairs of shapes fall short of their margins, in all [m]; 0 if clear."""
        near = np.flatnonzero(self._distances.bounds_at(q) < self._margins).tolist()
        return float(np.maximum(self._margins[near] - self._distances.exact(q, near), 0.0).sum())

    @contextlib.contextmanager
    def leaving(self, q: np.ndarray, unfolding: bool = False) -> Iterator[None]:
        """Excuse what is already too close at `q`, but no more, so that the arm can back out.

        Links that overlap slide across each other and their neighbours as they part. `unfolding`
        allows that, down to `UNFOLDING_DEPTH` times the deepest overlap of links at `q`. It
        excuses nothing more of the floor or an obstacle.
        """
        margins = self._margins
        distances = self._distances.exact(q, range(len(margins)))
        self._margins = np.minimum(margins, distances)
        is_own = self._distances.pairs[:, 0] < len(self._own)
        deepest = distances[is_own].min(initial=0.0)
        if unfolding and deepest < 0:
            self._margins[is_own] = UNFOLDING_DEPTH * deepest
        try:
            yield
        finally:
            self._margins = margins

    def _note_no_floor(self, reason: str) -> None:
        advice = "set floor or obstacles for what it could hit"
        self._notices.append(f"{reason}, so there is no floor; {advice}")

    def _pairs_of_links(self) -> Iterator[Pair]:
        """Neighbours meet at their joint, so only links with one between them are kept apart."""
        for (a, first), (b, second) in itertools.combinations(enumerate(self._own), 2):
            is_disabled = frozenset((first.name, second.name)) in self.disabled.pairs
            if abs(first.body - second.body) > 1 and not is_disabled:
                yield (a, b) if first.body < second.body else (b, a)

    def _sweep(
        self,
        configuration_at: Callable[[float], np.ndarray],
        end: float,
        speeds: np.ndarray,
        least: np.ndarray,
    ) -> float | None:
        """The first s in [0, end] at which q(s) is not clear, by conservative advancement.

        `speeds` (n_joints,) bounds |dq / ds|.
        """
        closing_speeds, s = self._distances.levers @ speeds + 1e-12, 0.0
        while self._keeps(configuration_at(min(s, end)), least):
            if s >= end:
                return None
            room = self._distances.bounds - least + self._spare
            s += (room / closing_speeds).min(initial=np.inf)
        return min(s, end)

    def _keeps(self, q: np.ndarray, least: np.ndarray) -> bool:
        """Whether each pair is at least `least` [m] apart. If not, `contact` names one."""
        index = self._distances.find_too_close(q, least)
        if index is not None:
            inner, outer = (self._shapes[each].name for each in self._distances.pairs[index])
            self.contact = f"{outer} would come too near {inner}"
        return index is None

    def _margin(self, index: int, pair: Pair) -> float:
        """The distance [m] that a pair must keep; 0 if it is not checked."""
        is_obstacle = pair[0] >= len(self._own) + len(self._floor)
        if is_obstacle:
            return self._clearance
        if pair not in self._margins_by_design:
            self._margins_by_design[pair] = self._margin_by_design(index, pair)
        return self._margins_by_design[pair]

    def _margin_by_design(self, index: int, pair: Pair) -> float:
        """Links that are close in most configurations are so by design, and so is a shoulder that
        can never get far from the floor. They keep half that distance, if there is any."""
        inner, outer = pair
        is_own = inner < len(self._own)
        margin = OWN_SHARE * self._clearance if is_own else self._clearance
        distances: list[float] = []
        for q in self._arm.survey_configurations[:15]:
            distances.extend(self._distances.exact(q, [index]))
            if len(distances) == 3 and min(distances) > 4 * margin:
                break
        usual = float(np.median(distances) if is_own else max(distances))
        if usual > TOUCHING:
            return min(margin, usual / 2)
        is_shoulder = self._shapes[outer].body <= 2
        return 0.0 if is_own or is_shoulder else margin
