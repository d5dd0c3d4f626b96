"""Telling the pull request of failures while the run is still going."""

import threading
import time
from collections.abc import Sequence
from itertools import islice

from gate.github.job import Job
from gate.report.text import markdown_code

MOST_SHOWN = 10
QUIET_SECONDS = 15.0  # between edits, which GitHub counts against the token


class EarlyFailures:
    """The scenarios that have failed a check so far. Only ids and checks' names are posted."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._failed: dict[str, Sequence[str]] = {}
        self._next_post, self._is_post_due = 0.0, False
        self._lock = threading.Lock()

    def add(self, scenario: str, checks: Sequence[str]) -> None:
        """Post the first failure at once, and later ones after a quiet spell."""
        with self._lock:
            shown = self._markdown()
            self._failed[scenario] = list(dict.fromkeys((*self._failed.get(scenario, ()), *checks)))
            if self._markdown() != shown and not self._is_post_due:
                self._is_post_due = True
                timer = threading.Timer(self._next_post - time.monotonic(), self._post)
                timer.daemon = True
                timer.start()

    def _post(self) -> None:
        with self._lock:
            self._next_post, self._is_post_due = time.monotonic() + QUIET_SECONDS, False
            self._job.post_running(self._markdown())

    def _markdown(self) -> str:
        shown = islice(self._failed.items(), MOST_SHOWN)
        lines = [f"- ❌ {markdown_code(name, 80)}: {markdown_code(', '.join(checks), 200)}" for name, checks in shown]
        return "\n".join(["These scenarios have failed a check so far, and more may follow:", "", *lines])
