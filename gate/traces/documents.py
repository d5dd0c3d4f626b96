"""CloudWatch's documents: spans, and the records that hold their text in the split layout."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import orjson

from gate.model.values import Document, Json, decoded, section
from gate.traces import caller_view

# A saved trace also says what the gate itself sent and heard, which may be more or less than the spans hold.
AS_HEARD = {
    "prompt": "agentcore_eval.prompt",
    "reply": "agentcore_eval.response",
    "body": "agentcore_eval.whole_response",
}
_CREDENTIAL = re.compile(
    r"access[_.-]?key|authorization|cookie|password|secret|api[_.-]?key|credential|"
    r"(access|id|refresh|session|security|bearer|auth)[_.-]?token$",
    re.IGNORECASE,
)
_STRUCTURAL = {"role", "name", "id", "toolUseId", "type", "status", "finish_reason"}
_TEXT_ATTRIBUTE = re.compile(
    r"^agentcore_eval\.|(input|output)(\.value|\.messages)?$|content(\.text)?$|arguments$|result$|prompt$|response$"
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
    """A finished span or its text, as opposed to a line that the application logged."""
    return (
        isinstance(document, dict)
        and isinstance(document.get("traceId"), str)
        and isinstance(document.get("spanId"), str)
        and (bool(document.get("endTimeUnixNano")) or is_record(document))
    )


def identity(document: Document) -> tuple[str, str, bytes]:
    """Equal for two copies of one document. A span and its record share both ids."""
    body = orjson.dumps(document["body"], option=orjson.OPT_SORT_KEYS) if is_record(document) else b""
    return document["traceId"], document["spanId"], body


@lru_cache(4096)
def _is_left_out(attribute: str) -> bool:
    return bool(_CREDENTIAL.search(attribute)) or attribute.startswith(caller_view.PREFIX)


def cleaned(document: Document, session_id: str) -> Document:
    """Fit to be sent and saved: Evaluate refuses a document without the session's id."""
    attributes = {key: value for key, value in section(document, "attributes").items() if not _is_left_out(key)}
    return document | {"attributes": attributes | {"session.id": session_id}}


def with_text_changed(documents: Iterable[Document], change: Callable[[str], str]) -> list[Document]:
    """Change what was said, and leave alone the ids and names that hold a session together."""

    def walk(value: Json) -> Json:
        if isinstance(value, dict):
            return {key: member if key in _STRUCTURAL else walk(member) for key, member in value.items()}
        if isinstance(value, list):
            return [walk(member) for member in value]
        if (inner := decoded(value)) is not value:
            return value if (walked := walk(inner)) == inner else orjson.dumps(walked).decode()
        if value is None or isinstance(value, bool):
            return value
        return value if (changed := change(str(value))) == str(value) else changed

    def rewritten(document: Document) -> Document:
        attributes = section(document, "attributes")
        parts: Document = {
            "attributes": attributes | walk({k: v for k, v in attributes.items() if _TEXT_ATTRIBUTE.search(k)})
        }
        if "body" in document:
            parts["body"] = walk(document["body"])
        if document.get("events"):
            parts["events"] = [
                event | {"attributes": walk(section(event, "attributes"))} for event in document["events"]
            ]
        return document | parts

    return [rewritten(document) for document in documents]
