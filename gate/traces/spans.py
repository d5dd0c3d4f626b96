"""One span, read the same way whether it follows Strands', OpenInference's or gen_ai's conventions."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property, lru_cache

from gate.model.turns import Usage
from gate.model.values import Document, Json, as_text, decoded, section
from gate.traces.documents import scope_of
from gate.traces.messages import Message, ToolRequest, blocks_text, read_messages


class Role(Enum):
    AGENT = auto()
    MODEL = auto()
    TOOL = auto()
    STEP = auto()  # a cycle, task or handoff inside an agent
    OTHER = auto()


_ROLES = {
    "gen_ai.operation.name": {"invoke_agent": Role.AGENT, "execute_tool": Role.TOOL}
    | dict.fromkeys(("invoke_graph", "invoke_swarm", "invoke_workflow"), Role.AGENT)
    | dict.fromkeys(("chat", "text_completion", "generate_content"), Role.MODEL)
    | dict.fromkeys(("execute_event_loop_cycle", "agent_handoff"), Role.STEP),
    "openinference.span.kind": {"AGENT": Role.AGENT, "CHAIN": Role.AGENT, "TOOL": Role.TOOL, "LLM": Role.MODEL},
    "traceloop.span.kind": {"workflow": Role.AGENT, "agent": Role.AGENT, "tool": Role.TOOL, "task": Role.STEP},
    "llm.request.type": {"chat": Role.MODEL, "completion": Role.MODEL},
}
# These repeat what the framework's own spans say, or are not about the agent at all.
_PLUMBING = re.compile(r"botocore|httpx|urllib|aiohttp|starlette|fastapi|asgi|requests|mcp|aws-sdk")
_INPUTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.input.messages",
    "gen_ai.task.input",
    "traceloop.entity.input",
    "input.value",
)
_OUTPUTS = (
    "gen_ai.tool.call.result",
    "gen_ai.output.messages",
    "gen_ai.task.output",
    "traceloop.entity.output",
    "output.value",
)
_PROMPT, _REPLY = "agentcore.invocation.user_prompt", "agentcore.invocation.agent_response"
_NUMBERED = re.compile(r"(?:llm\.(input|output)_messages|gen_ai\.(prompt|completion))\.(\d+)\.(?:message\.)?(.+)")
_NUMBERED_CALL = re.compile(r"tool_calls\.(\d+)\.(?:tool_call\.)?(?:function\.)?(id|name)")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_TOKENS = [
    ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"),
    ("llm.token_count.prompt", "llm.token_count.completion"),
    ("gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"),
]
Said = tuple[str, Json]  # a role, and content as it was recorded


@lru_cache(256)
def is_plumbing(scope: str) -> bool:
    return bool(_PLUMBING.search(scope))


class Span:
    def __init__(self, document: Document, records: list[Document]) -> None:
        self.id: str = document["spanId"]
        self.parent_id: str | None = document.get("parentSpanId") or None
        self.name = str(document.get("name", ""))
        self.scope = scope_of(document)
        self.attributes = section(document, "attributes")
        self.end = int(document["endTimeUnixNano"])
        self.start = int(document.get("startTimeUnixNano") or self.end)
        self.errored = section(document, "status").get("code") in ("ERROR", "STATUS_CODE_ERROR", 2)
        self.serves_a_request = self.name.endswith("/invocations") or document.get("kind") in ("SERVER", 2)
        self.has_record = bool(records)
        self._error = str(section(document, "status").get("message") or "")
        self._events: list[Document] = [event for event in document.get("events") or () if isinstance(event, dict)]
        self._records = records
        self.role = self._role()

    @property
    def is_strands(self) -> bool:
        return self.scope.startswith("strands")

    @property
    def is_handoff(self) -> bool:
        return "handoff" in self.name and not self.attributes.keys() & {"tool.name", "gen_ai.tool.name"}

    def _role(self) -> Role:
        if _PROMPT in self.attributes or _REPLY in self.attributes:
            return Role.AGENT
        if is_plumbing(self.scope):
            return Role.OTHER
        for attribute, roles in _ROLES.items():
            if role := roles.get(str(self.attributes.get(attribute))):
                return Role.STEP if role is Role.TOOL and self.is_handoff else role
        if self.is_strands:
            return Role.STEP if self.name == "execute_event_loop_cycle" else Role.OTHER
        unlabelled = self.scope.startswith("openinference") and "openinference.span.kind" not in self.attributes
        return self._role_from_output() if unlabelled else Role.OTHER

    def _role_from_output(self) -> Role:
        output = decoded(self._said[1][-1][1]) if self._said[1] else None
        keys = output.keys() if isinstance(output, dict) else ()
        shapes = {"generations": Role.MODEL, "tool_call_id": Role.TOOL, "messages": Role.AGENT}
        return next((role for key, role in shapes.items() if key in keys), Role.OTHER)

    @cached_property
    def _said(self) -> tuple[list[Said], list[Said]]:
        """What went in and what came out, from wherever the layout keeps it."""
        given: list[Said] = []
        produced: list[Said] = []
        for holder in (*self._records, *self._events):
            body = section(holder, "body")
            given += _enveloped(section(body, "input"), "user")
            produced += _enveloped(section(body, "output"), "assistant")
        if given or produced:
            return given, produced
        attributes = dict(self.attributes)
        for event in self._events:
            name, details = str(event.get("name")), section(event, "attributes")
            if found := _MESSAGE_EVENT.fullmatch(name):
                given.append((found[1], details.get("content", "")))
            elif name == "gen_ai.choice":
                produced.append(("choice", details.get("message", "")))
            else:
                attributes |= details
        given = given or [("user", attributes[key]) for key in (_PROMPT, *_INPUTS) if key in attributes][:1]
        return given, produced or [("assistant", attributes[key]) for key in (_REPLY, *_OUTPUTS) if key in attributes][
            :1
        ]

    @property
    def has_input(self) -> bool:
        return bool(self._said[0] or any(message.text for message in self._numbered("input", "prompt")))

    @property
    def has_output(self) -> bool:
        return bool(self._said[1] or any(m.text or m.requests for m in self._numbered("output", "completion")))

    def latest_inputs(self) -> Iterator[Message]:
        """Newest first, and parsed only as far as they are read: a long history repeats in every span."""
        for role, content in reversed(self._said[0]):
            yield from reversed(read_messages(content, "user" if role == "unknown" else role))
        if not self._said[0]:
            yield from reversed(self._numbered("input", "prompt"))

    @cached_property
    def outputs(self) -> list[Message]:
        """This span's own answer. Strands puts the assistant's earlier messages beside it."""
        if self.is_strands and self.role is Role.AGENT and self._said[1] and self._said[1][-1][0] == "choice":
            return [Message("assistant", as_text(self._said[1][-1][1]))]
        numbered = self._numbered("output", "completion")
        if any(message.text for message in numbered):
            return numbered
        choices = [said for said in self._said[1] if said[0] == "choice"]
        own = (choices or self._said[1])[-1:] if self.is_strands else self._said[1]
        read = [m for role, content in own for m in read_messages(content, "assistant" if role == "choice" else role)]
        return read if any(message.requests for message in read) else numbered + read

    @property
    def prompt(self) -> str | None:
        return next((m.text for m in self.latest_inputs() if m.role == "user" and m.text), None)

    @property
    def reply(self) -> str | None:
        answers = [m for m in this_turn(self.outputs) if m.role == "assistant"]
        return next((m.text for m in reversed(answers) if m.text), "") if self.has_output else None

    @property
    def ended_its_turn(self) -> bool:
        finishes = [section(event, "attributes") for event in self._events]
        for record in self._records:
            finishes += [section(m, "content") for m in section(record["body"], "output").get("messages") or ()]
        return any(finish.get("finish_reason") == "end_turn" for finish in finishes)

    def _numbered(self, *directions: str) -> list[Message]:
        """Messages that are spread over attributes such as llm.output_messages.0.message.content."""
        if self.role is not Role.MODEL or self.is_strands:
            return []
        fields: dict[int, Document] = {}
        for key, value in self.attributes.items():
            if (found := _NUMBERED.fullmatch(key)) and (found[1] or found[2]) in directions:
                fields.setdefault(int(found[3]), {})[found[4]] = value
        return [_from_fields(fields[n], "user" if "input" in directions else "assistant") for n in sorted(fields)]

    @property
    def tool_name(self) -> str:
        named = self._first("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
        output = decoded(self._said[1][-1][1]) if not named and self._said[1] else None
        return named or (output.get("name") if isinstance(output, dict) else None) or self.name

    @property
    def call_id(self) -> str | None:
        return self._first("gen_ai.tool.call.id", "tool.id", "tool_call.id")

    @property
    def arguments(self) -> Json:
        given = decoded(self._said[0][-1][1]) if self._said[0] else None
        if isinstance(given, list) and (requests := [r for m in read_messages(given, "tool") for r in m.requests]):
            return decoded(requests[0].arguments)
        if isinstance(given, dict) and "input_str" in given:
            return given.get("inputs") or decoded(given["input_str"])
        if isinstance(given, dict) and given.keys() >= {"args", "kwargs"}:
            return given["kwargs"] or given["args"]
        return given

    @cached_property
    def outcome(self) -> tuple[str, bool]:
        """A tool's result, and whether it is an error."""
        failed = self.errored or self.attributes.get("gen_ai.tool.status") == "error"
        if not self._said[1]:
            return self._error, failed
        content = self._said[1][-1][1]
        wrapped = [message for message in read_messages(content, "assistant") if message.result is not None]
        return (wrapped[-1].result or "", failed or wrapped[-1].failed) if wrapped else (blocks_text(content), failed)

    @property
    def model(self) -> str | None:
        return self._first("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")

    @property
    def tokens(self) -> Usage | None:
        for read, written in _TOKENS:
            if self.attributes.get(read):  # a model that counts nothing reports 0
                return Usage(input=int(self.attributes[read]), output=int(self.attributes.get(written) or 0))
        return None

    def _first(self, *keys: str) -> str | None:
        return next((str(self.attributes[key]) for key in keys if self.attributes.get(key)), None)


def this_turn(messages: list[Message]) -> list[Message]:
    """What follows the user's last words. A graph's state holds the whole conversation."""
    last = max((n for n, message in enumerate(messages) if message.role == "user" and message.text), default=-1)
    return messages[last + 1 :]


def _enveloped(side: Document, default_role: str) -> Iterator[Said]:
    for message in side.get("messages") or ():
        role, content = str(message.get("role") or default_role), message.get("content", "")
        if isinstance(content, dict) and "message" in content:
            yield "choice", content["message"]
        else:
            yield role, content.get("content", content) if isinstance(content, dict) else content


def _from_fields(fields: Document, default_role: str) -> Message:
    calls: dict[str, Document] = {}
    for key, value in fields.items():
        if found := _NUMBERED_CALL.fullmatch(key):
            calls.setdefault(found[1], {})[found[2]] = value
    text = fields.get("content") or "\n".join(str(v) for k, v in fields.items() if k.endswith("message_content.text"))
    requests = [ToolRequest(call.get("id"), call.get("name")) for call in calls.values()]
    return Message(str(fields.get("role") or default_role), str(text), requests)
