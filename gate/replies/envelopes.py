"""Reading a reply that is one JSON value, with the answer under a documented key such as `result`."""

from gate.model.values import Document, Json, as_text
from gate.replies.dialects import chat, read_event
from gate.replies.failures import reports_failure
from gate.replies.reprs import looks_like_repr, parse_repr
from gate.replies.transcript import Transcript

_ANSWER_KEYS = ("result", "response", "output", "answer", "reply", "completion")
_GENERAL_KEYS = ("message", "content", "text")  # beside one of the above, these hold a status or a quotation


def read_envelope(value: Json, transcript: Transcript) -> bool:
    """Read the answer in an envelope, or the lack of one. False if the value is not an envelope."""
    if not isinstance(value, dict) or reports_failure(value):
        return False
    for keys in (_ANSWER_KEYS, _GENERAL_KEYS):
        members = [value[key] for key in keys if key in value]
        filled = list({as_text(member): member for member in members if not _is_empty(member)}.values())
        if filled:
            return len(filled) == 1 and _read_member(filled[0], transcript)
        if members and not _holds_data(value):
            return True
    return not value


def unwrapped(value: Json) -> Json:
    """The agent's own JSON without an envelope that holds nothing else, such as `{"result": {"count": 14}}`."""
    if isinstance(value, dict) and len(value) == 1:
        key, member = next(iter(value.items()))
        if key in _ANSWER_KEYS and isinstance(member, dict | list):
            return member
    return value


def _is_empty(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _holds_data(envelope: Document) -> bool:
    """Whether an envelope with no answer has anything else that the caller could use."""
    others = [member for key, member in envelope.items() if key in _GENERAL_KEYS or key == "data"]
    return any(others) or any(member and isinstance(member, dict | list) for member in envelope.values())


def _read_member(member: Json, transcript: Transcript) -> bool:
    if isinstance(member, str) and looks_like_repr(member) and (printed := parse_repr(member)):
        return read_value(printed, transcript)
    if isinstance(member, dict | list):
        return bool(member) and read_value(member, transcript)
    transcript.add_message(as_text(member))
    return True


def read_value(value: Json, transcript: Transcript) -> bool:
    """Read one whole JSON value: a framework's own result, content blocks, or an envelope around one of them."""
    if isinstance(value, list) and _are_blocks(value):
        chat.read_content(value, transcript)
        return True
    if isinstance(value, list) and not read_event(value, transcript):
        recognised = [
            isinstance(event, dict) and _is_labelled(event) and read_event(event, transcript) for event in value
        ]
        return any(recognised)
    return isinstance(value, list) or read_event(value, transcript) or read_envelope(value, transcript)


def _are_blocks(values: list[Json]) -> bool:
    """Records of the agent's own may have a `text` too, but content blocks have little else."""
    blocks = [value for value in values if isinstance(value, dict)]
    texts = [block for block in blocks if chat.text_of(block)]
    plain = all("type" in block or len(block) == 1 for block in texts)
    return len(blocks) == len(values) and bool(texts) and plain


def _is_labelled(event: Document) -> bool:
    return bool(event.keys() & {"type", "event", "event_kind", "author"})
