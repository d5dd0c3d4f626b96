"""The credentials that a run has seen, so that none is shown or saved."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from urllib.parse import quote, quote_plus

from gate.model.values import well_formed

REDACTED = "[redacted]"
SHORTEST_SECRET = 6  # anything shorter would match ordinary words and ids
_JWT = r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"
_AWS_KEY_ID = r"(?:AKIA|ASIA)[A-Z0-9]{16}"
_SHAPES = re.compile(f"{_JWT}|{_AWS_KEY_ID}")


def _spellings(secret: str) -> set[str]:
    """A secret as it is written in text, in a URL or a form, and in JSON. Spans hold JSON in their JSON."""
    escaped = json.dumps(secret)[1:-1]
    in_json = {escaped, escaped.replace("/", "\\/")}
    for _ in range(2):
        in_json |= {json.dumps(spelling)[1:-1] for spelling in in_json}
    in_urls = {encode(secret, safe, errors="replace") for encode in (quote, quote_plus) for safe in ("", "/")}
    return {secret, *in_urls, *in_json}


class Secrets:
    """Every secret that the run has seen. `announce` lets the runner mask each new one too."""

    def __init__(self, announce: Callable[[str], None] | None = None) -> None:
        self._announce = announce
        self._longest_first: list[str] = []
        self._all_are_plain = True  # JSON writes each of them as it is
        self._lock = threading.Lock()

    def add(self, secret: str) -> str:
        with self._lock:
            if len(secret) >= SHORTEST_SECRET and secret not in self._longest_first:
                self._longest_first = sorted({*self._longest_first, *_spellings(secret)}, key=len, reverse=True)
                self._all_are_plain &= json.dumps(secret, ensure_ascii=False) == f'"{secret}"'
                if self._announce:
                    self._announce(secret)
        return secret

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each secret in the text, and of anything in the shape of a token or an AWS key."""
        for secret in self._longest_first:
            if secret in text:
                yield from (found.span() for found in re.finditer(re.escape(secret), text))
        if "eyJ" in text or "IA" in text:
            yield from (found.span() for found in _SHAPES.finditer(text))

    def may_be_in(self, json_text: str) -> bool:
        """Whether a secret may be in a string of this JSON, or of the JSON that such a string holds."""
        if "\\\\u" in json_text or "\\\\/" in json_text:  # the inner JSON may spell it with escapes
            return True
        return not self._all_are_plain or any(self.places(json_text))

    def scrub(self, text: str) -> str:
        """The text without its secrets. Forbidden values are left to the Redactor."""
        text = well_formed(text)
        for secret in self._longest_first:
            text = text.replace(secret, REDACTED)
        return _SHAPES.sub(REDACTED, text) if "eyJ" in text or "IA" in text else text
