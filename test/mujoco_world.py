"""six_axis in MuJoCo, with MuJoCo's own friction and contact, and with what its URDF leaves out.

It is an `Engine`, and shares no code with the product. The tests and benchmarks/safety.py use it.
"""

from xml.etree import ElementTree

import mujoco
import numpy as np

from arm_learning.arm.description import find_description

# The benchmark plant's gears: rotor inertia [kg m^2], Coulomb [N m] and viscous [N m s] friction.
GEARS = np.array([[0.8, 0.8, 0.8, 0.15, 0.15, 0.15], [8, 8, 6, 2, 2, 2], [6, 6, 4, 1.5, 1.5, 1.5]])
SLAB = np.array([0.25, 0.25, 0.02])  # [m]: half the size of the table, wall or shelf
AWAY = (0.0, 0.0, 100.0)


class MujocoWorld:
    """`masses` scales each moving link; `gravity` is a direction in the base frame. MuJoCo's
    friction is soft, so that a held joint `creeps` at some mrad/s, unless it is made firm."""

    def __init__(
        self, start, step, geared=False, masses=1.0, payload=0.0, gravity=(0, 0, -1), creeps=True
    ):
        urdf = ElementTree.parse(find_description("six_axis")).getroot()
        options = ElementTree.SubElement(urdf, "mujoco")
        ElementTree.SubElement(options, "compiler", fusestatic="false", discardvisual="true")
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
        for geom in spec.geoms:  # links meet the slab, and not each other
            geom.contype, geom.conaffinity = 1, 0
        slab = spec.worldbody.add_body(name="slab", mocap=True, pos=AWAY)
        slab.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=SLAB, contype=0, conaffinity=1)
        spec.body("tool0").add_body(
            name="payload", mass=1e-6, inertia=[1e-9] * 3, ipos=[0, 0, 0.01], explicitinertial=True
        )
        self._model = model = spec.compile()
        model.opt.timestep, model.opt.integrator = step, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        model.opt.gravity = 9.81 * np.array(gravity, dtype=float)
        model.body_mass[model.jnt_bodyid] *= masses
        model.body_inertia[model.jnt_bodyid] *= np.reshape(masses, (-1, 1))
        model.dof_armature, model.dof_frictionloss, model.dof_damping = GEARS * geared
        if not creeps:
            model.dof_solimp[:, :2] = 0.999
        self._data = mujoco.MjData(model)
        self.position, self.velocity = self._data.qpos, self._data.qvel
        self.position[:] = start
        self.hold_payload(payload)

    def hold_payload(self, mass, offset=(0.0, 0.0, 0.0)):
        """A ball of 3 cm radius, at this offset [m] from the tool point."""
        body = self._model.body("payload")
        body.mass, body.ipos = max(mass, 1e-6), offset
        body.inertia = 0.4 * body.mass[0] * 0.03**2
        mujoco.mj_setConst(self._model, mujoco.MjData(self._model))

    def place_slab(self, point, normal):
        """Its face passes through `point`, and looks along `normal`. False if the arm is in it."""
        self._data.mocap_pos[0] = point - SLAB[2] * normal
        mujoco.mju_quatZ2Vec(self._data.mocap_quat[0], normal)
        mujoco.mj_forward(self._model, self._data)
        if self._data.ncon:
            self.remove_slab()
        return not self._data.ncon

    def remove_slab(self):
        self._data.mocap_pos[0] = AWAY

    def push_tool(self, force):
        """From now on, with this force [N] in the base frame."""
        self._data.xfrc_applied[self._model.body("payload").id, :3] = force

    def contact_force(self):
        """The sum of the contact forces' magnitudes [N]."""
        wrench, total = np.zeros(6), 0.0
        for index in range(self._data.ncon):
            mujoco.mj_contactForce(self._model, self._data, index, wrench)
            total += np.linalg.norm(wrench[:3])
        return total

    def step(self, torque, more_friction=None):
        self._data.qfrc_applied[:] = torque
        mujoco.mj_step(self._model, self._data)

    def close(self):
        pass
