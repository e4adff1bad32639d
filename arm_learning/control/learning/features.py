"""The physics that a description most often lacks, as terms that are linear in their parameters."""

import numpy as np
import pinocchio as pin

from arm_learning.arm.model import GRAVITY, Arm

REVERSAL_SPEED = 0.003  # [rad/s] over which friction changes sign
STRIBECK_SPEEDS = (0.1, 0.3)  # [rad/s]: a blend of the two fits most curves
JOINT_TERMS = ("coulomb", "narrow stribeck", "wide stribeck", "viscous", "rotor")
PAYLOAD_SPREAD = 0.07  # how far a payload may be from the tool point, as a share of the reach
LINK_DOUBT = 0.03  # how far each link's mass may be off, as a share of it


class PhysicalFeatures:
    """torque = matrix(q, v, a) @ parameters. The parameters are, in order:

    - a payload's ten inertial parameters, in the last joint's frame, its mass [kg] first;
    - the share by which each link is heavier than described;
    - for each of JOINT_TERMS, one coefficient a joint.
    """

    def __init__(self, arm: Arm):
        self._arm, self._data, n = arm, arm.model.createData(), arm.n_joints
        self.payload, self._bodies = slice(0, 10), slice(0, 10 + n)
        self.links, self.coulomb = slice(10, 10 + n), slice(10 + n, 10 + 2 * n)
        self.dry_friction = slice(10 + n, 10 + 4 * n)  # Coulomb and Stribeck
        self.size = 10 + n + len(JOINT_TERMS) * n
        self._to_links = np.zeros((10 * n, 10 + n))
        self._to_links[-10:, :10] = np.eye(10)
        for link, inertia in enumerate(list(arm.model.inertias)[1:]):
            self._to_links[10 * link : 10 * link + 10, 10 + link] = inertia.toDynamicParameters()
        self._diagonals = np.tile(np.eye(n), len(JOINT_TERMS))
        self._ones = np.ones(len(JOINT_TERMS))
        self._inverse_squares = np.outer(np.power(STRIBECK_SPEEDS, -2), np.ones(n))
        self.inertia = arm.mass_matrix(arm.home).diagonal().copy()  # [kg m^2] at each joint
        # [kg] that would take all the torque of the joint which is weakest for its lever.
        self.capacity = float(np.min(arm.max_torque / (GRAVITY * np.maximum(arm.levers, 1e-3))))

    def matrix(self, position: np.ndarray, velocity: np.ndarray, accel: np.ndarray) -> np.ndarray:
        """(n_joints, size)."""
        bodies = self._regressor(position, velocity, accel).dot(self._to_links)
        joints = self._diagonals * self._joint_terms(velocity, accel).ravel()
        return np.concatenate([bodies, joints], axis=1)

    def torque(
        self, parameters: np.ndarray, position: np.ndarray, velocity: np.ndarray, accel: np.ndarray
    ) -> np.ndarray:
        """`matrix(...) @ parameters`, without building the matrix."""
        links = self._to_links.dot(parameters[self._bodies])
        joints = self._joint_terms(velocity, accel) * self.by_joint(parameters)
        return self._regressor(position, velocity, accel).dot(links) + self._ones.dot(joints)

    def inertia_rows(self, position: np.ndarray) -> np.ndarray:
        """(n_joints, size): times the parameters, what they add to the mass matrix's diagonal."""
        n, rest = len(position), np.zeros(len(position))
        bodies = [self._regressor(position, rest, unit)[j] for j, unit in enumerate(np.eye(n))]
        rows = np.zeros((n, self.size))
        rows[:, self._bodies] = (bodies - self._regressor(position, rest, rest)) @ self._to_links
        rows[:, -n:] = np.eye(n)  # the rotors
        return rows

    def by_joint(self, parameters: np.ndarray) -> np.ndarray:
        """A view of the joints' own coefficients, (len(JOINT_TERMS), n_joints)."""
        return parameters[self.coulomb.start : self.size].reshape(len(JOINT_TERMS), -1)

    def friction(self, parameters: np.ndarray, speed: float) -> np.ndarray:
        """Each joint's friction when it slides at this speed [N m]."""
        stribeck = (1 / (1 + (speed / each) ** 2) for each in STRIBECK_SPEEDS)
        return np.array([1.0, *stribeck, speed, 0.0]).dot(self.by_joint(parameters))

    def prior(self) -> np.ndarray:
        """The covariance of the parameters before anything is known, scaled to this arm."""
        deviations = np.zeros(self.size)
        deviations[self.links] = LINK_DOUBT
        self.by_joint(deviations)[:] = self.joint_deviations(self.inertia)
        covariance = np.diag(deviations**2)
        covariance[self.payload, self.payload] = self.payload_prior()
        return covariance

    def joint_deviations(self, inertia: np.ndarray) -> np.ndarray:
        """The prior's standard deviations of the joints' own terms, (len(JOINT_TERMS), n_joints).
        A joint of little inertia [kg m^2] has no gears, and a guess of much friction spins it."""
        friction = np.minimum(0.05 * self._arm.max_torque, 50 * inertia)
        return np.outer([1.0, 0.3, 0.3, 1.0, 0.02], friction)

    def payload_prior(self, plain: bool = False) -> np.ndarray:
        """The second moment of a small ball about the tool point; if `plain`, only along the line
        from the last joint through that."""
        arm, rng = self._arm, np.random.default_rng(0)  # fixed: it is only a quadrature
        tool = arm.model.frames[arm.tool_frame].placement.translation
        size = PAYLOAD_SPREAD * max(arm.levers.max(), 0.1)
        spread = size * rng.standard_normal((32, 3))
        if plain:
            spread = np.outer(spread[:, 0], tool) / max(float(np.linalg.norm(tool)), 1e-6)
        balls = np.array(
            [
                pin.Inertia(
                    1.0, place, (rng.uniform(0, size / 2)) ** 2 * np.eye(3)
                ).toDynamicParameters()
                for place in (*(tool + spread), *(tool - spread))
            ]
        )
        heavy = 0.3 * min(self.capacity, pin.computeTotalMass(arm.model))
        return heavy**2 * balls.T @ balls / len(balls)

    def _regressor(
        self, position: np.ndarray, velocity: np.ndarray, accel: np.ndarray
    ) -> np.ndarray:
        rows = pin.computeJointTorqueRegressor(
            self._arm.model, self._data, position, velocity, accel
        )
        return rows.reshape(len(position), -1)

    def _joint_terms(self, velocity: np.ndarray, accel: np.ndarray) -> np.ndarray:
        terms = np.empty((len(JOINT_TERMS), len(velocity)))
        terms[0] = sign = np.tanh(velocity / REVERSAL_SPEED)
        terms[1:3] = sign / (1.0 + self._inverse_squares * (velocity * velocity))
        terms[3], terms[4] = velocity, accel
        return terms
