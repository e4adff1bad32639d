"""A Hypothesis state machine: whatever users, drivers and the world do, the arm does not lurch.

test_never_lurch.py runs a few sequences of it, and benchmarks/safety.py thousands.
"""

import contextlib

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from rude_arm import BAD_STATES, START, RudeArm

from arm_learning.control.authority import Mode
from arm_learning.settings import InputError

OUTPUTS = {"effort": "auto", "trajectory": "ilc", "trajectory_effort": "auto"}  # and its learner
RATED_SPEED = 3.15  # [rad/s]
STEP = 2e-3  # [rad] by which a command may move further in one cycle than in the last
WEIGHING, SAG = 1.0, 0.06  # [s] in which a new controller finds a payload, and [m] meanwhile
REBOUND = 0.15  # [s]
RESTING = 0.1  # [rad/s]
ways = st.tuples(*[st.integers(-5, 5)] * 6).map(lambda way: np.array(way) / 10)  # [rad]
moments = st.sampled_from([0.3, 0.02, 0.1, 0.6, 1.2])  # [s]


class NeverLurch(RuleBasedStateMachine):
    outputs = tuple(OUTPUTS)
    findings = None  # if it is a list, each sequence's first fault goes there, and is not raised
    rig, _has_failed = None, False

    @initialize(data=st.data(), learns=st.booleans(), geared=st.booleans(), seed=st.integers(0, 99))
    def start(self, data, learns, geared, seed):
        output = data.draw(st.sampled_from(self.outputs))
        payload = data.draw(st.sampled_from([0.0, 1.0]))
        world = {"geared": geared, "payload": payload, "creeps": False}
        feedforward = OUTPUTS[output] if learns else "none"
        self.rig = RudeArm(output, world=world, seed=seed, feedforward=feedforward)
        self._commands, self._learned, self._surprised = [], None, 0.0
        self._has_slab, self._touched = False, 0.0
        self.rig.watchers += [self._check_speed, self._check_command, self._check_learning]
        self._has_payload = output != "trajectory" and payload > 0
        self._carried_for = 0.0  # [s] by this controller
        self.rig.watchers.append(self._count_carrying)
        self.rig.run(WEIGHING)

    def _require(self, condition, fault):
        assert condition or self.findings is not None, fault
        if not condition and not self._has_failed:
            self._has_failed, rig = True, self.rig
            self.findings.append(f"{fault} ({rig.controller.mode.value}, {rig.lateness} s late)")

    @property
    def _knows_its_load(self):
        """A new controller can only find a payload by the arm's sagging under it."""
        return not self._has_payload or self._carried_for >= WEIGHING - 0.01

    def _count_carrying(self):
        self._carried_for += self.rig.period * self.rig.is_active

    def _check_speed(self):
        """It is not our doing if the slab knocks or rolls a light wrist, or if that falls under an
        unknown payload before late states can tell."""
        rig, now = self.rig, self.rig.plant.state.time
        if self._has_slab and rig.world.contact_force():
            self._touched = now
        may_fall = rig.lateness and not self._knows_its_load
        joints = slice(3 if may_fall or now - self._touched < REBOUND else None)
        speed = np.abs(rig.plant.state.velocity[joints]).max()
        self._require(speed < RATED_SPEED, "a joint passes its rated speed")

    def _check_command(self):
        """In effort mode the position is a spring's anchor, and may be put onto the arm. A command
        that crosses the report of a foreign goal or a new scaling cannot know of that."""
        rig = self.rig
        if rig.playback is None:
            return
        new = rig.playback.report.position if rig.is_active else rig.position
        is_news = rig.plant.state.time - self._surprised < rig.lateness + 3 * rig.period
        is_ours = rig.servo_has_our_command and not is_news
        self._commands = [*self._commands[-2:], new]
        if is_ours and len(self._commands) == 3:
            before, last, _ = self._commands
            stepped = np.abs(new - last) > np.abs(last - before) + STEP
            if rig.output == "trajectory_effort":
                seen = (rig.controller.state or rig.plant.state).position
                stepped &= np.abs(new - seen) > np.abs(last - seen) + STEP
            self._require(
                not stepped.any(), f"the position command steps by {abs(new - last).max():.4f}"
            )

    def _check_learning(self):
        controller = self.rig.controller
        if controller.mode is Mode.ACTIVE or not controller.learning.learns:
            self._learned = None
            return
        before, self._learned = self._learned, controller.learning.learner.arrays()
        for name in before or ():
            self._require(
                np.array_equal(before[name], self._learned[name]), "it learns outside active"
            )

    @rule(way=ways, seconds=moments)
    def show_target(self, way, seconds):
        self.rig.target = self.rig.arm.tip_position(START + way)
        self.rig.run(0.3 + seconds)

    @rule(seconds=moments)
    def hide_target(self, seconds):
        self.rig.target = None
        self.rig.run(seconds)

    @precondition(lambda self: self.rig.controller.state is not None)
    @rule(way=ways, effort=st.sampled_from([1.25, 0.3, 1.0, 3.0]), seconds=moments)
    def send_reference(self, way, effort, seconds):
        """A quintic that takes this share of the acceleration limit."""
        arm = self.rig.arm
        duration = np.sqrt(5.77 * np.max(np.abs(way) / arm.max_acceleration) / effort)
        with contextlib.suppress(InputError):
            self.rig.send_reference(way, max(duration, 0.05))
        self.rig.run(seconds)

    @precondition(lambda self: self.rig.controller.state is not None)
    @rule(joint=st.integers(0, 5), seconds=moments)
    def send_shaking_reference(self, joint, seconds):
        with contextlib.suppress(InputError):
            self.rig.send_shaking(joint, effort=1.25, duration=8.0)
        self.rig.run(1.6 + seconds)

    @rule()
    def stop(self):
        rig = self.rig
        try:
            rig.controller.stop("asked")
        except InputError:
            assert rig.controller.mode is Mode.RELEASED
            return
        settling = 0.2 if self._knows_its_load else WEIGHING
        rig.run(np.max(rig.arm.max_speed / rig.arm.max_acceleration) + settling)
        if rig.controller.mode is Mode.STOPPED:  # and not left to another client meanwhile
            self._require(rig.run(0.2) < RESTING, "stop does not bring rest")

    @rule(seconds=moments)
    def release(self, seconds):
        self.rig.release()
        self.rig.run(seconds)

    @precondition(lambda self: self.rig.controller.mode in (Mode.STOPPED, Mode.RELEASED))
    @rule()
    def resume_alone(self):
        rig = self.rig
        rig.target = None
        rig.run(0.5)
        rests = rig.run_until_it_rests(2.0)
        before, furthest, most = rig.tool, 0.0, 0.002 if self._knows_its_load else SAG
        rig.resume()
        for _ in range(20):
            rig.run(0.06)
            furthest = max(furthest, np.linalg.norm(rig.tool - before))
        self._require(furthest < most or not rests, f"resume moves the tool by {furthest:.4f} m")

    @precondition(lambda self: self.rig.controller.mode in (Mode.STOPPED, Mode.RELEASED))
    @rule(seconds=moments)
    def resume_at_once(self, seconds):
        with contextlib.suppress(InputError):
            self.rig.resume()
        self.rig.run(seconds)

    @rule(kind=st.sampled_from(list(BAD_STATES)), seconds=st.sampled_from([0.004, 0.04, 0.2]))
    def spoil_states(self, kind, seconds):
        rig, before = self.rig, self.rig.position
        is_idle = rig.output == "trajectory" and rig.is_idle
        rig.spoil_states(kind, seconds)
        rig.run(0.3)
        self._require(
            not is_idle or np.abs(rig.position - before).max() < STEP, "bad states move the arm"
        )

    @precondition(lambda self: self.rig.playback is not None and self.rig.is_active)
    @rule(way=ways, share=st.sampled_from([1.0, 0.08]), seconds=moments)
    def send_foreign_goal(self, way, share, seconds):
        self.rig.send_foreign_goal(share * way, 1.0)
        self._surprised = self.rig.plant.state.time
        self.rig.run(seconds)

    @precondition(lambda self: not self._has_slab)
    @rule(way=ways, share=st.sampled_from([0.5, 0.08, 0.0]))
    def deactivate_and_jog(self, way, share):
        self.rig.deactivate_and_jog(share * way, 0.6)

    @precondition(lambda self: self.rig.output != "trajectory" and not self._has_slab)
    @rule(normal=st.sampled_from([(0, 0, 1), (0, 0, -1), (0, 1, 0)]), seconds=moments)
    def reach_behind_a_slab(self, normal, seconds):
        rig, normal = self.rig, np.array(normal, dtype=float)
        self._has_slab = rig.world.place_slab(rig.tool - 0.15 * normal, normal)
        rig.target = rig.tool - 0.25 * normal
        rig.run(1.0 + seconds)

    @precondition(lambda self: self._has_slab)
    @rule(seconds=moments)
    def remove_the_slab(self, seconds):
        self.rig.world.remove_slab()
        self._has_slab = False
        self.rig.run(seconds)

    @rule(lateness=st.sampled_from([0.02, 0.0, 0.008, 0.04]), seconds=moments)
    def delay_states(self, lateness, seconds):
        self.rig.lateness = lateness
        self.rig.run(seconds)

    @precondition(lambda self: self.rig.output == "trajectory")
    @rule(scaling=st.sampled_from([0.5, 0.8, 1.0]), seconds=moments)
    def scale_speed(self, scaling, seconds):
        self.rig.playback.scaling, self._surprised = scaling, self.rig.plant.state.time
        self.rig.run(seconds)

    @rule(seconds=moments)
    def restart_controller(self, seconds):
        self.rig.start_controller()
        self._learned, self._carried_for = None, 0.0
        self.rig.run(seconds)

    @rule(seconds=moments)
    def restart_planner(self, seconds):
        self.rig.start_planner()
        self.rig.run(seconds)


def run_sequences(count, outputs=tuple(OUTPUTS), findings=None):
    """Raises AssertionError at the first that lurches, unless given a list of `findings`."""
    options = settings(
        max_examples=count,
        stateful_step_count=10,
        deadline=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    machine = type("NeverLurch", (NeverLurch,), {"outputs": outputs, "findings": findings})
    run_state_machine_as_test(machine, settings=options)
