"""Stand-ins: what a saved trace holds in place of forbidden text, such as `[redacted 5d41402abc4b =1f0e3dad]`.

A stand-in holds a hash of each value or pattern that was found there, so the same check fails on it again. After the
equals sign comes a hash of the exact spelling, with which a suite that knows the value can put the text back.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from gate.model.readings import folded_characters
from gate.model.values import Json, fingerprint

STAND_IN = re.compile(r"\[redacted (?P<hashes>[0-9a-f]{12}(?: [0-9a-f]{12})*)(?: =(?P<spelling>[0-9a-f]{8}))?\]")
_AS_A_JSON_STRING = re.compile(rf'(?P<quote>(?<!\\)\\*+")?{STAND_IN.pattern}(?(quote)(?P<closed>(?P=quote))?)')
_PLAIN_NUMBER = re.compile(r"\d{1,18}", re.ASCII)
_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')


@lru_cache(100_000)
def hash_of(forbidden: str) -> str:
    """The hash that stands for a value or a pattern. Saved traces hold it, so it must never change."""
    return fingerprint(" ".join(folded_characters(forbidden).split()))


def stand_in(*forbidden: str, original: Json = None) -> str:
    """The stand-in for text in which these values or patterns were found."""
    hashes = " ".join(sorted(set(map(hash_of, forbidden))))
    return f"[redacted {hashes}]" if original is None else f"[redacted {hashes} ={_spelling_hash(original)}]"


def has_stand_in(text: str) -> bool:
    """Whether part of this text is unknown, because it was redacted when its trace was saved."""
    return bool(STAND_IN.search(text))


def stands_in_for(forbidden: str, text: str) -> bool:
    """Whether the text held this value, or a match of this pattern, before it was redacted."""
    return any(hash_of(forbidden) in found["hashes"] for found in STAND_IN.finditer(text))


def restored(json_text: str, values_by_hash: dict[str, set[str]]) -> str:
    """JSON with the original text in place of each stand-in whose exact spelling can be worked out."""

    def original(found: re.Match[str]) -> str:
        values = (value for name in found["hashes"].split() for value in values_by_hash.get(name, ()))
        for spelling in _spellings(values):
            if _spelling_hash(spelling) != found["spelling"]:
                continue
            if isinstance(spelling, str) and not _NEEDS_ESCAPING.search(spelling):
                return f"{found['quote'] or ''}{spelling}{found['closed'] or ''}"
            if not isinstance(spelling, str) and found["closed"]:
                return str(spelling)
        return found[0]

    return _AS_A_JSON_STRING.sub(original, json_text)


def _spelling_hash(original: Json) -> str:
    return fingerprint("spelling", original)[:8]


def _spellings(values: Iterable[str]) -> Iterator[str | float]:
    for value in map(str.strip, values):
        yield from (value, value.lower(), value.upper(), value.capitalize(), value.title())
        if _PLAIN_NUMBER.fullmatch(digits := value.replace(",", "")):
            yield from (digits, f"{int(digits):,}", int(digits), float(digits))
