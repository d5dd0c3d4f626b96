"""The values of JSON Schema's `format` that are enforced.

The jsonschema library checks most of them only if optional packages are installed, and otherwise lets anything pass.
"""

import re
from collections.abc import Callable
from datetime import date, time
from ipaddress import IPv4Address, IPv6Address

from gate.model.pointer import checked

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)"
_LABEL = r"[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?"
_URI_CHARACTERS = r"(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[\da-f]{2})*+"
_DURATION = r"P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?)"


def _shaped(pattern: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE)


def _date(text: str) -> object:
    return _shaped(_DATE)(text) and date.fromisoformat(text)


def _time(text: str) -> object:
    return _shaped(_TIME)(text) and time.fromisoformat(text.upper())


def _date_time(text: str) -> object:
    day, _, clock = text.upper().partition("T")
    return _date(day) and _time(clock)


# Each returns something false, or raises ValueError, for a text that is not in its format.
FORMATS: dict[str, Callable[[str], object]] = {
    "date": _date,
    "time": _time,
    "date-time": _date_time,
    "duration": _shaped(_DURATION),
    "email": _shaped(rf"[^@\s]++@{_LABEL}(?:\.{_LABEL})*+"),
    "hostname": _shaped(rf"{_LABEL}(?:\.{_LABEL})*+\.?"),
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
    "uri": _shaped(rf"[a-z][a-z\d+.-]*+:{_URI_CHARACTERS}"),
    "uri-reference": _shaped(_URI_CHARACTERS),
    "uuid": _shaped(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"),
    "json-pointer": lambda text: checked(text) == text,
}
# OpenAPI's hints on how to store or show a value, which say nothing about a valid one.
DESCRIPTIVE_FORMATS = ("int32", "int64", "float", "double", "binary", "password")


def is_in_format(text: str, name: str) -> bool:
    try:
        return name in DESCRIPTIVE_FORMATS or bool(FORMATS[name](text))
    except ValueError:
        return False
