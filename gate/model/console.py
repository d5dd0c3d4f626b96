"""Where a run says what it is doing: the runner's log, a terminal or Python's logging."""

import logging
from dataclasses import dataclass
from typing import Protocol

from gate.model.redaction import Redactor


class Console(Protocol):
    """A run's progress messages. Nothing that is passed here holds conversation text."""

    def info(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def progress(self, done: int, total: int) -> None: ...


class LoggingConsole:
    """The library's console, which writes to the logger named `gate`."""

    def info(self, message: str) -> None:
        logging.getLogger("gate").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("gate").warning(message)

    def progress(self, done: int, total: int) -> None:
        """Do nothing, since a log has no use for a progress bar."""


@dataclass(frozen=True)
class RedactingConsole:
    """A console that hides secrets and forbidden values."""

    console: Console
    redactor: Redactor

    def info(self, message: str) -> None:
        self.console.info(self.redactor.text(message))

    def warn(self, message: str) -> None:
        self.console.warn(self.redactor.text(message))

    def progress(self, done: int, total: int) -> None:
        self.console.progress(done, total)
