"""Google ADK's own spans, in both of its schemas. An agent's span has no text: its model calls have it."""

from gate.model.values import Json, as_text, decoded
from gate.traces.content import Content
from gate.traces.messages import RecordedMessage, ToolResult
from gate.traces.span import Span, SpanRole

_PREFIX = "gcp.vertex.agent."
_OWN_TOOLS = {
    "(merged tools)": SpanRole.OTHER,  # accompanies parallel calls, each of which has its own span
    "transfer_to_agent": SpanRole.HANDOFF,
    "set_model_response": SpanRole.ANSWER,
}


def tool_role(name: str) -> SpanRole:
    return _OWN_TOOLS.get(name, SpanRole.TOOL)


def tool_result(response: Json) -> ToolResult:
    """A tool's response as a result.

    ADK wraps a plain value as {"result": value}, and takes a response with an `error` for a failure.
    """
    fields = decoded(response)
    if not isinstance(fields, dict):
        return ToolResult(None, as_text(response))
    text = as_text(fields["result"] if fields.keys() == {"result"} else response)
    return ToolResult(None, text, bool(fields.get("error") or fields.get("isError")))


def asks_for_confirmation(result: ToolResult) -> bool:
    """Whether the call waits for a person, which ADK records only as an error."""
    return result.failed and "This tool call requires confirmation" in result.text


class GoogleAdkSpan(Span):
    """A span that Google ADK wrote itself."""

    INPUTS = (*Span.INPUTS, f"{_PREFIX}tool_call_args", f"{_PREFIX}llm_request")
    OUTPUTS = (*Span.OUTPUTS, f"{_PREFIX}tool_response", f"{_PREFIX}llm_response")
    REMEDY = f"{Span.REMEDY}, and leave ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS unset"

    def read_role(self) -> SpanRole:
        role = {"invocation": SpanRole.AGENT, "call_llm": SpanRole.MODEL}.get(self.name) or super().read_role()
        return tool_role(self.tool_name) if role is SpanRole.TOOL else role

    def read_content(self) -> Content:
        """The span's input and output.

        With capture switched off, the older schema writes an empty object on both sides.
        """
        content = super().read_content()
        return Content([], []) if all(item.content == "{}" for side in content for item in side) else content

    def read_outputs(self) -> list[RecordedMessage]:
        """The output messages.

        The newer schema records a thought as one more text part, so only the last part is sure to be the answer.
        """
        messages = super().read_outputs()
        for message in messages if f"{_PREFIX}llm_response" not in self.attributes else ():
            if len(message.parts) > 1:
                *thoughts, answer = message.parts
                message.text = f"<thinking>{''.join(thoughts)}</thinking>{answer}"
        return messages

    @property
    def is_container(self) -> bool:
        return True

    @property
    def paused(self) -> bool:
        return self.role is SpanRole.TOOL and asks_for_confirmation(self.result)

    def read_result(self) -> ToolResult:
        return tool_result(self.content.produced[-1].content) if self.content.produced else super().read_result()
