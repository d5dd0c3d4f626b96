"""Replacing personal details and secrets in text that is about to be committed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from functools import partial

from gate.checks.patterns import found, matches
from gate.model.redaction import REDACTED, Secrets, hiding
from gate.model.text import folded
from gate.model.turns import Turn
from gate.model.values import Json, decoded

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
_FULL_NAME = re.compile(rf"{_WORD}(?: {_WORD}){{1,3}}")
_MAY_NAME_SOMEONE = re.compile(r"name|customer|guest|passenger|patient|recipient|user", re.IGNORECASE)
_PERSONAL_KEY = re.compile(
    r"(?:first|middle|last|full|given|family|sur|user|customer|guest|passenger|patient|holder|contact)[_ -]?name$"
    r"|^dob$|birth|address[_ -]?(?:line)?[_ -]?\d?$|street|(?:phone|mobile|passport)[_ -]?(?:number|no)?$"
    r"|^ssn$|^zip|post(?:al)?[_ -]?code",
    re.IGNORECASE,
)
_COMPOUND = r"\b[^\W_]{1,40}(?:[_.][^\W_]{1,40}){1,5}\b"
_SHORTEST_DETAIL = 2
_LONGEST_DETAIL = 200


def _passes_luhn(text: str) -> bool:
    digits = [int(digit) for digit in reversed(re.findall(r"\d", text))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


_DETAILS: list[tuple[str, str, Callable[[str], bool]]] = [
    ("email", r"(?<![\w.%+-])[\w.%+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}", bool),
    ("account", r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b", bool),
    ("card", r"(?<![\w.-])[2-6](?:[ -]?\d){12,18}(?![\w-])", _passes_luhn),
    ("card", r"(?:(?<=ending in )|(?<=ending with )|(?<=ends in ))\d{4}\b", bool),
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


def details_in(turns: Iterable[Turn]) -> set[str]:
    """The values in tool calls that their keys show to be personal or secret, such as a `last_name`."""
    calls = [call for turn in turns for call in turn.tool_calls]
    return {detail for call in calls for part in (call.arguments, decoded(call.result)) for detail in _details(part)}


def _details(value: Json, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _details(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from _details(member, key)
    elif isinstance(value, str) and _SHORTEST_DETAIL <= len(text := value.strip()) <= _LONGEST_DETAIL:
        is_a_name = "name" in key.casefold() or _MAY_NAME_SOMEONE.fullmatch(key)
        is_personal = _PERSONAL_KEY.search(key) or _SECRET_KEY.search(key)
        if is_a_name and _FULL_NAME.fullmatch(text) and (is_personal or _MAY_NAME_SOMEONE.fullmatch(key)):
            yield from (text, *text.split())
        elif is_personal:
            yield text


class Anonymiser:
    """Replaces personal details with placeholders, and secrets with `[redacted]`.

    One value always gets the same placeholder, so that a prompt still agrees with what is expected of it.
    """

    def __init__(self, secrets: Secrets, values: Iterable[str], everything: str, details: Collection[str] = ()) -> None:
        """`values` are hidden however they are written, and `details` where they stand as whole words.

        So is the name of whoever is introduced in `everything`, which is all the text that will be shown.
        """
        self._secrets = secrets
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._replaced_details: list[str] = []
        self._values = tuple(values)
        self._hide = hiding(self._values, partial(self._stand_in, "redacted"))
        self._is_spared: Callable[[str], bool] = lambda _: False
        names = {part for name in _INTRODUCED.findall(everything) for part in (name, *name.split())}
        self._patterns = list(_DETAILS)
        if names:
            self._patterns.append(("name", rf"\b(?:{_any_of(names)})\b", bool))
        self._folded_details = {detail.casefold() for detail in details}
        if details:
            self._patterns.append(("detail", _COMPOUND, self._is_made_of_details))
            self._patterns.append(("detail", rf"(?<![^\W_])(?:{_any_of(details)})(?![^\W_]|\]|@example)", bool))
        self._numbers = Counter[str]()

    @property
    def count(self) -> int:
        """How many different details have been replaced."""
        return len(self._stand_ins)

    def sparing(self, is_spared: Callable[[str], bool]) -> "Anonymiser":
        """An anonymiser with the same placeholders, which leaves some details as they are."""
        other = copy(self)
        other._is_spared = is_spared
        other._hide = hiding(self._values, partial(other._stand_in, "redacted"))
        return other

    def text(self, text: str) -> str:
        text = _SAID_TO_BE_SECRET.sub(rf"\1{REDACTED}", _KEYS.sub(REDACTED, self._secrets.scrub(text)))
        return self.without_details(text)

    def without_details(self, text: str) -> str:
        """The text with its personal details replaced, and whatever looks like a secret left in."""
        for kind, pattern, is_one in self._patterns:
            text = self._replaced(text, kind, pattern, is_one)
        return self._hide(text)

    def value(self, value: object, key: str = "") -> object:
        """Any JSON with its details replaced. Its shape is kept, so that pointers into it still lead somewhere."""
        if isinstance(value, dict):
            return {self.text(name): self.value(member, name) for name, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(member, key) for member in value]
        if value is None or isinstance(value, bool):
            return value
        changed = REDACTED if _SECRET_KEY.search(key) else self.text(str(value))
        return value if changed == str(value) else changed

    def placeholders_for(self, pattern: str, text: str) -> list[str]:
        """What stands in for the details and secrets of a text that a pattern matches."""
        details = [detail for detail in self._replaced_details if detail in text and found(pattern, detail)]
        changed = {match: self.text(match) for match in (*details, *matches(pattern, text))}
        return list(dict.fromkeys(placeholder for match, placeholder in changed.items() if placeholder != match))

    def _is_made_of_details(self, compound: str) -> bool:
        """Whether an id spells out someone's name, as `ada_quill` and `quill_1961` do and `get_bill` does not."""
        parts = re.split(r"[_.]", compound.casefold())
        named = sum(part.isalpha() and part in self._folded_details for part in parts)
        return named > 1 or (named == 1 and any(map(str.isdigit, parts)))

    def _replaced(self, text: str, kind: str, pattern: str, is_one: Callable[[str], bool]) -> str:
        return re.sub(pattern, lambda hit: self._stand_in(kind, hit[0]) if is_one(hit[0]) else hit[0], text)

    def _stand_in(self, kind: str, value: str) -> str:
        if self._is_spared(value):
            return value
        key = kind, folded(value)
        if key not in self._stand_ins:
            self._replaced_details.append(value)
            self._numbers[kind] += 1
            number = self._numbers[kind]
            self._stand_ins[key] = f"person{number}@example.com" if kind == "email" else f"[{kind} {number}]"
        return self._stand_ins[key]


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for any of these texts, which prefers the longest."""
    return "|".join(map(re.escape, sorted(texts, key=lambda text: (-len(text), text))))
