"""The ways in which a check ends without passing."""

from gate.model.results import Status


class Failed(Exception):
    """The check does not hold. The message says why, and may hold conversation text."""

    def __init__(self, reason: str, turn: int | None = None) -> None:
        super().__init__(reason)
        self.turn = turn  # counted from 1, among the subject's turns


class NothingAtPointer(Failed):
    """A pointer leads nowhere. That fails a check, so that a misspelt pointer cannot pass."""


class Undetermined(Exception):
    """What the check needs is not known. The message names the remedy, and only `detail` may hold conversation text."""

    status = Status.UNDETERMINED

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.detail = detail


class Unmeasured(Undetermined):
    """An error kept the check from being carried out: its evidence never arrived, or its own code broke."""

    status = Status.ERROR
