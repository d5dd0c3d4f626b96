"""Reading an HTTP response into a turn: the answer, all that the assistant said, and all that the caller was sent."""

import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from gate.model.pointer import resolve
from gate.model.turns import Provisional, Turn
from gate.model.values import Json, as_text, shortened, well_formed
from gate.replies import framing
from gate.replies.dialects import read_event
from gate.replies.dialects.typed import is_aside
from gate.replies.envelopes import read_value
from gate.replies.framing import Frames
from gate.replies.reprs import without_classes
from gate.replies.sent import text_sent
from gate.replies.thinking import without_thinking
from gate.replies.transcript import BARE_TEXT, AssistantMessage, Transcript, without_space

EMPTY = "The agent's reply was empty."
_REMEDY = "Set reply-pointer in the suite to the JSON pointer of the answer."
_UNRECOGNISED = f"The reply is in no form that the gate knows. {_REMEDY}"
_AMBIGUOUS = f"The reply holds several texts that could be the answer. {_REMEDY}"
_ENDS_WITH_TOOL = f"The reply ends with a tool call or its result, and no answer follows. {_REMEDY}"
_NOWHERE = "The reply could not be read: reply-pointer leads nowhere in it."
_TOO_DEEP = "The reply is nested too deeply to be read, with or without reply-pointer."
_BINARY = "The reply is binary data. Have the handler return text or JSON, where reply-pointer can find the answer."
_LONGEST_ERROR = 20_000  # far more than is shown, so that no secret is cut in two before it is redacted
_LONG_REPLY = 2**17
_one_at_a_time = threading.Lock()  # a stream's events take twenty times its size, and threads would not be faster


@dataclass(frozen=True)
class _Reading:
    """The answer, or why there is none."""

    answer: str | None = None
    error: str | None = None
    unread: str | None = None
    provisional: Provisional | None = None


@dataclass(frozen=True)
class TurnEnding:
    """How a turn ended, where the agent's protocol tells more than the events alone would."""

    failure: str | None = None
    paused: bool = False


def with_reply(
    turn: Turn,
    content_type: str,
    body: str,
    pointer: str | None,
    follow: Callable[[list[Json]], TurnEnding] = lambda _events: TurnEnding(),
) -> Turn:
    """The turn with what its response held. It has a `reply`, or an `error`, or is `unread`. Never raises.

    `follow` is shown the events first, and may take out of them what only repeats earlier turns.
    """
    if "\0" in body:
        return turn.replace(reply=None, unread=_BINARY)
    try:
        with _one_at_a_time if len(body) > _LONG_REPLY else nullcontext():
            frames = framing.split(content_type, body)
            return _with_frames(turn, frames, pointer, follow(frames.events))
    except RecursionError:
        return turn.replace(reply=None, unread=_TOO_DEEP)


def with_events(turn: Turn, events: list[Json], pointer: str | None, ending: TurnEnding) -> Turn:
    """The turn with what a stream held whose events are already decoded."""
    return _with_frames(turn, Frames(events, streamed=True), pointer, ending)


def _with_frames(turn: Turn, frames: Frames, pointer: str | None, ending: TurnEnding) -> Turn:
    transcript, recognised = _transcribe(frames)
    if ending.paused and transcript.last is None:
        transcript.pause()
    texts = [well_formed(message.versions[-1]) for message in transcript.messages]
    said = "\n\n".join(filter(None, map(without_thinking, texts)))
    if error := _failure(frames, transcript) or ending.failure:
        reading = _Reading(error=well_formed(shortened(error, _LONGEST_ERROR)))
    elif pointer is not None:
        reading, said = _at_pointer(frames, pointer, transcript), ""
    else:
        reading = _answer(frames, transcript, recognised)
    answer = reading.answer and well_formed(reading.answer)
    reply = answer and without_thinking(answer)
    if reply == "" and transcript.question is None:
        reading, reply = _Reading(error=EMPTY), None
    if reply and said and reply not in said:
        said = f"{said}\n\n{reply}"

    spoken = texts if said else []
    held = {reply or "", said, *(text for text in spoken if without_thinking(text) == text.strip())}
    channels = text_sent(frames.events, turn.prompt, streamed=frames.streamed, known=held)
    return turn.replace(
        reply=reply,
        said=said if said and said != reply else None,
        sent=_distinct((*texts, answer or "", *channels, "".join(transcript.asides), *frames.unframed), held),
        body=_json_body(frames),
        error=reading.error,
        unread=reading.unread,
        provisional=reading.provisional,
    )


def _transcribe(frames: Frames) -> tuple[Transcript, bool]:
    """What the readers make of the events, and whether they recognised any."""
    transcript = Transcript()
    events = [event for event in frames.events if event is not None]
    if len(events) == 1 and isinstance(events[0], bool):
        events = [as_text(events[0])]
    if len(events) == 1:
        is_event = frames.streamed and read_event(events[0], transcript)
        return transcript, is_event or read_value(events[0], transcript)
    recognised = [read_event(event, transcript) for event in events]
    return transcript, any(recognised) if transcript.messages or transcript.shows_tools else all(recognised)


def _failure(frames: Frames, transcript: Transcript) -> str | None:
    if transcript.failure:
        return transcript.failure
    if frames.cut_short:
        return "The reply ends in the middle of a JSON value."
    return transcript.awaited and f"The reply ends before {transcript.awaited}."


def _answer(frames: Frames, transcript: Transcript, recognised: bool) -> _Reading:
    if transcript.last and recognised:
        return _last_message(frames, transcript, transcript.last)
    if transcript.question is not None:
        last_words = transcript.messages[-1].versions[-1] if transcript.messages else ""
        return _Reading(transcript.question or last_words)
    if transcript.structured is not None:
        return _Reading(as_text(without_classes(transcript.structured)))
    if not recognised and frames.quoted_json:
        return _Reading(frames.quoted_json)
    if not recognised:
        return _Reading(unread=_UNRECOGNISED, provisional="unread")
    if transcript.shows_tools:  # structured output and a pause can look like this, and only the trace tells
        return _Reading(unread=_ENDS_WITH_TOOL, provisional="unread")
    return _Reading(error=EMPTY)


def _last_message(frames: Frames, transcript: Transcript, message: AssistantMessage) -> _Reading:
    answer, *longer = [text for text in message.versions if text.strip()] or [""]
    if transcript.ambiguous or not all(without_space(text).endswith(without_space(answer)) for text in longer):
        return _Reading(unread=_AMBIGUOUS, provisional="unread")
    if transcript.has_joined_answer:
        return _Reading(answer, provisional="joined")
    if len(frames.events) == 1 and BARE_TEXT not in message.channels:
        return _Reading(answer, provisional="unwrapped")
    is_joined = frames.streamed and message.whole is None and not transcript.shows_tools
    return _Reading(answer, provisional="joined" if is_joined else None)


def _at_pointer(frames: Frames, pointer: str, transcript: Transcript) -> _Reading:
    found: list[Json] = []
    for event in frames.events:
        if len(frames.events) == 1 or not (isinstance(event, dict) and is_aside(event)):
            with suppress(LookupError):
                found.append(resolve(event, pointer))
    if not found and transcript.question is None and any(frames.events):
        return _Reading(unread=_NOWHERE)
    answer = "".join(as_text(piece) for piece in found if piece is not None)
    return _Reading(answer, provisional="joined" if len(found) > 1 else None)


def _json_body(frames: Frames) -> str | None:
    if len(frames.events) == 1 and isinstance(frames.events[0], dict | list):
        return well_formed(as_text(frames.events[0]))
    return None


def _distinct(texts: Iterable[str], held: set[str]) -> tuple[str, ...]:
    known = {text.strip() for text in held}
    return tuple(
        text for text in dict.fromkeys(well_formed(text).strip() for text in texts) if text and text not in known
    )
