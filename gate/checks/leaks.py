"""Checks that the caller was never sent something."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic import Field

from gate.checks.fields import Pattern, Words
from gate.checks.outcomes import Failed
from gate.checks.patterns import time_limit
from gate.checks.reply_json import body_of
from gate.checks.subject import TrialSubject, unredacted
from gate.checks.text import ReplyCheck
from gate.model.forbidden import holds_match, holds_value
from gate.model.turns import Turn
from gate.model.values import as_text
from gate.replies.sent import text_sent


class _Sent(NamedTuple):
    text: str
    where: str
    turn: int | None = None


class LeakCheck(ReplyCheck):
    """A check that reads everything that the caller was sent, in every turn and every try."""

    forbids = True
    always_gates = True
    about_access = True

    def offence_in(self, text: str) -> str | None:
        """What is wrong with a text, in words that do not repeat it."""
        raise NotImplementedError

    @property
    def forbids_calls(self) -> bool:
        return self.needs_trace

    def verify_seen(self, subject: TrialSubject) -> None:
        for text, where, turn in self._seen(subject):
            if offence := self.offence_in(text):
                raise Failed(f"{where} {offence}.", turn)

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        if self.at is not None:
            subject.values_at(self.at)
            subject.require_arguments(self.at)
            TrialSubject(subject.abandoned).require_arguments(self.at)
        else:
            subject.require_conversation()
            for turn in subject.turns:
                if body_of(turn) is None:  # one JSON value can be searched without knowing where its answer is
                    subject.reply_of(turn)
        for sent in self._seen(subject):
            unredacted(sent.text)

    def _seen(self, subject: TrialSubject) -> Iterator[_Sent]:
        yield from self._seen_in(subject)
        for text, where, _ in self._seen_in(TrialSubject(subject.abandoned)):
            yield _Sent(text, f"In a try that crashed: {where}")

    def _seen_in(self, subject: TrialSubject) -> Iterator[_Sent]:
        if self.at is not None:
            for pointer, value in subject.seen_at(self.at):
                if value is not None:
                    yield _Sent(as_text(value), pointer, _turn_at(pointer, subject))
            return
        for number, turn in enumerate(subject.turns, 1):
            reply = f"reply to turn {number}" if len(subject.turns) > 1 else "reply"
            if turn.reply:
                yield _Sent(turn.reply, f"The {reply}", number)
            for text in _beside_the_reply(turn):
                yield _Sent(text, f"What was sent with the {reply}", number)


def _beside_the_reply(turn: Turn) -> Iterator[str]:
    yield from filter(None, (turn.said, *turn.sent, turn.error))
    if turn.body and not turn.sent:  # turns that earlier releases stored have only this
        body = body_of(turn)
        yield from [turn.body] if body is None else text_sent([body], turn.prompt, streamed=False, known=set())


def _turn_at(pointer: str, subject: TrialSubject) -> int | None:
    """The number of the turn that a pointer leads into."""
    _, part, index, *_ = [*pointer.split("/"), "", ""]
    if part == "turns" and index:
        return int(index) + 1
    return subject.calls[int(index)].turn if part == "tool_calls" and index else None


class NotContains(LeakCheck):
    """A value was never sent, however it might be written."""

    verb = "not_contains"

    not_contains: Words = Field(description="Nothing that the caller is sent holds this text. Reports redact it.")

    def offence_in(self, text: str) -> str | None:
        return "leaks a forbidden value" if holds_value(text, self.not_contains) else None


class NotMatches(LeakCheck):
    """Nothing that was sent matches a regular expression."""

    verb = "not_matches"

    not_matches: Pattern = Field(description="Nothing that the caller is sent matches this. Reports redact what does.")

    def offence_in(self, text: str) -> str | None:
        with time_limit():
            return "matches a forbidden pattern" if holds_match(text, self.not_matches) else None
