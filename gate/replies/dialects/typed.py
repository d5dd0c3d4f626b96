"""Events that a handler makes up from common words: `{"type": "text", "content": "Hi"}`, or just `{"token": "Hi"}`."""

import re

from gate.model.values import Document
from gate.replies.transcript import Transcript

_PIECE_KEYS = ("data", "text", "content", "delta", "chunk", "token")
_WHOLE_KEYS = ("result", "response", "output", "answer", "reply")
_TEXT_TYPE = re.compile(
    r"((assistant|text|content|message|answer|response|stream)_?)?(text|token|chunk|delta|content)?"
)
_FINAL_TYPE = re.compile(r"final(_?(answer|response|result|message|output))?")
_CLOSING_TYPES = ("result", "done", "complete", "completed", "end")
_TOOL_TYPE = re.compile(r"tool|function")
_REASONING_TYPE = re.compile(r"reason|think|thought")
_REASONING_FLAGS = ("reasoning", "thinking", "thought")
_PAUSE_TYPE = re.compile(r"interrupt|approval|confirmation|input_required")
_NEUTRAL_KEY = re.compile(r"(\w+_)?id|\w+Id|index|seq|timestamp|done|final|finished|model|error")


def read(event: Document, transcript: Transcript) -> bool:
    kind = _type_of(event)
    if not kind:
        return _is_flagged(event) or _read_unlabelled(event, transcript)
    text = _only_text(event, (*_PIECE_KEYS, *_WHOLE_KEYS))
    if text is None and kind not in _CLOSING_TYPES:  # there, a message says only that the stream is over
        text = _only_text(event, ("message",))
    if _PAUSE_TYPE.search(kind):
        transcript.pause(text or _only_text(event, ("question", "reason")))
    elif _TOOL_TYPE.search(kind) or event.get("role") == "tool":
        transcript.add_tool_result()
    elif is_aside(event) or event.get("role") not in (None, "assistant"):
        pass
    elif text is None:
        return False
    elif _FINAL_TYPE.fullmatch(kind):
        transcript.add_message(text)
    elif _TEXT_TYPE.fullmatch(kind) or kind in _CLOSING_TYPES:
        transcript.add_piece(text, kind)
    else:
        return False
    return True


def is_aside(event: Document) -> bool:
    """Whether an event says that it carries tool traffic or reasoning."""
    kind = _type_of(event)
    is_labelled = bool(_TOOL_TYPE.search(kind) or _REASONING_TYPE.search(kind))
    return is_labelled or _is_flagged(event) or event.get("role") == "tool"


def _is_flagged(event: Document) -> bool:
    return any(event.get(key) is True for key in _REASONING_FLAGS)


def _type_of(event: Document) -> str:
    kind = event.get("type") or event.get("event")
    return re.sub(r"[-. ]", "_", kind.lower()) if isinstance(kind, str) else ""


def _only_text(event: Document, keys: tuple[str, ...]) -> str | None:
    """The text under one of the keys, or one level further down. None if there is none, or more than one."""
    values = [event[key] for key in keys if key in event]
    nested = [value[key] for value in values if isinstance(value, dict) for key in keys if key in value]
    texts = {value for value in (*values, *nested) if isinstance(value, str)}
    return texts.pop() if len(texts) == 1 else None


def _read_unlabelled(event: Document, transcript: Transcript) -> bool:
    """Read an event that has no type.

    Any other key may say that the text is not the assistant's, so an event that has one is not recognised.
    """
    keys = [key for key in event if not _NEUTRAL_KEY.fullmatch(key) or _TOOL_TYPE.search(key)]
    keys = [key for key in keys if not (key in _REASONING_FLAGS and event[key] is False)]
    if len(keys) != 1 or keys[0] not in (*_PIECE_KEYS, *_WHOLE_KEYS):
        return False
    key = keys[0]
    match key, event[key]:
        case (_, str(text)) | ("delta", {"text": str(text)}):
            if key in ("result", "output") and transcript.last and key in transcript.last.channels:
                transcript.ambiguous = True  # pieces of one answer, or the results of several steps
            transcript.add_piece(text, key)
            return True
    return False
