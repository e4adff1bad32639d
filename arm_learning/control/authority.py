"""Who may move the arm: the one state machine, for nodes and seeded loops alike."""

import enum


class Mode(enum.Enum):
    """The values are the controller's phases on `status`."""

    CONNECTING = "connecting"  # waiting for the arm to rest, and for its controller to be ours
    ACTIVE = "active"  # following references, and learning
    STOPPED = "stopped"  # braking, then holding; references are refused
    RELEASED = "released"  # the arm is left to others, and gets no command from us


class Authority:
    """The mode, and the only ways in which it changes:

        connecting --activate--> active
        connecting, active --stop--> stopped
        connecting, active, stopped --release--> released
        released --take_back--> stopped
        stopped, released --resume--> connecting

    An event that has no arrow from the present mode leaves that mode as it is.
    """

    def __init__(self, mode: Mode = Mode.CONNECTING):
        self.mode = mode
        self.reason = ""  # why the arm is stopped or released
        self.interruptions = 0  # how often it has ceased to be active

    def activate(self) -> None:
        """The arm is at rest, and obeys us."""
        if self.mode is Mode.CONNECTING:
            self._enter(Mode.ACTIVE, "")

    def stop(self, reason: str) -> None:
        """If it is stopped already, the newer reason stands."""
        if self.mode is not Mode.RELEASED:
            self._enter(Mode.STOPPED, reason)

    def release(self, reason: str) -> None:
        """Someone else has the arm."""
        if self.mode is not Mode.RELEASED:
            self._enter(Mode.RELEASED, reason)

    def take_back(self, reason: str) -> None:
        """The arm has been put back into our hands unasked, and must be held."""
        if self.mode is Mode.RELEASED:
            self._enter(Mode.STOPPED, reason)

    def resume(self) -> None:
        """The user asks us to go on."""
        if self.mode in (Mode.STOPPED, Mode.RELEASED):
            self._enter(Mode.CONNECTING, "")

    def _enter(self, mode: Mode, reason: str) -> None:
        self.interruptions += self.mode is Mode.ACTIVE
        self.mode, self.reason = mode, reason
