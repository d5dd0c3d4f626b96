"""The tools that a trace's models asked for, what they were told in answer, and the span that ran each request."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterator
from itertools import takewhile

import orjson

from gate.model.values import Json, decoded
from gate.traces.messages import RecordedMessage, ToolRequest, ToolResult, this_turn
from gate.traces.span import Span, SpanRole
from gate.traces.trace import Trace


def requests_in(trace: Trace, earlier: Container[str | None], carried: list[ToolRequest]) -> list[ToolRequest]:
    """The turn's requests. A resumed turn repeats `earlier` ones, by id, and the paused ones that are `carried` over.

    The history that an agent holds at its end gives away a request whose own spans are all missing.
    """
    requests = [request for model in trace.models for message in model.outputs for request in message.requests]
    ids = {request.id for request in requests if request.id}
    known: Counter[Hashable] | None = None
    for history in _histories(trace):
        repeated = [request for message in history for request in message.requests]
        if all(request.id in ids or request.id in earlier for request in repeated):
            continue
        # Some instrumentations give a request no id, or another one in the history.
        known = known or Counter(map(_name_and_values, (*carried, *requests)))
        seen: Counter[Hashable] = Counter()
        for request in (request for request in repeated if request.id not in earlier):
            key = _name_and_values(request)
            seen[key] += 1
            if request.id not in ids and seen[key] > known[key]:
                known[key] += 1
                requests.append(request)
    return requests


def _histories(trace: Trace) -> Iterator[list[RecordedMessage]]:
    for agent in dict.fromkeys((*trace.closing_agents, *trace.last_models)):
        yield this_turn(agent.outputs)
    last_in_each_tool = {trace.owner(model, SpanRole.TOOL): model for model in trace.models}
    for model in filter(None, dict.fromkeys((*trace.last_models.values(), *last_in_each_tool.values()))):
        yield _since_the_prompt(model)


def _since_the_prompt(model: Span) -> list[RecordedMessage]:
    return list(takewhile(lambda message: not message.is_prompt, model.latest_inputs()))[::-1]


def reported_results(trace: Trace) -> dict[str | None, ToolResult]:
    """The results that models, cycles and agents record, by the id of their request."""
    results: list[ToolResult] = []
    for model in trace.models:
        latest = takewhile(lambda message: message.role != "assistant", model.latest_inputs())
        results += [result for message in latest for result in message.results]
    results += [result for span in trace.spans.values() for result in span.reported_results]
    # Not every copy of a result says whether it is an error, so one that does is kept.
    return {result.id: result for result in sorted(results, key=lambda result: result.failed) if result.id}


class Pairing:
    """Each span with the request that it ran: by id, else by name and arguments, else by name."""

    def __init__(self, spans: list[Span], requests: list[ToolRequest]) -> None:
        self.request_of: dict[Span, ToolRequest] = {}
        self._requests = dict(enumerate(requests))
        self._pair(spans, lambda request: request.id, lambda span: span.call_id)
        # A second span with a request's id is a second try. Any other id may be one that the framework made up.
        ids = {request.id for request in requests if request.id}
        spans = [span for span in spans if span.call_id not in ids]
        self._pair(spans, _name_and_values, lambda span: (span.tool_name, _values(span.arguments)))
        self._pair(spans, lambda request: request.name, lambda span: span.tool_name)

    @property
    def without_a_span(self) -> list[ToolRequest]:
        return list(self._requests.values())

    def _pair(
        self, spans: list[Span], request_key: Callable[[ToolRequest], Hashable], span_key: Callable[[Span], Hashable]
    ) -> None:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for number, request in self._requests.items():
            waiting[request_key(request)].append(number)
        waiting.pop(None, None)
        for span in spans if waiting else ():
            if span not in self.request_of and (numbers := waiting.get(span_key(span))):
                self.request_of[span] = self._requests.pop(numbers.popleft())


def _name_and_values(request: ToolRequest) -> Hashable:
    return request.name, _values(request.arguments)


def _values(arguments: Json) -> bytes:
    """A key that is equal for equal arguments, whether or not a lone one has its name."""
    if isinstance(arguments, dict) and len(arguments) == 1:
        arguments = decoded(*arguments.values())
    return orjson.dumps(arguments, option=orjson.OPT_SORT_KEYS, default=str)
