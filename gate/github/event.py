"""What the event that started the workflow says about the pull request and its commit."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gate.model.results import Checkout
from gate.model.values import Document, section


@dataclass(frozen=True)
class Event:
    """The job's variables, and the payload of the event."""

    environment: Mapping[str, str]
    payload: Document

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        try:
            return cls(environment, json.loads(Path(environment["GITHUB_EVENT_PATH"]).read_bytes()))
        except (KeyError, OSError, ValueError):
            return cls(environment, {})

    def variable(self, name: str) -> str:
        return self.environment.get(f"GITHUB_{name}", "")

    @property
    def is_private(self) -> bool:
        return section(self.payload, "repository").get("private") is True

    @property
    def is_merge_queue(self) -> bool:
        return self.variable("EVENT_NAME") == "merge_group"

    @property
    def run_url(self) -> str | None:
        return self.url_of_run(self.variable("RUN_ID"))

    def url_of_run(self, run_id: str) -> str | None:
        parts = [self.variable("SERVER_URL"), self.variable("REPOSITORY"), run_id]
        return "{}/{}/actions/runs/{}".format(*parts) if all(parts) else None

    @property
    def checkout(self) -> Checkout:
        """The commit and branches under test.

        Only a push, a schedule or a run by hand counts as a branch's own, so no pull request can pose as its base.
        """
        pull, upstream, queued = (section(self.payload, key) for key in ("pull_request", "workflow_run", "merge_group"))
        is_branch = self.variable("REF").startswith("refs/heads/")
        own = is_branch and self.variable("EVENT_NAME") in ("push", "schedule", "workflow_dispatch")
        base = section(pull, "base").get("ref") or str(queued.get("base_ref", "")).removeprefix("refs/heads/")
        return Checkout(
            commit=section(pull, "head").get("sha") or upstream.get("head_sha") or self.variable("SHA") or None,
            branch=self.variable("REF").removeprefix("refs/heads/") if own else None,
            base_branch=base or section(self.payload, "repository").get("default_branch"),
            run_id=str(upstream.get("id") or self.variable("RUN_ID")) or None,
            attempt=int(self.variable("RUN_ATTEMPT") or 1),
        )

    @property
    def pull_requests(self) -> list[int]:
        """The numbers of the pull requests that the event names. For other events, GitHub has to be asked."""
        issue = section(self.payload, "issue")
        named = [section(self.payload, "pull_request"), issue if "pull_request" in issue else {}]
        named += section(self.payload, "workflow_run").get("pull_requests") or []
        queued = re.search(r"/pr-(\d+)-[0-9a-f]+$", str(section(self.payload, "merge_group").get("head_ref")))
        return [int(queued[1])] if queued else [pull["number"] for pull in named if "number" in pull]

    @property
    def head(self) -> str | None:
        """owner:branch of a workflow_run's source, which is all that is known of a fork's pull request."""
        upstream = section(self.payload, "workflow_run")
        owner = section(section(upstream, "head_repository"), "owner").get("login")
        return f"{owner}:{upstream['head_branch']}" if owner and upstream.get("head_branch") else None
