"""Turning `robot:=robot_description` into a file, which every part can then read."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from arm_learning.arm.settings import ArmSettings
from arm_learning.runtime.settings import DESCRIPTION_TOPIC, RunSettings

S = TypeVar("S", bound=RunSettings)
Fetch = Callable[[RunSettings], str]


def is_on_topic(settings: RunSettings) -> bool:
    """Whether the arm's description must be read from the topic. Only a real arm has it there."""
    if settings.simulated or not isinstance(settings, ArmSettings):
        return False
    return settings.robot == DESCRIPTION_TOPIC


@contextlib.contextmanager
def described(settings: S, fetch: Fetch) -> Iterator[S]:
    """The same settings, with a file in place of the topic for as long as this lasts."""
    if not is_on_topic(settings):
        yield settings
        return
    with tempfile.TemporaryDirectory(prefix="arm_learning_") as folder:
        file = Path(folder, f"{DESCRIPTION_TOPIC}.urdf")
        file.write_text(fetch(settings), encoding="utf-8")
        yield dataclasses.replace(settings, robot=str(file))  # type: ignore[call-arg]
