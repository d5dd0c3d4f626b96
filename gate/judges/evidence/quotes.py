"""Finding a quote in its source. Only white space, quotation marks and Unicode composition are folded."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import accumulate, islice, pairwise

_MARKS = str.maketrans(dict.fromkeys("‘’‚‛‹›＇", "'") | dict.fromkeys("“”„‟«»＂「」『』〝〞〟", '"'))
_SPACE = re.compile(r"\s+")
_PIECE = 200  # characters that are folded at a time, to find the way back to the source
_BLOCK = 8  # characters in an entry of the index
_SEARCHES_WITHOUT_INDEX = 50


def fold(text: str) -> str:
    """The text in the form in which quotes are compared. Spaces stay, since "not able" is not "notable"."""
    return _SPACE.sub(" ", unicodedata.normalize("NFC", text)).translate(_MARKS)


def is_blank(text: str) -> bool:
    return all(character.isspace() or unicodedata.category(character) in ("Cf", "Cc") for character in text)


class SourceText:
    """A text in which quotes are looked up. It is folded once, and indexed once it has been searched often."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._seams = [0]  # where each piece starts in the text, and where the last ends
        while self._seams[-1] < len(text):
            self._seams.append(_next_seam(text, self._seams[-1] + _PIECE))
        pieces = [fold(text[start:end]) for start, end in pairwise(self._seams)]
        self._folded = "".join(pieces)
        self._folded_seams = list(accumulate(map(len, pieces), initial=0))
        self._searches = 0

    def locate(self, quote: str) -> slice | None:
        """The first contiguous run of the text that the quote repeats."""
        wanted = fold(quote).strip()
        if is_blank(wanted) or (start := self._find(wanted)) < 0:
            return None
        return slice(self._unfolded(start), self._unfolded(start + len(wanted)))

    def _find(self, wanted: str) -> int:
        self._searches += 1
        if self._searches <= _SEARCHES_WITHOUT_INDEX or len(wanted) < 2 * _BLOCK - 1:
            return self._folded.find(wanted)
        # Wherever the quote is, it covers whole blocks of the text, from one of its first few characters on.
        found: list[int] = []
        for shift in range(_BLOCK):
            offsets = range(shift, len(wanted) - _BLOCK + 1, _BLOCK)
            places = {offset: self._blocks.get(wanted[offset : offset + _BLOCK], []) for offset in offsets}
            rarest = min(places, key=lambda offset: len(places[offset]))
            starts = (place - rarest for place in places[rarest] if place >= rarest)
            found += islice((start for start in starts if self._folded.startswith(wanted, start)), 1)
        return min(found, default=-1)

    @cached_property
    def _blocks(self) -> dict[str, list[int]]:
        """The folded text, cut into blocks of one length, with the places of each."""
        blocks = defaultdict(list)
        for place in range(0, len(self._folded), _BLOCK):
            blocks[self._folded[place : place + _BLOCK]].append(place)
        return blocks

    def _unfolded(self, position: int) -> int:
        """The length of the longest prefix of the text that folds to no more than this."""
        number = min(bisect_right(self._folded_seams, position), len(self._seams) - 1) - 1
        start, end = self._seams[number : number + 2]
        return start + _fitting(self.text[start:end], position - self._folded_seams[number])


def _fitting(piece: str, position: int) -> int:
    return bisect_right(range(len(piece) + 1), position, key=lambda size: len(fold(piece[:size]))) - 1


def _next_seam(source: str, place: int) -> int:
    """Where the text can be folded in two parts: before what is neither space, nor a mark or jamo that may compose."""
    while place < len(source) and (
        source[place].isspace() or unicodedata.category(source[place])[0] == "M" or "\u1160" <= source[place] < "\u1200"
    ):
        place += 1
    return place
