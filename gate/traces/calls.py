"""A session's tool calls. Most have a span; one that was denied or waits for approval may have only its request."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from gate.model.calls import ToolCall
from gate.model.values import Json, decoded
from gate.replies.reprs import parse_repr
from gate.traces.messages import ToolRequest, ToolResult
from gate.traces.requests import Pairing, reported_results, requests_in
from gate.traces.span import TOOL_NAMES, Span, SpanRole
from gate.traces.stub_marks import STUB, STUBBED
from gate.traces.trace import Trace

NANOSECONDS = 1e9
_RUNNABLE_NAME = re.compile(r"[\w.-]{1,64}")  # a request for anything else is turned down without a span
_HANDOFF_PREFIXES = ("transfer_to_", "transfer_back_to_")
_LANGCHAIN_ANSWER = "Returning structured response:"  # the result that LangChain gives its structured-output tool


@dataclass(eq=False)
class TracedCall:
    """A call, with the id by which a later span may resume it."""

    call: ToolCall
    id: str | None
    start: int
    resumed: bool = False


@dataclass
class EarlierCalls:
    """The tool calls of a session's earlier turns, which a later turn may repeat or resume."""

    ids: set[str] = field(default_factory=set)
    paused: list[TracedCall] = field(default_factory=list)


class Calls:
    """The tool calls of one trace. Reading them marks the paused calls in `history` that they resume."""

    def __init__(self, trace: Trace, history: EarlierCalls) -> None:
        self._trace, self._history = trace, history
        self._entries: list[TracedCall] = []
        self.missing: list[ToolRequest] = []  # requests whose spans should be there, and are not
        self.inferred = False  # whether the outcome of a request rests on there being no span for it
        self.handoffs = [name for span in trace.having(SpanRole.HANDOFF) if (name := span.first(*TOOL_NAMES))]
        self.resumes = False  # whether it resumes a paused call
        self.structured_answer: Json = None
        self._carried = [ToolRequest(entry.id, entry.call.name, entry.call.arguments) for entry in history.paused]
        self._requests = requests_in(trace, history.ids, self._carried)
        self._unpaired_handoffs = len(trace.having(SpanRole.HANDOFF))
        self._read()

    @property
    def entries(self) -> list[TracedCall]:
        """The calls. One that was paused and then resumed belongs to the turn in which it ended."""
        return [entry for entry in self._entries if not entry.resumed]

    @property
    def waits_for_approval(self) -> bool:
        return any(entry.call.paused for entry in self._entries)

    def _read(self) -> None:
        trace = self._trace
        asked = {request.id for request in self._requests}
        carried = [request for request in self._carried if request.id not in asked]
        spans = [*trace.having(SpanRole.TOOL), *trace.having(SpanRole.ANSWER), *trace.having(SpanRole.HANDOFF)]
        pairing = Pairing(spans, carried + self._requests)
        self._unpaired_handoffs -= sum(span in pairing.request_of for span in trace.having(SpanRole.HANDOFF))
        for span in trace.having(SpanRole.TOOL):
            self._add_span(span, pairing.request_of.get(span))
        for span in trace.having(SpanRole.ANSWER):
            self.structured_answer = self.structured_answer if span.result.failed else span.arguments
        for request in pairing.without_a_span:
            if request not in carried or request.id in self._results:
                self._add_request(request)
        self._history.ids |= {request.id for request in self._requests if request.id}

    def _add_span(self, span: Span, request: ToolRequest | None) -> None:
        call_id = (request.id if request else None) or span.call_id
        result, paused = span.result, span.paused
        if not (span.has_output or result.failed or paused):
            # The tool returned nothing, or it never ran. Only a model that was told its result shows which.
            paused = not self._was_answered(span, call_id)
        call = ToolCall(
            name=span.tool_name,
            arguments=self._named(span.arguments, span.tool_name, request),
            result=result.text,
            failed=result.failed and not paused,
            paused=paused,
            stubbed=span.attributes.get(STUBBED) is True,
            stub=span.first(STUB),
            span_id=span.id,
            seconds=round((span.end - span.start) / NANOSECONDS, 6),
        )
        self._add(TracedCall(call, call_id, span.start))

    def _was_answered(self, span: Span, call_id: str | None) -> bool:
        models = self._trace.models
        return not models or call_id in self._results or models[-1].start >= span.end

    def _add_request(self, request: ToolRequest) -> None:
        """Account for a request that has no span."""
        trace, result = self._trace, self._results.get(request.id)
        if request.name in self.answer_tools:
            self.structured_answer = request.arguments
        elif provided := self._provided_results.get(request.id):
            self._add_spanless(request, provided, failed=provided.failed)
        elif request.name.startswith(_HANDOFF_PREFIXES) and self._is_handoff(request):
            self._unpaired_handoffs -= 1
            self.handoffs.append(request.name)
        elif not _RUNNABLE_NAME.fullmatch(request.name) or (result and not self._is_offered(request.name)):
            self._add_inferred(request, result, failed=True)
        elif result and (result.failed or self._is_a_refusal(result)):
            self._add_inferred(request, result, failed=True, denied=True)
        elif result:
            self.missing.append(request)
            may_not_have_run = bool(trace.without_tool_span)
            self._add_spanless(request, result, failed=may_not_have_run, denied=may_not_have_run)
        elif trace.error:
            self._add_inferred(request, None, failed=True)
        elif (
            trace.paused
            or any(agent.was_cut_short for agent in trace.closing_agents)
            or request.id in self._left_waiting
        ):
            self._add_inferred(request, None, paused=True)
        elif any(agent.may_ignore_requests for agent in trace.agents):
            self.inferred = True
        else:
            self.missing.append(request)

    def _is_handoff(self, request: ToolRequest) -> bool:
        """Whether a request is a hand-off.

        Some hand-off spans do not name their request, and of several requests the framework carries out one.
        """
        if request.name.startswith("transfer_back_to_") and not self._is_offered(request.name):
            return True  # LangGraph's supervisor writes this request itself
        return self._unpaired_handoffs > 0 or any(span.error for span in self._trace.having(SpanRole.HANDOFF))

    def _is_a_refusal(self, result: ToolResult) -> bool:
        return any(agent.REFUSAL and agent.REFUSAL.match(result.text) for agent in self._trace.having(SpanRole.AGENT))

    def _is_offered(self, name: str) -> bool:
        return self._trace.offered_tools is None or name in self._trace.offered_tools

    def _add_inferred(self, request: ToolRequest, result: ToolResult | None, **outcome: bool) -> None:
        self.inferred = True
        self._add_spanless(request, result, **outcome)

    def _add_spanless(self, request: ToolRequest, result: ToolResult | None, **outcome: bool) -> None:
        call = ToolCall(name=request.name, arguments=request.arguments, result=result.text if result else "")
        self._add(TracedCall(call.replace(**outcome), request.id, self._asked_at.get(request.id, self._trace.start)))

    def _add(self, entry: TracedCall) -> None:
        paused = self._history.paused
        if earlier := next((waiting for waiting in paused if _resumes(entry, waiting)), None):
            earlier.resumed = self.resumes = True
            paused.remove(earlier)
        if entry.call.paused:
            paused.append(entry)
        self._entries.append(entry)

    def _named(self, given: Json, tool: str, request: ToolRequest | None) -> Json:
        """The arguments as named fields, where the request or the tool's schema supplies names that a span lacks."""
        asked = request.arguments if request and isinstance(request.arguments, dict) else None
        if asked is not None and (given is None or [given] == [decoded(value) for value in asked.values()]):
            return asked
        if given is None or isinstance(given, dict):
            return given
        if asked and given == list(asked.values()):
            return asked
        if isinstance(given, str) and given.startswith("{"):  # a Python repr, or JSON that was cut short
            return fields if isinstance(fields := parse_repr(given), dict) else given
        names = tuple(asked or (self._trace.offered_tools or {}).get(tool, ()))
        return {names[0]: given} if len(names) == 1 and not isinstance(given, list) else given

    @cached_property
    def _results(self) -> dict[str | None, ToolResult]:
        return reported_results(self._trace)

    @cached_property
    def _provided_results(self) -> dict[str | None, ToolResult]:
        """The results of tools that a model's provider ran, such as a web search."""
        messages = (message for model in self._trace.models for message in model.outputs if message.requests)
        return {result.id: result for message in messages for result in message.results if result.id}

    @cached_property
    def _asked_at(self) -> dict[str | None, int]:
        return {r.id: model.end for model in self._trace.models for message in model.outputs for r in message.requests}

    @cached_property
    def answer_tools(self) -> set[str]:
        """The tools through which the model gives a structured answer."""
        answered = {key for key, result in self._results.items() if result.text.startswith(_LANGCHAIN_ANSWER)}
        names = {request.name for request in self._requests if request.id in answered}
        names |= {span.tool_name for span in self._trace.having(SpanRole.ANSWER)}
        return names.union(*(model.answer_tools for model in self._trace.models))

    @cached_property
    def _left_waiting(self) -> set[str | None]:
        """The requests with which a graph's output ends. A graph that stops at a breakpoint records nothing else."""
        graphs = [agent for agent in self._trace.closing_agents if agent.may_ignore_requests]
        return {request.id for graph in graphs for message in graph.outputs[-1:] for request in message.requests}


def _resumes(entry: TracedCall, paused: TracedCall) -> bool:
    if entry.id and paused.id:
        return entry.id == paused.id
    return (entry.call.name, entry.call.arguments) == (paused.call.name, paused.call.arguments)
