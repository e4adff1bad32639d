"""What learned_dynamics.py compares with: Slotine-Li adaptation, and MuJoCo as the plant."""

import copy
from xml.etree import ElementTree

import numpy as np

from arm_learning.control.learning.features import PhysicalFeatures


class SlotineLi:
    """Slotine and Li (1987), updated at every state, on the same physical terms as `auto`:

        s = e' + L e,    tau += Y(q, v, a_d + L e') theta,    theta' = Gamma Y' s

    with L = Kp / Kd, so that the plant's own PD is the K s of the paper. Friction is evaluated at
    the desired speed, since the measured one is too noisy to give a sign. Gamma is block diagonal,
    with one gain for the rigid bodies and one for the joints' own terms. Both were tuned on seed
    0: the defaults are the best found, and at twice either one it is unstable.
    """

    def __init__(self, loop, kp, body_gain=3.0, joint_gain=30.0):
        arm, self._plant, self._reference = loop.arm, loop.plant, loop.controller.reference
        self._features = features = PhysicalFeatures(arm)
        kd = 1.6 * np.sqrt(np.multiply(kp, features.inertia))
        self._slope = np.divide(kp, kd)
        self._gamma, own = body_gain * features.prior(), slice(features.coulomb.start, None)
        joint_terms = np.outer([1.0, 0.3, 0.3, 1.0, 0.002], joint_gain * kd)
        self._gamma[own, own] = np.diag(joint_terms.ravel())
        self._theta = np.zeros(features.size)
        loop.controller.learning.output.torque = self.torque

    def torque(self):
        _, position, velocity, _ = self._plant.state
        desired = self._reference.at(self._reference.time)
        error, error_rate = desired[0] - position, desired[1] - velocity
        rows = self._features.matrix(position, desired[1], desired[2] + self._slope * error_rate)
        if self._reference.moving:  # at rest, the error that friction leaves would wind it up
            s = error_rate + self._slope * error
            self._theta += self._plant.period * self._gamma.dot(s.dot(rows))
        return rows.dot(self._theta)


class MujocoEngine:
    """MuJoCo reads the true arm's URDF, and has its own model of friction."""

    def __init__(self, arm, start, step):
        import mujoco

        robot = copy.deepcopy(arm.chain.robot)
        for element in robot:
            for child in [each for each in element if each.tag in ("visual", "collision")]:
                element.remove(child)
        options = ElementTree.SubElement(robot, "mujoco")
        ElementTree.SubElement(options, "compiler", balanceinertia="true")
        model = mujoco.MjModel.from_xml_string(ElementTree.tostring(robot, encoding="unicode"))
        assert [model.joint(j).name for j in range(model.njnt)] == arm.joint_names
        model.opt.timestep, model.opt.integrator = step, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        model.dof_armature[:] = arm.model.armature
        self._step, self._model, self._data = mujoco.mj_step, model, mujoco.MjData(model)
        self._friction = arm.friction
        self.position, self.velocity = self._data.qpos, self._data.qvel
        self.position[:] = start

    def step(self, torque, more_friction=0.0):
        self._model.dof_frictionloss[:] = self._friction + more_friction
        self._data.qfrc_applied[:] = torque
        self._step(self._model, self._data)

    def close(self):
        pass
