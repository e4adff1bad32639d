"""The GPTD planner's policy: from `load`, else from the cache, else trained now on Reach-v0."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

import arm_learning
from arm_learning.arm.model import Arm
from arm_learning.arm.settings import ArmSettings
from arm_learning.experiments.reach.policy_source import planner_file
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.experiments.training.plan import Plan, make_plan
from arm_learning.experiments.training.policy_file import KIND, restored_policy, saved_policy
from arm_learning.experiments.training.trainer import Trainer
from arm_learning.learners.gptd.value_gradient import GoalPolicy
from arm_learning.planning.gptd import ActorSearch
from arm_learning.settings import InputError, declarations
from arm_learning.storage import SavedModel, intact, load_model, save_model
from arm_learning.tasks.reach.task import Reach

TASK = "Reach-v0"
SAME_ARM = 1e-6  # [m or rad] by which two descriptions of one arm may differ

Watcher = Callable[[float, str], None]
"""Hears the share of training that is done, and a line about it. It may raise, to end training."""


def actor_search(arm: Arm, settings: ReachSettings, rng: np.random.Generator) -> ActorSearch:
    """The search of `planner:=gptd`, as `SEARCHES` calls it."""
    return search_with(arm, find_policy(settings), rng)


def search_with(arm: Arm, policy: GoalPolicy, rng: np.random.Generator) -> ActorSearch:
    """A search that follows this policy of Reach-v0."""
    task = policy.task
    assert isinstance(task, Reach)

    def actor(q: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return task.moved(q, policy.actions(np.concatenate([q, targets], axis=1)))

    actor(arm.home[None], np.zeros((1, 3)))  # Numba loads now, and not with the first target
    return ActorSearch(arm, actor, task.views.size, rng)


def find_policy(settings: ReachSettings, watch: Watcher = lambda share, line: None) -> GoalPolicy:
    """The policy for this arm. Training it takes some tens of seconds, and `watch` hears how it
    goes. Raises InputError if `load` holds one that does not fit.
    """
    plan = _training_plan(settings)
    task = _task(plan)
    if file := planner_file(settings.load):
        return _read(file, task)
    cached = _cache_file(plan, task)
    with contextlib.suppress(InputError):  # absent or damaged
        return _read(cached, task)
    policy = _train(plan, watch)
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        save_policy(cached, policy)
    except OSError as error:
        watch(1.0, f"the policy could not be cached: {error}")
    return policy


def save_policy(file: Path, policy: GoalPolicy) -> None:
    """Write the policy as a model file that `load` takes."""
    save_model(file, saved_policy(policy, TASK))


def check_policy(file: Path, settings: ReachSettings) -> None:
    """Refuse a file whose policy cannot drive this run's planner."""
    _read(file, _task(_training_plan(settings)))


def _training_plan(settings: ArmSettings) -> Plan:
    """The run's seed is left out: one policy an arm serves all runs."""
    return make_plan(TASK, {name: getattr(settings, name) for name in declarations(ArmSettings)})


def _task(plan: Plan) -> Reach:
    task = plan.new_task()
    assert isinstance(task, Reach)
    return task


def _train(plan: Plan, watch: Watcher) -> GoalPolicy:
    watch(0.0, "no policy is cached for this arm")
    trainer = Trainer(plan)
    for _, snapshot in trainer.snapshots():
        watch(snapshot.steps / trainer.learner.budget, f"success {snapshot.score.success_rate:.1%}")
    assert trainer.best is not None and isinstance(trainer.best[0], GoalPolicy)
    return trainer.best[0]


def _cache_file(plan: Plan, task: Reach) -> Path:
    """Named for all that the policy depends on. Masses, meshes and file names are not among it."""
    values = plan.settings.to_values()
    learning = {name: values[name] for name in values if name not in declarations(ArmSettings)}
    geometry = (task.signature.round(9) + 0.0).tolist()  # the sum turns -0.0 into 0.0
    key = json.dumps([arm_learning.__version__, GoalPolicy.kind, learning, geometry])
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "arm_learning")
    return folder / f"planner-{hashlib.sha256(key.encode()).hexdigest()[:20]}.npz"


def _read(file: Path, task: Reach) -> GoalPolicy:
    saved = load_model(file, KIND)
    _require_fit(file, saved, task)
    policy = restored_policy(saved, file, task)
    assert isinstance(policy, GoalPolicy)
    return policy


def _require_fit(file: Path, saved: SavedModel, task: Reach) -> None:
    with intact(file):
        trained_on, kind = saved.metadata["task"], saved.metadata["policy"]["kind"]
        name, fixed_target = trained_on["name"], trained_on["settings"].get("target")
    if (name, kind) != (TASK, GoalPolicy.kind):
        raise InputError(
            f"load: the planner needs a policy that value_gradient learned on {TASK}, but {file} "
            f"holds one of kind {kind} for {name}"
        )
    if fixed_target:
        raise InputError(f"load: {file} was trained on one target; the planner needs any")
    with intact(file):
        signature, robot = saved.arrays["policy.signature"], trained_on["settings"]["robot"]
        same = signature.shape == task.signature.shape and np.allclose(
            signature, task.signature, rtol=0, atol=SAME_ARM
        )
    if not same:
        raise InputError(
            f"load: {file} was trained for another arm ({robot}): its joints, limits or tool point "
            f"differ from those of {task.settings.robot}"
        )
