"""A turn of a conversation: the prompt, the reply and the tool calls between them."""

from collections.abc import Iterable
from typing import Literal

from gate.model.calls import ToolCall
from gate.model.values import Value

# How a reply was read, where its trace may still correct that: a stream's text was joined with no sign of where tool
# calls fell, the text was unwrapped from JSON that may be the agent's own, or no answer was found.
Provisional = Literal["joined", "unwrapped", "unread"]


class Usage(Value):
    """Counts of tokens."""

    input: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    @staticmethod
    def of(parts: Iterable["Usage | None"]) -> "Usage | None":
        """The sum, or None if nothing was counted."""
        known = [part for part in parts if part]
        return Usage(input=sum(p.input for p in known), output=sum(p.output for p in known)) if known else None


class Turn(Value):
    """One prompt, and what came of it."""

    prompt: str
    reply: str | None = None  # the answer; None if there was none, or it could not be read
    body: str | None = None  # the response as received, if it is one JSON object or list
    said: str | None = None  # all the assistant's text in the turn, if that is more than the reply
    sent: tuple[str, ...] = ()  # the text that the caller received besides: each channel's pieces, joined
    unread: str | None = None  # why the reply could not be read, and the remedy; holds no conversation text
    provisional: Provisional | None = None
    error: str | None = None  # the failure that ended the turn; may hold the agent's words
    traced_reply: str | None = None  # the answer that the trace records
    offered_tools: tuple[str, ...] | None = None  # the agent's tools, where the trace lists them
    rejected: int | None = None  # the HTTP status with which the caller was turned away
    tool_calls: tuple[ToolCall, ...] = ()
    handoffs: tuple[str, ...] = ()  # the tools through which the agent handed over; they are not among tool_calls
    paused: bool = False  # it ended waiting for approval; the call is listed in the turn where it resumed
    listed_tools: tuple[str, ...] | None = None  # known only for a direct MCP call
    trace_id: str | None = None
    seconds: float | None = None
    tokens: Usage | None = None
    model: str | None = None
