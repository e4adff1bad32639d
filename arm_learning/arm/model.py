"""An arm: the kinematics, dynamics and limits of one chain, in the frame of its base link."""

import copy
import functools
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from arm_learning.arm.description import read_description
from arm_learning.arm.limits import read_limits
from arm_learning.arm.overrides import apply_overrides
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.urdf import Chain, extract_chain, number
from arm_learning.settings import InputError

GRAVITY = 9.81  # [m/s^2] along `gravity_direction`, or else down the z axis of the URDF's root
SHORTEST_RAMP = 0.25  # [s] from rest to full speed, however strong the motors are
TORQUE_SHARE = 0.6  # of the torque left beside gravity, plans use this; feedback has the rest


def load_arm(
    settings: ArmSettings | str, speed_scale: float = 1.0, use_scaling: bool = True
) -> "Arm":
    """Load the arm that the settings name; a string stands for `ArmSettings(robot=...)`.

    `speed_scale` is the share of the speed limits to use. With `use_scaling`, MoveIt's default
    scaling factors in `joint_limits` apply where they are lower.
    """
    if isinstance(settings, str):
        settings = ArmSettings(robot=settings)
    chain = extract_chain(read_description(settings), settings.base, settings.tip)
    if settings.joint_limits:
        chain = apply_overrides(chain, settings.joint_limits, use_scaling)
    return Arm(chain, settings, speed_scale)


class Arm:
    """Arrays are (n_joints,), from base to tip, in radians and N m (metres and N if it slides).

    A continuous joint has one unwrapped angle and infinite limits. Methods share one workspace,
    so an arm serves one thread.
    """

    def __init__(self, chain: Chain, settings: ArmSettings, speed_scale: float = 1.0):
        self.chain, self.settings = chain, settings
        self.name = chain.robot.attrib["name"]
        self.joint_names = [joint.attrib["name"] for joint in chain.joints]
        self.n_joints = len(chain.joints)
        self.continuous = np.array([joint.get("type") == "continuous" for joint in chain.joints])
        self.prismatic = np.array([joint.get("type") == "prismatic" for joint in chain.joints])
        self.damping = np.array([number(joint, "dynamics", "damping") for joint in chain.joints])
        self.friction = np.array([number(joint, "dynamics", "friction") for joint in chain.joints])

        self.limits = [read_limits(joint) for joint in chain.joints]
        self.lower, self.upper = np.array([each.planned for each in self.limits]).T.copy()
        self.hard_lower, self.hard_upper = np.array([each.hard for each in self.limits]).T.copy()
        self.max_torque = np.array([each.torque for each in self.limits])
        rated_speed = np.array([each.speed for each in self.limits])
        self.max_speed = np.minimum(speed_scale, self._override("velocity_scaling")) * rated_speed

        self.model = _build_model(chain, settings.gravity_direction)
        rotor_inertia = self._override("rotor_inertia", 0.0).tolist()
        self.model.armature = self.per_joint(
            "rotor_inertia", settings.rotor_inertia or rotor_inertia
        )
        self.tool_frame = _add_tool_frame(self.model, chain.tip, settings.tool_offset)
        self._data = self.model.createData()

        if settings.max_acceleration:
            self.max_acceleration = self.per_joint("max_acceleration", settings.max_acceleration)
        else:
            affordable = self._affordable(rated_speed / SHORTEST_RAMP)
            given = self._override("acceleration")
            acceleration = np.where(np.isfinite(given), given, affordable)
            share = np.minimum(speed_scale, self._override("acceleration_scaling"))
            self.max_acceleration = share * np.minimum(acceleration, self._override("deceleration"))

    def _override(self, name: str, default: float = np.inf) -> np.ndarray:
        """Each joint's value of an attribute that `joint_limits` has added to its <limit>."""
        limits = [joint.findall("limit")[0] for joint in self.chain.joints]
        return np.array([float(limit.get(name, default)) for limit in limits])

    def per_joint(self, name: str, values: Sequence[float]) -> np.ndarray:
        """A setting of one value, or one a joint, as an array; zeros if it is empty."""
        if len(values) not in (0, 1, self.n_joints):
            raise InputError(
                f"{name} needs 1 value or {self.n_joints} ({', '.join(self.joint_names)}), "
                f"got {len(values)}"
            )
        return np.zeros(self.n_joints) + (np.array(values) if len(values) else 0.0)

    def within_limits(self, q: np.ndarray) -> np.ndarray:
        """Configurations (..., n_joints), clipped to the limits of plans."""
        return np.minimum(np.maximum(q, self.lower), self.upper)  # faster than np.clip

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """first - second, the short way round for a continuous joint."""
        gap = first - second
        return gap - self.whole_turns(gap)

    def whole_turns(self, gap: np.ndarray) -> np.ndarray:
        """What a continuous joint's gap [rad] has in whole turns, to the nearest; else zero."""
        return 2 * np.pi * self.continuous * np.rint(gap / (2 * np.pi))

    def tip_position(self, q: np.ndarray) -> np.ndarray:
        """The tool point, (3,) [m]."""
        return self.tip_pose(q).translation.copy()

    def tip_pose(self, q: np.ndarray) -> pin.SE3:
        """The tool point with the tip link's orientation."""
        pin.forwardKinematics(self.model, self._data, q)
        return pin.updateFramePlacement(self.model, self._data, self.tool_frame)

    def tip_jacobian(self, q: np.ndarray) -> np.ndarray:
        """d(tool point) / dq, (3, n_joints) [m/rad]."""
        return self.pose_jacobian(q)[:3]

    def pose_jacobian(self, q: np.ndarray) -> np.ndarray:
        """The tool's velocity and turning rate, in the base's axes, by joint: (6, n_joints)."""
        jacobian = pin.computeFrameJacobian(
            self.model, self._data, q, self.tool_frame, pin.LOCAL_WORLD_ALIGNED
        )
        return jacobian.reshape(6, -1)

    def skeleton(self, q: np.ndarray) -> np.ndarray:
        """The base, each joint's origin and the tool point, (n_joints + 2, 3) [m]."""
        tip = self.tip_position(q)
        return np.array([*(placement.translation for placement in self._data.oMi), tip])

    def inverse_dynamics(
        self, q: np.ndarray, velocity: np.ndarray, acceleration: np.ndarray
    ) -> np.ndarray:
        """M(q) a + C(q, v) v + g(q), (n_joints,) [N m], rotor inertia included and friction not."""
        return pin.rnea(self.model, self._data, q, velocity, acceleration)

    def gravity_torque(self, q: np.ndarray) -> np.ndarray:
        """g(q), (n_joints,) [N m]."""
        return pin.computeGeneralizedGravity(self.model, self._data, q)

    def link_frame(self, link: str) -> pin.Frame:
        """The joint that carries a link, and its placement on that; joint 0 is the base."""
        return self.model.frames[self.model.getFrameId(link, pin.BODY)]

    def mass_matrix(self, q: np.ndarray) -> np.ndarray:
        """M(q), (n_joints, n_joints) [kg m^2], rotor inertia included."""
        return pin.crba(self.model, self._data, q).reshape(self.n_joints, -1)

    def random_configuration(self, rng: np.random.Generator) -> np.ndarray:
        """Uniform within the limits of plans; over one turn for a continuous joint."""
        lower = np.where(self.continuous, -np.pi, self.lower)
        return rng.uniform(lower, np.where(self.continuous, np.pi, self.upper))

    @property
    def home(self) -> np.ndarray:
        """A bent configuration well inside the limits, away from the singular straight one."""
        lower = np.where(self.continuous, -np.pi, self.lower)
        upper = np.where(self.continuous, np.pi, self.upper)
        bend = 0.3 * np.minimum((upper - lower) / 2, np.pi) * (-1.0) ** np.arange(self.n_joints)
        bend *= min(1.0, 10 / self.n_joints)  # or a snake arm would curl through itself
        return (lower + upper) / 2 + bend

    @functools.cached_property
    def levers(self) -> np.ndarray:
        """The furthest that a unit of each joint moves the tool point [m/rad]."""
        jacobians = [self.tip_jacobian(q) for q in self.survey_configurations]
        return np.linalg.norm(jacobians, axis=1).max(axis=0)

    @functools.cached_property
    def dimensions(self) -> int:
        """In how many directions the tool point can move: 2 for a planar arm."""
        jacobians = np.array([self.tip_jacobian(q) for q in self.survey_configurations])
        return int(np.linalg.matrix_rank(jacobians, tol=1e-6).max())

    def onto_workspace_plane(self, point: np.ndarray) -> np.ndarray:
        """The nearest point in the plane or line that the tool keeps to, if it keeps to one."""
        centre, normals = self._workspace_plane
        return point - (normals @ (point - centre)) @ normals if len(normals) else point

    @functools.cached_property
    def _workspace_plane(self) -> tuple[np.ndarray, np.ndarray]:
        tips = np.array([self.tip_position(q) for q in self.survey_configurations])
        _, extents, axes = np.linalg.svd(tips - tips[0], full_matrices=False)
        return tips[0], axes[extents < 1e-6]

    @functools.cached_property
    def massless_joints(self) -> list[str]:
        """Joints that move no inertia, so that no torque law or simulation is defined."""
        inertia = np.diag(self.mass_matrix(self.home))
        return [name for name, each in zip(self.joint_names, inertia, strict=True) if each < 1e-12]

    def dynamics_problems(self) -> Iterator[str]:
        """What the description lacks to compute torques from, each with its fix."""
        if names := ", ".join(self.massless_joints):
            yield (
                f"torque control needs inertias, but {names} move no mass; give their links an "
                "<inertial>, or set output:=trajectory"
            )
        if names := ", ".join(self.lacking("effort")):
            yield (
                f"torque control needs effort limits, but {names} have none or 0; set "
                "<limit effort=...>, max_effort in joint_limits:=FILE, or output:=trajectory"
            )

    def require_dynamics(self) -> None:
        """Raise InputError with the first of `dynamics_problems`, if there is one."""
        for problem in self.dynamics_problems():
            raise InputError(problem)

    def lacking(self, kind: str) -> list[str]:
        """The joints whose "position", "velocity" or "effort" limit is not described."""
        pairs = zip(self.joint_names, self.limits, strict=True)
        return [name for name, limits in pairs if kind in limits.missing]

    @functools.cached_property
    def survey_configurations(self) -> list[np.ndarray]:
        """Configurations all over the workspace; fixed, so that every node derives the same."""
        rng = np.random.default_rng(0)
        return [self.random_configuration(rng) for _ in range(64)]

    def _affordable(self, acceleration: np.ndarray) -> np.ndarray:
        """Scale accelerations down until all joints can have theirs at once, anywhere."""
        if self.massless_joints or not self.max_torque.all():
            return acceleration / 2
        left = self.max_torque - np.abs(
            [self.gravity_torque(q) for q in self.survey_configurations]
        )
        needed = np.abs([self.mass_matrix(q) for q in self.survey_configurations]) @ acceleration
        # An arm that cannot hold itself everywhere still moves, with a fifth of its torque at most.
        least = min(0.1, 0.2 * np.min(self.max_torque / needed))
        return acceleration * np.clip(TORQUE_SHARE * np.min(left / needed), least, 1.0)


def _build_model(chain: Chain, gravity_direction: Sequence[float]) -> pin.Model:
    robot = copy.deepcopy(chain.robot)
    for element in robot:
        if element.get("type") == "continuous":
            element.set("type", "revolute")  # one angle, where Pinocchio would keep cos and sin
        for extra in list(element):  # what the model does not need must not upset its parser
            if extra.tag in ("visual", "collision", "safety_controller"):
                element.remove(extra)
    for material in robot.findall("material"):
        robot.remove(material)
    model = pin.buildModelFromXML(ElementTree.tostring(robot, encoding="unicode"))

    root_in_base = model.frames[model.getFrameId(chain.base, pin.BODY)].placement.inverse()
    model.jointPlacements[1] = root_in_base * model.jointPlacements[1]
    for frame in model.frames:
        if frame.parentJoint == 0:
            frame.placement = root_in_base * frame.placement
    down = -root_in_base.rotation[:, 2]
    if gravity_direction:
        down = np.array(gravity_direction) / np.abs(gravity_direction).max()  # no square overflows
        down /= np.linalg.norm(down)
    model.gravity = pin.Motion(GRAVITY * down, np.zeros(3))
    return model


def _add_tool_frame(model: pin.Model, tip: str, offset: Sequence[float]) -> int:
    tip_id = model.getFrameId(tip, pin.BODY)
    frame = model.frames[tip_id]
    placement = frame.placement * pin.SE3(np.eye(3), np.array(offset))
    return int(
        model.addFrame(pin.Frame("tool point", frame.parentJoint, tip_id, placement, pin.OP_FRAME))
    )
