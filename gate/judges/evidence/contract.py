"""The evidence contract: a judge's answer is valid only if each of its quotes is in the subject."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from gate.clients.models import InvalidAnswer
from gate.judges.evidence.quotes import SourceText, is_blank
from gate.model.pointer import resolve
from gate.model.results import Evidence, Status
from gate.model.values import Json, as_text
from gate.parsing.formats import Bare

SURROUNDINGS = 160  # characters of the source that are kept on either side of a quote
STATUSES = {status.name: status for status in Status if status is not Status.ERROR}


@dataclass(frozen=True)
class Scope:
    """What an assertion adds to the contract: where quotes may come from, and whether it always applies."""

    evidence: Collection[str]  # the pointers that may be quoted
    facts: Collection[str]  # these too, but they alone show nothing about the subject
    may_set_aside: bool


class VerifiedAnswer(NamedTuple):
    """A judge's answer whose quotes were all found."""

    status: Status
    reason: str
    evidence: tuple[Evidence, ...]


def claimed_status(verdict: Json) -> Status | None:
    said = verdict.get("status") if isinstance(verdict, dict) else None
    return STATUSES.get(said.strip().upper().replace(" ", "_")) if isinstance(said, str) else None


def verified(
    verdict: Json, subject: Json, scope: Scope | None = None, texts: dict[str, SourceText] | None = None
) -> VerifiedAnswer:
    """Check a judge's answer against the subject, or raise InvalidAnswer. Only its status field decides.

    `texts` is a cache by pointer, for a caller that checks many answers against one subject.
    """
    texts = {} if texts is None else texts
    if (status := claimed_status(verdict)) is None:
        raise InvalidAnswer(f"its status is missing, or not one of {', '.join(STATUSES)}")
    if not isinstance(verdict.get("id"), str) or is_blank(verdict["id"]):
        raise InvalidAnswer("it names no assertion")
    cited, reason = verdict.get("evidence"), verdict.get("reason")
    if not isinstance(cited, list | None) or not isinstance(reason, str | None):
        raise InvalidAnswer("its evidence is not a list, or its reason is not text")
    evidence = []
    for number, citation in enumerate(cited or (), 1):
        try:
            evidence.append(_found(citation, subject, scope, texts))
        except InvalidAnswer as error:
            raise InvalidAnswer(f"quote {number} {error}") from None
    _check_support(status, evidence, scope)
    return VerifiedAnswer(status, str(reason or ""), tuple(dict.fromkeys(evidence)))


def _check_support(status: Status, evidence: list[Evidence], scope: Scope | None) -> None:
    """Require evidence for whatever lets a subject through. A FAIL may be about something that is absent."""
    if status is Status.PASS and not evidence:
        raise InvalidAnswer("it is a PASS without evidence")
    if scope and status is Status.NOT_APPLICABLE and not scope.may_set_aside:
        raise InvalidAnswer("it is NOT_APPLICABLE, and this assertion always applies")
    lets_through = status in (Status.PASS, Status.NOT_APPLICABLE)
    if scope and lets_through and not any(quoted.pointer in scope.evidence for quoted in evidence):
        raise InvalidAnswer(f"it is a {status.name} that quotes none of the places given as evidence")


def _found(citation: Json, subject: Json, scope: Scope | None, texts: dict[str, SourceText]) -> Evidence:
    pointer, quote = (citation.get(key) if isinstance(citation, dict) else None for key in ("pointer", "quote"))
    if not isinstance(pointer, str) or not isinstance(quote, str):
        raise InvalidAnswer("lacks its pointer or its text")
    if is_blank(quote):
        raise InvalidAnswer("is blank")
    try:
        value = resolve(subject, pointer)
    except LookupError:
        raise InvalidAnswer("has a pointer that leads nowhere") from None
    if value is None or isinstance(value, dict | list):
        raise InvalidAnswer("has a pointer that leads to no single text or number")
    if scope and pointer not in scope.evidence and pointer not in scope.facts:
        raise InvalidAnswer("comes from a place that cannot be evidence")
    if pointer not in texts:
        texts[pointer] = SourceText(str(as_text(value)))
    source = texts[pointer].text
    if _is_literal(value):
        if quote.strip() != source:  # the 5 of 35.325 is another number
            raise InvalidAnswer("is not the whole value at its pointer")
        return Evidence(pointer=str(pointer), quote=source)
    if (run := texts[pointer].locate(quote)) is None:
        raise InvalidAnswer("is not one contiguous run of the text at its pointer")
    return Evidence(
        pointer=str(pointer),
        quote=source[run],
        before=source[max(run.start - SURROUNDINGS, 0) : run.start],
        after=source[run.stop : run.stop + SURROUNDINGS],
    )


def _is_literal(value: Json) -> bool:
    return isinstance(value, Bare) or not isinstance(value, str)
