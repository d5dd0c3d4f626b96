"""Finding the numbers in a text."""

import re
from decimal import Decimal

from gate.model.text import folded

# A hyphen between digits is a range or a subtraction, and digits inside a word or version are no number.
_NUMBER = re.compile(
    r"""(?<![a-z\d])(?<!\d[.,])(?:(?<![)\]])[-−–][$€£¥]?)?
    (?>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,3}\b)?)
    (?![.,]\d)""",
    re.VERBOSE,
)
_RAISED_OR_FRACTION = re.compile(r"(?<![\d.,])[\d.,]*+[²³¹⁰⁴-⁹¼-¾⅐-⅞]+")  # which folding would turn into more digits


def numbers_in(text: str) -> list[Decimal]:
    return [
        Decimal(re.sub(r"[,$€£¥]", "", hit).replace("−", "-").replace("–", "-"))
        for hit in _NUMBER.findall(folded(_RAISED_OR_FRACTION.sub(" ", text)))
        if hit.strip("-−–$€£¥")
    ]


def close_to(value: Decimal, wanted: Decimal, tolerance: str | None) -> bool:
    margin = (
        abs(wanted) * Decimal(tolerance[:-1]) / 100 if tolerance and tolerance[-1] == "%" else Decimal(tolerance or 0)
    )
    return abs(value - wanted) <= margin
