"""OpenInference's spans, which its instrumentations write for many frameworks."""

import re

from gate.model.values import Json, decoded, section
from gate.traces.content import Content
from gate.traces.conventions import google_adk
from gate.traces.conventions.flattened import FlattenedSpan, numbered
from gate.traces.messages import RecordedMessage, ToolResult, blocks_text
from gate.traces.span import TOOL_NAMES, Span, SpanRole

_KINDS = {"AGENT": SpanRole.AGENT, "CHAIN": SpanRole.AGENT, "TOOL": SpanRole.TOOL, "LLM": SpanRole.MODEL}
_OUTPUT_KEYS = {"generations": SpanRole.MODEL, "tool_call_id": SpanRole.TOOL, "messages": SpanRole.AGENT}
_PYTHON_CALL = {"args", "kwargs", "sanitize_inputs_outputs"}
_WORKFLOW_STEP = re.compile(r"(BaseWorkflowAgent|AgentWorkflow)\.(?!run$)")
_EVENT_REPR = re.compile(r"[A-Z]\w*\((\w+=|\))")


class OpenInferenceSpan(FlattenedSpan):
    """A span that follows OpenInference. Subclasses hold what differs between frameworks."""

    INPUTS = ("input.value", *Span.INPUTS)
    OUTPUTS = ("output.value", *Span.OUTPUTS)
    INPUT_MESSAGES = "llm.input_messages"
    OUTPUT_MESSAGES = "llm.output_messages"
    OWN_MESSAGE = -1
    REMEDY = "unset the OPENINFERENCE_HIDE_ variables in the agent"

    def read_role(self) -> SpanRole:
        kind = self.attributes.get("openinference.span.kind")
        role = _KINDS.get(str(kind), SpanRole.OTHER) if kind else self._role_without_a_kind()
        if role is SpanRole.TOOL and self.name.startswith("handoff") and "tool.name" not in self.attributes:
            return SpanRole.HANDOFF
        return role

    def _role_without_a_kind(self) -> SpanRole:
        if (role := super().read_role()) is not SpanRole.OTHER:
            return role
        return next((role for key, role in _OUTPUT_KEYS.items() if key in self.output_fields), SpanRole.OTHER)

    @property
    def output_fields(self) -> dict[str, Json]:
        output = decoded(self.content.produced[-1].content) if self.content.produced else None
        return output if isinstance(output, dict) else {}

    @property
    def tool_name(self) -> str:
        return self.first(*TOOL_NAMES) or str(self.output_fields.get("name") or self.name)

    @property
    def call_id(self) -> str | None:
        return super().call_id or self.fields_of("metadata").get("lc_tool_call_id")

    @property
    def arguments(self) -> Json:
        """The tool's arguments.

        The arguments of a Python call are recorded as `args` and `kwargs`, and a lone one as its bare value.
        """
        given = super().arguments
        if not (isinstance(given, dict) and "kwargs" in given and given.keys() <= _PYTHON_CALL):
            return given
        positional, named = given.get("args") or [], section(given, "kwargs")
        return [*positional, *named.values()] if positional else named

    @property
    def tool_definitions(self) -> Json:
        return [tool.get("tool.json_schema") for tool in numbered(self.attributes, "llm.tools")] or None


class OpenAiAgentsSpan(OpenInferenceSpan):
    """The OpenAI Agents SDK under OpenInference. Only model calls and tools have text."""

    AFTER_A_PAUSE = "OpenInference records nothing of a run that resumes after approval, so trace with ADOT"

    @property
    def may_refuse_unseen(self) -> bool:
        return self.attributes.get("openinference.span.kind") == "GUARDRAIL" and self.name.startswith("Tool ")

    @property
    def is_container(self) -> bool:
        return True


class OpenInferenceAdkSpan(OpenInferenceSpan):
    """Google ADK under OpenInference."""

    def read_role(self) -> SpanRole:
        role = super().read_role()
        return google_adk.tool_role(self.tool_name) if role is SpanRole.TOOL else role

    @property
    def paused(self) -> bool:
        return self.role is SpanRole.TOOL and google_adk.asks_for_confirmation(self.result)

    def read_result(self) -> ToolResult:
        fields = self.output_fields
        return google_adk.tool_result(fields["response"]) if "response" in fields else super().read_result()


class CrewAiSpan(OpenInferenceSpan):
    """CrewAI under OpenInference. A crew's or a task's output is an object with the answer in `raw`."""

    @property
    def has_output(self) -> bool:
        """Whether the span holds an answer.

        A crew that streams has a second span, whose output is only the stream's repr.
        """
        return "raw" in self.output_fields if self.name.endswith(".kickoff") else super().has_output

    def read_outputs(self) -> list[RecordedMessage]:
        if self.role is SpanRole.AGENT and "raw" in self.output_fields:
            return [RecordedMessage("assistant", str(self.output_fields["raw"]))]
        return super().read_outputs()


class LlamaIndexSpan(OpenInferenceSpan):
    """LlamaIndex under OpenInference. A workflow's spans hold shortened reprs, so its model calls speak for it."""

    def read_role(self) -> SpanRole:
        role = super().read_role()
        if role is SpanRole.TOOL and self.tool_name == "handoff":
            return SpanRole.HANDOFF
        if role is SpanRole.MODEL and self.name.endswith("._prepare_chat_with_tools"):
            return SpanRole.OTHER
        return SpanRole.STEP if role is SpanRole.AGENT and _WORKFLOW_STEP.match(self.name) else role

    def read_content(self) -> Content:
        content = super().read_content()
        is_repr = self.role is SpanRole.AGENT and any(_EVENT_REPR.match(str(item.content)) for item in content.produced)
        return Content([], []) if is_repr or self.is_container else content

    @property
    def is_container(self) -> bool:
        return self.role is SpanRole.AGENT and self.name.endswith(".run")

    @property
    def always_calls_a_model(self) -> bool:
        return self.name.endswith(".run_agent_step")

    def read_result(self) -> ToolResult:
        fields = self.output_fields
        if "raw_output" not in fields:
            return super().read_result()
        return ToolResult(None, blocks_text(fields["raw_output"]), fields.get("is_error") is True)
