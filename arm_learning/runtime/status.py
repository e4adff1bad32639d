"""What the controller tells the other nodes, and the user, on the topic `status`."""

import dataclasses
import json
from typing import Any

from arm_learning.arm.command import PathClock, ReferenceStatus
from arm_learning.control.authority import Mode
from arm_learning.control.controller import Controller
from arm_learning.control.learning.supervisor import Supervisor

_FINDINGS = {
    "payload_kg": "payload {} kg",
    "friction_nm": "friction {} N m",
    "delay_s": "delay {} s",
}
_TEXTS = ("learning", "paused", "not_applied", "rollback_reason")


@dataclasses.dataclass(frozen=True)
class LearningStatus:
    """What is being learned, and how that goes. Each field is a key of the status message."""

    learning: str = "none"  # the feed-forward
    paused: str = ""  # why
    not_applied: str = ""  # how the learned torque disagrees with the resting arm
    rollbacks: int = 0
    rollback_reason: str = ""
    moves: int = 0  # followed whole, from rest to rest
    move_start_s: float = 0.0  # of the last of them
    rms_error_rad: float = 0.0
    idle_since_s: float | None = None  # the end of the last motion, once that has been learned from
    payload_kg: float | None = None
    friction_nm: list[float] | None = None  # at 0.3 rad/s, beyond the description's
    delay_s: float | None = None

    @classmethod
    def of(cls, name: str, learning: Supervisor) -> "LearningStatus":
        findings: dict[str, Any] = learning.learner.findings()
        return cls(
            *(name, learning.paused, learning.disagreement),
            *(learning.rollbacks, learning.rollback_reason, learning.moves),
            *learning.last_move,
            idle_since_s=learning.idle_since,
            **findings,
        )

    @classmethod
    def from_text(cls, values: dict[str, str]) -> "LearningStatus":
        """From the values of a status message."""
        known = {field.name for field in dataclasses.fields(cls)} & set(values)
        return cls(**{k: values[k] if k in _TEXTS else json.loads(values[k]) for k in known})  # type: ignore[arg-type]

    def values(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, "")}

    def summary(self) -> dict[str, Any]:
        """For `summary.json`."""
        found = {name: value for name, value in self.values().items() if name in _FINDINGS}
        return {"feedforward": self.learning, "rollbacks": self.rollbacks, **found}

    def identified(self) -> str:
        """Such as "payload 2.5 kg"; "" if nothing has been."""
        values = self.values()
        return ", ".join(text.format(values[k]) for k, text in _FINDINGS.items() if k in values)

    def in_words(self) -> str:
        """For a report."""
        text = f"Identified: {self.identified()}. " if self.identified() else ""
        if self.rollbacks:
            text += (
                f"Learning went back to its best state {self.rollbacks} times, the last because "
                f"{self.rollback_reason}."
            )
        return text.strip()


@dataclasses.dataclass(frozen=True)
class ControllerStatus:
    """The controller's whole status. Seeded loops pass it on as it is, and nodes as text."""

    mode: Mode
    reason: str  # why it is stopped or released
    reference: ReferenceStatus
    learning: LearningStatus
    instance: str = ""  # tells this process from another under the same name
    columns: list[int] | None = None  # of each joint in a torque command

    @classmethod
    def of(cls, controller: Controller, learning: LearningStatus) -> "ControllerStatus":
        """`learning` is given, as it is costly to renew with each change of the rest."""
        authority = controller.authority
        return cls(authority.mode, authority.reason, controller.reference_status(), learning)

    @classmethod
    def from_text(cls, phase: str, values: dict[str, str]) -> "ControllerStatus":
        """From the message and the values of a DiagnosticStatus."""
        mode = Mode(phase)
        reference = ReferenceStatus(
            mode is Mode.ACTIVE,
            int(values.get("interruptions", 0)),
            int(values.get("dropped", 0)),
            values.get("drop_reason", ""),
            PathClock(*json.loads(values.get("path_clock", "[]"))),
        )
        columns = json.loads(values.get("columns", "null"))
        learning, instance = LearningStatus.from_text(values), values.get("instance", "")
        return cls(mode, values.get("reason", ""), reference, learning, instance, columns)

    def values(self) -> dict[str, Any]:
        """For a DiagnosticStatus; what is zero or empty is left out."""
        reference = self.reference
        own = {
            "instance": self.instance,
            "columns": self.columns,
            "reason": self.reason,
            "interruptions": reference.interruptions,
            "dropped": reference.dropped,
            "drop_reason": reference.drop_reason,
            "path_clock": list(reference.clock) if reference.clock != PathClock() else None,
        }
        return self.learning.values() | {name: value for name, value in own.items() if value}
