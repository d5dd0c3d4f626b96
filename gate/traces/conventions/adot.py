"""The spans of ADOT's own instrumentations. They follow gen_ai, each with a few habits of its own."""

import ast
import re

from gate.traces.messages import ToolResult, blocks_text
from gate.traces.span import Span, SpanRole

_TOOL_MESSAGE_REPR = re.compile(r"content=(.*?)((?: \w+=(?:'[^']*'|\{\}))*? tool_call_id='[^']*'.*)", re.DOTALL)
_CREWAI_INSTRUCTIONS = "\n\nThis is the expected criteria for your final answer"


class AdotLangChainSpan(Span):
    """A span of LangChain or LangGraph under ADOT."""

    REFUSAL = re.compile(r"Error: \S+ is not a valid tool, try one of |User rejected the tool call for ")

    @property
    def without_tool_span(self) -> str:
        return "if middleware answered in the tool's place, trace with OpenInference, which records that"

    def read_result(self) -> ToolResult:
        """The tool's result, which is recorded as the repr of LangChain's ToolMessage."""
        result = super().read_result()
        if not (found := _TOOL_MESSAGE_REPR.fullmatch(result.text)):
            return result
        try:
            text = blocks_text(ast.literal_eval(found[1]))
        except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            text = result.text
        return ToolResult(None, text, found[2].endswith(" status='error'"))


class AdotLlamaIndexSpan(Span):
    """A span of LlamaIndex under ADOT."""

    def read_role(self) -> SpanRole:
        role = super().read_role()
        if role is SpanRole.TOOL and self.tool_name == "handoff":
            return SpanRole.HANDOFF
        return SpanRole.STEP if self.always_calls_a_model else role

    @property
    def always_calls_a_model(self) -> bool:
        return self.name.startswith("run_agent_step")

    @property
    def may_be_detached(self) -> bool:
        return True


class AdotCrewAiSpan(Span):
    """A span of CrewAI under ADOT."""

    @property
    def prompt(self) -> str | None:
        prompt = super().prompt
        return prompt and prompt.partition(_CREWAI_INSTRUCTIONS)[0]


class AdotOpenAiAgentsSpan(Span):
    """A span of the OpenAI Agents SDK under ADOT."""

    REFUSAL = re.compile(r"Tool execution was not approved\.")

    def read_role(self) -> SpanRole:
        """The span's role.

        A hand-off is recorded as a tool that has no result, and whose arguments name the two agents.
        """
        handed_off = self.fields_of("gen_ai.tool.call.arguments").keys() == {"from_agent", "to_agent"}
        return SpanRole.HANDOFF if handed_off and not self.has_output else super().read_role()

    def read_error(self) -> str | None:
        """The span's own error.

        The workflow's span takes on every error inside it, even a tool's from which the agent recovered.
        """
        return None if self.is_container else super().read_error()
