"""Keeping one pull request comment for each gate up to date, through GitHub's API."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import requests
import tenacity
from github import Auth, Github, GithubException
from github.IssueComment import IssueComment

from gate.github import notices
from gate.github.event import Event
from gate.github.marker import CommentState, Marker
from gate.model.errors import CallFailed

LONGEST_WAIT = 60
ACTIONS_BOT = "github-actions[bot]"
_API_ERRORS = (GithubException, requests.RequestException)


@dataclass(frozen=True)
class _Posted:
    """A comment that one of the repository's gates wrote."""

    comment: IssueComment
    marker: Marker


class Commenter:
    """Writes for one run of one gate. `post` and `withdraw` return lines for the log, or raise CallFailed."""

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

    def post(self, body: str, number: int | None) -> list[str]:
        """Write this gate's comment, and mark those that this run makes stale."""
        return self._on_each_pull_request(number, lambda each: self._post(each, body))

    def withdraw(self, number: int | None) -> list[str]:
        """Take down the results that this job will not replace. No comment is added."""
        return self._on_each_pull_request(number, self._withdraw)

    def head_of(self, number: int) -> str | None:
        """The pull request's newest commit, if GitHub tells it."""
        with suppress(*_API_ERRORS):
            return self._repository.get_pull(number).head.sha
        return None

    def _on_each_pull_request(self, number: int | None, action: Callable[[int], str]) -> list[str]:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: _pause_after(error) is not None),
            wait=lambda state: _pause_after(state.outcome.exception() if state.outcome else None) or 0,
            stop=tenacity.stop_after_attempt(1 if self._hurried else 3),
            reraise=True,
        )
        try:
            numbers = [number] if number else self._event.pull_requests or retrying(self._pull_requests)
            done = [retrying(action, each) for each in numbers]
        except GithubException as error:
            remedy = " Give the job `pull-requests: write`; a fork's token cannot have it."
            raise CallFailed(f"GitHub answered {error.status}.{remedy if error.status in (403, 404) else ''}") from None
        except Exception as error:  # PyGithub asserts on answers that it does not expect
            raise CallFailed(f"The request failed with {type(error).__name__}.") from None
        return done or ["This commit is the head of no open pull request, so there is no comment."]

    def _pull_requests(self) -> list[int]:
        commit, head = self._marker.commit, self._event.head
        pulls = self._repository.get_pulls(head=head) if head else self._repository.get_commit(commit).get_pulls()
        return [pull.number for pull in pulls if pull.state == "open" and pull.head.sha == commit]

    def _post(self, number: int, body: str) -> str:
        ours = self._marker
        posted, head = self._read(number)
        if any(ours.is_superseded_by(each.marker, head) for each in posted):
            return "A newer run has already commented, so its comment stays."
        chosen = ours.choose([each.marker for each in posted], head)
        if chosen is None:
            self._repository.get_issue(number).create_comment(f"{ours}{body}")
        else:
            posted.pop(chosen).comment.edit(f"{ours}{body}")
        self._mark_stale(posted, head)
        return "The comment is posted." if chosen is None else "The comment is updated."

    def _withdraw(self, number: int) -> str:
        ours = self._marker
        posted, head = self._read(number)
        if any(ours.is_superseded_by(each.marker, head) for each in posted):
            return "A newer run has already commented, so its comment stays."
        unfinished = [each for each in posted if ours.is_left_unfinished(each.marker)]
        for each in unfinished:
            marker = replace(ours, gate=each.marker.gate, step="", state=CommentState.WITHDRAWN)
            each.comment.edit(f"{marker}{notices.unfinished(self._event, marker)}")
        stale = self._mark_stale([each for each in posted if each not in unfinished], head)
        return f"Comments withdrawn: {len(unfinished) + stale}."

    def _mark_stale(self, posted: list[_Posted], head: str | None) -> int:
        """Replace each stale result with a notice, and count them. A gate that runs again takes its comment back."""
        showing = [each for each in posted if each.marker.state is not CommentState.WITHDRAWN]
        stale = [each for each in showing if self._marker.makes_stale(each.marker, head)]
        for each in stale:
            marker = replace(each.marker, state=CommentState.WITHDRAWN)
            each.comment.edit(f"{marker}{notices.outdated(self._event, marker)}")
        return len(stale)

    def _read(self, number: int) -> tuple[list[_Posted], str | None]:
        """The gates' comments, and the newest commit if they disagree with this run on it.

        Every try reads them again, since a POST that failed may have gone through.
        """
        posted = [
            _Posted(comment, marker)
            for comment in self._repository.get_issue(number).get_comments()
            if (marker := Marker.read(comment.body or "")) and self._is_ours(comment)
        ]
        commits_differ = any(each.marker.commit != self._marker.commit for each in posted)
        return posted, self.head_of(number) if commits_differ else None

    def _is_ours(self, comment: IssueComment) -> bool:
        """Whether a gate wrote the comment.

        Anyone can paste a marker, so the author must be the workflows' own bot or the owner of the token.
        """
        return comment.user.login == ACTIONS_BOT or comment.user.login == self._login

    @cached_property
    def _login(self) -> str | None:
        with suppress(GithubException):
            return self._github.get_user().login
        with suppress(GithubException):  # only GraphQL tells an app's token its name
            _, answer = self._github.requester.graphql_query("query { viewer { login } }", {})
            return f"{answer['data']['viewer']['login'].removesuffix('[bot]')}[bot]"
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
