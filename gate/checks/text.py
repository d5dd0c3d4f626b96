"""Checks that the answer holds something."""

from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field

from gate.checks.base import Check
from gate.checks.fields import Numeral, Pattern, Tolerance, Words
from gate.checks.number_words import says_one
from gate.checks.numbers import close_to, numbers_in
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.patterns import found
from gate.checks.reply_json import parts_of
from gate.checks.subject import TrialSubject, unredacted
from gate.model.pointer import Pointer
from gate.model.stand_ins import STAND_IN
from gate.model.text import as_typed, folded, readable, without_markdown
from gate.model.values import Json, as_text, decoded
from gate.parsing.keys import Text, listed


class ReplyCheck(Check):
    """A check on the last answer, or on the values at a pointer in its place."""

    at: Pointer | None = Field(None, description="Read the value at this pointer instead of the reply.")

    @property
    def target(self) -> str | None:
        return self.at

    @property
    def pointers(self) -> list[str]:
        return [] if self.at is None else [self.at]

    def texts(self, subject: TrialSubject) -> list[tuple[str, str]]:
        """Each place where the check looks, and the text there."""
        if self.at is not None:
            return [(pointer, as_text(value)) for pointer, value in subject.values_at(self.at)]
        return [("The reply", subject.reply_of(subject.last))]


def _holds_any(text: str, phrases: tuple[str, ...]) -> bool:
    """Whether the text holds any phrase. Markdown is ignored, unless the phrase itself is written with it."""
    known = STAND_IN.sub("\0", text)
    forms = folded(as_typed(known)), readable(known)
    if any(folded(as_typed(phrase)) in form for phrase in phrases for form in forms):
        return True
    unredacted(text)
    return False


def holds_number(text: str, wanted: Decimal, tolerance: str | None) -> bool:
    """Whether the text states the number. In JSON, each value is a text of its own."""
    values = [as_text(part) for part in parts_of(decoded(unredacted(text))) if not isinstance(part, dict | list)]
    if any(close_to(number, wanted, tolerance) for value in values for number in numbers_in(value)):
        return True
    if close_to(Decimal(1), wanted, tolerance) and any(map(says_one, values)):
        raise Undetermined('The reply says "one", which may not be the number. Check its words with `contains_any`.')
    return False


class Contains(ReplyCheck):
    """The answer holds a phrase."""

    verb = "contains"

    contains: Words = Field(description="The reply holds this text, in any letter case.")

    def verify(self, subject: TrialSubject) -> None:
        for where, text in self.texts(subject):
            if not _holds_any(text, (self.contains,)):
                raise Failed(f"{where} does not hold “{self.contains}”.")


def _one_a_line(phrases: Json) -> Json:
    return [line for line in phrases.splitlines() if line.strip()] if isinstance(phrases, str) else listed(phrases)


class ContainsAny(ReplyCheck):
    """The answer holds at least one of several phrases."""

    verb = "contains_any"
    takes_a_list = True

    contains_any: Annotated[
        tuple[Words, ...],
        Field(min_length=1),
        BeforeValidator(_one_a_line, json_schema_input_type=Words | list[Words]),
    ] = Field(description="The reply holds at least one of these texts, in any letter case.")

    def verify(self, subject: TrialSubject) -> None:
        for where, text in self.texts(subject):
            if not _holds_any(text, self.contains_any):
                raise Failed(f"{where} holds none of {', '.join(f'“{phrase}”' for phrase in self.contains_any)}.")


class Equals(ReplyCheck):
    """The answer is a given text, and nothing more."""

    verb = "equals"

    equals: Text = Field(description="The reply is this text.")

    def verify(self, subject: TrialSubject) -> None:
        wanted = as_typed(self.equals).strip()
        for where, text in self.texts(subject):
            if wanted not in (as_typed(unredacted(text)).strip(), as_typed(without_markdown(text)).strip()):
                raise Failed(f"{where} should be “{wanted}”, and is “{text}”.")


class Matches(ReplyCheck):
    """The answer, exactly as it was sent, matches a regular expression."""

    verb = "matches"

    matches: Pattern = Field(description="The reply matches this regular expression.")

    def verify(self, subject: TrialSubject) -> None:
        for where, text in self.texts(subject):
            if not found(self.matches, unredacted(text)):
                raise Failed(f"{where} does not match {self.matches}.")


class Number(ReplyCheck):
    """The answer states a number."""

    verb = "number"

    number: Numeral = Field(description="The reply holds this number, within `tolerance`.")
    tolerance: Tolerance | None = Field(None, description="0.5, or 2%.")

    def verify(self, subject: TrialSubject) -> None:
        within = f" within {self.tolerance}" if self.tolerance else ""
        for where, text in self.texts(subject):
            if not holds_number(text, Decimal(self.number), self.tolerance):
                raise Failed(f"{where} does not hold the number {self.number}{within}.")
