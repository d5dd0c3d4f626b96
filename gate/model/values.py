"""The base of every value that one step hands to the next."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails, to_jsonable_python

from gate.model.errors import BadInput

Json = Any
Document = dict[str, Any]
_NO_FIELDS: set[str] = set()  # values are frozen, and a copy gets a set of its own


class Value(BaseModel):
    """An immutable pydantic model."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False, hide_input_in_errors=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def forget_given_fields(self) -> None:
        """Drop pydantic's record of the fields that were given, which is most of a small value's size."""
        object.__setattr__(self, "__pydantic_fields_set__", _NO_FIELDS)


def fingerprint(*parts: Any) -> str:
    """A short hash. Fields at their defaults are left out, so a release that adds one changes no fingerprint."""
    plain = [part.model_dump(mode="json", exclude_defaults=True) if isinstance(part, Value) else part for part in parts]
    return hashlib.sha256(json.dumps(plain, sort_keys=True, default=to_jsonable_python).encode()).hexdigest()[:12]


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def well_formed(text: str) -> str:
    """The text without lone surrogates.

    JSON can spell half of a character, which UTF-8 cannot hold. Two halves that meet are joined.
    """
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shortened(text: str, most: int = 300) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


@contextmanager
def validating(where: str) -> Iterator[None]:
    """Turn pydantic's complaints into bad input that says where they apply."""
    try:
        yield
    except ValidationError as error:
        raise BadInput(f"{where}: " + "; ".join(map(_complaint, error.errors()[:5]))) from None


def _complaint(error: ErrorDetails) -> str:
    place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if error["type"] == "model_type":
        message = "should be a mapping, with a plain space after each key's colon"
    return f"{place}: {message}" if place else message


DEEPEST_DATA = 60


def section(document: Json, key: str) -> Document:
    member = document.get(key) if isinstance(document, dict) else None
    return member if isinstance(member, dict) else {}


def decoded(value: Json) -> Json:
    """The object or list that a string holds as JSON, or else the value itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            parsed = orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
        if value.count("[") + value.count("{") <= DEEPEST_DATA or _within(parsed, DEEPEST_DATA):
            return parsed
    return value


def _within(value: Json, depth: int) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_within(member, depth - 1) for member in members)


def map_text(value: Json, change: Callable[[str], str]) -> Json:
    """Apply a change to every key, string and number of a JSON value."""
    if isinstance(value, dict):
        return {change(key): map_text(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [map_text(member, change) for member in value]
    if value is None or isinstance(value, bool):
        return value
    changed = change(str(value))
    return value if changed == str(value) else changed
