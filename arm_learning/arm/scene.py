"""Whether a pose or a motion keeps the arm clear of itself, the floor and obstacles."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import Arm
from arm_learning.arm.shapes import Obstacle, Shape, arm_shapes, floor_shape, mounting_plane_shape
from arm_learning.arm.trajectory import Trajectory

OWN_SHARE = 0.25  # of the clearance is kept between the arm's own links, whose places are known
SPARE = 0.25  # of a pair's margin may go unseen between two looks at a motion
UNFOLDING_DEPTH = 1.5  # a link that is folded past the middle of another must cross that again
IN_PLANE = 1e-3  # [m] behind the mounting plane that still count as on it


class Scene:
    """Keeps a lower bound on the distance of each pair of shapes. A joint that turns by dq moves a
    shape by at most its lever times dq, so bounds are carried from pose to pose, and a distance
    is computed only where its bound has run out. This also checks a motion between its samples.
    """

    def __init__(
        self,
        arm: Arm,
        clearance: float = 0.02,
        floor: float | None = None,
        obstacles: Sequence[Obstacle] = (),
        default_floor: bool = False,
    ):
        """`clearance` and the height `floor` are in metres. With `default_floor` and no `floor`,
        `start_from` makes the arm's mounting plane the floor."""
        self._arm, self._clearance = arm, clearance
        self._data = arm.model.createData()
        self._own = arm_shapes(arm)
        self._floor = [] if floor is None else [floor_shape(floor)]
        self._mount = mounting_plane_shape(arm) if default_floor and floor is None else None
        self._floor_is_decided = self._mount is None
        self._notice = ""
        # Neighbours meet at their joint, so only links with one between them are kept apart.
        self._own_pairs = [
            (a, b) if self._own[a].body < self._own[b].body else (b, a)
            for a, b in itertools.combinations(range(len(self._own)), 2)
            if abs(self._own[a].body - self._own[b].body) > 1
        ]
        self._margins_by_design: dict[tuple[int, int], float] = {}
        self._pose: np.ndarray  # at which the bounds hold
        self._bounds: np.ndarray  # [m]
        self._measured: np.ndarray  # [m], what each bound was when it was last renewed
        self.contact = ""  # the last pair that was found too close, in words
        self.set_obstacles(obstacles)

    @property
    def has_default_floor(self) -> bool:
        return self._mount is not None and bool(self._floor)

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
            self._notice = "the arm starts below its mounting plane, so there is no floor"
        else:
            self.add_default_floor()

    def add_default_floor(self) -> None:
        """`start_from`, for an arm that is taken to start above its mounting plane."""
        if self._floor_is_decided or self._mount is None:
            return
        self._floor_is_decided, self._floor = True, [self._mount]
        self.set_obstacles(self.obstacles)
        floor_pairs = np.flatnonzero(self._ends[0] == len(self._own))
        for q in self._arm.survey_configurations:
            self._place(q)
            if all(self._distance(pair) >= self._margins[pair] for pair in floor_pairs.tolist()):
                return
        self._floor = []
        self.set_obstacles(self.obstacles)
        self._notice = "the arm cannot keep clear of its mounting plane, so there is no floor"

    def is_behind_mount(self, point: np.ndarray) -> bool:
        """Whether a point [m] is past the plane that is, or may become, the default floor."""
        return self._mount is not None and bool(self._mount.placement.actInv(point)[2] < -IN_PLANE)

    def take_notice(self) -> str:
        """Why the default floor was dropped, for the log. It is given once; otherwise ""."""
        notice, self._notice = self._notice, ""
        return notice and f"{notice}; set floor or obstacles for what it could hit"

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        self.obstacles = list(obstacles)
        self._shapes = [*self._own, *self._floor, *(each.shape() for each in obstacles)]
        for shape in self._shapes:
            shape.geometry.computeLocalAABB()
        self._ball_radii = np.array([shape.geometry.aabb_radius for shape in self._shapes])
        self._ball_centres = [  # the floor's ball has no bound, and so no centre
            shape.geometry.aabb_center.copy() if np.isfinite(radius) else np.zeros(3)
            for shape, radius in zip(self._shapes, self._ball_radii, strict=True)
        ]
        count = len(self._own)
        moving = [index for index, shape in enumerate(self._own) if shape.body]
        around = list(itertools.product(range(count, len(self._shapes)), moving))
        self._use_pairs(self._own_pairs + around)
        margins = np.array([self._margin(index) for index in range(len(self._pairs))])
        self._use_pairs(list(itertools.compress(self._pairs, margins > 0)))
        self._margins = margins[margins > 0]
        self._spare = SPARE * self._margins

    def is_clear(self, pose: np.ndarray) -> bool:
        return self._look(pose, self._margins)

    def is_line_clear(self, start: np.ndarray, end: np.ndarray) -> bool:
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
        self._place(q)
        bounds = self._bounds - self._levers @ np.abs(q - self._pose)
        near = np.flatnonzero(bounds < self._margins).tolist()
        return float(sum(max(self._margins[pair] - self._distance(pair), 0.0) for pair in near))

    @contextlib.contextmanager
    def leaving(self, pose: np.ndarray, unfolding: bool = False) -> Iterator[None]:
        """Excuse what is already too close in `pose`, but no more, so that the arm can back out.

        Links that overlap slide across each other and their neighbours as they part. `unfolding`
        allows that, down to `UNFOLDING_DEPTH` times the deepest overlap of links in `pose`. It
        excuses nothing more of the floor or an obstacle.
        """
        self._place(pose)
        margins = self._margins
        distances = np.array([self._distance(index) for index in range(len(margins))])
        self._margins = np.minimum(margins, distances)
        is_own = self._ends[0] < len(self._own)
        if unfolding and (deepest := distances[is_own].min(initial=0.0)) < 0:
            self._margins[is_own] = UNFOLDING_DEPTH * deepest
        try:
            yield
        finally:
            self._margins = margins

    def _sweep(
        self,
        pose_at: Callable[[float], np.ndarray],
        end: float,
        speeds: np.ndarray,
        least: np.ndarray,
    ) -> float | None:
        """The first argument at which the pose is not clear, looking as seldom as the bounds
        allow. `speeds` bound |d pose / d argument|."""
        closing, where = self._levers @ speeds + 1e-12, 0.0
        while self._look(pose_at(min(where, end)), least):
            if where >= end:
                return None
            where += ((self._bounds - least + self._spare) / closing).min(initial=np.inf)
        return min(where, end)

    def _look(self, pose: np.ndarray, least: np.ndarray) -> bool:
        self._bounds -= self._levers @ np.abs(pose - self._pose)
        self._pose = pose.copy()
        if (self._bounds >= least).all():
            return True
        self._place(pose)
        # Renew also the bounds that are half spent, or each would force a look of its own soon.
        due = np.flatnonzero(2 * self._bounds < least + np.maximum(self._measured, least))
        if len(due) > len(self._shapes):  # or the balls cost more than they save
            due = self._renew_distant(due, least)
        for index in due.tolist():
            self._bounds[index] = self._measured[index] = distance = self._distance(index)
            if distance < least[index]:
                first, second = (self._shapes[each].name for each in self._pairs[index])
                self.contact = f"{second} would come too near {first}"
                return False
        return True

    def _renew_distant(self, due: np.ndarray, least: np.ndarray) -> np.ndarray:
        """Bound at once the pairs whose enclosing balls are well apart. Returns the others."""
        centres = np.array(list(map(pin.SE3.act, self._results.oMg, self._ball_centres)))
        first, second = self._ends[:, due]
        radii = self._ball_radii[first] + self._ball_radii[second]
        apart = centres[first] - centres[second]
        gaps = np.sqrt(np.einsum("ij,ij->i", apart, apart)) - radii
        distant = gaps > radii + least[due]
        self._bounds[due[distant]] = self._measured[due[distant]] = gaps[distant]
        return due[~distant]

    def _place(self, pose: np.ndarray) -> None:
        pin.updateGeometryPlacements(
            self._arm.model, self._data, self._geometry, self._results, pose
        )

    def _distance(self, index: int) -> float:
        return float(pin.computeDistance(self._geometry, self._results, index).min_distance)

    def _use_pairs(self, pairs: list[tuple[int, int]]) -> None:
        """In each pair the second shape is the one further out along the arm."""
        self._pairs, self._geometry = pairs, pin.GeometryModel()
        for index, shape in enumerate(self._shapes):
            self._geometry.addGeometryObject(
                pin.GeometryObject(str(index), shape.body, shape.placement, shape.geometry)
            )
        for pair in pairs:
            self._geometry.collisionPairs.append(pin.CollisionPair(*pair))
        self._results = pin.GeometryData(self._geometry)
        levers = [self._levers_of(shape) for shape in self._own]
        joints = np.arange(self._arm.n_joints)
        rows = [levers[outer] * (joints >= self._shapes[inner].body) for inner, outer in pairs]
        self._levers = np.reshape(rows, (len(pairs), len(joints)))  # [m/rad]
        self._ends = np.array(pairs, dtype=int).reshape(-1, 2).T
        self._pose = self._arm.home
        self._bounds, self._measured = np.full((2, len(pairs)), -1.0)

    def _levers_of(self, shape: Shape) -> np.ndarray:
        """The furthest that any point of the shape can be from each joint that carries it."""
        arm, levers = self._arm, np.zeros(self._arm.n_joints)
        reach = (
            np.linalg.norm(shape.placement.act(shape.geometry.aabb_center))
            + shape.geometry.aabb_radius
        )
        for joint in reversed(range(shape.body)):
            levers[joint] = 1.0 if arm.prismatic[joint] else reach
            if arm.prismatic[joint]:
                reach += max(abs(arm.hard_lower[joint]), abs(arm.hard_upper[joint]))
            reach += np.linalg.norm(arm.model.jointPlacements[joint + 1].translation)
        return levers

    def _margin(self, index: int) -> float:
        """Links that are close in most poses are so by design, and so is a shoulder that can never
        get far from the floor. They keep half that distance; if there is none, the pair is dropped.
        """
        inner, outer = pair = self._pairs[index]
        if inner >= len(self._own) + len(self._floor):
            return self._clearance
        if pair not in self._margins_by_design:
            is_own = inner < len(self._own)
            margin = OWN_SHARE * self._clearance if is_own else self._clearance
            distances: list[float] = []
            for pose in self._arm.survey_configurations[:15]:
                self._place(pose)
                distances.append(self._distance(index))
                if len(distances) == 3 and min(distances) > 4 * margin:
                    break
            usual = float(np.median(distances)) if is_own else max(distances)
            if usual > 1e-3:
                margin = min(margin, usual / 2)
            elif is_own or self._shapes[outer].body <= 2:
                margin = 0.0
            self._margins_by_design[pair] = margin
        return self._margins_by_design[pair]
