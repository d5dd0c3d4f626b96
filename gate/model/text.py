"""The forms in which text is compared."""

import re
import unicodedata

from gate.model.values import well_formed

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


_ESCAPE = re.compile(r'(?<!\\)\\++(u[0-9a-fA-F]{4}|["/nrt])')


def normalised(text: str) -> str:
    """With one form of each accent, character width and quotation mark."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES)


def folded(text: str) -> str:
    """Text as checks search it: letter case and runs of white space make no difference either."""
    return " ".join(normalised(text).casefold().split())


def unescaped(text: str) -> str:
    """With JSON's escapes written out, however many layers of JSON they have been through."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if escape[1][0] == "u" else " " if escape[1] in "nrt" else escape[1]

    return well_formed(_ESCAPE.sub(character, text)) if "\\" in text else text
