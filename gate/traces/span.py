"""One span, read by OpenTelemetry's gen_ai conventions. Each reader in `conventions` says how its spans differ."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar

from gate.model.turns import Usage
from gate.model.values import Document, Json, decoded, section
from gate.replies.failures import is_only_an_error
from gate.replies.framing import embedded
from gate.traces.content import Content, Item, find_content
from gate.traces.documents import scope_of
from gate.traces.messages import (
    RecordedMessage,
    ToolResult,
    blocks_text,
    read_messages,
    reasoning_in,
    structured_messages,
    this_turn,
)


class SpanRole(Enum):
    """What a span stands for in an agent's work."""

    AGENT = auto()
    MODEL = auto()
    TOOL = auto()
    HANDOFF = auto()  # control passes to another agent, which is not a tool call
    ANSWER = auto()  # a tool through which the model gives its structured answer, which is not one either
    STEP = auto()  # a cycle or task inside an agent
    OTHER = auto()


ToolSchemas = dict[str, tuple[str, ...]]  # each tool's name, and its parameters' names in order

TOOL_NAMES = ("tool.name", "gen_ai.tool.name")
_OPERATIONS = (
    dict.fromkeys(("invoke_agent", "invoke_graph", "invoke_swarm", "invoke_workflow"), SpanRole.AGENT)
    | dict.fromkeys(("chat", "text_completion", "generate_content"), SpanRole.MODEL)
    | {"execute_tool": SpanRole.TOOL, "agent_handoff": SpanRole.HANDOFF}
)
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"),
    ("llm.token_count.prompt", "llm.token_count.completion"),
    ("gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"),
)
_SCHEMA_KEYS = ("parameters", "parameters_json_schema", "input_schema", "inputSchema")
# Frameworks raise these to steer a run, and instrumentations record them as they would a failure.
_PAUSES = ("GraphInterrupt", "NodeInterrupt", "ApprovalRequired", "CallDeferred", "WaitingForEvent")
_NOT_FAILURES = (*_PAUSES, "GeneratorExit", "ParentCommand")
_LONGEST_ERROR = 20_000  # characters; a longer result is not parsed to see whether it is one
_NO_CALL_ID = "<not specified>"  # Google ADK's id for a call that raised
_GUARDRAIL = "Guardrail tripwire triggered"  # the status by which the OpenAI Agents SDK records a refusal


class Span:
    """A span that follows the gen_ai conventions, and the base class of the other conventions' spans."""

    INPUTS: ClassVar[tuple[str, ...]] = ("gen_ai.tool.call.arguments", "gen_ai.input.messages")
    OUTPUTS: ClassVar[tuple[str, ...]] = ("gen_ai.tool.call.result", "gen_ai.output.messages")
    # What makes this convention's spans hold their text.
    REMEDY: ClassVar[str] = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY in the agent"

    # The framework's own words in place of a tool's result, where it does not mark them as an error.
    REFUSAL: ClassVar[re.Pattern[str] | None] = None
    AFTER_A_PAUSE: ClassVar[str | None] = None  # advice for when the turn that follows a pause has no spans

    def __init__(self, document: Document, records: list[Document]) -> None:
        self.id: str = document["spanId"]
        self.parent_id: str | None = document.get("parentSpanId") or None
        self.name = str(document.get("name", ""))
        self.scope = scope_of(document)
        self.attributes = section(document, "attributes")
        self.end = int(document["endTimeUnixNano"])
        self.start = int(document.get("startTimeUnixNano") or self.end)
        self.serves_a_request = self.name.endswith("/invocations") or document.get("kind") in ("SERVER", 2)
        self.events: list[Document] = [event for event in document.get("events") or () if isinstance(event, dict)]
        self.records = records
        self.status = section(document, "status")
        self.error = self.read_error()
        self.role = self.read_role()

    def read_role(self) -> SpanRole:
        return _OPERATIONS.get(str(self.attributes.get("gen_ai.operation.name")), SpanRole.OTHER)

    def first(self, *keys: str) -> str | None:
        """The first of these attributes that has a value."""
        return next((str(self.attributes[key]) for key in keys if self.attributes.get(key)), None)

    def fields_of(self, key: str) -> Document:
        """The JSON object that an attribute holds, or an empty one."""
        value = decoded(self.attributes.get(key))
        return value if isinstance(value, dict) else {}

    # How it ended

    @cached_property
    def exception(self) -> str:
        """The name of the class of the last exception that the span recorded, if any."""
        raised = [section(e, "attributes").get("exception.type") for e in self.events if e.get("name") == "exception"]
        return str(raised[-1] if raised else self.attributes.get("error.type", "")).rpartition(".")[2]

    @property
    def _has_error_status(self) -> bool:
        return self.status.get("code") in ("ERROR", "STATUS_CODE_ERROR", 2)

    def read_error(self) -> str | None:
        if not self._has_error_status or self.exception in _NOT_FAILURES:
            return None
        message = str(self.status.get("message") or self.exception or "The span ended in an error.")
        return None if message.startswith(_GUARDRAIL) else message

    @property
    def paused(self) -> bool:
        """Whether it stopped to wait for a person."""
        return self.exception in _PAUSES

    @property
    def was_cut_short(self) -> bool:
        """Whether it ended before it could record an output."""
        return self._has_error_status or self.exception in _NOT_FAILURES

    # What its framework guarantees

    @property
    def is_container(self) -> bool:
        """Whether this is an agent's span that never has text, and leaves it to the spans inside it."""
        return self.attributes.get("gen_ai.operation.name") == "invoke_workflow"

    @property
    def hides_its_members(self) -> bool:
        """Whether this is a team that leaves no sign of a member whose spans are all missing."""
        return False

    @property
    def always_calls_a_model(self) -> bool:
        """Whether this agent or step has a model call of its own whenever it ends well."""
        return False

    @property
    def may_ignore_requests(self) -> bool:
        """Whether the agent's own code decides what follows a request, as a LangChain graph's does."""
        return "langchain" in self.scope

    @property
    def loops_until_it_answers(self) -> bool:
        """Whether the agent calls its model again after each tool, unless that tool's result is the answer."""
        return not self.may_ignore_requests

    @property
    def may_refuse_unseen(self) -> bool:
        """Whether this is a tool's guardrail whose refusal would be recorded as the tool's own result."""
        return False

    @property
    def may_be_detached(self) -> bool:
        """Whether the span's parent may be one that is never exported."""
        return False

    @property
    def without_tool_span(self) -> str | None:
        """Advice for when a tool has a result and no span, if that can happen to a healthy agent."""
        return None

    # Its text

    @cached_property
    def content(self) -> Content:
        return self.read_content()

    def read_content(self) -> Content:
        return find_content(self.attributes, self.events, self.records, self.INPUTS, self.OUTPUTS)

    @property
    def has_input(self) -> bool:
        return bool(self.content.given)

    @property
    def has_output(self) -> bool:
        return bool(self.content.produced)

    @property
    def lacks_text(self) -> bool:
        """Whether text that this kind of span always has is missing."""
        if self.role is SpanRole.TOOL:
            return not (self.has_input or self.has_output)
        return self.role is SpanRole.MODEL and not (self.has_output or self.was_cut_short)

    def latest_inputs(self) -> Iterator[RecordedMessage]:
        """The messages that went in, newest first. They are parsed only as far as they are read."""
        for item in reversed(self.content.given):
            yield from reversed(read_messages(item.content, item.role))

    @cached_property
    def outputs(self) -> list[RecordedMessage]:
        return self.read_outputs()

    def read_outputs(self) -> list[RecordedMessage]:
        return messages_in(self.content.produced)

    @property
    def reasoning(self) -> list[str]:
        """What a model reasoned before it wrote, where the span records that."""
        return [text for item in self.content.produced for text in reasoning_in(decoded(item.content))]

    @property
    def prompt(self) -> str | None:
        return next((message.text for message in self.latest_inputs() if message.is_prompt), None)

    @property
    def answer(self) -> str | None:
        """The last assistant message. None if there is none, or if it only leads up to a tool call."""
        said = [message for message in this_turn(self.outputs) if message.role == "assistant"]
        if said and said[-1].results and not said[-1].requests:
            return None  # ADOT calls a graph's last message the assistant's, even if it is a tool's
        last = said if self.role is SpanRole.MODEL else said[-1:]  # a model's words and requests may be separate items
        return said[-1].text if said and not any(message.open_requests for message in last) else None

    @property
    def state(self) -> str | None:
        """An agent's output, if that is a graph's state without messages, and so no answer."""
        return None

    @property
    def reported_results(self) -> list[ToolResult]:
        """The tool results that a span other than the tool's own passes on."""
        return [result for message in self.outputs for result in message.results] if self.role is SpanRole.AGENT else []

    # A tool's span

    @property
    def tool_name(self) -> str:
        return self.first(*TOOL_NAMES) or self.name

    @property
    def call_id(self) -> str | None:
        recorded = self.first("gen_ai.tool.call.id", "tool.id", "tool_call.id")
        return self.result.id if recorded in (None, _NO_CALL_ID) else recorded

    @property
    def arguments(self) -> Json:
        given = decoded(self.content.given[-1].content) if self.content.given else None
        if isinstance(given, list) and (
            requests := [r for m in structured_messages(given, "tool") for r in m.requests]
        ):
            return requests[0].arguments
        return given

    @cached_property
    def result(self) -> ToolResult:
        result = self.read_result()
        reports_an_error = len(result.text) < _LONGEST_ERROR and is_only_an_error(embedded(result.text) or result.text)
        return result._replace(failed=result.failed or reports_an_error or bool(self.error))

    def read_result(self) -> ToolResult:
        if not self.content.produced:
            return ToolResult(None, self.error or "")
        content = self.content.produced[-1].content
        wrapped = [result for message in structured_messages(decoded(content), "") for result in message.results]
        return wrapped[-1] if wrapped else ToolResult(None, blocks_text(content))

    # A model's or an agent's span

    @property
    def tool_definitions(self) -> Json:
        """The tools on offer, as a list of definitions in JSON or as text, if the span has them."""
        return self.attributes.get("gen_ai.tool.definitions")

    @property
    def answer_tools(self) -> set[str]:
        """The tools on offer through which the model gives a structured answer."""
        return set()

    @property
    def model(self) -> str | None:
        return self.first("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")

    @property
    def tokens(self) -> Usage | None:
        for read, written in _TOKENS:
            if self.attributes.get(read):  # a model that counts nothing reports 0
                return Usage(input=int(self.attributes[read]), output=int(self.attributes.get(written) or 0))
        return None


def messages_in(items: list[Item]) -> list[RecordedMessage]:
    return [message for item in items for message in read_messages(item.content, item.role)]


def tool_schemas(definitions: Json) -> ToolSchemas | None:
    """The tools that a span's definitions list, or None if it has none or they cannot all be read."""
    if not isinstance(listed := decoded(definitions), list):
        return None
    schemas: ToolSchemas = {}
    for definition in map(decoded, listed):
        tool = section(definition, "function") or section(definition, "toolSpec") or definition
        name = tool.get("name") if isinstance(tool, dict) else tool
        if not isinstance(name, str) or name.startswith("{"):
            return None
        schema = next((found for key in _SCHEMA_KEYS if (found := section(tool, key))), {})
        schemas[name] = tuple(section(schema.get("json", schema), "properties"))
    return schemas
