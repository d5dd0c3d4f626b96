"""Finding the numbers in a text, however they are written, and leaving out digits that are no quantity."""

import re
from collections.abc import Iterator
from decimal import Decimal

from gate.checks.number_words import OTHER_SCALES, SCALES, spelt_numbers
from gate.model.text import as_typed, without_markdown

_MOST_DIGITS = 400
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_RAISED = re.compile(r"(?P<base>\d?)(?P<power>⁻?[⁰¹²³⁴-⁹]+)")
_FRACTION_SIGN = re.compile(r"[¼-¾⅐-⅞]")
_CURRENCY = r"(?:[$€£¥₹₩]|(?:usd|eur|gbp|jpy|chf|cad|aud|cny|inr|rs\.?)(?=[-\d]))"

_SCALE_WORDS = "|".join(map(re.escape, sorted(SCALES | OTHER_SCALES, key=len, reverse=True)))
# Chinese, Japanese and Korean count in groups of four digits, and add the groups up: 1億2000万.
_MYRIADS = dict.fromkeys("万萬만", 10**4) | dict.fromkeys("億亿억", 10**8) | dict.fromkeys("兆조", 10**12)
_WITHIN_A_MYRIAD = dict.fromkeys("百백", 100) | dict.fromkeys("千천", 1000)
_DIGITS = r"\d{1,12}+(?:,\d{3}){0,4}+(?:\.\d{1,6})?+"
_SIGNS = f"(?:[{''.join(_MYRIADS | _WITHIN_A_MYRIAD)}](?![米克瓦卡分])){{1,2}}"  # 千米 is kilometres
_IN_MYRIADS = re.compile(rf"(?<![\d.,])(?:{_DIGITS}{_SIGNS}(?: (?={_DIGITS}[만천백]))?){{1,8}}(?:{_DIGITS})?")

_NO_QUANTITY = re.compile(
    r"""https?://\S+
    | (?<=[\w.)"])\ ?\[\d{1,2}\]                             # a citation
    | ^\W{0,4}step\ \d+[:.)]                                 # a numbered step
    | (?<![\d.,])\d++(?:[-/:]\d++){2,}                       # a date, a time with seconds, a telephone number
    | (?<=[a-z])(?:-\d++){2,}                                # an id in several parts
    | (?<![\d.,])\d\d?:(?!00)\d\d(?!\d) | (?<=\d):00(?!\d)   # a time of day, but for a full hour
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_LIST_MARK = re.compile(
    r"(?:^[ \t>]{0,12}(?=\d{1,3}[.)])|(?<=[.;] )|(?<=: )(?=1\.)|(?<!\S)\(?(?=\d\d?\)))(\d{1,3})[.)] +(?=\S)",
    re.MULTILINE,
)
_STRUCK_OUT = re.compile(r"~~[^~\n]++~~")
_NUMBERED_TABLE = re.compile(
    r"^ *\|[ *]*(?:#|no\.?|nr\.?|step|rank)?[ *]*\|.*(?:\n *\|.*)++", re.MULTILINE | re.IGNORECASE
)
_ROW_NUMBER = re.compile(r"^ *\|[ *]*(\d{1,3})\.?[ *]*(?=\|)", re.MULTILINE)
_NUMERAL = re.compile(
    rf"""(?<![a-z\d^])(?<!\d[.,])(?<![a-z]-)(?<!\^-)(?<!\d/)  # not the end of a word, an id, a power or a fraction
    (?P<sign>(?<![)\]%])-|(?<![\d)]\ )(?:minus|negative)\ )?
    (?P<currency>{_CURRENCY})?(?P<late_sign>(?<=[$€£¥₹₩])-)?
    (?>
        (?:(?P<whole>\d+)\ )?(?P<numerator>[1-7])/(?P<denominator>[2348])(?!\d)
      | (?P<continental>[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d+|(?=\ ?(?:€|eur)))|[1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}(?!\d))
      | (?P<spaced>[1-9]\d{{0,2}}(?:[ '_]\d{{3}}(?!\d))+(?:[.,]\d+)?)
      | (?P<grouped>[1-9]\d{{0,2}}(?:(?:,\d{{3}})+|(?:,\d\d)+,\d{{3}})(?!\d)(?:\.\d+)?)
      | (?P<plain>\d+(?:[.,]\d+)?|\.\d+)
    )
    (?:(?:e|\ ?[x×*·]\ ?10\^)(?P<exponent>[-+]?\d{{1,3}})(?!\d))?+
    (?P<half>\ and\ a\ half\b)?+
    (?:\ ?(?P<scale>{_SCALE_WORDS}|mn|bn|(?-i:k))(?![a-zà-ÿа-я])|(?P<letter>[kmb])(?![a-z]))?+
    (?![.,]?\d|\^|[a-z]+\d(?<!m2)(?<!m3))                    # not the start of a version, a power or an id
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_COMMA_LIST = re.compile(r"(?<![\d.,])\d++(?:,\d++){2,}")


def numbers_in(text: str) -> Iterator[Decimal]:
    """Each number that the text states, in digits or in English words."""
    text = _NUMBERED_TABLE.sub(_without_row_numbers, _STRUCK_OUT.sub(" # ", text))
    text = _NO_QUANTITY.sub(" # ", _without_list_marks(_plain(text)))
    text = _IN_MYRIADS.sub(_in_digits, text)
    text = _COMMA_LIST.sub(lambda run: run[0] if _NUMERAL.fullmatch(run[0]) else run[0].replace(",", "; "), text)
    for numeral in _NUMERAL.finditer(text):
        if len(numeral[0]) <= _MOST_DIGITS:
            yield _value(numeral)
    yield from spelt_numbers(_NUMERAL.sub(" # ", text))


def close_to(value: Decimal, wanted: Decimal, tolerance: str | None) -> bool:
    """Whether two numbers differ by no more than the tolerance, which is an amount or a percentage."""
    if tolerance and tolerance.endswith("%"):
        return abs(value - wanted) <= abs(wanted) * Decimal(tolerance[:-1]) / 100
    return abs(value - wanted) <= Decimal(tolerance or 0)


def _plain(text: str) -> str:
    """The text with its digits in plain form. Normalising alone would turn 10² into 102, and 1½ into 11/2."""

    def power(raised: re.Match[str]) -> str:
        return raised["base"] and f"{raised['base']}^{raised['power'].translate(_SUPERSCRIPTS)}"

    text = _FRACTION_SIGN.sub(r" \g<0>", _RAISED.sub(power, text))
    text = text.replace("{,}", ",").replace("\\,", " ")  # LaTeX's thousands separators
    return as_typed(without_markdown(text)).replace("⁄", "/")


def _in_digits(number: re.Match[str]) -> str:
    total = group = digits = Decimal(0)
    for token in re.findall(rf"{_DIGITS}|\S", number[0]):
        if token in _MYRIADS:
            total = total + (group + digits) * _MYRIADS[token] if group or digits else total * _MYRIADS[token]
            group = digits = Decimal(0)
        elif token in _WITHIN_A_MYRIAD:
            group, digits = group + digits * _WITHIN_A_MYRIAD[token], Decimal(0)
        else:
            digits = Decimal(token.replace(",", ""))
    return f"{(total + group + digits).normalize():f}"


def _without_row_numbers(table: re.Match[str]) -> str:
    numbers = [int(number) for number in _ROW_NUMBER.findall(table[0])]
    return _ROW_NUMBER.sub("| ", table[0]) if numbers == list(range(1, len(numbers) + 1)) else table[0]


def _without_list_marks(text: str) -> str:
    """The text without the numbering of its lists.

    A list counts up from 1. A sentence that happens to start a line with "391. " is no list.
    """
    marks = {int(mark) for mark in _LIST_MARK.findall(text)}

    def blanked(mark: re.Match[str]) -> str:
        number = int(mark[1])
        if text[mark.start() - 1 : mark.start()] in ("", "\n"):
            is_a_mark = number == 1 or bool({number - 1, number + 1} & marks)
        else:
            is_a_mark = marks.issuperset(range(1, max(number, 2) + 1))
        return "# " if is_a_mark else mark[0]

    return _LIST_MARK.sub(blanked, text)


def _value(numeral: re.Match[str]) -> Decimal:
    value = _magnitude(numeral) + Decimal("0.5") if numeral["half"] else _magnitude(numeral)
    if numeral["exponent"]:
        value = value.scaleb(int(numeral["exponent"]))
    scale = (numeral["scale"] or numeral["letter"] or "").lower()
    is_a_unit = numeral["letter"] in ("m", "b") and not numeral["currency"]  # 5m is metres, but $5m is millions
    if scale and not is_a_unit:
        value *= (SCALES | OTHER_SCALES | _SHORT_SCALES).get(scale, 1)
    return value.copy_negate() if numeral["sign"] or numeral["late_sign"] else value


def _magnitude(numeral: re.Match[str]) -> Decimal:
    if numeral["numerator"]:
        return Decimal(numeral["whole"] or 0) + Decimal(numeral["numerator"]) / Decimal(numeral["denominator"])
    if numeral["grouped"]:
        return Decimal(numeral["grouped"].replace(",", ""))
    if numeral["continental"]:
        return Decimal(numeral["continental"].replace(".", "").replace(",", "."))
    return Decimal(re.sub("[ '_]", "", numeral["spaced"] or numeral["plain"]).replace(",", "."))
