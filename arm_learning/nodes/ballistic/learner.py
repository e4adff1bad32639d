"""The one node of `ballistic`: it runs the trials, shows them, and writes the run folder."""

import contextlib
import time
from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.experiments.ballistic.practice import Practice, Trial
from arm_learning.experiments.ballistic.settings import BallisticSettings
from arm_learning.learners.som import lattice_edges
from arm_learning.nodes.common import markers
from arm_learning.nodes.common.base import TICK, ScenarioNode
from arm_learning.nodes.common.messages import doubles, to_stamp
from arm_learning.progress import Progress
from arm_learning.runtime.programs import DONE

TRIAL_TIME = 0.01  # [s] that a trial stands for, on /clock and for `speed`
SAVE_PERIOD = 10.0  # [s]: at most this much learning is lost if the process is killed
LONGEST_WAIT = 30.0  # [s] for RViz to start, as the lattice unfolds in the first seconds
SHOWN_TIME = 0.4  # [s]: a velocity is drawn as the way that it covers in this time


class BallisticLearnerNode(ScenarioNode):
    """Runs the trials of a `Practice` that are due at each tick."""

    SCENARIO = "ballistic"

    def __init__(self, name: str, settings: BallisticSettings):
        super().__init__(name, settings)
        self._settings, self._practice = settings, Practice(settings)
        self._trials = self._practice.trials()
        self._folder = self.open_run_folder(settings)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._states = self.create_publisher(JointState, "joint_states", 1)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self._created = self._saved = self._ticked = time.monotonic()
        self._due = 0.0  # [trials]
        self._display = contextlib.ExitStack()
        self._progress = self._display.enter_context(Progress("ballistic", settings.trials))
        arm = self._practice.arm
        self._progress.say(f"ballistic: {arm.name} in {self.get_namespace()}; Ctrl-C stops it")

    def on_tick(self) -> None:
        now, practice = time.monotonic(), self._practice
        elapsed, self._ticked = min(now - self._ticked, 4 * TICK), now
        unwatched = self._settings.rviz and not self._markers.get_subscription_count()
        if unwatched and not practice.done and now - self._created < LONGEST_WAIT:
            self.set_status("waiting for RViz", trial=0)
        elif self.stopping_since is None and not self.exit_code.done():
            pace = self._settings.pace
            self._due += elapsed * pace / TRIAL_TIME if pace else np.inf
            if trial := self._run_trials(until=now + TICK):
                self._show(trial)
        if now - self._saved > SAVE_PERIOD:
            self._saved = now
            self.save_or_warn(lambda: practice.save(self._folder))

    def _run_trials(self, until: float) -> Trial | None:
        """Those that are due, for as long as a tick lasts. Returns the last of them."""
        trial = None
        while self._practice.done < self._due and time.monotonic() < until:
            if (following := next(self._trials, None)) is None:
                self.finish(DONE)
                break
            trial = following
        return trial

    def _show(self, trial: Trial) -> None:
        practice = self._practice
        error = practice.curve[-1][1]
        self.set_status("learning", trial=practice.done, learning="map", velocity_error=error)
        self._progress.update(practice.done, f"{practice.done} trials, velocity error {error:.2%}")
        state = JointState(name=practice.arm.joint_names, position=doubles(trial.configuration))
        state.header.stamp = to_stamp(1.0 + TRIAL_TIME * practice.done)
        self._clock_publisher.publish(Clock(clock=state.header.stamp))
        self._states.publish(state)
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self._draw(trial)))

    def _draw(self, trial: Trial) -> list[Marker]:
        region, frame = self._practice.region, self._practice.arm.chain.base
        edges = lattice_edges(region.in_space(self._practice.lattice)).reshape(-1, 3)
        wanted, achieved = (
            region.in_space(trial.place + np.outer([0, SHOWN_TIME], velocity))
            for velocity in (trial.wanted, trial.achieved)
        )
        width = 0.002 * float(np.linalg.norm(region.high - region.low))
        skeleton = self._practice.arm.skeleton(trial.configuration)
        shapes: list[tuple[Any, ...]] = [
            ("lattice", Marker.LINE_LIST, edges, width, markers.BLUE),
            ("wanted velocity", Marker.LINE_LIST, wanted, 3 * width, markers.GREEN),
            ("achieved velocity", Marker.LINE_LIST, achieved, 5 * width, markers.ORANGE),
            ("arm", Marker.LINE_STRIP, skeleton, 4 * width, markers.WHITE),
            ("joints", Marker.SPHERE_LIST, skeleton, 12 * width, markers.WHITE),
        ]
        return [markers.points_marker(name, frame, *shape) for name, *shape in shapes]

    def close(self) -> None:
        self._practice.save(self._folder)
        from arm_learning.experiments.ballistic.report import write_run  # Matplotlib loads slowly

        with self._display:
            self._progress.update(self._practice.done, "writing the report")
            summary = write_run(self._folder, self._practice)
        self.set_status("done", trial=self._practice.done, done=True, folder=str(self._folder))
        print(
            f"after {summary['trials']} trials the velocity error is "
            f"{summary['velocity_error']:.2%}, on {summary['fresh_moves']} fresh moves\n"
            f"report: {self._folder / 'report.html'}",
            flush=True,
        )
