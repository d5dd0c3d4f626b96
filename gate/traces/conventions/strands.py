"""Strands Agents' own spans: an agent runs cycles, and each cycle holds a model call and its tool calls."""

from gate.model.values import Json, as_text, decoded
from gate.traces.content import Content
from gate.traces.messages import RecordedMessage, ToolResult, read_messages
from gate.traces.span import Span, SpanRole, messages_in

_ANSWER_TOOL = "IMPORTANT: This StructuredOutputTool"  # Strands marks the tool only by starting its description so


class StrandsSpan(Span):
    """A span that Strands wrote itself."""

    REMEDY = "remove gen_ai_unredacted_attributes from OTEL_SEMCONV_STABILITY_OPT_IN in the agent"

    def read_role(self) -> SpanRole:
        if self.name == "execute_event_loop_cycle":
            return SpanRole.STEP
        role = super().read_role()
        if role is SpanRole.TOOL and self.tool_name == "handoff_to_agent":
            return SpanRole.HANDOFF
        if role is SpanRole.TOOL and str(self.attributes.get("gen_ai.tool.description")).startswith(_ANSWER_TOOL):
            return SpanRole.ANSWER
        return role

    @property
    def is_container(self) -> bool:
        return self.attributes.get("gen_ai.operation.name") in ("invoke_graph", "invoke_swarm")

    @property
    def hides_its_members(self) -> bool:
        return self.is_container

    @property
    def always_calls_a_model(self) -> bool:
        return not self.is_container

    @property
    def loops_until_it_answers(self) -> bool:
        """Whether the agent ran its loop to the end. If a tool stops it, the agent gives another finish reason."""
        return self.finish_reason in ("end_turn", None)

    @property
    def without_tool_span(self) -> str | None:
        """Advice for a result that has no tool span. The newer conventions do not say whether a result is an error."""
        if not self.has_output or self.content.produced[-1].choice:
            return None
        return "if a hook cancelled it, remove gen_ai_latest_experimental from OTEL_SEMCONV_STABILITY_OPT_IN"

    @property
    def finish_reason(self) -> str | None:
        if not self.content.produced:
            return None
        last = self.content.produced[-1]
        fields = last.choice or decoded(last.content)  # the newer conventions keep it in the message
        if isinstance(fields, list) and fields:
            fields = fields[-1]
        return fields.get("finish_reason") if isinstance(fields, dict) else None

    @property
    def paused(self) -> bool:
        if self.role is SpanRole.TOOL:
            unfinished = not (self.has_output or self.was_cut_short or self.first("gen_ai.tool.status"))
            return unfinished and self.has_input
        return self.role is SpanRole.AGENT and self.finish_reason == "interrupt"

    @property
    def was_cut_short(self) -> bool:
        """Whether the agent was closed before it recorded its output, by a handler that stops at the result event."""
        return super().was_cut_short or "strands.cancellation.type" in self.attributes

    @property
    def lacks_text(self) -> bool:
        if self.role is SpanRole.MODEL or (self.role is SpanRole.AGENT and not self.is_container):
            return not (self.has_output or self.was_cut_short)
        return super().lacks_text

    def read_content(self) -> Content:
        """The span's input and output.

        In a record, the assistant's earlier messages appear beside the span's own output.
        """
        given, produced = super().read_content()
        choices = [item for item in produced if item.choice]
        return Content(given, choices if choices or self.was_cut_short else produced)

    def read_outputs(self) -> list[RecordedMessage]:
        own = self.content.produced[-1:]
        if own and own[0].choice and self.role is SpanRole.AGENT:
            return [RecordedMessage("assistant", as_text(own[0].content))]
        return messages_in(own)

    @property
    def reported_results(self) -> list[ToolResult]:
        if self.role is not SpanRole.STEP:
            return []
        recorded = [item.choice.get("tool.result", "") for item in self.content.produced if item.choice]
        return [result for content in recorded for m in read_messages(content, "tool") for result in m.results]

    def read_result(self) -> ToolResult:
        result = super().read_result()
        failed = self.attributes.get("gen_ai.tool.status") == "error" or (self.was_cut_short and not self.has_output)
        return result._replace(failed=result.failed or failed)

    @property
    def tool_definitions(self) -> Json:
        return self.attributes.get("gen_ai.agent.tools")
