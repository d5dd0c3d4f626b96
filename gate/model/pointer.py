"""JSON pointers (RFC 6901), and patterns in which `*` stands for every member."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from gate.model.values import Json

_POINTER = re.compile(r"(/([^/~]|~[01])*)*")
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


def checked(pointer: str) -> str:
    if not _POINTER.fullmatch(pointer):
        raise ValueError(f"{pointer!r} is not a JSON pointer; write it like /result/text")
    return pointer


Pointer = Annotated[str, AfterValidator(checked)]


def child(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _step(value: Json, token: str) -> Json:
    if isinstance(value, dict):
        return value[token.replace("~1", "/").replace("~0", "~")]
    if isinstance(value, list) and _INDEX.fullmatch(token):
        return value[int(token)]
    raise LookupError(token)


def resolve(document: Json, pointer: str) -> Json:
    """The value at a pointer. Raises LookupError if there is none."""
    if not _POINTER.fullmatch(pointer):
        raise LookupError(pointer)
    for token in pointer.split("/")[1:]:
        document = _step(document, token)
    return document


def expand(document: Json, pattern: str, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Each pointer that a pattern stands for, with its value; None where a branch leads nowhere."""
    if not pattern:
        yield prefix, document
        return
    token, slash, rest = pattern[1:].partition("/")
    if token == "*" and isinstance(document, dict | list):
        for key, member in document.items() if isinstance(document, dict) else enumerate(document):
            yield from expand(member, slash + rest, child(prefix, key))
        return
    try:
        member = _step(document, token)
    except LookupError:
        yield prefix + pattern, None
    else:
        yield from expand(member, slash + rest, f"{prefix}/{token}")
