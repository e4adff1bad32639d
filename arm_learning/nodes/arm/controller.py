"""The controller node: one step for each joint state, and the services that steer it."""

import dataclasses
import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from arm_learning.arm.state import ArmState
from arm_learning.control.authority import Mode
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.parts import make_learned_model
from arm_learning.nodes.arm.arm_node import GONE, STATES, ArmNode
from arm_learning.nodes.arm.connection import Connection
from arm_learning.nodes.arm.ros2_control import Waiting
from arm_learning.nodes.common.base import PATIENCE
from arm_learning.nodes.common.messages import trajectory_from_message
from arm_learning.runtime.findings import description_findings
from arm_learning.runtime.model_keeper import FORGOTTEN_FILE, ModelKeeper
from arm_learning.runtime.status import ControllerStatus, LearningStatus
from arm_learning.settings import InputError

SETTLING = 0.3  # [s] of holding before a hand-over, so that the last torque is the one that holds
DELIVERY = 1e-4  # [s] of sleep after a command: whoever it wakes is often queued on this very core
NEWS_PERIOD = 0.25  # [s] between statuses that differ only in what has been identified


class ControllerNode(ArmNode):
    """Its phase on `status` is the controller's `Mode`."""

    def __init__(self, name: str, settings: ArmRunSettings):
        super().__init__(name, settings)
        self._settings, self._model = settings, make_learned_model(self.arm, settings)
        self._controller = self._model.controller
        self._keeper = ModelKeeper(self._model, settings.out)
        self._learning, self._learning_told = LearningStatus(), 0.0
        self._reference = self._controller.reference
        self._connection = Connection(self, settings, self._model)
        # Raw torque to an arm that runs on by itself: no step may be late.
        self._must_keep_up = settings.output_name == "effort" and not settings.in_lock_step
        self._has_run = settings.in_lock_step
        self._is_real_time = not settings.in_lock_step or 0 < settings.pace <= 1
        self._procedure, self._awaiting = self._connect(), ("", 0.0)
        if not settings.in_lock_step:
            for finding in description_findings(self.arm, settings):
                self.get_logger().warning(finding.text)
        self.create_subscription(JointTrajectory, "reference", self._on_reference, 1)
        for service in (self._stop, self._release, self._resume, self._save, self._forget):
            self.offer(service.__name__.lstrip("_"), service)
        self._overruns, self._slowest_step = 0, 0.0
        self._left = False
        self._told = self._controller.mode, ""

    def on_state(self, state: ArmState) -> None:
        began, connection, controller = time.perf_counter(), self._connection, self._controller
        if not self._settings.in_lock_step:
            controller.hear_age(time.time() - state.time)
        connection.before_step(state)
        if connection.output is not None:
            controller.step(state)
            connection.send()
            if self._is_real_time and self._reference.period > 8 * DELIVERY:
                time.sleep(DELIVERY)
            controller.digest()
        took = time.perf_counter() - began
        self._slowest_step = max(self._slowest_step, took)
        self._overruns += took > self._reference.period

    def on_no_data(self, stamp: float, problem: str) -> None:
        self._controller.miss(stamp, problem)
        self._connection.send()

    def _on_reference(self, message: JointTrajectory) -> None:
        if self._controller.state is None or self.stopping_since is not None:
            return
        try:
            now = self._reference.stamp
            self._controller.follow(trajectory_from_message(message, self.arm.joint_names, now))
        except InputError as error:
            if self._controller.mode is not Mode.CONNECTING:
                self.warn_rarely("reference", f"refused a reference: {error}")

    def on_tick(self) -> None:
        self._go_on()
        if self._connection.alone and self._connection.state:
            self._report_status()
        if failure := self._keeper.save_if_due():
            self.warn_rarely("save", f"cannot save the model: {failure}")

    def _go_on(self) -> None:
        """One step of the present procedure."""
        awaited = next(self._procedure, "")
        if awaited != self._awaiting[0]:
            self._awaiting = awaited, time.monotonic()
        elif awaited and time.monotonic() - self._awaiting[1] > PATIENCE:
            self.warn_rarely("procedure", f"waiting for {awaited}")

    def _begin(self, procedure: Iterator[str]) -> None:
        """Replace the present procedure, once any switch of controllers that it makes is done."""

        def after_switching(present: Waiting[None]) -> Waiting[None]:
            while self._connection.switching:
                yield next(present, "")
            yield from procedure

        self._procedure = after_switching(self._procedure)

    def _connect(self) -> Waiting[None]:
        try:
            yield from self._connection.connect()
        except InputError as error:
            if not self._has_run:
                self.refuse(error)
                return
            self._controller.disturbed(str(error))
        self._has_run = True
        yield from self._connection.watch()

    def _hand_back(self) -> Waiting[None]:
        """Wait for the arm to settle, and leave it to another controller if there is one."""
        controller, reference = self._controller, self._reference
        last_moving = reference.time
        while controller.heard and controller.holds_the_arm and self.silence(STATES) < GONE:
            last_moving = reference.time if reference.moving else last_moving
            if abs(reference.time - last_moving) > SETTLING:
                break
            yield ""
        if not self._connection.can_hand_back:
            return
        try:
            yield from self._connection.hand_back()
        except InputError as error:
            self._controller.disturbed(f"no other controller has taken the arm: {error}")

    def _report_status(self) -> None:
        self._review_learning()
        status = ControllerStatus.of(self._controller, self._learning)
        connection, news = self._connection, (status.mode, status.reason)
        if status.reason and news != self._told and self.stopping_since is None:
            self.get_logger().warning(
                f"{status.mode.value}: {status.reason}. Call the service resume to go on"
            )
        self._told = news
        status = dataclasses.replace(
            status, instance=connection.competitors.instance, columns=connection.columns
        )
        self.set_status(status.mode.value, **status.values())

    def _review_learning(self) -> None:
        learning, told = self._controller.learning, self._learning
        if learning.paused:
            self.warn_rarely("paused", f"learning is paused: {learning.paused}")
        if learning.disagreement:
            self.warn_rarely("model", f"the learned model is not applied: {learning.disagreement}")
        if learning.rollbacks > told.rollbacks:
            self.get_logger().warning(
                f"learning went back to its best state: {learning.rollback_reason}"
            )
        news = (learning.moves, learning.idle_since, learning.rollbacks)
        is_due = time.monotonic() - self._learning_told > NEWS_PERIOD
        if is_due or news != (told.moves, told.idle_since_s, told.rollbacks):
            self._learning = LearningStatus.of(self._model.name, learning)
            self._learning_told = time.monotonic()

    def _brake(self, reason: str) -> None:
        silence = 0.0 if self._settings.in_lock_step else self.silence(STATES)
        self._controller.stop(reason, silence)
        self._send_to_servo()

    def _send_to_servo(self) -> None:
        """At once, since no further state may come. Our own plant sends one for certain."""
        if not (self._settings.in_lock_step or self._settings.output_name == "effort"):
            self._connection.send()

    def _stop(self) -> str:
        self._brake("the service stop was called")
        controller = self._controller
        is_ours = controller.heard and controller.holds_the_arm
        if controller.state is not None and not (is_ours or controller.is_resting):
            raise InputError("the arm moves, but not by our commands; we wait for resume")
        return "the arm brakes along its path, and holds"

    def _release(self) -> str:
        controller, reason = self._controller, "the service release was called"
        if controller.mode is Mode.RELEASED:
            return "it was released already"
        self._brake(reason)
        is_raw = self._settings.output_name == "effort" and controller.heard
        if is_raw and not self._connection.can_hand_back:
            raise InputError(
                "no other controller can hold the arm, so it is stopped, and we go on holding it"
            )
        controller.release(reason)
        if is_raw and self.stopping_since is None:
            self._begin(itertools.chain(self._hand_back(), self._connection.watch()))
        return "the arm brakes along its path, and is then left to others until resume"

    def _resume(self) -> str:
        if self.stopping_since is not None:
            raise InputError("the controller is shutting down")
        if problem := self._connection.competitors.problem():
            raise InputError(problem)
        if self._controller.mode in (Mode.ACTIVE, Mode.CONNECTING):
            return "it was not stopped"
        self._controller.resume()
        self._begin(self._connect())
        return "going on from where the arm is"

    def _save(self) -> str:
        writing = self._keeper.save()
        if self._must_keep_up:
            return "being written to the run folder"
        try:
            return str(writing.result() or "nothing has been learned")
        except OSError as error:
            raise InputError(f"cannot save the model: {error}") from None

    def _forget(self) -> str:
        self._keeper.forget()
        return f"learning starts anew; what was learned stays in the run's {FORGOTTEN_FILE}"

    def on_stop(self) -> None:
        if self._controller.mode is not Mode.RELEASED:
            self._brake("the controller is shutting down")
        self._begin(self._leave())

    def _leave(self) -> Waiting[None]:
        yield from self._hand_back()
        if self._must_keep_up and self._controller.heard and self._controller.holds_the_arm:
            self.get_logger().warning("no controller holds the arm: the last torque repeats")
        self._left = True

    def is_settled(self) -> bool:
        return self._left

    def close(self) -> None:
        self._keeper.close()

    def diagnostics(self) -> dict[str, Any]:
        slowest, self._slowest_step = self._slowest_step, 0.0
        return {
            "rate_hz": round(1 / self._reference.period, 1),
            "slowest_step_us": round(1e6 * slowest),
            "overruns": self._overruns,
            "clock_faults": self._reference.clock_faults,
            "tracking_error_rad": round(float(np.abs(self._controller.error).max()), 6),
        }
