"""Everything that a run inside a GitHub Actions job publishes, beyond its files."""

import importlib
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate.github import notices
from gate.github.event import Event
from gate.github.marker import CommentState, Marker
from gate.github.runner import Runner
from gate.model.errors import CallFailed
from gate.model.results import Checkout, Report, Verdict

if TYPE_CHECKING:
    from gate.github.comment import Commenter

HURRIED_WAIT = 1.0  # seconds; the runner gives a cancelled step 7.5 in all
_FALSE = ("false", "no", "off", "0", "f", "n")


class Job:
    """The job's outputs, summary and comment. A comment that cannot be posted never changes the verdict."""

    def __init__(self, environment: Mapping[str, str], inputs: Mapping[str, str]) -> None:
        """The inputs are as typed, since bad ones have to be published too."""
        self.runner, self.event = Runner(environment), Event.read(environment)
        self._inputs = inputs
        # A shard's verdict is only a part. The merge makes the one comment.
        self._wants_comment = self._input("comment").lower() not in _FALSE and "shard" not in inputs
        self._token = self._input("github-token") if self._wants_comment else ""
        self._background = ThreadPoolExecutor(1, "comment")
        self._notices: list[Future[None]] = []
        self._is_over = False
        if self._token:  # while the run waits for others, so that the verdict does not wait for this
            threading.Thread(target=importlib.import_module, args=("gate.github.comment",), daemon=True).start()

    @property
    def only_withdraws(self) -> bool:
        """Whether this step is there to call `withdraw`, and not to run a suite."""
        return self._input("withdraw").lower() not in ("", *_FALSE)

    @cached_property
    def checkout(self) -> Checkout:
        """The commit and branches under test."""
        checkout = self.event.checkout
        if self.event.variable("EVENT_NAME") != "issue_comment":
            return checkout
        # This event names the pull request, but the default branch's commit.
        numbers = self.event.pull_requests if self._token else []
        commenter = (
            self._commenter(Marker.of(self.event, self._inputs, None, CommentState.RUNNING)) if numbers else None
        )
        return checkout.replace(commit=commenter.head_of(numbers[0]) if commenter else None)

    def post_running(self, details: str = "") -> None:
        """Mark the comment as still running, with any Markdown below that. It returns at once."""
        if self._token and not self._is_over:
            self._drop_waiting_notices()
            self._notices.append(self._background.submit(self._post_running, details))

    def publish(self, report: Report, path: Path | None, markdown: str, *, hurried: bool) -> None:
        """Set the step's outputs, and post the verdict. `path` is that of report.json, if it could be written."""
        scores = json.dumps({evaluator.id: evaluator.score for evaluator in report.evaluators})
        written = {"report": self.runner.in_workspace(path)} if path else {}
        self.runner.set_outputs({"verdict": report.verdict, "scores": scores} | written)
        self.post(markdown, hurried=hurried, passed=report.verdict is Verdict.PASS)

    def post(self, markdown: str, *, hurried: bool = False, passed: bool = False) -> None:
        """Put the run's last word in the job summary and the comment."""
        self.runner.summarise(markdown)
        self._is_over = True
        self._drop_waiting_notices()
        # A notice that is on its way must not land on top of the result.
        wait([notice for notice in self._notices if not notice.done()], HURRIED_WAIT if hurried else None)
        marker = self._marker(CommentState.PASSED if passed else CommentState.FINISHED)
        self._write(
            lambda: self._commenter(marker, hurried=hurried).post(markdown, self._pull_request),
            "The comment could not be posted, so only the job summary holds it.",
        )

    def withdraw(self) -> None:
        """Take down the earlier results of a job that failed or was cancelled before its gates had all finished."""
        self._write(
            lambda: self._commenter(self._marker(CommentState.WITHDRAWN)).withdraw(self._pull_request),
            "The earlier comment could not be withdrawn.",
        )

    def _post_running(self, details: str) -> None:
        """Post the notice that the gate is running.

        A failure stays in its future: the last post will meet the same one, and report it.
        """
        marker = self._marker(CommentState.RUNNING)
        commenter = self._commenter(marker, hurried=True)
        if not self._is_over:
            commenter.post(notices.running(self.event, marker, details), self._pull_request)

    def _drop_waiting_notices(self) -> None:
        for notice in self._notices:
            notice.cancel()

    def _write(self, request: Callable[[], list[str]], on_failure: str) -> None:
        if not self._token:
            if self._wants_comment and self.event.pull_requests:
                self.runner.warn(f"{on_failure} github-token is empty; the command reads it from GITHUB_TOKEN.")
            return
        try:
            for line in request():
                self.runner.info(line)
        except CallFailed as error:
            self.runner.warn(f"{on_failure} {error}")

    def _input(self, name: str) -> str:
        return self._inputs.get(name, "").strip()

    @property
    def _pull_request(self) -> int | None:
        number = self._input("pull-request")
        return int(number) if number.isdecimal() else None

    def _marker(self, state: CommentState) -> Marker:
        return Marker.of(self.event, self._inputs, self.checkout.commit, state)

    def _commenter(self, marker: Marker, *, hurried: bool = False) -> "Commenter":
        from gate.github.comment import Commenter

        return Commenter(self.event, marker, self._token, hurried=hurried)
