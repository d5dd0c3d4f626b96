"""Keeping one comment for each gate up to date."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import requests
import tenacity
from github import Auth, Github, GithubException
from github.IssueComment import IssueComment

from gate.github.event import Event
from gate.model.values import fingerprint

LONGEST_WAIT = 60
_MARKER = re.compile(r"<!-- agentcore-eval gate=(\w+) run=(\d+)\.(\d+) commit=(\w*) -->\n")
_NAMES_A_GATE = ("comment-key", "dataset", "traces", "merge", "traffic", "online", "qualifier", "output-dir")


@dataclass(frozen=True)
class Marker:
    """The hidden first line of a comment: whose it is, and how recent."""

    gate: str
    run: tuple[int, int]
    commit: str

    @classmethod
    def of(cls, event: Event, inputs: Mapping[str, str], commit: str | None) -> "Marker":
        """From the inputs as typed, so that a run with a bad one still replaces the last pass."""
        step = [event.variable(name) for name in ("WORKFLOW", "JOB", "ACTION")]
        agent = (
            inputs.get("runtime-arn", "").rpartition("/")[2].rpartition("-")[0]
        )  # its id changes when it is made anew
        named = [inputs.get(name, "").strip() for name in _NAMES_A_GATE]
        gate = fingerprint(step, agent, named, event.variable("EVENT_NAME") == "merge_group")
        run = int(event.variable("RUN_ID") or 0), int(event.variable("RUN_ATTEMPT") or 0)
        return cls(gate, run, commit or "")

    @classmethod
    def atop(cls, body: str) -> "Marker | None":
        found = _MARKER.match(body.replace("\r\n", "\n", 1))
        return cls(found[1], (int(found[2]), int(found[3])), found[4]) if found else None

    def __str__(self) -> str:
        return f"<!-- agentcore-eval gate={self.gate} run={self.run[0]}.{self.run[1]} commit={self.commit} -->\n"


class Commenter:
    def __init__(self, event: Event, marker: Marker, token: str, *, hurried: bool = False) -> None:
        logging.getLogger("github").setLevel(logging.CRITICAL)
        self._event, self._marker, self._hurried = event, marker, hurried
        # PyGithub's own retries would repeat a POST, and so post twice.
        self._github = Github(
            auth=Auth.Token(token),
            base_url=event.variable("API_URL") or "https://api.github.com",
            timeout=2 if hurried else 15,
            per_page=100,
            retry=None,
            lazy=True,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._repository = self._github.get_repo(event.variable("REPOSITORY"))

    def publish(self, body: str, number: int | None, info: Callable[[str], None], warn: Callable[[str], None]) -> None:
        """Never raises: a comment that cannot be posted does not change the verdict."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: _pause_after(error) is not None),
            wait=lambda state: _pause_after(state.outcome.exception() if state.outcome else None) or 0,
            stop=tenacity.stop_after_attempt(1 if self._hurried else 3),
            reraise=True,
        )
        try:
            numbers = [number] if number else self._event.pull_requests or retrying(self._pull_requests)
            for each in numbers:
                info(retrying(self._upsert, each, f"{self._marker}{body}"))
            if not numbers:
                info("This commit is the head of no open pull request, so there is no comment.")
        except GithubException as error:
            remedy = (
                "Give the job `pull-requests: write`; a fork's token cannot have it."
                if error.status in (403, 404)
                else ""
            )
            warn(f"The comment could not be posted: GitHub answered {error.status}. The job summary holds it. {remedy}")
        except Exception as error:
            warn(f"The comment could not be posted ({type(error).__name__}). The job summary holds it.")

    def _pull_requests(self) -> list[int]:
        commit, head = self._marker.commit, self._event.head
        pulls = self._repository.get_pulls(head=head) if head else self._repository.get_commit(commit).get_pulls()
        return [pull.number for pull in pulls if pull.state == "open" and pull.head.sha == commit]

    def _upsert(self, number: int, body: str) -> str:
        """Lists the comments first on every try, since a failed POST may have gone through."""
        issue = self._repository.get_issue(number)
        for comment in issue.get_comments():
            if (
                (theirs := Marker.atop(comment.body or ""))
                and theirs.gate == self._marker.gate
                and self._is_ours(comment)
            ):
                if self._outdated_by(theirs, number):
                    return "A newer run has already commented, so its comment stays."
                comment.edit(body)
                return "The comment is updated."
        issue.create_comment(body)
        return "The comment is posted."

    def _is_ours(self, comment: IssueComment) -> bool:
        """Anyone can paste a marker. An app's token cannot ask who it is, so any bot's comment has to do."""
        return comment.user.type == "Bot" or comment.user.login == self._login

    @cached_property
    def _login(self) -> str | None:
        try:
            return self._github.get_user().login
        except GithubException:
            return None

    def _outdated_by(self, theirs: Marker, number: int) -> bool:
        if theirs.run > self._marker.run or theirs.commit == self._marker.commit:
            return theirs.run > self._marker.run
        return self.head_of(number) == theirs.commit  # an older push's run can start after a newer one's

    def head_of(self, number: int) -> str | None:
        try:
            return self._repository.get_pull(number).head.sha
        except (GithubException, requests.RequestException):
            return None


def _pause_after(error: BaseException | None) -> float | None:
    """Seconds to wait before another try, or None if there is no point in one."""
    if isinstance(error, requests.RequestException):
        return 1
    if not isinstance(error, GithubException):
        return None
    asked = {name.lower(): value for name, value in (error.headers or {}).items()}.get("retry-after", "")
    if error.status in (403, 429) and str(asked).isdigit():
        return int(asked) if int(asked) <= LONGEST_WAIT else None
    return 1 if error.status >= 500 else None
