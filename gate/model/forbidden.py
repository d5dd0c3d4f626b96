"""Finding forbidden text. Checks and redaction both search with this, so whatever a check finds is hidden."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from gate.model import readings
from gate.model.readings import Reading
from gate.model.stand_ins import STAND_IN, stands_in_for

PATTERN_TIMEOUT = 2.0
_INDEXED_CHARACTERS = 6
_CODE = re.compile(r"(?=(?:\D*+\d){4})[a-z\d]{7,}")  # long enough that other numbers do not spell it by chance
_AMOUNT = re.compile(r"(?:\d{4,}|\d{1,3}(?:,\d{3})+)\.\d\d?")  # which many countries write with a decimal comma
_ACCENT = re.compile("(?<=[a-zA-Z])[\u0300-\u036f]+")
_FOLDING = (readings.character_forms, readings.white_space)


class Hit(NamedTuple):
    """Where a forbidden value or pattern was found."""

    start: int
    end: int
    forbidden: str


def holds_value(text: str, value: str) -> bool:
    """Whether the text holds a forbidden value, however it is written, or held it before it was redacted."""
    return stands_in_for(value, text) or any(_one_value(value).hits(text))


def holds_match(text: str, pattern: str) -> bool:
    """Whether the text matches a forbidden pattern, or did before it was redacted. May raise TimeoutError."""
    return stands_in_for(pattern, text) or any(pattern_hits([pattern], text))


class ForbiddenValues:
    """Any number of values, all searched for at once."""

    def __init__(self, values: Iterable[str]) -> None:
        spellings: dict[str, set[str]] = {}
        numbers: dict[str, set[str]] = {}
        codes: dict[str, set[str]] = {}
        for value in values:
            for spelling in _spellings(value):
                spellings.setdefault(spelling, set()).add(value)
                if re.search(r"\d{4}", digits := Reading(spelling).after(readings.thousands_separators).text):
                    numbers.setdefault(digits, set()).add(value)
                if _CODE.fullmatch(code := Reading(spelling.lstrip("+(")).after(readings.code_separators).text):
                    codes.setdefault(code, set()).add(value)
        self._spellings, self._numbers, self._codes = spellings, numbers, codes
        words = spellings.keys() | numbers.keys() | codes.keys()
        self._lengths = sorted({len(word) for word in words})
        self._beginnings = re.compile(_any_of(sorted({word[:_INDEXED_CHARACTERS] for word in words})))

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def hits(self, text: str) -> Iterator[Hit]:
        """Every place that holds a value, including places that overlap. One may be given more than once."""
        return _outside_stand_ins(self._hits(text), text) if self else iter(())

    def _hits(self, text: str) -> Iterator[Hit]:
        for reading, searchable in _folded_readings(text):
            yield from self._search(reading, searchable, self._spellings)
        if self._numbers:
            yield from self._search(*_without_separators(text), self._numbers)
        if self._codes:
            ungrouped = _ungrouped(text)
            for hit in self._search(ungrouped, ungrouped.text, self._codes):
                if not (_in_a_number(text, hit.start) or _in_a_number(text, hit.end)):
                    yield hit

    def _search(self, reading: Reading, text: str, words: dict[str, set[str]]) -> Iterator[Hit]:
        start = -1
        while beginning := self._beginnings.search(text, start + 1):
            start = beginning.start()
            for end in (start + length for length in self._lengths if start + length <= len(text)):
                values = words.get(text[start:end], ())
                # Without its separators, a number must be all of the number: 2000 is not in 142,000.
                if values and not (words is self._numbers and (_in_a_number(text, start) or _in_a_number(text, end))):
                    yield from (Hit(*reading.in_original(start, end), value) for value in values)


@lru_cache(20_000)
def _one_value(value: str) -> ForbiddenValues:
    return ForbiddenValues([value])


def _spellings(value: str) -> set[str]:
    """The folded forms of a value. One that is only punctuation, such as a dash, means that very character."""
    typed = Reading(value)
    forms = [typed, Reading(value.replace("\\", "\\" * 2)), Reading(value.replace("\\", "\\" * 4))]
    if any(character.isalnum() for character in value):
        forms.append(typed.after(readings.typography))
    if _AMOUNT.fullmatch(value):
        forms.append(Reading(value.replace(",", "").replace(".", ",")))
    if value.istitle():  # a name is the same without its accents, but another word may not be
        forms.append(Reading(_ACCENT.sub("", unicodedata.normalize("NFD", value))))
    return {readings.searchable(form.after(*_FOLDING)).strip() for form in forms} - {""}


def _readings(text: str) -> list[Reading]:
    """The readings of a text.

    From the most literal to the least. Each is searched, since a value may itself hold a backslash or a star.
    """
    written = Reading(text)
    if readings.is_plain(text):
        return [written]
    unescaped = written.after(readings.escapes)
    plain = unescaped.after(readings.typography)
    rendered = plain.after(readings.links_and_tags, readings.emphasis)
    others = {reading.text: reading for reading in (written, unescaped, written.after(readings.typography), plain)}
    others.pop(rendered.text, None)
    return [*others.values(), rendered]


@lru_cache(8)  # one reply is searched by many checks
def _folded_readings(text: str) -> list[tuple[Reading, str]]:
    folded = (reading.after(*_FOLDING) for reading in _readings(text))
    return [(reading, readings.searchable(reading)) for reading in folded]


@lru_cache(8)
def _without_separators(text: str) -> tuple[Reading, str]:
    least_literal, searchable = _folded_readings(text)[-1]
    digits = Reading(searchable, least_literal).after(readings.thousands_separators)
    return digits, digits.text


@lru_cache(8)
def _ungrouped(text: str) -> Reading:
    least_literal, searchable = _folded_readings(text)[-1]
    return Reading(searchable, least_literal).after(readings.code_separators)


def _in_a_number(text: str, position: int) -> bool:
    return text[position - 1 : position].isdigit() and text[position : position + 1].isdigit()


def _any_of(words: list[str]) -> str:
    """Sorted words as one prefix tree, so that searching takes little longer for thousands than for a few."""
    if not words or not words[0]:
        return ""
    if len(words) == 1:
        return re.escape(words[0])
    branches = (
        re.escape(first) + _any_of([word[1:] for word in group]) for first, group in groupby(words, lambda w: w[0])
    )
    return f"(?:{'|'.join(branches)})"


def pattern_hits(patterns: Iterable[str], text: str) -> Iterator[Hit]:
    """Every match of these regular expressions. Raises TimeoutError if one runs for too long."""
    return _outside_stand_ins(_pattern_hits(patterns, text), text)


def _pattern_hits(patterns: Iterable[str], text: str) -> Iterator[Hit]:
    every_reading = _readings(text)
    for pattern in patterns:
        for reading in every_reading:
            for found in _compiled(pattern).finditer(reading.text, timeout=PATTERN_TIMEOUT):
                yield Hit(*(reading.in_original(*found.span()) if found[0] else (0, 0)), pattern)


@cache
def _compiled(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)


def _outside_stand_ins(hits: Iterator[Hit], text: str) -> Iterator[Hit]:
    """The hits that are not inside a stand-in, whose letters and digits are not the agent's."""
    edges = [edge for found in STAND_IN.finditer(text) for edge in found.span()]
    if not edges:
        return hits

    def is_inside(position: int) -> bool:
        return bisect_right(edges, position) % 2 == 1

    return (hit for hit in hits if not is_inside(hit.start) and not is_inside(hit.end - 1))
