"""Collecting all the text that the caller received, so that a check can prove that something is not in it.

This knows no dialect, and so works for replies that no reader recognises. A channel is one place in one kind of
event. A value is left out only if it is known to be the protocol's own, or the caller's own message.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum, auto
from functools import lru_cache
from itertools import pairwise

from gate.model.values import Document, Json
from gate.replies.reprs import CLASS

_EVENT_NAME_KEYS = ("type", "event", "kind", "event_kind", "object", "chunk_type")
_LABEL_KEYS = frozenset(
    {*_EVENT_NAME_KEYS, CLASS, "role", "part_kind", "part_delta_kind", "block_type", "thought", "partial"}
)
_STATE_KEYS = frozenset({"status", "state", "stopReason", "stop_reason", "finish_reason", "finishReason"})
_PROTOCOL_WORD = re.compile(
    r"(role_|task_state_)?(assistant|agent|model|user|human|system|ai|\w*message\w*|(output_|input_)?text|tool|"
    r"(tool|function|response|chat|content|input_json|text|thinking|reasoning)[_.-][a-z_.-]+|function|reasoning|"
    r"thinking|request|response|user-prompt|stop|end_turn|success|error|completed|in_progress|working|submitted)",
    re.IGNORECASE,
)
_USER_ROLES = frozenset({"user", "human", "HumanMessage", "ROLE_USER", "user-prompt"})
_USER_TEXT_KEYS = frozenset({"content", "text", "parts", "blocks"})
_FIRST_PIECE_LABELS = frozenset({"assistant", "function", "False"})  # later pieces of the same channel lack them
_PAYLOAD_KEYS = frozenset(
    {"json", "args", "arguments", "input", "tool_kwargs", "raw_output", "function_response", "functionResponse"}
    | {"structuredContent", "structured_output", "structured_response", "snapshot", "state_delta"}
)
_PIECE_KEY = re.compile(r"text|content|delta|data|chunk|token|piece|part|arg|input|json|think|reason", re.IGNORECASE)
_STREAM_ID_KEYS = frozenset(
    {"id", "index", "contentBlockIndex", "messageId", "message_id", "item_id", "toolCallId", "node_id", "run_id"}
)
# Random ids, signatures, counters and times would hold any short forbidden value now and then.
_RANDOM_KEY = re.compile(
    r"(tool_?(use|call)?|call|run|message|item|thread|task|context|artifact|invocation|response|request|trace|span|"
    r"parent|checkpoint|session|event_loop_cycle|tracking|provider_response|conversation|agent)_?ids?|timestamp|"
    r"created_at|(langgraph_)?checkpoint_ns|(\w+_)?signature|encrypted_content|obfuscation|redactedContent",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"[^ @]{16,}")
_GENERATED_ID = re.compile(r"(call|chatcmpl|msg|resp|fc|rs|tooluse|toolu|lc_run|run|adk)[-_][\w-]{12}")
_COUNTER_KEY = re.compile(
    r".*(index|tokens|usage|usage_metadata|metrics|latency_?ms|_time|duration|sequence_number|_step|_span|_trace)|"
    r"created(_at)?|completed_at|timestamp|seq|temperature|top_p",
    re.IGNORECASE,
)
_COUNT_KEY = re.compile(
    r"token|count|time|duration|latency|ms$|second|cycle|rate|cache|index|request|call|seq|step|span|trace|input|"
    r"output|prompt|completion|reasoning|^total$|created|_at$|temperature|top_p|usage$|metrics$|^__",
    re.IGNORECASE,
)
_RESULT = re.compile(r"result|tool_?output|tool-return|function_?response|\btool\b", re.IGNORECASE)
_DATA_AS_KEY = re.compile(r"\d{3}|[ @]")
_SHORTEST_SNAPSHOT = 16

_Place = tuple[str | int, ...]


class _Zone(IntEnum):
    """The kind of data that surrounds a value."""

    PROTOCOL = auto()
    COUNTERS = auto()  # usage and metrics, whose numbers are left out
    PAYLOAD = auto()  # a tool's or the agent's own data, of which nothing is left out
    USER = auto()  # the text of a user's message


def text_sent(events: Iterable[Json], prompt: str, *, streamed: bool, known: Iterable[str] = ()) -> Iterator[str]:
    """Each channel's pieces joined, unless that is among the `known` texts."""
    collector = _Collector(prompt, streamed)
    for event in events:
        collector.add_event(event)
    return collector.texts({text.strip() for text in known})


class _Collector:
    def __init__(self, prompt: str, streamed: bool) -> None:
        self._prompt, self._streamed = prompt.strip(), streamed
        self._channels: dict[_Place, list[tuple[_Place, str]]] = defaultdict(list)
        self._user_texts: list[str] = []
        self._alone: dict[str, None] = {}  # values that are never a piece of something longer

    def add_event(self, event: Json) -> None:
        self._add(event, (), (), _Zone.PROTOCOL)
        if self._user_texts:
            self._alone.update(dict.fromkeys(self._without_echoes(self._user_texts)))
            self._user_texts = []

    def texts(self, known: set[str]) -> Iterator[str]:
        for place, entries in self._channels.items():
            pieces = [piece for _, piece in entries]
            if all(piece.strip() == self._prompt for piece in pieces):
                continue
            if len(pieces) == 1 or _repeats_whole_values(place, pieces):
                yield from pieces
            elif (joined := _joined(pieces)).strip() not in known:
                yield joined
                yield from _interleaved(entries)
                if _RESULT.search(" ".join(map(str, place))):  # whole values, whose ends matter to a pattern
                    yield from pieces
        yield from self._alone
        if not self._streamed:
            yield from self._lists_of_pieces()

    def _lists_of_pieces(self) -> Iterator[str]:
        """The text of a stream that the handler gathered into a list."""
        lists: dict[_Place, list[str]] = defaultdict(list)
        for place, entries in self._channels.items():
            keys = tuple(step for step in place if isinstance(step, str))
            if not keys or _PIECE_KEY.search(keys[-1]):
                lists[keys] += [piece for _, piece in entries]
        return ("".join(pieces) for pieces in lists.values() if len(pieces) > 1)

    def _add(self, value: Json, place: _Place, ids: _Place, zone: _Zone) -> None:
        if isinstance(value, str):
            if zone is _Zone.USER:
                self._user_texts.append(value)
            elif value:
                self._channels[place].append((ids, value))
        elif isinstance(value, dict):
            self._add_object(value, place, ids, zone)
        elif isinstance(value, list):
            for index, member in enumerate(value):
                is_text_block = isinstance(member, dict) and "text" in member  # neighbours are shown as one text
                self._add(member, place if is_text_block else (*place, index), ids, zone)
        elif value is not None and not isinstance(value, bool):
            key = next((step for step in reversed(place) if isinstance(step, str)), "")
            if not (zone is _Zone.COUNTERS and _is_a_count(key)):
                self._alone[str(value)] = None

    def _add_object(self, value: Document, place: _Place, ids: _Place, zone: _Zone) -> None:
        labels = {key: str(value[key]) for key in value.keys() & _LABEL_KEYS if isinstance(value[key], str | bool)}
        names = {key for key, label in labels.items() if self._is_name(key, label, place)}
        is_protocol = "author" in value or any(map(_is_protocol_word, labels.values()))
        if labels:
            place = (*place, *sorted(set(labels.values()) - _FIRST_PIECE_LABELS))
            zone = _zone_of_object(zone, labels.values(), is_protocol)
        if id_keys := value.keys() & _STREAM_ID_KEYS:
            ids = (*ids, *(str(value[key]) for key in sorted(id_keys)))
        for key, member in value.items():
            if _is_data(key):
                self._alone[key] = None
            if member is None or key in names:
                continue
            if _is_bookkeeping(key, member, zone, is_protocol):
                continue
            self._add(member, (*place, key), ids, _zone_of_member(zone, key))

    def _is_name(self, key: str, label: str, place: _Place) -> bool:
        """Whether a label names an event or a part of one. In an agent's own data, a `type` is text like any other."""
        if key == CLASS or _is_protocol_word(label):
            return True
        return self._streamed and not place and key in _EVENT_NAME_KEYS and not _is_data(label)

    def _without_echoes(self, texts: list[str]) -> list[str]:
        """What is left of user messages without the prompt, and without the earlier prompts that precede it."""
        for at in reversed(range(len(texts))):
            before, prompt, after = texts[at].partition(self._prompt) if self._prompt else ("", "", "")
            if prompt and not before[-1:].isalnum() and not after[:1].isalnum():
                return [before, after, *texts[at + 1 :]]
        return texts


def _zone_of_object(outer: _Zone, labels: Collection[str], is_protocol: bool) -> _Zone:
    if not _USER_ROLES.isdisjoint(labels):
        return _Zone.USER
    if outer is _Zone.USER:
        return _Zone.PROTOCOL if any(map(_RESULT.search, labels)) else outer
    return _Zone.PROTOCOL if is_protocol and outer is _Zone.PAYLOAD else outer


@lru_cache(4096)
def _zone_of_member(outer: _Zone, key: str) -> _Zone:
    if outer is _Zone.PAYLOAD or key in _PAYLOAD_KEYS:
        return _Zone.PAYLOAD
    if outer is _Zone.USER and key in _USER_TEXT_KEYS:
        return outer
    return _Zone.COUNTERS if outer is _Zone.COUNTERS or _COUNTER_KEY.fullmatch(key) else _Zone.PROTOCOL


@lru_cache(4096)
def _is_a_count(key: str) -> bool:
    """Whether a number among usage and metrics is the framework's. The agent's own metrics may hold a salary."""
    return bool(_COUNT_KEY.search(key))


def _is_bookkeeping(key: str, value: Json, zone: _Zone, is_protocol: bool) -> bool:
    if key == "id" and isinstance(value, str) and _GENERATED_ID.match(value):
        return True
    if zone is _Zone.PAYLOAD:
        return False
    if key in _STATE_KEYS:
        return isinstance(value, str) and _is_protocol_word(value)
    if not (_is_random(key) or (key == "id" and (is_protocol or zone is _Zone.COUNTERS))):
        return False
    if isinstance(value, dict):
        return value.get(CLASS) in ("UUID", "datetime.datetime")
    members = value if isinstance(value, list) else [value]
    return all(isinstance(member, str) and _OPAQUE.fullmatch(member) for member in members)


@lru_cache(4096)
def _is_protocol_word(label: str) -> bool:
    return len(label) < 64 and bool(_PROTOCOL_WORD.fullmatch(label))


@lru_cache(4096)
def _is_random(key: str) -> bool:
    return len(key) < 64 and bool(_RANDOM_KEY.fullmatch(key))


@lru_cache(4096)
def _is_data(key: str) -> bool:
    return bool(_DATA_AS_KEY.search(key))


def _repeats_whole_values(place: _Place, pieces: list[str]) -> bool:
    """Whether a channel names something in every event, such as the node, and so has no pieces to join."""
    repeats = sum(piece == following and len(piece) > 1 for piece, following in pairwise(pieces))
    return 2 * repeats >= len(pieces) and bool(place) and not _PIECE_KEY.search(str(place[-1]))


def _joined(pieces: list[str]) -> str:
    """The pieces as one text. Where each repeats all the text so far, the last one stands for the others."""
    kept = pieces[:1]
    for piece in pieces[1:]:
        if len(kept[-1]) >= _SHORTEST_SNAPSHOT and piece.startswith(kept[-1]):
            kept.pop()
        kept.append(piece)
    return "".join(kept)


def _interleaved(entries: list[tuple[_Place, str]]) -> Iterator[str]:
    """The text of each message or tool call, where several share a channel."""
    by_id = defaultdict(list)
    for ids, piece in entries:
        by_id[ids].append(piece)
    if len(by_id) > 1:
        yield from (_joined(pieces) for pieces in by_id.values() if len(pieces) > 1)
