"""The turn that a trace records: its prompt, its answer and its tool calls."""

from collections.abc import Iterator, Sequence

from gate.model.calls import ToolCall
from gate.model.turns import Turn, Usage
from gate.model.values import Document, Json, as_text, decoded
from gate.replies.thinking import without_thinking
from gate.replies.traced import text_given_to_the_caller, without_earlier_words
from gate.traces.caller_view import as_the_caller_saw_it
from gate.traces.calls import NANOSECONDS, Calls, EarlierCalls
from gate.traces.span import SpanRole
from gate.traces.trace import Trace

_PAUSED = "The turn stopped to wait for approval, so its trace holds no answer. Check the reply in a live run."
_NO_ANSWER = "The trace does not end with a message from the assistant. Check the reply in a live run."
_SHORTEST_RESULT = 5  # a header may hold a shorter one by chance
_STATE_ANSWER_KEYS = ("answer", "final_answer", "response", "final_response", "reply")  # `result` is often a step's


class TracedTurn:
    """The turn that one trace records. A session's traces are read in order, and share their EarlierCalls."""

    def __init__(self, trace: Trace, history: EarlierCalls) -> None:
        self.trace = trace
        self.calls = Calls(trace, history)
        self.prompt = _prompt(trace)
        self.last_message = None if trace.error else self._last_message()
        self.answer = self.last_message and without_thinking(self.last_message)

    def _last_message(self) -> str | None:
        trace = self.trace
        speaker = next((agent for agent in trace.closing_agents if agent.has_output), None)
        last_model = max(trace.own_models, key=lambda span: span.end, default=None)
        if speaker and speaker.paused:
            return None
        if speaker and speaker.state and (stated := _answer_in(speaker.state)):
            return stated
        source = speaker if speaker and speaker.state is None else last_model
        answer = source.answer if source else None
        if answer is None and self.calls.structured_answer is not None:
            return as_text(self.calls.structured_answer)
        if answer and speaker and speaker.state and as_text([answer.strip()])[2:-2] not in speaker.state:
            return None  # the graph did something else with the model's words
        return answer and answer.strip()

    @property
    def paused(self) -> bool:
        """Whether the turn ended waiting for a person."""
        return self.answer is None and (self.trace.paused or self.calls.waits_for_approval)

    @property
    def state(self) -> str | None:
        return next((agent.state for agent in self.trace.closing_agents if agent.state), None)

    @property
    def said(self) -> str | None:
        """All the assistant's text, if that is more than the answer."""
        messages = (message for model in self.trace.own_models for message in model.outputs)
        texts = [text for m in messages if m.role == "assistant" and (text := without_thinking(m.text))]
        if self.answer and self.answer not in texts:
            texts.append(self.answer)
        return "\n".join(texts) if texts and texts != [self.answer] else None

    @property
    def earlier_words(self) -> Iterator[str]:
        """The models' reasoning, and what they wrote before a tool call, in order; then the tools' results."""
        for model in self.trace.models:
            yield from model.reasoning
            if any(message.open_requests for message in model.outputs):
                yield from (without_thinking(message.text) for message in model.outputs if message.role == "assistant")
        yield from (entry.call.result for entry in self.calls.entries if len(entry.call.result) > _SHORTEST_RESULT)

    def answer_for(self, turn: Turn) -> str | None:
        """The answer that the reply should convey. If a graph's state does not name one, any text will do."""
        if self.answer is not None or not self.state or self.paused or self.trace.error:
            return self.answer
        prompts = (self.prompt.strip(), turn.prompt.strip())
        return text_given_to_the_caller(turn, [text for text in _texts(decoded(self.state)) if text not in prompts])


def _answer_in(state: str) -> str | None:
    """The text that a graph's own state has under a key such as `answer`, if it has just one."""
    fields = decoded(state)
    values = (fields.get(key) for key in _STATE_ANSWER_KEYS) if isinstance(fields, dict) else ()
    texts = {value.strip() for value in values if isinstance(value, str)} - {""}
    return texts.pop() if len(texts) == 1 else None


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value.strip()
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(member)


def _prompt(trace: Trace) -> str:
    agents = (agent for agent in trace.having(SpanRole.AGENT) if not trace.owner(agent, SpanRole.TOOL))
    return next((prompt for span in (*agents, *trace.own_models) if (prompt := span.prompt)), "")


def stored_turn(reading: TracedTurn, caller_view: Document | None) -> Turn:
    """The turn as far as a stored trace can tell it, with the caller's prompt and reply if the gate saved them."""
    trace, unread = reading.trace, None
    if reading.answer is None and not trace.error:
        unread = _PAUSED if reading.paused else _NO_ANSWER
    end = max((span.end for span in trace.agents or trace.spans.values()), default=0)
    seconds = round((end - trace.start) / NANOSECONDS, 3)
    turn = Turn(
        prompt=reading.prompt,
        reply=reading.answer,
        body=reading.state,
        said=reading.said,
        unread=unread,
        seconds=seconds,
    )
    if reading.answer and reading.last_message != reading.answer:
        turn = turn.replace(sent=(reading.last_message,))  # a caller gets the reasoning that a model writes as text
    return with_traces(as_the_caller_saw_it(turn, caller_view), [reading])


def with_traces(turn: Turn, readings: Sequence[TracedTurn]) -> Turn:
    """The turn with what its traces add to it. Those after the first are of agents that it started."""
    if not readings:
        return turn
    traces = [reading.trace for reading in readings]
    listings = [trace.offered_tools for trace in traces if trace.offered_tools is not None]
    named = (span.model for span in (*traces[0].models, *traces[0].agents))
    if not readings[0].paused:
        turn = without_earlier_words(turn, readings[0].earlier_words, readings[0].answer)
    return turn.replace(
        tool_calls=_tool_calls(readings),
        handoffs=tuple(name for reading in readings for name in reading.calls.handoffs),
        paused=readings[0].paused,
        trace_id=traces[0].id,
        traced_reply=readings[0].answer_for(turn),
        error=turn.error or traces[0].error,
        offered_tools=tuple(dict.fromkeys(name for tools in listings for name in tools)) if listings else None,
        tokens=Usage.of(map(_tokens, traces)),
        model=next(filter(None, named), None),
    )


def _tool_calls(readings: Sequence[TracedTurn]) -> tuple[ToolCall, ...]:
    origin = readings[0].trace.start
    entries = sorted((entry for reading in readings for entry in reading.calls.entries), key=lambda entry: entry.start)
    return tuple(entry.call.replace(start=round((entry.start - origin) / NANOSECONDS, 6)) for entry in entries)


def _tokens(trace: Trace) -> Usage | None:
    """The turn's tokens.

    An agent's span repeats the sum of its model calls, so it counts only where they are silent.
    """
    return Usage.of(span.tokens for span in trace.models) or Usage.of(span.tokens for span in trace.agents)
