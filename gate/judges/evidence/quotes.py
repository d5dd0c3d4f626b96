"""Finding a quote in its source. Only white space, quotation marks and Unicode composition are folded."""

import re
import unicodedata
from bisect import bisect_right

_MARKS = str.maketrans(dict.fromkeys("‘’‚‛‹›＇", "'") | dict.fromkeys("“”„‟«»＂「」『』〝〞〟", '"'))
_SPACE = re.compile(r"\s+")
_PIECE = 1000  # characters that are folded at a time, to find the way back to the source


def fold(text: str) -> str:
    """White space shrinks and never vanishes, since "not able" is not "notable"."""
    return _SPACE.sub(" ", unicodedata.normalize("NFC", text)).translate(_MARKS)


def is_blank(text: str) -> bool:
    return all(character.isspace() or unicodedata.category(character) in ("Cf", "Cc") for character in text)


def locate(quote: str, source: str) -> slice | None:
    """The one contiguous run of the source that the quote repeats."""
    wanted, folded = fold(quote).strip(), fold(source)
    start = folded.find(wanted)
    if start < 0 or is_blank(wanted):
        return None
    return slice(_unfolded(source, start), _unfolded(source, start + len(wanted)))


def _unfolded(source: str, position: int) -> int:
    """The length of the longest prefix of the source that folds to no more than this."""
    start = 0
    while True:
        piece = source[start : _next_seam(source, start + _PIECE)]
        if (size := len(fold(piece))) > position or start + len(piece) == len(source):
            return start + _fitting(piece, position)
        start, position = start + len(piece), position - size


def _fitting(piece: str, position: int) -> int:
    return bisect_right(range(len(piece) + 1), position, key=lambda size: len(fold(piece[:size]))) - 1


def _next_seam(source: str, place: int) -> int:
    """Where the text can be folded in two parts: before what is neither space, nor a mark or jamo that may compose."""
    while place < len(source) and (
        source[place].isspace() or unicodedata.category(source[place])[0] == "M" or "\u1160" <= source[place] < "\u1200"
    ):
        place += 1
    return place
