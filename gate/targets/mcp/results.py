"""Reading what a server sent in answer to a tool call."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gate.model.values import Document, Json, as_text
from gate.traces.messages import blocks_text

_FRAMING = frozenset({"jsonrpc", "id", "method"})
_LABELS = frozenset({"type", "resultType", "mimeType", "isError", "code", "level", "progress", "total"})


def answer_text(result: Document) -> str:
    return blocks_text(result.get("content") or result.get("structuredContent") or "")


def texts_sent(messages: Iterable[Document]) -> tuple[str, ...]:
    """Every text that the caller received: in the result or the error, and in the notifications before it."""
    parts = [value for message in messages for key, value in message.items() if key not in _FRAMING]
    return tuple(dict.fromkeys(filter(None, _texts_in(parts))))


def _texts_in(value: Json) -> Iterator[str]:
    match value:
        case list():
            for item in value:
                yield from _texts_in(item)
        case {"type": "image" | "audio"}:
            yield from _texts_in({key: item for key, item in value.items() if key not in ("type", "data")})
        case dict():
            for key, item in value.items():
                yield from _texts_under(key, item)
        case str() | int() | float():
            yield as_text(value)


def _texts_under(key: str, value: Json) -> Iterator[str]:
    if key in ("structuredContent", "data", "_meta"):
        yield as_text(value) if value is not None else ""  # the server's own data, in which a key can be a value too
    elif key == "blob":
        with suppress(ValueError):  # it is not text
            yield base64.b64decode(str(value)).decode()
    elif key not in _LABELS:
        yield from _texts_in(value)
