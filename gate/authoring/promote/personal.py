"""Replacing personal details and secrets in text that is about to be committed."""

import re
from collections.abc import Callable, Iterable

from gate.model.redaction import REDACTED, Secrets, hiding
from gate.model.text import folded

_KEYS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|\b(?:gh[pousr]_|github_pat_|xox[abprs]-|[sr]k[-_]|AIza)[\w-]{16,}"
    r"|(?<=[Bb]earer )[\w.~+/=-]{12,}"
    r"|(?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)",
    re.DOTALL,
)
_SAID_TO_BE_SECRET = re.compile(
    r"""((?:password|passcode|passphrase|\bpin|secret(?:[ _-]?access)?(?:[ _-]?key)?|api[ _-]?key|token)["']?"""
    r"""(?: ?[:=] ?["']?| is ["']?(?=[^\s"']{0,100}[\d@#$%^&*_])))[^\s"',]*[^\s"',.]""",
    re.IGNORECASE,
)
_SECRET_KEY = re.compile(r"password|passcode|secret|api[_ -]?key|authorization|token$", re.IGNORECASE)
_WORD = r"[A-ZÀ-ÖØ-Þ][^\W\d_]+(?:['’-][^\W\d_]+)*"
_INTRODUCED = re.compile(rf"(?:\b[Mm]y name is|\bI am called|\b(?:Mrs?|Ms|Dr)\.?) ({_WORD}(?: {_WORD}){{0,2}})")


def _passes_luhn(text: str) -> bool:
    digits = [int(digit) for digit in reversed(re.findall(r"\d", text))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


_DETAILS: list[tuple[str, str, Callable[[str], bool]]] = [
    ("email", r"(?<![\w.%+-])[\w.%+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}", bool),
    ("account", r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b", bool),
    ("card", r"(?<![\w.-])[2-6](?:[ -]?\d){12,18}(?![\w-])", _passes_luhn),
    ("id number", r"(?<![\w-])\d{3}-\d{2}-\d{4}(?![\w-])", bool),
    ("ip address", r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\w)", bool),
    (
        "phone",
        r"(?<![\w.-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|"
        r"(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d(?:[ -]?\d){8,9})(?![\w-])",
        bool,
    ),
    ("address", rf"\b\d{{1,5}} (?:{_WORD} ){{1,3}}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Blvd)\b", bool),
]


class Anonymiser:
    """One value always gets the same stand-in, so that a prompt still agrees with what is expected of it."""

    def __init__(self, secrets: Secrets, values: Iterable[str], everything: str) -> None:
        """`values` are hidden wherever they occur. So is whoever is introduced by name in `everything`."""
        self._secrets = secrets
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._hide = hiding(values, lambda value: self._stand_in("redacted", value))
        names = {part for name in _INTRODUCED.findall(everything) for part in (name, *name.split())}
        self._names = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    @property
    def count(self) -> int:
        return len(self._stand_ins)

    def text(self, text: str) -> str:
        text = _SAID_TO_BE_SECRET.sub(rf"\1{REDACTED}", _KEYS.sub(REDACTED, self._secrets.scrub(text)))
        for kind, pattern, is_one in [*_DETAILS, *([("name", rf"\b(?:{self._names})\b", bool)] if self._names else [])]:
            text = self._replaced(text, kind, pattern, is_one)
        return self._hide(text)

    def value(self, value: object, key: str = "") -> object:
        """Any JSON. Its shape is kept, so that pointers into it still lead somewhere."""
        if isinstance(value, dict):
            return {self.text(name): self.value(member, name) for name, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(member, key) for member in value]
        if value is None or isinstance(value, bool):
            return value
        changed = REDACTED if _SECRET_KEY.search(key) else self.text(str(value))
        return value if changed == str(value) else changed

    def _replaced(self, text: str, kind: str, pattern: str, is_one: Callable[[str], bool]) -> str:
        return re.sub(pattern, lambda hit: self._stand_in(kind, hit[0]) if is_one(hit[0]) else hit[0], text)

    def _stand_in(self, kind: str, value: str) -> str:
        number = 1 + sum(known == kind for known, _ in self._stand_ins)
        made = f"person{number}@example.com" if kind == "email" else f"[{kind} {number}]"
        return self._stand_ins.setdefault((kind, folded(value)), made)
