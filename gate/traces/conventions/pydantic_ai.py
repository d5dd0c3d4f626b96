"""Pydantic AI's own spans. An agent's span has the whole conversation, and its result apart from that."""

import re
from collections.abc import Iterator

from gate.traces.messages import RecordedMessage
from gate.traces.span import Span, SpanRole

_OLDER_NAMES = {"agent run": SpanRole.AGENT, "running tool": SpanRole.TOOL}


class PydanticAiSpan(Span):
    """A span that Pydantic AI wrote itself."""

    INPUTS = (*Span.INPUTS, "tool_arguments", "pydantic_ai.all_messages")
    OUTPUTS = (*Span.OUTPUTS, "tool_response", "pydantic_ai.all_messages")
    REMEDY = "give the agent InstrumentationSettings(include_content=True)"
    REFUSAL = re.compile(r"The tool call was denied\.")

    @property
    def without_tool_span(self) -> str:
        return "if the call was denied, start the message of ToolDenied with 'The tool call was denied.'"

    def read_role(self) -> SpanRole:
        return _OLDER_NAMES.get(self.name) or super().read_role()

    def latest_inputs(self) -> Iterator[RecordedMessage]:
        return reversed(self.outputs) if self.role is SpanRole.AGENT else super().latest_inputs()

    @property
    def paused(self) -> bool:
        deferred = self.fields_of("final_result").keys() >= {"calls", "approvals"}
        return super().paused or deferred or "pydantic_ai.tool.deferral.name" in self.attributes

    @property
    def always_calls_a_model(self) -> bool:
        return True

    @property
    def answer(self) -> str | None:
        return str(self.attributes["final_result"]) if "final_result" in self.attributes else super().answer

    @property
    def answer_tools(self) -> set[str]:
        parameters = self.fields_of("model_request_parameters")
        return {tool["name"] for tool in parameters.get("output_tools") or ()}
