"""Everything that a run inside a GitHub Actions job publishes, beyond its files."""

import importlib
import json
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate.engine.context import Checkout
from gate.github.event import Event
from gate.github.runner import Runner
from gate.model.results import Report

if TYPE_CHECKING:
    from gate.github.comment import Commenter


class Job:
    def __init__(self, environment: Mapping[str, str], inputs: Mapping[str, str]) -> None:
        """The inputs are as typed, since bad ones have to be published too."""
        self.runner, self.event = Runner(environment), Event.read(environment)
        self._inputs = inputs
        # A shard's verdict is only a part. The merge makes the one comment.
        off = inputs.get("comment", "").strip().lower() in ("false", "no", "off", "0", "f", "n") or "shard" in inputs
        self._token = "" if off else inputs.get("github-token", "").strip()
        self._wants_comment = not off
        if self._token:  # while the run waits for others, so that the verdict does not wait for this
            threading.Thread(target=importlib.import_module, args=("gate.github.comment",), daemon=True).start()

    @cached_property
    def checkout(self) -> Checkout:
        """A comment's event names the pull request, but the default branch's commit."""
        checkout = self.event.checkout
        if self.event.variable("EVENT_NAME") != "issue_comment":
            return checkout
        numbers = self.event.pull_requests if self._token else []
        return replace(checkout, commit=self._commenter(None, hurried=False).head_of(numbers[0]) if numbers else None)

    def publish(self, report: Report, path: Path, markdown: str, *, hurried: bool) -> None:
        scores = json.dumps({evaluator.id: evaluator.score for evaluator in report.evaluators})
        self.runner.set_outputs({"verdict": report.verdict, "scores": scores, "report": self.runner.in_workspace(path)})
        self.post(markdown, hurried=hurried)

    def post(self, markdown: str, *, hurried: bool = False) -> None:
        self.runner.summarise(markdown)
        if self._token:
            number = self._inputs.get("pull-request", "").strip()
            commenter = self._commenter(self.checkout.commit, hurried=hurried)
            commenter.publish(markdown, int(number) if number.isdecimal() else None, self.runner.info, self.runner.warn)
        elif self._wants_comment and self.event.pull_requests:
            self.runner.warn("There is no comment, since github-token is empty. The job summary holds it.")

    def _commenter(self, commit: str | None, *, hurried: bool) -> "Commenter":
        from gate.github.comment import Commenter, Marker

        return Commenter(self.event, Marker.of(self.event, self._inputs, commit), self._token, hurried=hurried)
