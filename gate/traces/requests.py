"""The tools that a trace's models asked for, what they were told in answer, and the span that ran each request."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable
from itertools import takewhile

import orjson

from gate.model.values import Json, decoded
from gate.traces.messages import Message, ToolRequest, ToolResult, this_turn
from gate.traces.span import Span
from gate.traces.trace import Trace


def requests_in(trace: Trace, earlier: Container[str]) -> list[ToolRequest]:
    """The turn's requests. `earlier` holds the ids of those from earlier turns, which a resumed turn repeats.

    The history that an agent's last model call was shown gives away a request whose own spans are all missing.
    """
    requests = [request for model in trace.models for message in model.outputs for request in message.requests]
    known = {request.id for request in requests}
    repeated = [message for agent in trace.closing_agents for message in this_turn(agent.outputs)]
    for model in filter(None, trace.last_models.values()):
        repeated += _since_the_prompt(model)
    for request in (request for message in repeated for request in message.requests):
        if request.id and request.id not in known and request.id not in earlier:
            known.add(request.id)
            requests.append(request)
    return requests


def _since_the_prompt(model: Span) -> list[Message]:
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
        # An id that no request has belongs to another call, unless the framework made it up.
        without_ids = Counter(request.name for request in requests if not request.id)
        spans = [span for span in spans if not span.call_id or without_ids[span.tool_name]]
        self._pair(spans, lambda r: (r.name, _values(r.arguments)), lambda s: (s.tool_name, _values(s.arguments)))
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


def _values(arguments: Json) -> bytes:
    """A key that is equal for equal arguments, whether or not a lone one has its name."""
    if isinstance(arguments, dict) and len(arguments) == 1:
        arguments = decoded(*arguments.values())
    return orjson.dumps(arguments, option=orjson.OPT_SORT_KEYS, default=str)
