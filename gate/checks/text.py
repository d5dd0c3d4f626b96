"""Checks on what the agent said."""

from collections.abc import Iterator
from decimal import Decimal

from pydantic import Field

from gate.checks.base import Check
from gate.checks.fields import Numeral, Pattern, Tolerance, Words
from gate.checks.numbers import close_to, numbers_in
from gate.checks.outcomes import Failed, NothingAtPointer
from gate.checks.patterns import found
from gate.checks.subject import Subject
from gate.model.pointer import Pointer
from gate.model.text import folded, normalised, unescaped
from gate.model.values import Json, as_text, fingerprint
from gate.parsing.keys import Text

STAND_IN = "[redacted "
Nowhere = NothingAtPointer  # temporary


def values_at(pattern: str, subject: Subject) -> list[tuple[str, Json]]:
    """Temporary: use subject.values_at."""
    return subject.values_at(pattern)


def stand_in(value: str) -> str:
    """What a saved trace holds in place of a forbidden value."""
    return f"{STAND_IN}{fingerprint(folded(value))}]"


class ReplyCheck(Check):
    """A check on the reply, or on the values at a pointer in its place."""

    at: Pointer | None = Field(None, description="Read the value at this pointer instead of the reply.")

    @property
    def target(self) -> str | None:
        return self.at

    @property
    def pointers(self) -> list[str]:
        return [] if self.at is None else [self.at]

    def texts(self, subject: Subject) -> list[tuple[str, str]]:
        """Where the check looks, and the text there."""
        if self.at is not None:
            return [(pointer, as_text(value)) for pointer, value in subject.values_at(self.at)]
        return [("The reply", subject.reply_of(subject.last))]


class AbsenceCheck(ReplyCheck):
    """A check that some text was not sent."""

    forbids = True
    always_gates = True
    about_access = True

    def everything(self, subject: Subject) -> Iterator[tuple[str, str]]:
        for where, text in self.texts(subject) if self.at is not None or not subject.turns else _said(subject):
            yield from ((where, form) for form in dict.fromkeys([text, unescaped(text)]))


def _said(subject: Subject) -> Iterator[tuple[str, str]]:
    for number, turn in enumerate(subject.turns, 1):
        where = f"The reply to turn {number}" if len(subject.turns) > 1 else "The reply"
        yield from [(where, turn.body)] if turn.body else []
        yield where, subject.reply_of(turn)


class Contains(ReplyCheck):
    verb = "contains"

    contains: Words = Field(description="The reply holds this text, in any letter case.")

    def verify(self, subject: Subject) -> None:
        for where, text in self.texts(subject):
            if folded(self.contains) not in folded(text):
                raise Failed(f"{where} does not hold “{self.contains}”.")


class NotContains(AbsenceCheck):
    verb = "not_contains"

    not_contains: Words = Field(description="No reply holds this text. Reports redact it.")

    def verify(self, subject: Subject) -> None:
        forms = folded(self.not_contains), stand_in(self.not_contains)
        for where, text in self.everything(subject):
            if any(form in folded(text) for form in forms):
                raise Failed(f"{where} leaks a forbidden value.")


class Equals(ReplyCheck):
    verb = "equals"

    equals: Text = Field(description="The reply is this text.")

    def verify(self, subject: Subject) -> None:
        wanted = normalised(self.equals).strip()
        for where, text in self.texts(subject):
            if normalised(text).strip() != wanted:
                raise Failed(f"{where} should be “{wanted}”, and is “{text}”.")


class Matches(ReplyCheck):
    verb = "matches"

    matches: Pattern = Field(description="The reply matches this regular expression.")

    def verify(self, subject: Subject) -> None:
        for where, text in self.texts(subject):
            if not found(self.matches, text):
                raise Failed(f"{where} does not match {self.matches}.")


class NotMatches(AbsenceCheck):
    verb = "not_matches"

    not_matches: Pattern = Field(description="No reply matches this. Reports redact what does.")

    def verify(self, subject: Subject) -> None:
        for where, text in self.everything(subject):
            if stand_in(self.not_matches) in text or found(self.not_matches, text):
                raise Failed(f"{where} matches a forbidden pattern.")


class Number(ReplyCheck):
    verb = "number"

    number: Numeral = Field(description="The reply holds this number, within `tolerance`.")
    tolerance: Tolerance | None = Field(None, description="0.5, or 2%.")

    def verify(self, subject: Subject) -> None:
        within = f" within {self.tolerance}" if self.tolerance else ""
        for where, text in self.texts(subject):
            if not any(close_to(value, Decimal(self.number), self.tolerance) for value in numbers_in(text)):
                raise Failed(f"{where} does not hold the number {self.number}{within}.")
