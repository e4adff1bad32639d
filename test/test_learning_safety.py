"""What keeps a learner of feed-forward safe: bounds, pauses, rollback, and checks on a model."""

import numpy as np
import pytest
from small_track import SMALL, run_for, small_loop, trained
from support import arm_named, write_urdf

from arm_learning.control.learning import ilc
from arm_learning.control.learning.feedforward import FeedForward
from arm_learning.control.settings import ControllerSettings
from arm_learning.control.torque_controller import TorqueController
from arm_learning.experiments.parts import make_arm, make_learned_model
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.settings import InputError
from arm_learning.simulation.plant import Plant
from arm_learning.simulation.settings import PlantSettings
from arm_learning.storage import save_model


@pytest.fixture
def model_file(tmp_path):
    save_model(tmp_path / "model.npz", trained("auto").model.to_save())
    return str(tmp_path)


def test_a_diverging_learner_is_rolled_back_and_says_so(monkeypatch):
    loop = small_loop(feedforward="ilc")
    best = min(loop.run(7).errors)
    monkeypatch.setattr(ilc, "GAIN", -1.5)
    while not loop.record.learning.rollbacks:
        assert len(loop.run(len(loop.record.errors) + 1).errors) < 14
    assert "the error grew" in loop.record.learning.in_words()
    worst = loop.record.errors[-1]
    assert loop.run(len(loop.record.errors) + 1).errors[-1] < min(worst / 2, 6 * best)


class Pusher(FeedForward):
    """Pushes with whatever it is told to."""

    gives_torque, push = True, np.zeros(2)

    def torque(self, moment):
        return self.push

    def arrays(self):
        return {"push": self.push}

    def restore(self, arrays):
        self.push = arrays["push"]


def test_learned_torque_fades_in_is_bounded_and_goes_when_feedback_fights_it():
    arm = arm_named("planar2")
    controller = TorqueController(arm, ControllerSettings(kp=(500,)), Pusher)
    plant = Plant(arm, PlantSettings(rate=250), np.random.default_rng(0))
    controller.learning.restore({"push": np.array([1e6, 0.0])})
    pushes = []
    for _ in range(1200):
        plant.step(controller.step(plant.state))
        pushes.append(controller.learning.output.torque()[0])
        controller.digest()
    assert max(pushes) == pytest.approx(0.6 * 40) and pushes[-1] == 0
    assert np.abs(np.diff(pushes)).max() < 0.6 * 40 / 50
    assert "fighting" in controller.learning.rollback_reason


@pytest.mark.parametrize(
    ("values", "reason"),
    [({"friction": (0.5, 100), "kp": (500, 20)}, "blocked"), ({"payload": 80}, "torque limit")],
)
def test_nothing_is_learned_from_a_blocked_or_saturated_joint(values, reason):
    never_stops = {"max_force": 1e6, "max_following_error": 100}
    loop, reasons = small_loop(feedforward="ilc", ripple=0, **never_stops, **values), set()
    while len(loop.record.errors) < 2:
        loop.step()
        reasons.add(loop.controller.learning.paused)
    assert any(reason in each for each in reasons) and loop.model.to_save() is None


def test_an_interrupted_move_teaches_ilc_nothing_and_is_made_again():
    loop = small_loop(feedforward="ilc")
    while loop.controller.reference.move is None:
        loop.step()
    run_for(loop, 0.4)
    loop.controller.stop("asked")
    loop.controller.resume()
    run_for(loop, 1.0)
    assert loop.model.to_save() is None and not loop.record.errors
    assert loop.run(1).errors[0] == pytest.approx(trained("ilc").record.errors[0], rel=0.1)


class Integrator(Pusher):
    def observe(self, sample):
        self.push = self.push + 0.1 * sample.feedback
        yield


def test_learned_torque_that_pins_a_joint_to_its_stop_is_unlearned():
    arm = arm_named("planar2")
    controller = TorqueController(arm, ControllerSettings(kp=(20,)), Integrator)
    start = (0.0, arm.hard_upper[1] - 0.1)
    plant = Plant(arm, PlantSettings(rate=250, start=start), np.random.default_rng(0))
    controller.learning.restore({"push": np.array([0.0, 9.0])})
    pauses = set()
    for _ in range(1000):
        plant.step(controller.step(plant.state))
        controller.digest()
        pauses.add(controller.learning.paused)
    assert pauses == {"", "elbow is at its stop"}
    assert plant.state.position[1] == pytest.approx(start[1], abs=0.01)


def test_a_real_arm_learns_nothing_unless_asked():
    settings = ReachSettings(backend="external", arm_compensates_gravity=True)
    assert make_learned_model(make_arm(settings), settings).name == "none"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"robot": "six_axis"}, "another arm, 'planar2'"),
        ({"rotor_inertia": (0.3,)}, "differs in rotor_inertia"),
        ({"arm_compensates_gravity": True}, "arm_compensates_gravity:=false"),
        ({"feedforward": "cmac"}, "feedforward:=auto"),
        ({"kp": (100,)}, "kp:="),
        ({"backend": "external", "arm_compensates_gravity": False, "move": "a.csv"}, "simulation"),
    ],
)
def test_a_model_is_refused_where_it_would_be_wrong(model_file, values, message):
    settings = TrackSettings(**SMALL | values, load=model_file)
    with pytest.raises(InputError, match=message):
        make_learned_model(make_arm(settings), settings)


def test_a_model_is_refused_by_an_arm_of_the_same_name_with_another_shape(model_file, tmp_path):
    robot = write_urdf(tmp_path, {'xyz="0.5 0 0"': 'xyz="0.55 0 0"'})
    with pytest.raises(InputError, match="differs in geometry"):
        small_loop(robot=robot, load=model_file)


@pytest.mark.parametrize("name", ["parameters", "covariance", "ilc_tables", "ilc_moves"])
@pytest.mark.parametrize("damage", [lambda array: array * np.nan, lambda array: array[:-1]])
def test_a_damaged_model_is_refused(tmp_path, name, damage):
    model = trained("auto").model.to_save()
    model.arrays[name] = damage(model.arrays[name])
    save_model(tmp_path / "model.npz", model)
    with pytest.raises(InputError, match="damaged"):
        small_loop(load=str(tmp_path))
