"""What OpenInference and Traceloop share: lists that are spread over numbered attributes, and LangGraph's state."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from gate.model.values import Document, as_text, decoded
from gate.traces.messages import ROLES, RecordedMessage, ToolRequest, ToolResult, structured_messages
from gate.traces.span import Span, SpanRole, messages_in

_CALL_FIELD = re.compile(r"tool_calls\.(\d+)\.(?:tool_call\.)?(?:function\.)?(id|name|arguments)")
_TEXT_FIELD = re.compile(r"(contents\.\d+\.message_content)\.text")


def numbered(attributes: Document, prefix: str) -> list[Document]:
    """The list that attributes such as PREFIX.0.role and PREFIX.1.role spell out."""
    items: dict[int, Document] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, field = key[len(prefix) + 1 :].partition(".")
            if number.isdecimal():
                items.setdefault(int(number), {})[field.removeprefix("message.")] = value
    return [items[number] for number in sorted(items)]


class FlattenedSpan(Span):
    """A span whose model calls have each field of each message in an attribute of its own."""

    INPUT_MESSAGES: ClassVar[str]
    OUTPUT_MESSAGES: ClassVar[str]
    OWN_MESSAGE: ClassVar[int]  # where ADOT puts a model's message in a record, among the assistant's earlier ones

    def _messages(self, prefix: str, role: str) -> list[RecordedMessage]:
        listed = numbered(self.attributes, prefix) if self.role is SpanRole.MODEL else []
        return [_message(fields, role) for fields in listed]

    @cached_property
    def _numbered_outputs(self) -> list[RecordedMessage]:
        return self._messages(self.OUTPUT_MESSAGES, "assistant")

    @property
    def has_input(self) -> bool:
        return super().has_input or any(message.text for message in self._messages(self.INPUT_MESSAGES, "user"))

    @property
    def has_output(self) -> bool:
        return super().has_output or any(message.text or message.requests for message in self._numbered_outputs)

    def latest_inputs(self) -> Iterator[RecordedMessage]:
        """The input messages. A complete input is preferred, since only it says which tool results are errors."""
        given = self.content.given
        if given and (whole := structured_messages(decoded(given[0].content), given[0].role)):
            return reversed(whole)
        # ADOT moves each message's text to a record, and leaves its role and its tool calls behind.
        listed = [] if self.records else self._messages(self.INPUT_MESSAGES, "user")
        return reversed(listed) if listed else super().latest_inputs()

    def read_outputs(self) -> list[RecordedMessage]:
        listed, produced = self._numbered_outputs, self.content.produced
        if any(message.text for message in listed) or (listed and not self.records and listed[-1].requests):
            return listed
        if self.error and self.role is SpanRole.MODEL:
            return []
        if produced and (whole := structured_messages(decoded(produced[0].content), "assistant")):
            return whole
        if requests := [request for message in listed for request in message.requests]:
            return [RecordedMessage("assistant", "", requests)]
        return messages_in([produced[self.OWN_MESSAGE]] if listed and produced else produced[:1])

    @property
    def state(self) -> str | None:
        if "langchain" not in self.scope or not self.content.produced:
            return None
        output = decoded(self.content.produced[-1].content)
        if not isinstance(output, dict) or structured_messages(output, "assistant"):
            return None
        return as_text(output.get("outputs", output))


def _message(fields: Document, default_role: str) -> RecordedMessage:
    calls: dict[str, Document] = {}
    texts = []
    for key, value in fields.items():
        if call := _CALL_FIELD.fullmatch(key):
            calls.setdefault(call[1], {})[call[2]] = value
        elif (part := _TEXT_FIELD.fullmatch(key)) and fields.get(f"{part[1]}.type", "text") == "text":
            texts.append(str(value))
    role, text = str(fields.get("role") or default_role), str(fields.get("content") or "\n".join(texts))
    requests = [ToolRequest(c.get("id"), str(c.get("name", "")), decoded(c.get("arguments"))) for c in calls.values()]
    results = [ToolResult(fields.get("tool_call_id"), text)] if role == "tool" else []
    return RecordedMessage(ROLES.get(role, role), text, requests, results)
