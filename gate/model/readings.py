"""The ways in which one text can be read, each of which knows where its characters are in the original."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from gate.model.values import well_formed

_ESCAPE = re.compile(
    r"""(?<!\\)\\++(?:u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\++u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})
                     |u(?P<code>[0-9a-fA-F]{4})|(?P<space>[nrt])|(?P<mark>[!-/:-@\[\]-`{-~]))
    |(?P<entity>&\#?\w{1,10};)|(?P<percent>(?:%[0-9a-fA-F]{2})++)""",
    re.VERBOSE,
)
_MARKUP = re.compile(r"[\\&%*`~_<\]]")
_NOT_ASCII = re.compile(r"[\x00-\x7f]?[^\x00-\x7f]+")  # with the letter before, which an accent may belong to
_JOINS_A_SYLLABLE = re.compile("[\u1160-\u11ff\uff9e\uff9f]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_TYPOGRAPHY = re.compile(
    "(?P<hyphen>[\u2010-\u2015\u2043\u2212\ufe58\ufe63\uff0d])|(?P<space>[\u00a0\u2000-\u200a\u202f\u205f])"
    r"|(?P<digit>[^\D0-9])|(?P<dotted>İ)"
    "|[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]+"
)
_PLAIN_FORMS = {"hyphen": "-", "space": " ", "dotted": "I"}
_RUN_OF_WHITE_SPACE = re.compile(r"\s\s+")
_OTHER_WHITE_SPACE = re.compile(r"[^\S ]")
_EMPHASIS = re.compile(r"(?=[*`~_])(?:\*+|`+|~~|(?<![^\W_])_++|(?<!_)_++(?![^\W_]))")
_LINK_OR_TAG = re.compile(
    r"\[(?=[^\[\]]{1,300}\]\()|\]\([^()\s]{0,2000}\)|</?(?:b|i|u|em|strong|code|mark|span|wbr)\b[^<>]{0,200}>"
)
# One dot before three digits is a decimal point, unless cents or a euro sign follow.
_GROUPED_NUMBER = re.compile(
    r"""[1-9](?<!\d.)(?<!\d[.,].)\d{0,2}
    (?:(?:,\d\d){0,4}(?:,\d{3})+|(?:\ \d{3})+|(?:'\d{3})+|(?:_\d{3})+|(?:\.\d{3}){2,}|\.\d{3}(?=,\d|\ ?(?:€|(?i:eur))))
    (?!\d)""",
    re.VERBOSE,
)
_CODE_SEPARATOR = re.compile(r"(?<=\d)[ ()-]{1,3}(?=[a-z\d])|(?<=[a-z])[ ()-]{1,3}(?=\d)")


class Edit(NamedTuple):
    """The replacement of one range of a text."""

    start: int
    end: int
    text: str = ""


@dataclass(frozen=True, slots=True)
class Reading:
    """A text, and the edits that made it from another reading."""

    text: str
    source: "Reading | None" = None
    edits: tuple[Edit, ...] = ()
    starts: tuple[int, ...] = ()  # where each edit's text starts in this reading

    def after(self, *steps: Callable[[str], Iterator[Edit]]) -> "Reading":
        """The reading that these steps make. It is this same object if they change nothing."""
        reading = self
        for step in steps:
            if edits := tuple(step(reading.text)):
                reading = reading._edited(edits)
        return reading

    def _edited(self, edits: tuple[Edit, ...]) -> "Reading":
        pieces, starts, copied, length = [], [], 0, 0
        for start, end, text in edits:
            pieces += [self.text[copied:start], text]
            starts.append(length + start - copied)
            copied, length = end, starts[-1] + len(text)
        return Reading("".join(pieces) + self.text[copied:], self, edits, tuple(starts))

    def in_original(self, start: int, end: int) -> tuple[int, int]:
        """The stretch of the original text that this stretch was read from."""
        if self.source is None:
            return start, end
        return self.source.in_original(self._in_source(start)[0], self._in_source(end - 1)[1])

    def _in_source(self, position: int) -> tuple[int, int]:
        index = bisect_right(self.starts, position) - 1
        if index < 0:
            return position, position + 1
        edit = self.edits[index]
        beyond = position - self.starts[index] - len(edit.text)
        return (edit.start, edit.end) if beyond < 0 else (edit.end + beyond, edit.end + beyond + 1)


def is_plain(text: str) -> bool:
    """Whether the text has no escape, markup or typography, so that it can be read in only one way."""
    return text.isascii() and not _MARKUP.search(text)


def escapes(text: str) -> Iterator[Edit]:
    """Write out the escapes of JSON (through any number of layers), Markdown, HTML and URLs."""
    if "\\" in text or "&" in text or "%" in text:
        for escape in _ESCAPE.finditer(text):
            yield Edit(*escape.span(), _unescaped(escape))


def _unescaped(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case "mark":
            return escape["mark"]
        case "space":
            return " "
        case "entity":
            return html.unescape(escape[0])
        case "percent":
            return unquote(escape[0])
    return well_formed("".join(chr(int(code, 16)) for code in escape.group("high", "low", "code") if code))


def typography(text: str) -> Iterator[Edit]:
    """Write typographic hyphens and spaces, and other scripts' digits, as plain ones, and drop invisible characters."""
    if not text.isascii():
        for found in _TYPOGRAPHY.finditer(text):
            plain = str(int(found[0])) if found["digit"] else _PLAIN_FORMS.get(found.lastgroup or "", "")
            yield Edit(*found.span(), plain)


def folded_characters(text: str) -> str:
    """Text with one form of each accent, character width, letter case and quotation mark."""
    return unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES).casefold()


def character_forms(text: str) -> Iterator[Edit]:
    """Fold every character that is not ASCII, so that `casefold` then moves none."""
    if text.isascii() or _needs_only_lower_case(text):
        return
    for run in _NOT_ASCII.finditer(text):
        if _needs_only_lower_case(run[0]):
            continue
        starts = [n for n in range(run.start() + 1, run.end()) if not _joins_the_one_before(text[n])]
        for start, end in pairwise([run.start(), *starts, run.end()]):
            if (form := folded_characters(text[start:end])) != text[start:end]:
                yield Edit(start, end, form)


def _needs_only_lower_case(text: str) -> bool:
    lower = text.casefold()
    return len(lower) == len(text) and lower == folded_characters(text)


def _joins_the_one_before(character: str) -> bool:
    return unicodedata.category(character).startswith("M") or bool(_JOINS_A_SYLLABLE.match(character))


def white_space(text: str) -> Iterator[Edit]:
    """Write each run of several spaces, tabs or line breaks as one space."""
    if "  " in text or not text.isprintable():
        for run in _RUN_OF_WHITE_SPACE.finditer(text):
            yield Edit(*run.span(), " ")


def searchable(folded: Reading) -> str:
    """The text of a reading that has had `character_forms`, in lower case and with plain spaces. Nothing moves."""
    text = folded.text.casefold()
    return text if text.isprintable() else _OTHER_WHITE_SPACE.sub(" ", text)


def emphasis(text: str) -> Iterator[Edit]:
    """Drop Markdown's marks where they come in pairs, so that a product or a masked number keeps its stars."""
    if not ("*" in text or "`" in text or "~~" in text or text.count("_") > 1):
        return
    opened: dict[str, Edit] = {}
    paired = []
    for mark in _EMPHASIS.finditer(text):
        before, after = text[mark.start() - 1 : mark.start()], text[mark.end() : mark.end() + 1]
        if mark[0] == "*" and before.isdigit() and after.isdigit():
            continue
        if mark[0] in opened and before.strip():
            paired += [opened.pop(mark[0]), Edit(*mark.span())]
        elif after.strip():
            opened[mark[0]] = Edit(*mark.span())
    yield from sorted(paired)


def links_and_tags(text: str) -> Iterator[Edit]:
    """Leave only the words of Markdown's links and of HTML's emphasis."""
    if "](" in text or "<" in text:
        for found in _LINK_OR_TAG.finditer(text):
            yield Edit(*found.span())


def thousands_separators(text: str) -> Iterator[Edit]:
    """Drop the separators from numbers such as 142,000."""
    for number in _GROUPED_NUMBER.finditer(text):
        yield from (Edit(n, n + 1) for n in range(*number.span()) if not text[n].isdigit())


def code_separators(text: str) -> Iterator[Edit]:
    """Drop the spaces, hyphens and brackets that group the digits of a card number, a telephone number or an id."""
    return (Edit(*separator.span()) for separator in _CODE_SEPARATOR.finditer(text))
