"""Reading a reply that is one JSON value, with the answer under a documented key such as `result`."""

from gate.model.values import Document, Json, as_text
from gate.replies.dialects import chat, read_event, read_known, typed
from gate.replies.failures import looks_like_a_failure, reports_failure
from gate.replies.framing import embedded
from gate.replies.reprs import looks_like_repr, parse_repr
from gate.replies.transcript import Transcript

_ANSWER_KEYS = ("result", "response", "output", "answer", "reply", "completion")
_GENERAL_KEYS = ("message", "content", "text")  # beside one of the above, these hold a status or a quotation
_STATISTICS_KEYS = ("usage", "metadata", "meta", "metrics")
_DIAGNOSTIC_KEYS = (*_STATISTICS_KEYS, "debug", "trace", "traces", "log", "logs")
_STATUS_WORDS = ("ok", "success", "successful", "succeeded", "completed")


def read_value(value: Json, transcript: Transcript) -> bool:
    """Read one whole JSON value: a framework's own result, content blocks, or an envelope around one of them."""
    if isinstance(value, list) and _are_blocks(value):
        chat.read_content(value, transcript)
        return True
    match value:  # unlike a graph's state, whose other fields may well be empty, this envelope is the handler's own
        case {"messages": [{"role": _}, *_]} if lacks_its_answer(value) and not reports_failure(value):
            return False
    if read_known(value, transcript):
        return True
    if isinstance(value, list):
        return _read_collected_events(value, transcript)
    return isinstance(value, dict) and not typed.is_aside(value) and _read_envelope(value, transcript)


def unwrapped(value: Json) -> Json:
    """The agent's own JSON without an envelope that holds nothing else, such as `{"result": {"count": 14}}`."""
    if isinstance(value, dict) and len(value) == 1:
        key, member = next(iter(value.items()))
        if key in _ANSWER_KEYS and isinstance(member, dict | list):
            return member
    return value


def lacks_its_answer(value: Json) -> bool:
    """Whether an envelope has an empty answer, or only diagnostics or a failure, whatever text those quote."""
    if not isinstance(value, dict) or not value:
        return False
    answers = [value[key] for key in _ANSWER_KEYS if key in value]
    if answers:
        return all(map(_is_empty, answers))
    return looks_like_a_failure(value) or all(key in _DIAGNOSTIC_KEYS for key in value)


def _read_envelope(envelope: Document, transcript: Transcript) -> bool:
    """Read the answer in an envelope, or the lack of one. False if it has no answer that is beyond doubt."""
    match envelope:
        case {"statusCode": int(), "body": body}:  # as a Lambda function answers
            inner = (embedded(body) or body) if isinstance(body, str) else body
            return _is_empty(inner) or _read_member(inner, transcript)
    keys = [key for key in _ANSWER_KEYS if key in envelope] or [key for key in _GENERAL_KEYS if key in envelope]
    members = [envelope[key] for key in keys if not _is_empty(envelope[key])]
    if not members:
        return not envelope or (bool(keys) and not _holds_data(envelope))
    if any(member != members[0] for member in members) or _may_be_a_status(members[0], keys, envelope):
        return False
    return _read_member(members[0], transcript)


def _may_be_a_status(member: Json, keys: list[str], envelope: Document) -> bool:
    """Whether the text may only report on the request, as in `{"message": "Processed", "data": "It is 14."}`."""
    if not isinstance(member, str):
        return False
    if keys == ["message"]:
        data = envelope.get("data")
        return not data.keys().isdisjoint((*_ANSWER_KEYS, *_GENERAL_KEYS)) if isinstance(data, dict) else _is_text(data)
    others = (envelope.get(key) for key in (*_GENERAL_KEYS, "data") if key not in keys)
    return member.lower() in _STATUS_WORDS and any(map(_is_text, others))


def _is_text(value: Json) -> bool:
    return isinstance(value, str) and not _is_empty(value)


def _is_empty(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _holds_data(envelope: Document) -> bool:
    """Whether an envelope with no answer has anything else that the caller could use."""
    others = {key: member for key, member in envelope.items() if key not in _STATISTICS_KEYS and not _is_empty(member)}
    return any(member and (key in _GENERAL_KEYS or isinstance(member, dict | list)) for key, member in others.items())


def _read_member(member: Json, transcript: Transcript) -> bool:
    if isinstance(member, str) and looks_like_repr(member) and (printed := parse_repr(member)):
        return read_value(printed, transcript)
    if isinstance(member, dict | list):
        return bool(member) and read_value(member, transcript)
    transcript.add_message(as_text(member))
    return True


def _are_blocks(values: list[Json]) -> bool:
    """Whether a list holds content blocks.

    Records of the agent's own may have a `text` too, but a content block has a type or nothing else.
    """
    blocks = [value for value in values if isinstance(value, dict)]
    texts = [block for block in blocks if chat.text_of(block)]
    return len(blocks) == len(values) and bool(texts) and all("type" in block or len(block) == 1 for block in texts)


def _read_collected_events(events: list[Json], transcript: Transcript) -> bool:
    """Read a stream that the handler gathered into a list. Records of the agent's own must not pass for one."""
    labelled = all(isinstance(event, dict) and event.keys() & {"event", "event_kind", "author"} for event in events)
    recognised = [read_event(event, transcript) for event in events] if labelled else []
    return any(recognised)
