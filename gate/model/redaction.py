"""Keeping secrets and forbidden values out of whatever is shown or saved."""

import json
import re
import threading
from collections.abc import Callable, Iterable
from itertools import groupby
from os.path import commonprefix
from typing import Any, Protocol

from gate.model.text import folded, normalised, unescaped
from gate.model.values import well_formed

REDACTED = "[redacted]"
PATTERN_TIMEOUT = 2.0
SHORTEST_SECRET = 6  # anything shorter would match ordinary words and ids
_JWT = r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"
_AWS_KEY_ID = r"(?:AKIA|ASIA)[A-Z0-9]{16}"


def _escaped_too(hide: Callable[[str], str]) -> Callable[[str], str]:
    def hide_either_form(text: str) -> str:
        hidden = hide(text)
        plain = unescaped(hidden)
        return covered if plain != hidden and (covered := hide(plain)) != plain else hidden

    return hide_either_form


class Secrets:
    """Every secret that the run has seen. `announce` lets the runner mask each new one too."""

    def __init__(self, announce: Callable[[str], None] | None = None) -> None:
        self._announce = announce
        self._known: frozenset[str] = frozenset()
        self._shapes = re.compile(f"{_JWT}|{_AWS_KEY_ID}")
        self._lock = threading.Lock()

    def add(self, secret: str) -> str:
        with self._lock:
            if len(secret) >= SHORTEST_SECRET and secret not in self._known:
                self._known |= {secret, json.dumps(secret)[1:-1]}
                if self._announce:
                    self._announce(secret)
        return secret

    def scrub(self, text: str) -> str:
        """Everything that is shown or saved passes through here."""
        text = well_formed(text)
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        return self._shapes.sub(REDACTED, text) if "eyJ" in text or "IA" in text else text


class Forbidding(Protocol):
    """A scenario, run as one identity, and the text that its checks forbid."""

    @property
    def id(self) -> str: ...
    @property
    def scenario(self) -> Any: ...
    @property
    def forbidden(self) -> Iterable[str]: ...
    @property
    def forbidden_patterns(self) -> Iterable[str]: ...


class Redactor:
    """The one step that text passes through before it is shown or saved."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.cases: list[Any] = []
        self._hide = hiding(())

    def forbid(self, cases: Iterable[Forbidding]) -> None:
        """Hide what these scenarios forbid from now on, as well as what was forbidden before."""
        self.cases += cases
        self._hide = hiding(value for case in self.cases for value in case.forbidden)

    def text(self, text: str) -> str:
        return self._hide(self.secrets.scrub(text))


def hiding(values: Iterable[str], cover: Callable[[str], str] = lambda _: REDACTED) -> Callable[[str], str]:
    """A function that covers each of the values wherever a check would have found it."""
    words = sorted({folded(value) for value in values} - {""})
    if not words:
        return lambda text: text
    pattern = re.compile(_any_of(words))

    def hide(text: str) -> str:
        normal = normalised(text)
        searched = normal.casefold()
        if not (hits := list(pattern.finditer(searched))):
            return text
        kept = normal if len(normal) == len(searched) else searched  # folding makes two letters of a few, such as ß
        starts = [0, *(hit.end() for hit in hits)]
        return (
            "".join(kept[start : hit.start()] + cover(hit[0]) for start, hit in zip(starts, hits, strict=False))
            + kept[starts[-1] :]
        )

    return _escaped_too(hide)


def _any_of(words: list[str]) -> str:
    """Sorted words as one prefix tree, so that searching takes no longer for thousands than for a few."""
    stem = commonprefix(words)  # noqa: RUF071 (these are not paths)
    tails = [word[len(stem) :] for word in words]
    branches = [_any_of(list(group)) for first, group in groupby(tails, key=lambda tail: tail[:1]) if first]
    choice = f"(?:{'|'.join(branches)}){'?' if '' in tails else ''}" if branches else ""
    return re.escape(stem).replace(r"\ ", r"\s+") + choice


def hiding_matches(patterns: Iterable[str], cover: Callable[[str], str] = lambda _: REDACTED) -> Callable[[str], str]:
    """The same for regular expressions. `cover` is given the pattern."""
    covers = {pattern: cover(pattern) for pattern in sorted(patterns)}
    if not covers:
        return lambda text: text

    def hide(text: str) -> str:
        for pattern, covered in covers.items():
            text = _covering(pattern, covered, text)
        return text

    return _escaped_too(hide)


def _covering(pattern: str, covered: str, text: str) -> str:
    import regex

    try:
        return regex.sub(pattern, lambda hit: hit[0] and covered, text, timeout=PATTERN_TIMEOUT)
    except TimeoutError:
        return covered
