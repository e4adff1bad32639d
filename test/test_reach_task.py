"""Reach-v0, the batched kinematics under it, and the critic that is differentiated through it."""

from pathlib import Path

import numpy as np
import pytest
from support import BUNDLED, arm_named, arm_values, write_urdf

import arm_learning
from arm_learning.arm.kinematics import BatchKinematics
from arm_learning.experiments.training.checkpoint import make_trainer, save_checkpoint
from arm_learning.learners.episodes import Episode
from arm_learning.learners.gptd.goal_critic import GoalCritic
from arm_learning.learners.methods import ValueGradientSettings
from arm_learning.settings import InputError
from arm_learning.tasks.registry import make_task

ARMS = [*BUNDLED, "xacro_scara", "kinova_gen3_2f85"]  # with sliding and continuous joints


@pytest.mark.parametrize("name", ARMS)
def test_batched_kinematics_equal_pinocchios(name):
    arm, rng = arm_named(name), np.random.default_rng(0)
    poses = np.array([arm.random_configuration(rng) for _ in range(20)])
    for pose, tip, columns in zip(poses, *BatchKinematics(arm)(poses), strict=True):
        np.testing.assert_allclose(tip, arm.tip_position(pose), atol=1e-12)
        np.testing.assert_allclose(columns.T, arm.tip_jacobian(pose), atol=1e-12)


@pytest.mark.parametrize("name", ARMS)
def test_a_step_keeps_to_the_limits_of_speed_and_position(name):
    task, rng = make_task("Reach-v0", arm_values(name)), np.random.default_rng(0)
    before, arm = task.start(200, rng), task.arm
    after = task.step(before, rng.normal(0, 5, (200, arm.n_joints))).observations
    assert (np.abs(after - before)[:, :-3] <= arm.max_speed * task.step_duration + 1e-12).all()
    assert ((arm.lower <= after[:, :-3]) & (after[:, :-3] <= arm.upper)).all()
    assert np.array_equal(after[:, -3:], before[:, -3:])


def test_reward_and_goal_are_settings():
    tip = arm_named("planar2").tip_position(np.array([0.5, 1.0]))
    goal = {"robot": "planar2", "target": np.add(tip, [0.01, 0, 0]).tolist()}

    def outcome(**values):
        task = make_task("Reach-v0", goal | values)
        observations = task.start(1, np.random.default_rng(0))
        observations[0, :2] = 0.5, 1.0
        step = task.step(observations, np.zeros((1, 2)))
        return step.rewards[0], step.terminated[0]

    assert outcome(time_cost=1) == (-1.0, False)
    assert outcome(time_cost=1, goal_radius=0.011) == (-1.0, True)
    assert outcome(time_cost=0, reward="distance")[0] == pytest.approx(-0.01 / 0.9, rel=0.05)
    assert outcome()[0] == pytest.approx(-0.2 - 0.8 * np.log(1 + 5 / 0.9) / np.log(501), rel=0.02)


@pytest.mark.parametrize("reward", ["log_distance", "distance"])
@pytest.mark.parametrize("name", ["six_axis", "xacro_scara"])
def test_action_slopes_equal_finite_differences_of_reward_plus_value(name, reward):
    learner = make_trainer("Reach-v0", arm_values(name) | {"reward": reward, "batch": 8}).learner
    learner.learn(1000)
    task, gp, rng = learner.task, learner.critic.gp, np.random.default_rng(0)
    observations = task.start(30, rng)
    observations[:, :-3] = task.arm.home + task.views.steps * task.actions.sample(30, rng) / 4
    actions = task.actions.sample(30, rng) / 4

    def worth(actions):
        step = task.step(observations, actions)
        return step.rewards + gp.discount * gp.mean(task.critic_view(step.observations))

    nudges = 1e-3 * np.eye(task.arm.n_joints)
    expected = np.transpose([(worth(actions + h) - worth(actions - h)) / 2e-3 for h in nudges])
    slopes = task.action_slopes(observations, actions, learner.critic.slopes)
    np.testing.assert_allclose(slopes, expected, rtol=1e-3, atol=2e-3)


def test_the_critic_is_a_dense_gp_on_returns_with_time_outs_charged_for_ever():
    rng, settings = np.random.default_rng(0), ValueGradientSettings(discount=0.5, novelty=1e-8)
    states, rewards = rng.uniform(0.2, 1, (2, 3, 4)), np.array([[-1.0, -2.0], [-3.0, -4.0]])
    critic = GoalCritic(settings, inputs=4)
    episodes = [Episode(states[i], np.zeros(2), rewards[i], terminated=not i) for i in range(2)]
    critic.absorb(episodes, lambda observations: observations, 2, rng)

    x, returns = states[:, :2].reshape(4, 4), np.array([-2.0, -2.0, -7.0, -8.0])
    scaled = x * [3, 1, 1, 1] / (2 * settings.length_scale)
    gaussian = np.exp(-0.5 * ((scaled[:, None] - scaled) ** 2).sum(axis=2))
    gram, prior = settings.variance * np.outer(x[:, 0], x[:, 0]) * gaussian, -15 * x[:, 0]
    noisy = gram + settings.noise_std**2 * np.eye(4)
    expected = prior + gram @ np.linalg.solve(noisy, returns - prior)
    np.testing.assert_allclose(critic.gp.mean(x), expected, atol=1e-6)
    assert critic.gp.mean([0.0, 0.5, 0.5, 0.5]) == 0


def test_what_cannot_be_learned_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs a differentiable task"):
        make_trainer("OctopusTip-v0", {"method": "value_gradient"})
    with pytest.raises(InputError, match=r"target must be \[x, y, z\]"):
        make_task("Reach-v0", {"target": "1, 2"})
    along_the_links = write_urdf(tmp_path, {'<axis xyz="0 0 1"/>': '<axis xyz="1 0 0"/>'})
    with pytest.raises(InputError, match="no joint moves"):
        make_task("Reach-v0", {"robot": along_the_links})


@pytest.mark.parametrize("name", ["own", "xacro_scara", "kinova_gen3_2f85"])
def test_a_saved_policy_acts_without_the_files_that_described_its_arm(name, tmp_path):
    limits = tmp_path / "limits.yaml"
    values = {"robot": write_urdf(tmp_path, {})} if name == "own" else arm_values(name)
    joint = make_task("Reach-v0", values).arm.joint_names[1]
    limits.write_text(f"joint_limits: {{{joint}: {{max_velocity: 0.3}}}}")
    brief = {"joint_limits": str(limits), "steps": 3000, "pool": 2, "tool_offset": [0.02, 0, 0]}
    trainer = make_trainer("Reach-v0", values | brief)
    list(trainer.snapshots())
    trainer.best = trainer.learner.policy(), trainer.history[-1]
    save_checkpoint(tmp_path, trainer)
    limits.unlink()
    if name == "own":
        Path(values["robot"]).unlink()
    loaded, observations = (
        arm_learning.load(tmp_path),
        trainer.scoring_task.start(20, trainer.learner.rng),
    )
    np.testing.assert_allclose(loaded.task.signature, trainer.scoring_task.signature, atol=1e-12)
    expected = trainer.best[0].act(observations)
    assert expected.any()
    np.testing.assert_allclose(loaded.act(observations), expected, atol=1e-6)
