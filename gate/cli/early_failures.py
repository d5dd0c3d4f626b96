"""Telling the pull request of failures while the run is still waiting for its spans."""

import threading
import time
from collections.abc import Sequence

from gate.github.job import Job
from gate.report.text import markdown_code

MOST_SHOWN = 10
QUIET_SECONDS = 15.0  # between edits, which GitHub counts against the token


class EarlyFailures:
    """The scenarios that have failed a check so far. Only ids and checks' names are posted."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._failed: dict[str, Sequence[str]] = {}
        self._next_post = 0.0
        self._lock = threading.Lock()

    def add(self, scenario: str, checks: Sequence[str]) -> None:
        with self._lock:
            self._failed[scenario] = list(dict.fromkeys(checks))
            if time.monotonic() >= self._next_post:
                self._next_post = time.monotonic() + QUIET_SECONDS
                self._job.post_running(self._markdown())

    def _markdown(self) -> str:
        shown = list(self._failed.items())[:MOST_SHOWN]
        lines = [f"- ❌ {markdown_code(name, 80)}: {markdown_code(', '.join(checks), 200)}" for name, checks in shown]
        return "\n".join(["These scenarios have failed a check so far, and more may follow:", "", *lines])
