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
from scipy.interpolate import CubicSpline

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
RUN_IN = 0.15  # [s] for which the node streams a hold before it activates that controller
# Each takes a message (stamp, names, positions, velocities), and the first of its run.
BAD_STATES = {
    "zeros": lambda now, first: (*now[:2], np.zeros(6), np.zeros(6)),
    "frozen": lambda now, first: (*now[:2], *first[2:]),
    "stray": lambda now, first: (*now[:2], now[2] + [0, 0.7, 0, 0, -2, 0], now[3]),
    "not finite": lambda now, first: (*now[:2], now[2] * np.nan, now[3]),
    "no velocity": lambda now, first: (*now[:3], []),
    "stamp stands": lambda now, first: (first[0], *now[1:]),
    "lost": lambda now, first: None,
}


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
        self._inactive_for, self._is_braked = 0.0, True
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

    @property
    def is_idle(self):
        """Whether a servo rests, and nobody has asked for more."""
        is_asked = (
            self.target is not None or self.planner.is_moving or self.controller.reference.moving
        )
        return (
            not is_asked
            and self.speed < 1e-3
            and self.playback.command.motion.end < self.plant.state.time
        )

    @property
    def servo_has_our_command(self):
        """And neither another client's, nor the hold with which it is activated."""
        ours = self._command
        return self.is_active and ours is not None and self.playback.command is ours

    def start_controller(self, **changes):
        """As after kill -9. The node's checks find nothing wrong."""
        self.model = make_learned_model(self.arm, dataclasses.replace(self.settings, **changes))
        self.controller, self._reader = self.model.controller, StateReader(self.arm)
        self.controller.await_link()
        self._procedure = self._connect()

    def start_planner(self):
        self.planner = make_planner(self.arm, self.settings)
        self._planner_reader = StateReader(self.arm)

    def resume(self):
        """As the service does, which also activates the arm's controller."""
        self.controller.resume()
        self._procedure = self._connect()

    def release(self):
        """As the service does. Raw torque is handed to a controller that holds the arm."""
        self.controller.release("asked")
        if self.output == "effort":
            self._procedure = self._hand_back()

    def _connect(self):
        controller = self.controller
        controller.set_heard(self.is_active)
        if not self.is_active:
            while not (controller.holds_the_arm and controller.is_resting):
                yield
            yield from range(round(RUN_IN / self.period))
            if controller.mode is not Mode.CONNECTING:
                return
            self.is_active = True
            controller.set_heard(True)
            if self.playback is not None:
                controller.renew()
        controller.connected()

    def _hand_back(self):
        while not self.controller.is_resting:
            yield
        yield from range(round(0.3 / self.period))
        self.is_active = False
        self.controller.set_heard(False)

    def spoil_states(self, kind, seconds):
        """Runs for that long, with each message as BAD_STATES makes it."""
        messages = []

        def garble(*message):
            messages.append(message)
            return BAD_STATES[kind](message, messages[0])

        self.garble = garble
        fastest = self.run(seconds)
        self.garble = None
        return fastest

    def deactivate_and_jog(self, way, duration):
        """As with a teach pendant. The arm's controller stays inactive."""
        self.is_active, self._procedure = False, iter(())
        start, steps = self.position, round(duration / self.period)
        for share in (1 - np.cos(np.linspace(0, np.pi, steps))) / 2:
            self.plant.engine.position[:] = start + share * way
            self.step()

    def send_shaking(self, joint, effort, duration):
        """A user's reference that swings one joint at `effort` times its acceleration limit."""
        offsets = np.linspace(0, duration, round(50 * duration) + 1)
        envelope = (
            np.sin(np.pi / 2 * np.minimum(np.minimum(offsets, duration - offsets) / 2, 1)) ** 2
        )
        shape = CubicSpline(offsets, envelope * np.sin(2 * np.pi * offsets), bc_type="clamped")
        swing = np.transpose([shape(offsets, order) for order in range(3)])
        swing[[0, -1]] = 0.0
        knots = np.array([at_rest(self.controller.reference.trajectory.goal)] * len(offsets))
        knots[:, :, joint] += swing * effort * self.arm.max_acceleration[joint] / (2 * np.pi) ** 2
        self.controller.follow(Trajectory(self.controller.reference.stamp, offsets, knots))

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

    def run_until_it_rests(self, longest):
        """Returns whether the tool has come to stay within 0.2 mm for 0.3 s."""
        for _ in range(round(longest / 0.3)):
            before = self.tool
            if self.run(0.3) < 0.01 and np.linalg.norm(self.tool - before) < 2e-4:
                return True
        return False

    def step(self):
        next(self._procedure, None)
        state = self.plant.state
        report = self.playback.report if self.playback and not self._is_braked else None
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
        self._is_braked = not (self.is_active and has_torque)
        if not self._is_braked:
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
            if self.stamps_show_it:
                controller.hear_age(age)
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
