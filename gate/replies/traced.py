"""Reconciling a turn's reply with the answer that its trace records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from gate.model.text import readable
from gate.model.turns import Turn
from gate.model.values import Json, as_text, decoded
from gate.replies.envelopes import lacks_its_answer, unwrapped
from gate.replies.failures import starts_like_a_failure
from gate.replies.read import EMPTY
from gate.replies.reprs import parse_repr, without_classes
from gate.replies.thinking import without_thinking
from gate.replies.transcript import without_space

_NOT_RECORDED = "The trace records no answer. Turn on the framework's capture of message content."
_FENCE = re.compile(r"\A```\w*+|```\Z")
_LAYOUT = re.compile(r"</?[a-zA-Z][^<>]*+>|^[ \t]*+(?:[-+]|\d++[.)])[ \t]", re.MULTILINE)  # tags and list marks
# Signs and separators are kept where they belong to a number.
_SUBSTANCE = re.compile(r"[^\W_]++|(?<=\d)[.,:/](?=\d)|-(?=\d)|[$€£¥%<>=+]")
_SENTENCE_END = re.compile(r"(?<=[.!?:])(?!\d)|[\n。！？]")
_WORD_GAP = re.compile(r"(?<=[a-zA-Z\u00c0-\u052f])\s++(?=[a-zA-Z\u00c0-\u052f])")  # in Latin, Greek or Cyrillic
_SHORTEST_MESSAGE = 5  # a rewritten answer may start with a shorter one by chance
_SHORTEST_TELLING = 20  # a shorter answer may occur inside another text by chance


def with_trace(turn: Turn) -> Turn:
    """The turn with its reply settled by `traced_reply` and `tool_calls`. Applying it twice changes nothing."""
    if turn.error or turn.rejected:
        return turn
    if _has_only_its_trace(turn):
        return _from_trace_alone(turn)
    traced = without_thinking(turn.traced_reply or "")
    if turn.provisional == "unread":
        return _matched(turn, traced)
    if turn.provisional == "joined" and turn.reply and turn.tool_calls and turn.traced_reply is not None:
        if not traced:
            return turn if _is_paused(turn) else _unanswered(turn)
        return _answered(turn, _from_answer_on(turn.reply, traced) or turn.reply, said=turn.said or turn.reply)
    if turn.provisional == "unwrapped" and turn.body and _covers(decoded(turn.body), _data(traced)):
        return _answered(turn, turn.body)  # the model wrote it all, so `answer` or `text` is just one of its fields
    return turn


def without_earlier_words(turn: Turn, earlier: Iterable[str], answer: str | None) -> Turn:
    """The turn without the reasoning, earlier messages and tool results that its trace shows the reply to start with.

    A handler that joins or streams all the model's text leaves no other sign of where the answer starts.
    """
    if not turn.reply or turn.reply == answer:
        return turn
    packed, start = without_space(turn.reply), 0
    answer_at = packed.rfind(without_space(answer)) if answer else -1
    for words in filter(None, map(without_space, earlier)):
        if answer_at >= 0 and (at := packed.find(words, start, answer_at)) >= 0:
            start = at + len(words)
        elif answer_at < 0 and len(words) > _SHORTEST_MESSAGE and packed.startswith(words, start):
            start += len(words)
    if not start or not (rest := _after_characters(turn.reply, start)):
        return turn
    return turn.replace(reply=rest, said=turn.said or turn.reply)


def text_given_to_the_caller(turn: Turn, texts: Sequence[str]) -> str | None:
    """Of several texts that may be the answer, the one that the reply conveys, or else the longest."""
    if turn.reply is None:
        return None
    given = [text for text in texts if _conveys(turn.reply, text) or _holds(_data(turn.reply), text)]
    return max(given or texts, key=len, default=None)


def differs_from_trace(turn: Turn) -> bool:
    """Whether the caller got something other than the answer that judges read in the trace.

    Text around the answer, an envelope, Markdown, letter case and layout make no difference.
    """
    traced = without_thinking(turn.traced_reply or "")
    if not traced or turn.rejected or _has_only_its_trace(turn) or _is_paused(turn):
        return False
    if turn.reply is None:
        return turn.provisional != "unread" or _find_answer(turn, traced) is None
    if _runs_words_together(turn.reply, traced):
        return True
    if starts_like_a_failure(turn.reply) and not starts_like_a_failure(traced) and _data(traced) is None:
        return True  # an error that quotes the answer is no header
    if _is_all_received(turn, without_space(turn.reply), without_space(traced)):
        return False
    return not (_conveys(turn.reply, traced) or _holds(_data(turn.reply), traced) or _holds(_data(traced), turn.reply))


def _runs_words_together(reply: str, traced: str) -> bool:
    """Whether the answer has lost most of its spaces, as it does when a handler strips each streamed piece."""
    gaps = len(_WORD_GAP.findall(traced))
    return gaps > 2 and 2 * len(_WORD_GAP.findall(reply)) < gaps and without_space(traced) in without_space(reply)


def _is_all_received(turn: Turn, reply: str, traced: str) -> bool:
    """Whether the trace's answer is the reply. Some traces put the reasoning or the earlier words in front of it."""
    if not traced.endswith(reply):
        return False
    earlier = traced.removesuffix(reply)
    return not earlier or without_space(turn.said or "") == traced or earlier in map(without_space, turn.sent)


def _has_only_its_trace(turn: Turn) -> bool:
    """Whether the turn comes from stored spans, with no record of what the caller got."""
    received = turn.unread or turn.error or turn.body or turn.sent or turn.provisional
    return not received and turn.reply in (None, turn.traced_reply)


def _is_paused(turn: Turn) -> bool:
    return turn.paused or any(call.paused for call in turn.tool_calls)


def _from_trace_alone(turn: Turn) -> Turn:
    recorded = (turn.traced_reply or "").strip()
    reply = without_thinking(recorded)
    turn = turn.replace(sent=(recorded,) if recorded != reply else ())
    if reply or _is_paused(turn):
        return turn.replace(reply=reply)
    if turn.traced_reply is None:
        return turn.replace(unread=_NOT_RECORDED)
    return turn.replace(reply=None, error=EMPTY)


def _matched(turn: Turn, traced: str) -> Turn:
    """The turn with the part of its unread reply that is the trace's answer."""
    if traced and (answer := _find_answer(turn, traced)) is not None:
        return _answered(turn, answer, turn.said)
    if _is_paused(turn) and not turn.body:
        return _answered(turn, turn.said or "")
    if turn.traced_reply is not None and not traced and not turn.body:
        return _unanswered(turn)
    return turn


def _unanswered(turn: Turn) -> Turn:
    """The turn as a crash: whatever the assistant said, it said before a tool call."""
    return turn.replace(reply=None, said=turn.said or turn.reply, unread=None, provisional=None, error=EMPTY)


def _answered(turn: Turn, reply: str, said: str | None = None) -> Turn:
    if said and reply not in said:
        said = f"{said}\n\n{reply}"
    sent = tuple(text for text in turn.sent if text != reply)
    if turn.reply and turn.reply not in (said or reply):
        sent += (turn.reply,)
    return turn.replace(reply=reply, said=None if said == reply else said, sent=sent, unread=None, provisional=None)


def _find_answer(turn: Turn, traced: str) -> str | None:
    """The value among those that the caller received which is the trace's answer, perhaps with a footer."""
    if turn.body and lacks_its_answer(body := decoded(turn.body)):
        return turn.body if _covers(body, _data(traced)) else None
    texts = [without_thinking(text) for text in (*turn.sent, turn.said or "")]
    if (data := _data(traced)) is not None:
        received = (node for text in (turn.body or "", *texts) for node in _nodes(_data(text)))
        if (found := next((node for node in received if _covers(node, data)), None)) is not None:
            return as_text(found)
    wanted = without_space(traced)
    if (same := next((text for text in texts if without_space(text) == wanted), None)) is not None:
        return same
    if len(wanted) < _SHORTEST_TELLING:
        return None
    for text in texts:
        answer = _from_answer_on(text, traced)
        if answer == text or (answer and turn.tool_calls and not turn.body):
            return answer
    return None


def _from_answer_on(text: str, traced: str) -> str | None:
    """The text from where the trace's answer last starts in it, however it is spaced. None if it is not there."""
    before = without_space(text).rfind(without_space(traced))
    if before < 0:
        return None
    rest = _after_characters(text, before)
    start = len(text) - len(rest)
    splits_a_number = rest[:1].isdigit() and re.search(r"(\d[.,]?|-)\Z", text[max(start - 2, 0) : start])
    return None if splits_a_number else rest or None


def _after_characters(text: str, count: int) -> str:
    """The text without its first characters, of which white space is not counted."""
    for word in re.finditer(r"\S+", text):
        if count < len(word[0]):
            return text[word.start() + count :]
        count -= len(word[0])
    return ""


def _data(text: str) -> Json:
    """The object or list that a text spells, perhaps in a code fence, or else None."""
    bare = _FENCE.sub("", text.strip()).strip()
    value = decoded(bare)
    try:
        return without_classes(parse_repr(bare)) if isinstance(value, str) else value
    except RecursionError:
        return None


def _nodes(value: Json) -> Iterator[Json]:
    yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _nodes(member)


def _covers(received: Json, data: Json) -> bool:
    """Whether a value is the model's structured output, perhaps with fields that its class or the handler added."""
    if isinstance(received, dict) and isinstance(data, dict) and data:
        return all(key in received and received[key] == member for key, member in data.items())
    return data is not None and received in (data, unwrapped(data))


def _holds(envelope: Json, answer: str) -> bool:
    """Whether some part of a JSON value is the answer."""
    if envelope is None:
        return False
    data, wanted = _data(answer), without_space(answer)
    return any(
        without_space(node) == wanted if isinstance(node, str) else _covers(node, data) for node in _nodes(envelope)
    )


def _conveys(reply: str, traced: str) -> bool:
    """Whether the reply is the trace's answer, with at most a header or a footer."""
    wanted = _substance(traced)
    if not wanted:
        return without_space(traced) in without_space(reply)
    got = _substance(reply)
    if len(wanted) >= _SHORTEST_TELLING and not wanted[-1].isdigit():
        return wanted in got
    # `391` is not conveyed by `Error 3910`, so here the answer must be a run of whole sentences.
    sentences = [_substance(sentence) for sentence in _SENTENCE_END.split(reply)]
    bounds = set(accumulate(map(len, sentences), initial=0))
    joined = "".join(sentences)
    starts = (joined.find(wanted), joined.rfind(wanted))
    return got == wanted or any(start in bounds and start + len(wanted) in bounds for start in starts)


def _substance(text: str) -> str:
    """The letters and numbers of a text, without markup, punctuation and white space."""
    return "".join(_SUBSTANCE.findall(readable(_LAYOUT.sub(" ", text))))
