"""The text of a reply, from a JSON answer or a stream of events."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from gate.model.pointer import resolve
from gate.model.turns import Turn
from gate.model.values import Json, as_text, decoded, well_formed
from gate.parsing.sse import read_events

_TEXT_KEYS = ("result", "response", "output", "message", "content", "text", "answer", "reply", "completion")
# Strands sends each piece in two of these shapes and the whole again at the end, so only the first that occurs is read.
_PIECES = (
    "/event/contentBlockDelta/delta/text",
    "/contentBlockDelta/delta/text",
    "/data",
    "/delta/text",
    "/delta",
    "/choices/0/delta/content",
    "/chunk",
    "/token",
    "/text",
    "/content",
    "",
)


@dataclass(frozen=True)
class Reply:
    text: str | None = None  # None if reply-pointer leads nowhere
    body: str | None = None
    error: str | None = None  # the agent reported a failure, though with HTTP 200


def with_reply(turn: Turn, content_type: str, body: str, pointer: str | None) -> Turn:
    """The turn with what its HTTP response held. `error` is set if the response reports a crash."""
    reply = read_reply(content_type, body, pointer)
    return turn.replace(reply=reply.text, body=reply.body, error=reply.error)


def read_reply(content_type: str, answer: str, pointer: str | None) -> Reply:
    if "text/event-stream" in content_type:
        events = [(name, _event(data)) for name, data in read_events(answer) if data != "[DONE]"]
        return _from_events([{"error": event or name} if name == "error" else event for name, event in events], pointer)
    value = _event(answer)
    text = _text_in(value) if pointer is None else next(map(as_text, _found([decoded(value)], pointer)), None)
    if text is None and _is_error(value):
        return Reply(error=as_text(value))
    if text is None and pointer is None:
        text = as_text(value)
    body = as_text(value) if isinstance(value, dict | list) else None
    return Reply(_mended(text), None if body == text else _mended(body))


def _from_events(events: list[Json], pointer: str | None) -> Reply:
    if failures := [event for event in events if _is_error(event)]:
        return Reply(error=_mended(as_text(failures[-1])))
    if pointer is not None:
        pieces = [as_text(piece) for piece in _found(events, pointer)]
        return Reply(_mended("".join(pieces)) if pieces else None)
    if any(isinstance(event, dict) for event in events):  # the SDK sends what it cannot serialise as a Python repr
        events = [event for event in events if not (isinstance(event, str) and event.startswith("{'"))]
    joined = ["".join(piece for piece in _found(events, shape) if isinstance(piece, str)) for shape in _PIECES]
    wholes = [text for event in reversed(events) if not isinstance(event, str) and (text := _text_in(event))]
    text, *others = [*filter(None, joined), *wholes] or ["".join(map(as_text, events))]
    beside = "\n".join(other for other in dict.fromkeys(others) if other not in text)
    return Reply(_mended(text), _mended(beside) or None)


def _event(data: str) -> Json:
    if not data.lstrip().startswith('"'):
        return decoded(data)
    try:
        return json.loads(data)
    except ValueError:
        return data


def _found(values: Iterable[Json], pointer: str) -> Iterable[Json]:
    for value in values:
        try:
            if (found := resolve(value, pointer)) is not None:
                yield found
        except LookupError:
            continue


def _is_error(event: Json) -> bool:
    if not isinstance(event, dict):
        return False
    flagged = any(
        event[key] for key in event if key in ("error", "error_type", "force_stop") or key.endswith("Exception")
    )
    return flagged or str(event.get("type")).lower() in ("error", "run_error")


def _text_in(value: Json) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        blocks = [block["text"] for block in value if isinstance(block, dict) and isinstance(block.get("text"), str)]
        return "".join(blocks) if blocks else None
    if isinstance(value, dict) and not _is_error(value):
        return next((text for key in _TEXT_KEYS if (text := _text_in(value.get(key))) is not None), None)
    return None


def _mended(text: str | None) -> str | None:
    """A stream may cut an emoji between its two UTF-16 halves."""
    return text and well_formed(text)
