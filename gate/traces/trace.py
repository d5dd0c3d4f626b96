"""One trace's spans as a tree, and the turn that they record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from gate.model.calls import ToolCall
from gate.model.turns import Turn, Usage
from gate.model.values import Document
from gate.traces.documents import is_record
from gate.traces.spans import Role, Span

NANOSECONDS = 1e9


class Trace:
    def __init__(self, trace_id: str, documents: Iterable[Document]) -> None:
        self.id = trace_id
        self.documents = list(documents)
        self.records: dict[str, list[Document]] = defaultdict(list)
        for document in filter(is_record, self.documents):
            self.records[document["spanId"]].append(document)
        spans = [Span(d, self.records.get(d["spanId"], [])) for d in self.documents if not is_record(d)]
        self.spans = {span.id: span for span in sorted(spans, key=lambda span: (span.start, span.end, span.id))}
        self.agents = [span for span in self.having(Role.AGENT) if not self.owner(span, Role.AGENT)]

    def having(self, role: Role) -> list[Span]:
        return [span for span in self.spans.values() if span.role is role]

    def ancestors(self, span: Span) -> Iterator[Span]:
        for _ in self.spans:  # bounded, in case the parents form a loop
            if span.parent_id not in self.spans:
                return
            span = self.spans[span.parent_id]
            yield span

    def owner(self, span: Span, role: Role) -> Span | None:
        return next((above for above in self.ancestors(span) if above.role is role), None)

    def top(self, span: Span) -> Span:
        return [span, *self.ancestors(span)][-1]

    @property
    def start(self) -> int:
        return min((span.start for span in self.agents or self.spans.values()), default=0)

    @cached_property
    def models(self) -> list[Span]:
        """The framework's own model calls, without the client library's spans inside them."""
        return [span for span in self.having(Role.MODEL) if not self.owner(span, Role.MODEL)]

    def speaks_through_models(self, agent: Span) -> bool:
        """Some frameworks leave the agent's span empty. Elsewhere an empty one is waiting for its record."""
        if agent.has_input or agent.has_output or agent.is_strands or not self.models:
            return False
        return "openai_agents" in agent.scope or all(m.has_output and not m.has_record for m in self.models)

    @cached_property
    def turn(self) -> Turn:
        first, last = self.agents[0], max(self.agents, key=lambda span: span.end)
        asked = self.models[0] if self.speaks_through_models(first) else first
        answered = max(self.models, key=lambda span: span.end) if self.speaks_through_models(last) else last
        return Turn(
            prompt=asked.prompt or "",
            reply=None if answered.reply is None else answered.reply.strip(),
            tool_calls=tuple(self.tool_calls(first.start)),
            trace_id=self.id,
            seconds=round((last.end - first.start) / NANOSECONDS, 3),
            # An agent's span repeats the sum of its model calls, so it counts only where they are silent.
            tokens=Usage.of(span.tokens for span in self.models) or Usage.of(span.tokens for span in self.agents),
            model=next((span.model for span in (*self.models, *self.agents) if span.model), None),
        )

    def tool_calls(self, origin: int) -> Iterator[ToolCall]:
        for span in self.having(Role.TOOL):
            yield ToolCall(
                name=span.tool_name,
                arguments=span.arguments,
                result=span.outcome[0],
                failed=span.outcome[1],
                span_id=span.id,
                start=round((span.start - origin) / NANOSECONDS, 6),
                seconds=round((span.end - span.start) / NANOSECONDS, 6),
            )
