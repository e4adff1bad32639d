"""A thousand seeded faults, on an arm that like a real one moves on whether or not we answer.

The planner and the controller each read the raw joint messages, as their nodes do. Faults that
need real processes are in test_target_topics.py and test_nodes.py.
"""

import contextlib
import dataclasses

import numpy as np
import pytest
from support import write_urdf

from arm_learning.arm.state import StateReader
from arm_learning.experiments.parts import make_arm, make_learned_model, make_plant
from arm_learning.experiments.reach.scenario import make_planner
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.settings import InputError
from arm_learning.storage import load_model, save_model

RATE, RUNS, FAULTS_A_RUN = 200, 20, 50
MESSAGE_FAULTS = [
    *("shuffled", "gripper apart", "NaN position", "NaN velocity", "empty velocity", "short"),
    *("30 Hz", "burst", "repeated stamps", "backward stamps", "paused clock", "clock jump"),
]
TARGET_FAULTS = ["unreachable", "NaN target", "outlying target", "sensor killed"]
NODE_FAULTS = [
    "planner killed",
    "controller killed",
    "other arm's model",
    "truncated model",
    "other gravity",
]
FAULTS = MESSAGE_FAULTS + TARGET_FAULTS + NODE_FAULTS


class Rig:
    def __init__(self, folder, seed, learns):
        self.rng, self.folder = np.random.default_rng(seed), folder
        changes = {'"shoulder_pan_joint" type="revolute"': '"shoulder_pan_joint" type="continuous"'}
        robot = write_urdf(folder, changes, "six_axis")
        # It starts at the seam of its first joint, and with its last beyond where plans may go.
        start = (np.pi - 1e-3, -1.0, 1.2, -1.0, 1.0, 6.28)
        self.settings = ReachSettings(
            robot=robot,
            rate=RATE,
            speed_scale=0.25,
            start=start,
            payload=0.5 * learns,
            feedforward="auto" if learns else "none",
            seed=seed,
        )
        self.arm = make_arm(self.settings)
        self.plant = make_plant(self.arm, self.settings)
        self.target = self.arm.tip_position(np.array(start))
        self.torque, self.clock_shift, self.held_back = np.zeros(6), 0.0, []
        self.fastest = 0.0
        self.start_planner()
        self.start_controller()

    def start_planner(self):
        self.planner, self.planner_reader = (
            make_planner(self.arm, self.settings),
            StateReader(self.arm),
        )

    def start_controller(self):
        load = str(self.folder) if (self.folder / "model.npz").exists() else ""
        self.model = make_learned_model(self.arm, dataclasses.replace(self.settings, load=load))
        self.controller_reader = StateReader(self.arm)

    def save(self):
        if (model := self.model.to_save()) is not None:
            save_model(self.folder / "model.npz", model)

    def messages(self, fault, step):
        state, names = self.plant.state, list(self.arm.joint_names)
        position, velocity = state.position.copy(), state.velocity.copy()
        position[0] = (position[0] + np.pi) % (2 * np.pi) - np.pi
        if fault == "paused clock":
            self.clock_shift -= 1 / RATE
        time = state.time + self.clock_shift
        if fault == "shuffled":
            order = self.rng.permutation(6)
            return [(time, [names[each] for each in order], position[order], velocity[order])]
        if fault == "30 Hz" and step % 7:
            return []
        if step % 2:
            time -= {"repeated stamps": 1 / RATE, "backward stamps": 3 / RATE}.get(fault, 0)
            position = {"NaN position": position * np.nan, "short": position[:4]}.get(
                fault, position
            )
        velocity = {"NaN velocity": velocity * np.nan, "empty velocity": []}.get(fault, velocity)
        self.held_back.append((time, names, position, velocity))
        if fault == "gripper apart":
            self.held_back.append((time + 1, ["finger"], [0.0], [0.0]))
        if fault == "burst" and step % 4:
            return []
        messages, self.held_back = self.held_back, []
        return messages

    def observation(self, fault):
        wrong = {
            "unreachable": 3 * self.target + 1,
            "NaN target": np.full(3, np.nan),
            "outlying target": self.rng.uniform(-9, 9, 3),
        }
        return self.rng.normal(wrong.get(fault, self.target), 0.002)

    def run(self, duration, fault=None):
        for step in range(round(duration * RATE)):
            for message in self.messages(fault, step):
                if fault != "controller killed":
                    self.control(message)
                if fault != "planner killed":
                    self.plan(message, step % 7 == 0 and fault != "sensor killed", fault)
            state = self.plant.step(self.torque)
            self.fastest = max(self.fastest, np.abs(state.velocity).max())

    def control(self, message):
        controller, reader = self.model.controller, self.controller_reader
        if (state := reader.read(*message)) is not None:
            controller.step(state)
            controller.digest()
        elif reader.refused:
            controller.miss(message[0], reader.problem)
        if controller.state is not None:
            self.torque = controller.command
        assert (np.abs(self.torque) <= self.arm.max_torque).all()  # false for NaN too

    def plan(self, message, observes, fault):
        if (state := self.planner_reader.read(*message)) is not None:
            self.planner.hear(self.model.controller.reference_status())
            if observes:
                self.planner.observe(state.time, self.observation(fault))
            if (trajectory := self.planner.plan(state)) is not None:
                assert (np.abs(trajectory.knots[:, 1]) <= self.arm.max_speed + 1e-6).all()
                with contextlib.suppress(InputError):  # the node logs a refusal, and carries on
                    self.model.controller.follow(trajectory)

    def refuse_model(self, fault):
        self.save()
        file, settings = self.folder / "model.npz", self.settings
        if fault == "truncated model":
            content = file.read_bytes()
            (file := self.folder / "cut.npz").write_bytes(
                content[: self.rng.integers(len(content))]
            )
        changes = {
            "other arm's model": {"robot": "seven_axis"},
            "other gravity": {"arm_compensates_gravity": True},
        }
        settings = dataclasses.replace(settings, load=str(file), **changes.get(fault, {}))
        with pytest.raises(InputError):
            make_learned_model(make_arm(settings), settings)

    def suffer(self, fault):
        if fault == "clock jump":
            self.clock_shift += self.rng.choice([-30.0, -0.5, 0.5, 30.0])
        if fault in NODE_FAULTS[2:]:
            self.refuse_model(fault)
        self.run(self.rng.uniform(0.02, 0.1 if fault == "controller killed" else 0.3), fault)
        if fault == "planner killed":
            self.start_planner()
        if fault == "controller killed":
            self.start_controller()

    def new_target(self):
        while not self.planner.scene.is_clear(
            pose := self.plant.state.position + self.rng.uniform(-0.5, 0.5, 6)
        ):
            pass
        self.target = self.arm.tip_position(np.clip(pose, self.arm.lower, self.arm.upper))


@pytest.mark.parametrize("seed", range(RUNS))
def test_the_arm_survives_fifty_faults_and_then_reaches_its_target(tmp_path, seed):
    """Half the runs learn a payload. The others have a real arm's default, which is not to."""
    learns = seed % RUNS < RUNS // 2
    rig, faults = Rig(tmp_path, seed, learns), FAULTS if learns else FAULTS[:-3]
    rig.run(0.5)
    rig.new_target()
    rig.run(2.0)
    for count, fault in enumerate(rig.rng.permutation(np.resize(faults, FAULTS_A_RUN))):
        if count % 6 == 0:
            rig.new_target()
            rig.save()
        rig.suffer(str(fault))
        rig.run(0.1)
        rig.model.controller.resume()  # states that are no data for long stop the arm
    for _ in range(15):
        rig.run(1.0)
        error = np.linalg.norm(rig.arm.tip_position(rig.plant.state.position) - rig.target)
        if error < 0.003 and np.abs(rig.plant.state.velocity).max() < 0.02:
            break
    assert error < 0.003, rig.planner.phase
    assert rig.fastest < 3.15  # the arm's rated speed
    if learns:
        assert all(np.isfinite(each).all() for each in load_model(tmp_path).arrays.values())
