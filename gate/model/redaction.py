"""The one step that keeps secrets and forbidden text out of whatever is shown or saved."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

import orjson

from gate.model.forbidden import ForbiddenValues, Hit, pattern_hits
from gate.model.secrets import REDACTED, Secrets
from gate.model.stand_ins import hash_of, restored, stand_in
from gate.model.structure_words import is_structural
from gate.model.values import Document, Json, decoded, well_formed

__all__ = ["REDACTED", "Redaction", "Redactor", "Secrets", "hiding"]

SHORTEST_MATCH_OUTSIDE_A_SCENARIO = 4  # or a forbidden `\d` would take every count out of the log
_NO_ORDINARY_WORD = re.compile(r"\d{3}|[@\s]")
_LABEL_KEY = re.compile(r"(?:name|role|type|kind|status|reason|event)$", re.IGNORECASE)
_WORD_CHARACTER = re.compile(r"\w")
_SECRET = ""  # what a hit on a secret names, in place of a forbidden value


class _Scenario(Protocol):
    @property
    def id(self) -> str | None: ...


class Forbidding(Protocol):
    """A scenario as one identity runs it, and the text that its checks forbid."""

    @property
    def id(self) -> str: ...
    @property
    def scenario(self) -> _Scenario: ...
    @property
    def forbidden(self) -> Collection[str]: ...
    @property
    def forbidden_patterns(self) -> Iterable[str]: ...
    @property
    def tool_names(self) -> Iterable[str]: ...


class Redactor:
    """Everything that one run must hide. It is made first, and learns what is forbidden once the suite is loaded."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.values = ForbiddenValues(())
        self.tools: set[str] = set()  # those that the suite names
        self._values_by_hash: dict[str, set[str]] = {}
        self._cases: dict[str, Forbidding] = {}
        self._patterns: dict[str | None, set[str]] = {}  # by scenario, for all of its identities
        self._every_pattern: set[str] = set()

    def forbid(self, cases: Iterable[Forbidding]) -> None:
        """Hide what these scenarios forbid from now on, as well as what was forbidden before."""
        known, values = set[str]().union(*self._values_by_hash.values()), set[str]()
        for case in cases:
            self._cases[case.id] = case
            self._patterns.setdefault(case.scenario.id, set()).update(case.forbidden_patterns)
            self.tools.update(case.tool_names)
            values.update(case.forbidden)
        if new := values - known:
            for value in new:
                self._values_by_hash.setdefault(hash_of(value), set()).add(value)
            self.values = ForbiddenValues(known | new)
        self._every_pattern = set[str]().union(*self._patterns.values())

    def value_hits(self, text: str) -> Iterable[Hit]:
        """Where a text holds forbidden values. Names and other short texts recur in every scenario."""
        return _remembered_hits(self.values, text) if self.values and len(text) < 100 else self.values.hits(text)

    def forbids_text(self, case_id: str) -> bool:
        """Whether anything but secrets is to be hidden in this scenario."""
        return bool(self.values or self._patterns_for(case_id))

    def text(self, text: str) -> str:
        """A log line, an error message or any other text that belongs to no one scenario."""
        return self.within(None).text(text)

    def data(self, value: Json) -> Json:
        """The same for JSON."""
        return self.within(None).data(value)

    def within(self, case_id: str | None, tools: Collection[str] = (), *, stand_ins: bool = False) -> "Redaction":
        """Redaction for one scenario, whose agent has these tools. Any scenario's values are hidden in it."""
        return Redaction(self, self._cases.get(case_id or ""), self._patterns_for(case_id), tools, stand_ins)

    def _patterns_for(self, case_id: str | None) -> set[str]:
        case = self._cases.get(case_id or "")
        return self._patterns[case.scenario.id] if case else self._every_pattern

    def restored(self, document: Document) -> Document:
        """A saved span with its original text in place of each stand-in that the suite's values explain."""
        if not self.values or "[redacted " not in (saved := orjson.dumps(document).decode()):
            return document
        return dict(orjson.loads(restored(saved, self._values_by_hash)))


@dataclass(frozen=True)
class Redaction:
    """The hiding of text within one scenario. Each method suits one kind of text, from free text to fixed names."""

    redactor: Redactor
    case: Forbidding | None
    patterns: Collection[str]
    tools: Collection[str]
    stand_ins: bool  # whether hidden text gives way to a stand-in, as a saved trace needs
    _hits_by_text: dict[str, list[Hit]] = field(default_factory=dict)  # spans repeat the whole conversation

    def text(self, text: str) -> str:
        """Free text. A tool's name in it is spared, unless this very scenario forbids the word."""
        return self._hidden(text, self._is_anothers_word_in_a_tools_name)

    def label(self, text: str) -> str:
        """A JSON key, or a value such as a role. It is free text, unless it names a tool or a part of a message."""
        is_fixed = text in self.tools or text in self.redactor.tools or is_structural(text)
        return self.identifier(text) if is_fixed else self.text(text)

    def name(self, text: str) -> str:
        """The name of a span or an agent. A word is hidden only where it stands alone and is no framework's."""
        return self._hidden(text, self._is_part_of_a_name)

    def identifier(self, text: str) -> str:
        """The name of a tool, a model or an attribute, which no ordinary word can garble."""
        return self._hidden(text, lambda _text, _hit: True)

    def data(self, value: Json, key: str = "") -> Json:
        """Any JSON: its keys, strings and numbers, and the JSON that its strings hold."""
        if isinstance(value, dict):
            return {self.label(name): self.data(member, name) for name, member in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.data(member, key) for member in value)
        if value is None or isinstance(value, bool):
            return value
        if not isinstance(value, str):
            return self._number(value)
        if (inner := decoded(value)) is value or self._has_a_hit_across_strings(value):
            return self.label(value) if _LABEL_KEY.search(key) else self.text(value)
        hidden = self.data(inner, key)
        return value if hidden == inner else orjson.dumps(hidden).decode()

    def _number(self, number: float) -> float | str:
        hits = self._hits(str(number))
        return self._cover({hit.forbidden for hit in hits}, number) if hits else number

    def _has_a_hit_across_strings(self, json_text: str) -> bool:
        """Whether a value spans several parts of some JSON, as `"admin": true` does."""
        values = (hit for hit in self._hits(json_text) if hit.forbidden not in self.patterns)
        return any('"' in json_text[hit.start : hit.end].replace('\\"', "") for hit in values)

    def _hidden(self, text: str, spares: Callable[[str, Hit], bool]) -> str:
        """The text with each hit covered. `spares` is asked only about ordinary words."""
        text = well_formed(text)
        if not (found := self._hits(text)):
            return text
        hits = [
            hit
            for hit in found
            if hit.forbidden == _SECRET or _NO_ORDINARY_WORD.search(text, hit.start, hit.end) or not spares(text, hit)
        ]
        return _covered(text, hits, self._cover) if hits else text

    def _cover(self, forbidden: set[str], original: Json) -> str:
        if not self.stand_ins or forbidden == {_SECRET}:
            return REDACTED
        return stand_in(*forbidden - {_SECRET}, original=None if _SECRET in forbidden else original)

    def _hits(self, text: str) -> list[Hit]:
        if text not in self._hits_by_text:
            hits = [Hit(start, end, _SECRET) for start, end in self.redactor.secrets.places(text)]
            hits += [*self.redactor.value_hits(text), *self._matches(text)]
            self._hits_by_text[text] = [hit for hit in hits if not _is_in_the_mark(text, hit)]
        return self._hits_by_text[text]

    def _matches(self, text: str) -> list[Hit]:
        if not self.patterns:
            return []
        shortest = 1 if self.case else SHORTEST_MATCH_OUTSIDE_A_SCENARIO
        try:
            return [hit for hit in pattern_hits(self.patterns, text) if hit.end - hit.start >= shortest]
        except TimeoutError:
            return [Hit(0, len(text), "text that could not be searched in time")]

    def _is_anothers_word_in_a_tools_name(self, text: str, hit: Hit) -> bool:
        if not self._is_in_a_tools_name(text, hit):
            return False
        return not self.case or not (hit.forbidden in self.patterns or hit.forbidden in self.case.forbidden)

    def _is_in_a_tools_name(self, text: str, hit: Hit) -> bool:
        word = text[hit.start : hit.end]
        tools = (tool for tool in (*self.tools, *self.redactor.tools) if word in tool)
        return any(text.find(tool, max(hit.end - len(tool), 0), hit.start + len(tool)) >= 0 for tool in tools)

    def _is_part_of_a_name(self, text: str, hit: Hit) -> bool:
        beside = text[max(hit.start - 1, 0) : hit.start] + text[hit.end : hit.end + 1]
        in_a_longer_word = bool(_WORD_CHARACTER.search(beside))
        return in_a_longer_word or is_structural(text[hit.start : hit.end]) or self._is_in_a_tools_name(text, hit)


def hiding(values: Iterable[str], cover: Callable[[str], str]) -> Callable[[str], str]:
    """A function that replaces each of these values, however it is written, with what `cover` makes of it."""
    matcher = ForbiddenValues(values)
    return lambda text: _covered(text, list(matcher.hits(text)), lambda found, _: cover(max(sorted(found), key=len)))


@lru_cache(1000)
def _remembered_hits(values: ForbiddenValues, text: str) -> tuple[Hit, ...]:
    return tuple(values.hits(text))


def _is_in_the_mark(text: str, hit: Hit) -> bool:
    """Whether the hit lies within the word that an earlier redaction left."""
    return text.find(REDACTED, max(hit.end - len(REDACTED), 0), hit.start + len(REDACTED)) >= 0


def _covered(text: str, hits: list[Hit], cover: Callable[[set[str], str], str]) -> str:
    pieces, copied = [], 0
    for start, end, forbidden in _merged(hits):
        pieces += [text[copied:start], cover(forbidden, text[start:end])]
        copied = end
    return "".join(pieces) + text[copied:]


def _merged(hits: list[Hit]) -> Iterator[tuple[int, int, set[str]]]:
    """Hits that overlap as one stretch, since covering either alone would leave part of the other."""
    start, end, forbidden = 0, 0, set[str]()
    for hit in sorted(hits):
        if hit.start >= end:
            if forbidden:
                yield start, end, forbidden
            start, forbidden = hit.start, set()
        end = max(end, hit.end)
        forbidden.add(hit.forbidden)
    if forbidden:
        yield start, end, forbidden
