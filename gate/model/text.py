"""The normal forms in which text is compared."""

import html
import re
import unicodedata

from gate.model.values import well_formed

HYPHENS = "\u2010\u2011\u2012\u2013\u2212"  # what models write for a hyphen or a minus; an em dash is neither
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_AS_TYPED = str.maketrans(HYPHENS, "-" * len(HYPHENS), INVISIBLE)
_JSON_ESCAPE = re.compile(r'(?<!\\)\\++(u[0-9a-fA-F]{4}|["/nrt])')

_MARKDOWN_SIGN = re.compile(r"[*_`~\[\\&<#>]")
_BLOCK_MARK = re.compile(r"^ {0,3}(?:```[\w+-]*[ \t\r]*$|#{1,6} |> )", re.MULTILINE)
# In each, the one group is the text to keep. None reads past the next mark of its kind, so the time is linear.
_INLINE_MARKS = [
    re.compile(pattern)
    for pattern in (
        r"`([^`\n]++)`",
        r"\[([^\[\]\n]++)\]\([^()\s]*+\)",
        r"(?<![*\\a-zA-Z0-9)])\*(?!\s)([^*\n]++)(?<!\s)\*(?![a-zA-Z0-9])",  # not 2*3*4
        r"(?!(?<=\d)\*\*\d)\*\*(?!\s)([^*\n]++)(?<!\s)\*\*",  # not 2**3
        r"(?<![\w\\])__?+(?!\s)([^_\n]++)(?<!\s)__?+(?!\w)",  # not snake_case
        r"~~([^~\n]++)~~",
        r"</?(?:b|i|u|em|strong|code)>()",
    )
]
_DEEPEST_MARKS = 2
_MARKDOWN_ESCAPE = re.compile(r"\\([!#$%&()*+\-.<>@\[\]_`{|}~])")
_ENTITY = re.compile(r"&#?\w{1,8};")


def normalised(text: str) -> str:
    """The text with one form of each accent, character width and quotation mark."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES)


def folded(text: str) -> str:
    """The normalised text in lower case, with single spaces. Saved traces hold hashes of this form, so it is fixed."""
    return " ".join(normalised(text).casefold().split())


def as_typed(text: str) -> str:
    """The normalised text as it would be typed on a keyboard: with plain hyphens and no invisible characters."""
    return text if text.isascii() else normalised(text).translate(_AS_TYPED)


def without_markdown(text: str) -> str:
    """The text as a reader sees it once its Markdown is rendered."""
    if not _MARKDOWN_SIGN.search(text):
        return text
    text = _BLOCK_MARK.sub("", text)
    for marks in _INLINE_MARKS * _DEEPEST_MARKS:
        text = marks.sub(r"\1", text)
    text = _MARKDOWN_ESCAPE.sub(r"\1", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def readable(text: str) -> str:
    """The folded text without its Markdown and typography: two texts that read alike have the same form."""
    return folded(as_typed(without_markdown(text)).replace("İ", "I"))  # folded, İ would keep its dot


def unescaped(text: str) -> str:
    """The text with JSON's escapes written out, however many layers of JSON they have been through."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if escape[1][0] == "u" else " " if escape[1] in "nrt" else escape[1]

    return well_formed(_JSON_ESCAPE.sub(character, text)) if "\\" in text else text
