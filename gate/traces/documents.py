"""CloudWatch's documents: spans, and the records that hold their text in the split layout."""

import re
from functools import lru_cache

import orjson

from gate.model.values import Document, Json, section
from gate.traces import caller_view

_CREDENTIAL = re.compile(
    r"access[_.-]?key|authorization|cookie|password|secret|api[_.-]?key|credential|"
    r"(access|id|refresh|session|security|bearer|auth)[_.-]?token$",
    re.IGNORECASE,
)


def session_of(document: Document) -> str | None:
    session = section(document, "attributes").get("session.id")
    return str(session) if session else None


def scope_of(document: Document) -> str:
    return str(section(document, "scope").get("name") or "")


def is_record(document: Document) -> bool:
    body = document.get("body")
    return isinstance(body, dict) and ("input" in body or "output" in body)


def is_telemetry(document: Json) -> bool:
    """Whether this is a finished span or its text, as opposed to a line that the application logged."""
    return (
        isinstance(document, dict)
        and isinstance(document.get("traceId"), str)
        and isinstance(document.get("spanId"), str)
        and (bool(document.get("endTimeUnixNano")) or is_record(document))
    )


def identity(document: Document) -> tuple[str, str, bytes]:
    """A key that is equal for two copies of one document. A span and its record share both ids."""
    body = orjson.dumps(document["body"], option=orjson.OPT_SORT_KEYS) if is_record(document) else b""
    return document["traceId"], document["spanId"], body


@lru_cache(4096)
def _is_left_out(attribute: str) -> bool:
    return bool(_CREDENTIAL.search(attribute)) or attribute.startswith(caller_view.PREFIX)


def cleaned(document: Document, session_id: str) -> Document:
    """The document without credentials, and with the session's id, without which Evaluate refuses it."""
    attributes = {key: value for key, value in section(document, "attributes").items() if not _is_left_out(key)}
    return document | {"attributes": attributes | {"session.id": session_id}}
