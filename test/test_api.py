"""The root's public names and the registries, which all import their classes on first use."""

import subprocess
import sys
from pathlib import Path

import pytest

import arm_learning
from arm_learning.learners.learner import Learner
from arm_learning.learners.methods import METHODS, POLICIES, learner_type, policy_type
from arm_learning.learners.task import Task
from arm_learning.tasks.registry import TASKS, task_type


@pytest.mark.parametrize("name", arm_learning.__all__)
def test_a_public_name_exists_and_has_a_section_in_the_manual(name):
    assert getattr(arm_learning, name).__name__ == name
    assert name in dir(arm_learning)
    assert f"## `{name}`" in (Path(__file__).parents[1] / "docs/api.md").read_text()


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(arm_learning, "load_arms")


def test_the_root_and_the_registries_import_no_slow_library():
    code = "import sys, arm_learning.learners.methods, arm_learning.tasks.registry\n"
    code += "print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pinocchio", "gymnasium"} & set(modules)


def test_every_registry_entry_names_a_class_of_its_kind():
    assert all(issubclass(task_type(name), Task) for name in TASKS)
    assert all(issubclass(learner_type(name), Learner) for name in METHODS)
    assert all(policy_type(kind).kind == kind for kind in POLICIES)
