"""Traceloop's (OpenLLMetry's) spans. Its newer releases, and packages that share its scopes, also write gen_ai's."""

from gate.model.values import Json, decoded
from gate.traces.conventions.flattened import FlattenedSpan, numbered
from gate.traces.span import Span, SpanRole

_KINDS = {
    "workflow": SpanRole.AGENT,
    "agent": SpanRole.AGENT,
    "tool": SpanRole.TOOL,
    "task": SpanRole.STEP,
    "handoff": SpanRole.HANDOFF,
}


class TraceloopSpan(FlattenedSpan):
    """A span that follows Traceloop's conventions."""

    INPUTS = (*Span.INPUTS, "gen_ai.task.input", "traceloop.entity.input")
    OUTPUTS = (*Span.OUTPUTS, "gen_ai.task.output", "traceloop.entity.output")
    INPUT_MESSAGES = "gen_ai.prompt"
    OUTPUT_MESSAGES = "gen_ai.completion"
    OWN_MESSAGE = 0
    REMEDY = "set TRACELOOP_TRACE_CONTENT=true in the agent"

    def read_role(self) -> SpanRole:
        if (role := super().read_role()) is not SpanRole.OTHER:
            return role
        if self.attributes.get("llm.request.type") in ("chat", "completion"):
            return SpanRole.MODEL
        return _KINDS.get(str(self.attributes.get("traceloop.span.kind")), SpanRole.OTHER)

    @property
    def is_container(self) -> bool:
        around_a_graph = self.scope.endswith("langchain") and "traceloop.span.kind" not in self.attributes
        return super().is_container or around_a_graph or self.scope.endswith("openai_agents")

    @property
    def lacks_text(self) -> bool:
        """Whether the span's text is missing. Older releases record only what went into a model call."""
        return super().lacks_text and not self.has_input

    @property
    def tool_name(self) -> str:
        return self.first("gen_ai.tool.name", "traceloop.entity.name") or self.name

    @property
    def arguments(self) -> Json:
        given = super().arguments
        if isinstance(given, dict) and "input_str" in given:  # a LangChain tool
            return given["inputs"] if isinstance(given.get("inputs"), dict) else decoded(given["input_str"])
        if isinstance(given, dict) and given.keys() == {"args", "kwargs"}:  # a function under Traceloop's decorator
            return [*given["args"], *given["kwargs"].values()] if given["args"] else given["kwargs"]
        return given

    @property
    def tool_definitions(self) -> Json:
        functions = numbered(self.attributes, "llm.request.functions")
        return [f | {"parameters": decoded(f.get("parameters"))} for f in functions] or super().tool_definitions
