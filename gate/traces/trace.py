"""One trace's spans as a tree."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from gate.model.values import Document
from gate.traces.conventions import is_plumbing, read_span
from gate.traces.documents import is_record, scope_of
from gate.traces.span import Span, SpanRole, ToolSchemas, tool_schemas

_NOTHING_ABOVE: dict[SpanRole, Span] = {}


class Trace:
    """The spans of one trace, indexed by role and by parent."""

    def __init__(self, trace_id: str, documents: Iterable[Document]) -> None:
        self.id = trace_id
        self.documents = list(documents)
        self.records: dict[str, list[Document]] = defaultdict(list)
        for document in filter(is_record, self.documents):
            self.records[document["spanId"]].append(document)
        spans = [read_span(d, self.records.get(d["spanId"], [])) for d in self.documents if not is_record(d)]
        self.spans = {span.id: span for span in sorted(spans, key=lambda span: (span.start, span.end, span.id))}
        self._by_role: dict[SpanRole, list[Span]] = defaultdict(list)
        for span in self.spans.values():
            self._by_role[span.role].append(span)
        self._adopt_detached_spans()
        self.roots = [span for span in self.spans.values() if span.parent_id not in self.spans]
        self._above: dict[Span, dict[SpanRole, Span]] = {}
        self._tops: dict[Span, Span] = {}
        self._index_ancestors()
        self.agents = [
            span for span in self.having(SpanRole.AGENT) if not self.owner(span, SpanRole.AGENT)
        ]  # the outermost

    def _adopt_detached_spans(self) -> None:
        """Give a span whose parent is never exported to the step during which it started."""
        steps = self.having(SpanRole.STEP)
        for span in self.having(SpanRole.MODEL):
            if span.may_be_detached and span.parent_id not in self.spans:
                begun = bisect_right(steps, span.start, key=lambda step: step.start)
                if begun and steps[begun - 1].end >= span.start:
                    span.parent_id = steps[begun - 1].id

    def _index_ancestors(self) -> None:
        children = defaultdict(list)
        for span in self.spans.values():
            children[span.parent_id].append(span)
        waiting = [(root, root, _NOTHING_ABOVE) for root in self.roots]
        while waiting:
            span, top, above = waiting.pop()
            self._tops[span], self._above[span] = top, above
            if span.id in children:
                below = above | {span.role: span}
                waiting += [(child, top, below) for child in children[span.id]]
        if len(self._tops) < len(self.spans):
            raise ValueError("The spans' parents form a loop.")

    def having(self, role: SpanRole) -> list[Span]:
        """The spans with a role, in the order in which they started."""
        return self._by_role[role]

    def owner(self, span: Span, role: SpanRole) -> Span | None:
        """The nearest span above this one that has a role."""
        return self._above[span].get(role)

    def top(self, span: Span) -> Span:
        return self._tops[span]

    @property
    def start(self) -> int:
        return min((span.start for span in self.agents or self.spans.values()), default=0)

    @property
    def stray_records(self) -> int:
        """How many spans have not arrived although their text has."""
        scopes = (scope_of(records[0]) for span_id, records in self.records.items() if span_id not in self.spans)
        return sum(not is_plumbing(scope) for scope in scopes)

    @cached_property
    def models(self) -> list[Span]:
        """One span for each model call. Of spans that wrap one another, it is the outermost that has the output."""
        wrappers: dict[Span, Span] = {}
        chosen: dict[Span, Span] = {}
        for span in sorted(self.having(SpanRole.MODEL), key=lambda span: (span.start, -span.end)):
            above = self.owner(span, SpanRole.MODEL)
            same_call = above and self.owner(above, SpanRole.TOOL) is self.owner(span, SpanRole.TOOL)
            call = wrappers[span] = wrappers.get(above, above) if above and same_call else span
            if call not in chosen or (not chosen[call].has_output and (span.has_output or span.error)):
                chosen[call] = span
        return list(chosen.values())

    @cached_property
    def own_models(self) -> list[Span]:
        """The model calls that were not made inside a tool."""
        return [model for model in self.models if not self.owner(model, SpanRole.TOOL)]

    @cached_property
    def last_models(self) -> dict[Span, Span | None]:
        """The last model call of each agent that makes its own, or else of the outermost agent around it."""
        runners: dict[Span | None, Span] = {}
        for agent in sorted(self.having(SpanRole.AGENT), key=lambda span: (span.start, -span.end)):
            above = self.owner(agent, SpanRole.AGENT)
            shares_a_loop = above and self.owner(above, SpanRole.TOOL) is self.owner(agent, SpanRole.TOOL)
            runners[agent] = runners.get(above, agent) if shares_a_loop and not agent.always_calls_a_model else agent
        last: dict[Span, Span | None] = dict.fromkeys(runners.values())
        for model in self.models:
            runner = runners.get(self.owner(model, SpanRole.AGENT))
            if runner and self.owner(runner, SpanRole.TOOL) is self.owner(model, SpanRole.TOOL):
                last[runner] = model
        return last

    @cached_property
    def closing_agents(self) -> list[Span]:
        """The outermost agent that ended last, then its last member for as long as each only contains other agents."""
        last_members = {
            self.owner(agent, SpanRole.AGENT): agent
            for agent in sorted(self.having(SpanRole.AGENT), key=lambda span: span.end)
            if not self.owner(agent, SpanRole.TOOL) or agent in self.agents
        }
        chain = [last_members[None]] if None in last_members else []
        while chain and chain[-1].is_container and chain[-1] in last_members:
            chain.append(last_members[chain[-1]])
        return chain

    @cached_property
    def error(self) -> str | None:
        """The failure of an outermost agent, unless another was started after it, as a retry is."""
        last_start = max((agent.start for agent in self.agents), default=0)
        final = [agent for agent in self.agents if agent.end >= last_start]
        return next((agent.error for agent in (*self.closing_agents, *final) if agent.error), None)

    @cached_property
    def paused(self) -> bool:
        """Whether something in it stopped to wait for a person."""
        return any(span.paused for span in self.spans.values())

    @cached_property
    def without_tool_span(self) -> str | None:
        """Advice for when a tool has a result and no span, if its framework leaves that to a healthy agent."""
        return next(filter(None, (agent.without_tool_span for agent in self.having(SpanRole.AGENT))), None)

    @cached_property
    def offered_tools(self) -> ToolSchemas | None:
        """The tools of all its agents, or None if no span lists them."""
        offered: ToolSchemas | None = None
        listings = (span.tool_definitions for span in (*self.having(SpanRole.AGENT), *self.having(SpanRole.MODEL)))
        for definitions in {str(listed): listed for listed in listings if listed is not None}.values():
            if (schemas := tool_schemas(definitions)) is not None:
                offered = (offered or {}) | schemas
        return offered
