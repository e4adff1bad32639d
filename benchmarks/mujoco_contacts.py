"""MuJoCo's own collision check of an arm's meshes among up to one sphere, box and cylinder."""

from xml.etree import ElementTree

import mujoco
import numpy as np

FAR_AWAY = [0.0, 0.0, 100.0]


class MujocoContacts:
    def __init__(self, arm):
        urdf = ElementTree.fromstring(ElementTree.tostring(arm.chain.robot))
        options = ElementTree.SubElement(urdf, "mujoco")
        ElementTree.SubElement(
            options, "compiler", strippath="false", balanceinertia="true", discardvisual="true"
        )
        for link in urdf.findall("link"):
            for visual in link.findall("visual"):
                link.remove(visual)
        for mesh in urdf.iter("mesh"):
            mesh.set("filename", mesh.get("filename").removeprefix("file://"))
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
        for kind in ("sphere", "box", "cylinder"):
            body = spec.worldbody.add_body(name=kind, mocap=True, pos=FAR_AWAY)
            shape = getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}")
            body.add_geom(name=kind, type=shape, size=[0.3, 0.3, 0.3])  # bounds any later size
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._is_obstacle = self._model.body_mocapid[self._model.geom_bodyid] >= 0
        self._depth = np.array([self._joints_above(body) for body in self._model.geom_bodyid])

    def _joints_above(self, body):
        return body and self._model.body_jntnum[body] + self._joints_above(
            self._model.body_parentid[body]
        )

    def set_obstacles(self, obstacles):
        self._data.mocap_pos[:] = FAR_AWAY
        for obstacle in obstacles:
            scale = {"sphere": [1], "box": [0.5] * 3, "cylinder": [1, 0.5]}[obstacle.kind]
            self._model.geom(obstacle.kind).size[: len(scale)] = np.multiply(obstacle.size, scale)
            self._data.mocap_pos[self._model.body(obstacle.kind).mocapid[0]] = (
                obstacle.placement.translation
            )

    def is_clear(self, pose, margin=0.0, obstacles_only=False):
        """Links that share a joint do not count, nor does an obstacle that touches the base."""
        self._model.geom_margin[:] = margin
        self._data.qpos[:] = pose
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        if not self._data.ncon:
            return True
        pairs = self._data.contact.geom[self._data.contact.dist < margin + 1e-12]
        depths, outside = self._depth[pairs], self._is_obstacle[pairs].any(axis=1)
        own = ~outside & (np.abs(depths[:, 0] - depths[:, 1]) > 1) & (not obstacles_only)
        return not (own | (outside & (depths.max(axis=1) > 0))).any()

    def is_path_clear(self, poses, **options):
        return all(self.is_clear(pose, **options) for pose in poses)
