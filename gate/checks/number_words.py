"""Reading numbers that are spelt out in English."""

import re
from collections.abc import Iterator
from decimal import Decimal

_UNITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: n for n, word in enumerate(("zero", *_UNITS, *_TEENS))} | {w: 10 * n for n, w in enumerate(_TENS, 2)}
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}
# Read only after digits. Without them, "5 Mio." would state 5.
OTHER_SCALES = {
    word: 10**power
    for power, words in {
        3: "tausend tsd mil mille mila duizend тыс тысяч тысячи тысяча",
        5: "lakhs",
        6: "millions mio millionen millón millones milhão milhões milione milioni miljoen mln млн миллион миллиона "
        "миллионов",
        7: "crores",
        9: "billions mrd milliarde milliarden milliard milliards bilhão bilhões miliardo miliardi miljard mld млрд",
    }.items()
    for word in words.split()
} | {"mil millones": 10**9}

_SMALL = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_UNITS)})\b)?|{'|'.join(_TEENS + _UNITS)}|zero)\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_PART = r"(?:half|halves|thirds?|quarters?|first|second|fourths?|fifths?|sixths?|sevenths?|eighths?|ninths?|tenths?)\b"
_SPELT = re.compile(
    rf"""\b(?P<sign>(?:minus|negative)\ )?
    (?P<part_of>(?:half|quarter\ of|point)\ )?
    (?P<words>(?>(?:{_SMALL}|a(?=\ {_SCALE}))(?:\ {_SCALE}(?:(?:\ and)?\ {_SMALL})?){{0,10}}))
    (?P<part>-{_PART}|\ (?:thirds?|quarters?)\ of\b|\ and\ a\ half\b|\ point\ (?={_SMALL}){_SMALL})?""",
    re.VERBOSE,
)
_ONE_AS_THE_ANSWER = re.compile(r"\W*(?:(?:just|only|exactly) )?one\W*", re.IGNORECASE)


def spelt_numbers(text: str) -> Iterator[Decimal]:
    """The whole numbers in the text. A lone "one" may be a pronoun, so it counts only if it is all that is said."""
    if _ONE_AS_THE_ANSWER.fullmatch(text):
        yield Decimal(1)
    for spelt in _SPELT.finditer(text.lower()):
        if spelt["words"] != "one" and not (spelt["part"] or spelt["part_of"]):
            value = _value(re.split("[- ]", spelt["words"]))
            yield Decimal(-value if spelt["sign"] else value)


def says_one(text: str) -> bool:
    """Whether the text holds a lone "one", which may or may not be the number."""
    return any(spelt[0] == "one" for spelt in _SPELT.finditer(text.lower()))


def _value(words: list[str]) -> int:
    total = group = 0
    for word in words:
        if word not in SCALES:
            group += 1 if word == "a" else _VALUES.get(word, 0)
        elif SCALES[word] < SCALES["thousand"]:
            group *= SCALES[word]
        else:
            total, group = total + group * SCALES[word], 0
    return total + group
