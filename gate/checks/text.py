"""Checks on what was said."""

import re
from collections.abc import Iterator
from decimal import Decimal

from gate.checks.subject import CannotTell, Finding, Subject, unless
from gate.checks.syntax import Check
from gate.model.pointer import expand
from gate.model.redaction import PATTERN_TIMEOUT
from gate.model.text import folded, normalised, unescaped
from gate.model.values import Json, as_text, fingerprint

# A hyphen between digits is a range or a subtraction, and digits inside a word or version are no number.
_NUMBER = re.compile(
    r"""(?<![a-z\d])(?<!\d[.,])(?:(?<![)\]])[-−–][$€£¥]?)?
    (?>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,3}\b)?)
    (?![.,]\d)""",
    re.VERBOSE,
)
_RAISED_OR_FRACTION = re.compile(r"(?<![\d.,])[\d.,]*+[²³¹⁰⁴-⁹¼-¾⅐-⅞]+")  # which folding would turn into more digits
_REACHES_TOOL_CALLS = re.compile(r"|/(\*|tool_calls)(/.*)?|/turns(/[^/]*(/(\*|tool_calls)(/.*)?)?)?")
STAND_IN = "[redacted "


class Nowhere(Exception):
    """A pointer leads nowhere. That fails a check, so that a misspelt one cannot pass."""


def stand_in(value: str) -> str:
    """What a saved trace holds in place of a forbidden value."""
    return f"{STAND_IN}{fingerprint(folded(value))}]"


def values_at(pattern: str, subject: Subject) -> list[tuple[str, Json]]:
    if subject.untraced and _REACHES_TOOL_CALLS.fullmatch(pattern):
        raise CannotTell(subject.untraced)
    found = list(expand(subject.document, pattern))
    if absent := [pointer for pointer, value in found or [(pattern, None)] if value is None]:
        raise Nowhere(f"There is nothing at {absent[0]}.")
    return found


def _last(check: Check, subject: Subject) -> list[tuple[str, str]]:
    """Where to look, and the text there."""
    if check.at is not None:
        return [(pointer, as_text(value)) for pointer, value in values_at(check.at, subject)]
    return [("The reply", subject.reply_of(subject.last))]


def _everything(check: Check, subject: Subject) -> Iterator[tuple[str, str]]:
    """What must not be said must not be said in any turn, nor beside the reply, nor in JSON's escapes."""
    for where, text in _last(check, subject) if check.at is not None or not subject.turns else _said(subject):
        yield from ((where, form) for form in dict.fromkeys([text, unescaped(text)]))


def _said(subject: Subject) -> Iterator[tuple[str, str]]:
    for number, turn in enumerate(subject.turns, 1):
        where = f"The reply to turn {number}" if len(subject.turns) > 1 else "The reply"
        yield from [(where, turn.body)] if turn.body else []
        yield where, subject.reply_of(turn)


def found(pattern: str, text: str) -> bool:
    import regex

    try:
        return bool(regex.search(pattern, text, timeout=PATTERN_TIMEOUT))
    except TimeoutError:
        raise CannotTell(f"A regular expression ran for more than {PATTERN_TIMEOUT:g} s. Simplify it.") from None


def _first(problems: Iterator[str]) -> Finding:
    return unless(next(problems, None))


def contains(check: Check, subject: Subject) -> Finding:
    wanted = folded(str(check.contains))
    return _first(
        f"{at} does not hold “{check.contains}”." for at, text in _last(check, subject) if wanted not in folded(text)
    )


def not_contains(check: Check, subject: Subject) -> Finding:
    forms = folded(str(check.not_contains)), stand_in(str(check.not_contains))
    texts = _everything(check, subject)
    return _first(f"{at} leaks a forbidden value." for at, text in texts if any(form in folded(text) for form in forms))


def equals(check: Check, subject: Subject) -> Finding:
    wanted = normalised(str(check.equals)).strip()
    return _first(
        f"{at} should be “{wanted}”, and is “{text}”."
        for at, text in _last(check, subject)
        if normalised(text).strip() != wanted
    )


def matches(check: Check, subject: Subject) -> Finding:
    return _first(
        f"{at} does not match {check.matches}."
        for at, text in _last(check, subject)
        if not found(str(check.matches), text)
    )


def not_matches(check: Check, subject: Subject) -> Finding:
    pattern, texts = str(check.not_matches), _everything(check, subject)
    return _first(
        f"{at} matches a forbidden pattern." for at, text in texts if stand_in(pattern) in text or found(pattern, text)
    )


def numbers_in(text: str) -> list[Decimal]:
    return [
        Decimal(re.sub(r"[,$€£¥]", "", hit).replace("−", "-").replace("–", "-"))
        for hit in _NUMBER.findall(folded(_RAISED_OR_FRACTION.sub(" ", text)))
        if hit.strip("-−–$€£¥")
    ]


def close_to(value: Decimal, wanted: Decimal, tolerance: str | None) -> bool:
    margin = (
        abs(wanted) * Decimal(tolerance[:-1]) / 100 if tolerance and tolerance[-1] == "%" else Decimal(tolerance or 0)
    )
    return abs(value - wanted) <= margin


def number(check: Check, subject: Subject) -> Finding:
    wanted, within = Decimal(str(check.number)), f" within {check.tolerance}" if check.tolerance else ""
    return _first(
        f"{at} does not hold the number {check.number}{within}."
        for at, text in _last(check, subject)
        if not any(close_to(value, wanted, check.tolerance) for value in numbers_in(text))
    )
