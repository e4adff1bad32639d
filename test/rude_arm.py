"""The planner and the controller before an arm that behaves as real ones do.

It moves on whether or not we answer. Its states are messages, which can be late, frozen or stray.
Its servo takes anyone's trajectory, and its controller can be deactivated. Under torque it is
MuJoCo's, with gears, masses, a payload and a slab that nobody has told us of.
"""

import collections
import contextlib
import dataclasses

import numpy as np
from mujoco_world import MujocoWorld

from arm_learning.arm.command import Command
from arm_learning.arm.state import StateReader
from arm_learning.arm.trajectory import Trajectory, at_rest
from arm_learning.control.authority import Mode
from arm_learning.experiments.parts import make_arm, make_learned_model, make_plant
from arm_learning.experiments.reach.scenario import make_planner
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.settings import InputError

START = (0.0, -1.2, 1.4, -1.5, -1.2, 0.0)
SERVO_GAINS = {"kp": (2000, 2000, 1000, 200, 200, 100), "kd": (120, 120, 60, 8, 8, 5)}
CAMERA_RATE = 30.0  # [Hz]
NOTICE = 0.3  # [s] that the node's watch takes to see that its controller is inactive


class RudeArm:
    """`values` are settings, over a real arm's defaults; `world` is what MujocoWorld takes."""

    def __init__(self, output="effort", rate=250, start=START, world=None, seed=0, **values):
        self.lateness = values.pop("lateness", 0.0)  # [s] of the states
        self.stamps_show_it = values.pop("stamps_show_it", True)
        values |= {"output": output, "arm_compensates_gravity": False, "seed": seed}
        if output == "trajectory_effort":  # the servo's own gains, which suit a geared arm
            values, world = values | SERVO_GAINS, (world or {}) | {"geared": True}
        self.settings = ReachSettings(backend="external", **values)
        self.output, self.arm = output, make_arm(self.settings)
        simulated = dataclasses.replace(self.settings, backend="builtin", rate=rate, start=start)
        self.plant = make_plant(self.arm, simulated)
        self.period, self.rng = self.plant.period, np.random.default_rng(seed)
        if output != "trajectory":
            step = self.period / np.ceil(self.period / 0.002 - 1e-9)
            self.plant.engine = self.world = MujocoWorld(start, step, **world or {})
        self.playback = getattr(self.plant, "playback", None)
        self.reports = self.playback is not None  # whether the servo's reports reach us
        self.garble = None  # changes a message (stamp, names, positions, velocities), or drops it
        self.target, self.noise = None, 0.002  # [m]
        self.is_active = True  # the arm's controller; otherwise brakes hold the arm
        self.watchers = []  # called after each step
        self._in_flight, self._command, self._next_frame = collections.deque(), None, 0.0
        self._inactive_for = 0.0
        self.start_controller()
        self.start_planner()
        self.run_until(lambda: self.controller.mode is Mode.ACTIVE, 5.0)

    @property
    def position(self):
        return self.plant.state.position

    @property
    def tool(self):
        return self.arm.tip_position(self.position)

    @property
    def speed(self):
        return np.abs(self.plant.state.velocity).max()

    def start_controller(self, **changes):
        """As after kill -9. The node's checks find nothing wrong."""
        self.model = make_learned_model(self.arm, dataclasses.replace(self.settings, **changes))
        self.controller, self._reader = self.model.controller, StateReader(self.arm)
        self.controller.await_link()
        self.controller.connected()

    def start_planner(self):
        self.planner = make_planner(self.arm, self.settings)
        self._planner_reader = StateReader(self.arm)

    def resume(self):
        """As the service does, which also activates the arm's controller."""
        self.controller.resume()
        if not self.is_active:
            self.is_active = True
            if self.playback is not None:
                self.playback.hold(self.plant.state)
        self.controller.set_heard(True)
        self.controller.connected()

    def send_reference(self, way, duration):
        """A user's own move, from the controller's present goal. Raises InputError if refused."""
        goal = self.controller.reference.trajectory.goal + way
        stamp = self.controller.reference.stamp
        self.controller.follow(Trajectory(stamp, np.array([duration]), at_rest(goal)[None]))

    def send_foreign_goal(self, way, duration):
        """Another client's action goal, which the servo leads up to from where the arm is."""
        knots = np.array([at_rest(self.position), at_rest(self.position + way)])
        goal = Trajectory(self.plant.state.time + 1e-4, np.array([0.0, duration]), knots)
        self.playback.receive(Command(goal))

    def run(self, seconds):
        """Returns the highest joint speed [rad/s]."""
        fastest = 0.0
        for _ in range(round(seconds / self.period)):
            self.step()
            fastest = max(fastest, self.speed)
        return fastest

    def run_until(self, condition, longest):
        """Returns whether it came true within `longest` [s]."""
        for _ in range(round(longest / self.period)):
            if condition():
                return True
            self.step()
        return False

    def step(self):
        state = self.plant.state
        report = getattr(self.playback, "report", None) if self.is_active else None
        self._in_flight.append((state, report))
        while self._in_flight and state.time - self._in_flight[0][0].time >= self.lateness - 1e-9:
            self._deliver(*self._in_flight.popleft())
        self._inactive_for = 0.0 if self.is_active else self._inactive_for + self.period
        if self._inactive_for > NOTICE and self.controller.heard:
            self.controller.disturbed("its controller is no longer active")
            self.controller.set_heard(False)
        if self.controller.state is not None:
            self._command = self.controller.command
        self._move_the_arm()
        for watcher in self.watchers:
            watcher()

    def _move_the_arm(self):
        has_torque = self._command is not None or self.output == "trajectory"
        if self.is_active and has_torque:
            self.plant.step(self._command)
            return
        if self.playback is not None:  # an inactive controller discards what it is sent
            self.playback.receive_once(self._command)
            self.playback.hold(self.plant.state)
        self.plant.step_braked()

    def _deliver(self, state, report):
        age = self.plant.state.time - state.time
        message = state.time, self.arm.joint_names, state.position, state.velocity
        if self.garble is not None and (message := self.garble(*message)) is None:
            return
        controller = self.controller
        if (heard := self._reader.read(*message)) is not None:
            if report is not None and self.reports:
                controller.hear_servo(report)
            if self.output == "effort" and self.stamps_show_it:
                controller.delay_meter.hear_age(age)
            controller.step(heard)
            controller.digest()
        elif self._reader.refused:
            controller.miss(message[0], self._reader.problem)
        if self.planner is not None and (heard := self._planner_reader.read(*message)) is not None:
            self._plan(heard)

    def _plan(self, state):
        self.planner.hear(self.controller.reference_status())
        if self.target is not None and self.plant.state.time >= self._next_frame:
            self._next_frame = max(self._next_frame, self.plant.state.time - 0.01) + 1 / CAMERA_RATE
            self.planner.observe(state.time, self.rng.normal(self.target, self.noise))
        if (trajectory := self.planner.plan(state)) is not None:
            with contextlib.suppress(InputError):
                self.controller.follow(trajectory)
