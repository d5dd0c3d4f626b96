"""Cutting a response's body into events, whatever the events mean.

An event is a JSON value, or a piece of text. A body that is not a stream is one event.
"""

import json
import re
from dataclasses import dataclass, field

from pydantic_core import from_json

from gate.model.values import Document, Json
from gate.parsing.sse import read_events, stray_lines
from gate.replies.reprs import looks_like_repr, parse_repr

_SSE_START = re.compile(r"\s*+(?:(?:event|id|retry)?:.*+\s++)*+data:")
_COMMENT = re.compile(r"^:(?! ?(?:ping|keep.?alive|heartbeat)\b)(.+)", re.MULTILINE | re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[\s\x1e]*+")
_END_MARKER = "[DONE]"
_DECODER = json.JSONDecoder(strict=False)  # not orjson, which refuses NaN and half of an emoji
_NOT_JSON = object()


@dataclass
class Frames:
    """A response's body, cut into events."""

    events: list[Json]
    streamed: bool  # true of plain text too, which may have been written piece by piece
    cut_short: bool = False  # the last event is only the start of a JSON value
    unframed: list[str] = field(default_factory=list)  # text that belongs to no event
    quoted_json: str | None = None  # the only event as it came, if that was JSON inside a string


def split(content_type: str, body: str) -> Frames:
    """The events of a body. Handlers often mislabel it, so the content type only settles doubtful cases."""
    media_type, body = content_type.partition(";")[0].strip().lower(), body.removeprefix("\ufeff")
    labelled_sse = media_type == "text/event-stream"
    if (labelled_sse and re.search(r"(?:\A|[\r\n])data:", body)) or (_SSE_START.match(body) and "\n" in body):
        frames = _server_sent(body)
    elif labelled_sse and not any(stray_lines(body)):
        frames = Frames([], streamed=True)
    else:
        frames = _json_values(body, media_type) or Frames([body], streamed=True)
    frames.streamed |= labelled_sse
    _decode_strings(frames)
    return frames


def objects(value: Json) -> list[Document]:
    """The objects in what should be a list of them."""
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []


def embedded(text: str) -> Json:
    """The object or list that a string spells as JSON or as a Python repr, or else None."""
    value = _json(text) if text.lstrip()[:1] in ("{", "[") else _NOT_JSON
    return parse_repr(text.strip()) if value is _NOT_JSON else value


def _json(text: str) -> Json:
    try:
        return _DECODER.decode(text)
    except ValueError:
        return _NOT_JSON


def _start_of_json(text: str) -> Json:
    try:
        return from_json(text.encode(errors="replace"), allow_partial="trailing-strings")
    except ValueError:
        return _NOT_JSON


def _json_values(body: str, media_type: str) -> Frames | None:
    """One JSON value, or several: on lines of their own, or back to back. None if the body is other text."""
    if (whole := _json(body)) is not _NOT_JSON:
        is_text = type(whole) in (int, float) or (isinstance(whole, str) and media_type == "text/plain")
        return Frames([body if is_text else whole], streamed=False)
    values, at = [], _skip_space(body, 0)
    while body[at : at + 1] in ("{", "[", '"'):
        try:
            value, end = _DECODER.raw_decode(body, at)
        except ValueError:
            break
        values.append(value)
        at = _skip_space(body, end)
    rest = body[at:].removesuffix("\n").removesuffix(_END_MARKER)
    if not rest:
        return Frames(values, streamed=True)
    objects = sum(isinstance(value, dict) for value in values)
    expects_json = objects or "json" in media_type
    if expects_json and rest[0] in '{["' and (start := _start_of_json(rest)) is not _NOT_JSON:
        return Frames([*values, start], streamed=bool(values), cut_short=True, unframed=[rest])
    if objects > 1 or "json" in media_type:
        return _json_lines(body) or (Frames(values, streamed=True, unframed=[rest]) if objects > 1 else None)
    return None


def _json_lines(body: str) -> Frames | None:
    """The objects on lines of their own among other lines, such as a log's."""
    lines = [(line, _json(line) if line.startswith("{") else _NOT_JSON) for line in body.split("\n")]
    events = [value for _, value in lines if value is not _NOT_JSON]
    others = "\n".join(line for line, value in lines if value is _NOT_JSON)
    return Frames(events, streamed=True, unframed=[others]) if events else None


def _skip_space(body: str, at: int) -> int:
    space = _BETWEEN_VALUES.match(body, at)
    return space.end() if space else at


def _server_sent(body: str) -> Frames:
    received = [(name, data) for name, data in read_events(body) if data.strip() != _END_MARKER]
    values = [_json(data) for _, data in received]
    frames = Frames([], streamed=True, unframed=["\n".join(stray_lines(body)), *_COMMENT.findall(body)])
    if values and values[-1] is _NOT_JSON and _ends_inside_json(body, received[-1][1], values):
        values[-1] = _start_of_json(received[-1][1])
        frames.cut_short = values[-1] is not _NOT_JSON
    # In a stream of bare text, a piece such as `"yes"` or `null` is text too.
    bare = sum(value is _NOT_JSON for value in values) > sum(isinstance(value, str | dict | list) for value in values)
    for (name, data), value in zip(received, values, strict=True):
        is_json = isinstance(value, dict) if bare else value is None or isinstance(value, str | dict | list)
        frames.events.append(_named(name, value if is_json else data))
    return frames


def _ends_inside_json(body: str, last: str, values: list[Json]) -> bool:
    unfinished = not body.endswith(("\n\n", "\r\n\r\n", "\r\r"))
    return unfinished and last[:1] in ("{", "[", '"') and all(value is not _NOT_JSON for value in values[:-1])


def _named(name: str, value: Json) -> Json:
    """The event with its name under `type`, where dialects that use no event names have it."""
    if name in ("", "message"):
        return value
    if name == "error":
        return {"type": name, "error": value}
    return {"type": name} | value if isinstance(value, dict) else {"type": name, "data": value}


def _decode_strings(frames: Frames) -> None:
    """Replace the strings that are really events: JSON encoded twice, frames framed twice, and Python reprs."""
    if len(frames.events) > 1 and frames.events[-1] == _END_MARKER:
        frames.events.pop()
    strings = [event for event in frames.events if isinstance(event, str)]
    if strings and all(text.startswith(("data:", "event:")) and text.endswith("\n\n") for text in strings):
        frames.events = [
            inner
            for event in frames.events
            for inner in (_server_sent(event).events if isinstance(event, str) else [event])
        ]
        return
    inner = {text: value for text in set(strings) if (value := _event_in(text)) is not None}
    if not inner:
        return
    if frames.cut_short and strings[-1].startswith('{"') and isinstance(start := _start_of_json(strings[-1]), dict):
        inner[strings[-1]] = start
    if len(frames.events) == 1:
        frames.quoted_json = None if looks_like_repr(strings[0].strip()) else strings[0]
    elif len(strings) == len(frames.events) and not _are_events(strings, inner):
        return
    frames.events = [inner.get(event, event) if isinstance(event, str) else event for event in frames.events]


def _event_in(text: str) -> Json:
    value = embedded(text)
    if value is None:
        return {"repr": text} if looks_like_repr(text) and " at 0x" in text else None
    holds_objects = isinstance(value, dict) or any(isinstance(member, dict) for member in value)
    return value if value and holds_objects else None


def _are_events(strings: list[str], inner: dict[str, Json]) -> bool:
    """Whether objects in a stream of strings are events, and not parts of an answer that holds JSON."""
    objects = sum(text in inner for text in strings)
    labelled = all(isinstance(value, dict) and value.keys() & {"type", "event", "error"} for value in inner.values())
    printed = all(looks_like_repr(text) for text in strings)
    return (labelled or printed or (objects > 1 and 2 * objects > len(strings))) and _json(
        "".join(strings)
    ) is _NOT_JSON
