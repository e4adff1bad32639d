import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BUNDLED, MujocoArm, arm_named, arm_values, continuous_arm, resting

from arm_learning.arm.model import load_arm
from arm_learning.arm.settings import ArmSettings
from arm_learning.arm.smoothing import Smoother
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.control.settings import ControllerSettings
from arm_learning.control.splicing import limit_violation
from arm_learning.control.torque_controller import TorqueController
from arm_learning.settings import InputError
from arm_learning.simulation.plant import Plant
from arm_learning.simulation.settings import PlantSettings


class Rig:
    """A controller on the builtin plant, 0.2 s after it started."""

    def __init__(self, arm, **plant):
        self.arm, self.controller = arm, TorqueController(arm, ControllerSettings())
        self.plant = Plant(arm, PlantSettings(**plant), np.random.default_rng(0))
        self.reference = self.controller.reference
        self.run(0.2)

    def move(self, way):
        state = self.plant.state
        return Smoother(self.arm, state.time, state.position).move_to(
            state.position + way, state.time
        )

    def run(self, duration, restamp=lambda time: time):
        """Positions and velocities, each (steps, n_joints)."""
        states = []
        for _ in range(round(duration / self.plant.period)):
            state = self.plant.state
            states.append(
                self.plant.step(self.controller.step(state._replace(time=restamp(state.time))))
            )
        return np.array([each.position for each in states]), np.array(
            [each.velocity for each in states]
        )


@pytest.mark.parametrize("name", ["six_axis", "seven_axis", "panda_erd", "iiwa14_drake"])
def test_it_holds_a_mujoco_arm_from_its_first_command(name):
    arm, other = arm_named(name), MujocoArm(arm_values(name)["robot"])
    controller, columns = (
        TorqueController(arm, ControllerSettings()),
        other.columns(arm.joint_names),
    )
    other.place(arm.joint_names, arm.home)
    for step in range(100):
        state = ArmState(0.002 * step, other.data.qpos[columns], other.data.qvel[columns])
        other.step(arm.joint_names, controller.step(state))
        assert np.abs(state.position - arm.home).max() < 1e-3


@pytest.mark.parametrize("name", [*BUNDLED, "xacro_ur5e", "so101", "iiwa14_drake"])
@pytest.mark.parametrize(("rate", "tolerance"), [(30, 0.2), (100, 0.06), (1000, 0.01)])
def test_automatic_gains_suit_any_arm_and_rate_despite_a_delay(name, rate, tolerance):
    arm = load_arm(ArmSettings(**arm_values(name)), speed_scale=min(1, rate / 200))
    rig = Rig(arm, rate=rate, delay=1)
    rig.run(10 / rate)
    move = rig.move(-0.5)
    rig.reference.follow(move)
    positions, _ = rig.run(move.offsets[-1] + max(150 / rate, 0.5))
    if (name, rate) == ("so101", 30):  # so small an arm swings faster than such a loop responds
        tolerance = 0.4
    assert positions.min(axis=0) == pytest.approx(move.goal, abs=tolerance)
    assert positions[-1] == pytest.approx(move.goal, abs=5e-3)


def test_an_arm_that_adds_gravity_itself_gets_none_from_us():
    arm = arm_named("six_axis")
    controller = TorqueController(arm, ControllerSettings(arm_compensates_gravity=True))
    np.testing.assert_allclose(controller.step(resting(1.0, arm.home)), 0, atol=1e-12)


def test_given_gains_replace_the_automatic_ones():
    controller = TorqueController(arm_named("planar2"), ControllerSettings(kp=(100, 50), kd=(3,)))
    controller.step(resting(1.0, [0, 1]))
    torque = controller.step(ArmState(1.002, np.array([0.01, 1.02]), np.array([0.1, 0.0])))
    np.testing.assert_allclose(torque, [-1.3, -1.0])


readings = st.one_of(st.floats(-4, 4), st.floats(allow_nan=True, allow_infinity=True))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(-1, 1), st.lists(readings, min_size=4, max_size=4)), max_size=12)
)
def test_no_state_gives_a_torque_that_is_not_finite_or_beyond_its_limits(states):
    arm = arm_named("planar2")
    controller, time = TorqueController(arm, ControllerSettings(max_torque_rate=(50,))), 10.0
    last = controller.step(resting(time, arm.home))
    for elapsed, values in states:
        time += elapsed
        torque = controller.step(ArmState(time, np.array(values[:2]), np.array(values[2:])))
        assert (np.abs(torque) <= arm.max_torque).all()
        assert (np.abs(torque - last) <= 50 * controller.reference.period + 1e-9).all()
        last = torque


@pytest.mark.parametrize("lateness", [0.05, 0.3, 0.9])
def test_a_late_trajectory_is_joined_without_a_jump(lateness):
    rig = Rig(arm_named("six_axis"))
    move = rig.move(0.6)
    rig.run(lateness)
    rig.reference.follow(move)
    positions, velocities = rig.run(3.0)
    assert (np.abs(np.diff(velocities, axis=0)) / 0.002 < 1.4 * rig.arm.max_acceleration).all()
    assert positions[-1] == pytest.approx(move.goal, abs=1e-4)


def test_a_single_point_is_led_up_to_and_an_impossible_one_is_refused():
    rig = Rig(arm_named("planar2"))
    now, goal = rig.reference.time, rig.arm.home + 0.5
    for start, offset, position, message in (
        (now, 0.1, goal, "shoulder would break its (speed|acceleration) limit"),
        (now, 9.0, goal + 3, "shoulder would break its position limit"),
        (1.8e9, 1.0, goal, "the arm's clock reads"),
    ):
        with pytest.raises(InputError, match=message):
            rig.reference.follow(Trajectory.from_points(start, np.array([offset]), position[None]))
    rig.reference.follow(Trajectory.from_points(now, np.array([1.0]), goal[None]))
    assert rig.run(0.5)[0][-1] == pytest.approx(goal - 0.25, abs=0.01)


def test_a_reference_that_counts_turns_from_elsewhere_does_not_spin_the_joint(tmp_path):
    rig = Rig(continuous_arm(tmp_path))
    rig.reference.follow(Trajectory.holding(rig.reference.time, rig.arm.home - 2 * np.pi))
    assert np.abs(rig.run(0.5)[0] - rig.arm.home).max() < 1e-6


@pytest.mark.parametrize("after", [0.1, 0.5, 1.1])
def test_a_stop_keeps_to_the_path_and_the_limits(after):
    rig = Rig(arm_named("planar2"))
    move = rig.move(np.array([-2.4, 1.2]))
    rig.reference.follow(move)
    rig.run(after)
    rig.controller.stop("asked")
    assert not limit_violation(rig.arm, rig.reference.trajectory, 1.01, 1.1)
    positions, velocities = rig.run(0.8)
    way = positions - rig.arm.home
    np.testing.assert_allclose(way[:, 0], -2 * way[:, 1], atol=2e-3)
    assert np.abs(velocities[-1]).max() < 1e-3
    with pytest.raises(InputError, match="stopped"):
        rig.controller.follow(move)


@pytest.mark.parametrize(
    "restamp",
    [lambda t: 1.6, lambda t: t - 0.05, lambda t: t - 100, lambda t: t + 100],
    ids=["paused", "a little back", "far back", "far ahead"],
)
def test_a_clock_fault_in_mid_move_ends_in_a_hold(restamp):
    rig = Rig(arm_named("six_axis"))
    move = rig.move(np.array([3.0, 0, 0, 0, 0, 0]))
    rig.reference.follow(move)
    rig.run(0.4)
    positions, velocities = rig.run(1.5, restamp)
    assert rig.reference.clock_faults >= 1
    assert np.abs(velocities).max() < 1.05 * rig.arm.max_speed[0]
    assert np.abs(velocities[-1]).max() < 1e-3 and positions[-1, 0] < move.goal[0] - 0.5
