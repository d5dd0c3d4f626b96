"""An MCP server under test: warming it up, and calling one of its tools."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TypeVar

import tenacity

from gate.clients.aws import Denied
from gate.clients.bundle import Clients
from gate.clients.http import Caller, SigV4
from gate.clients.pacing import RateLimiter
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, CallFailed, Transient, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Document, as_text, section
from gate.suite.model import DirectCall
from gate.targets.invocation import Address, once_started
from gate.targets.mcp.connection import HANDSHAKE_VERSIONS, Connection
from gate.targets.mcp.errors import PlatformError, RpcError, SessionLost
from gate.targets.mcp.results import answer_text, texts_sent
from gate.targets.protocol import Rejected

COLD_START = 60.0  # seconds for which a server that is starting may fail in any way
FEWEST_TRIES = 3
CALLS_A_SECOND = 25
_ANSWER_THE_PROBE = "Check that it answers AgentCore's health probe: a `ping` with no token, posted to /mcp/."
T = TypeVar("T")


class McpServer:
    """One server. Each use of it has a connection of its own, so that no two callers share a session."""

    def __init__(self, clients: Clients, address: Address, ready_timeout: float) -> None:
        self.address = address
        self.signer: SigV4 | None = None  # set once the server has shown that it takes signed requests
        self._clients, self._ready_timeout = clients, ready_timeout
        self._pace = RateLimiter(clients.cancellation, CALLS_A_SECOND)
        self._version = HANDSHAKE_VERSIONS[0]

    def warm(self, caller: Caller) -> list[str]:
        """Prove that the server starts and answers, and return its tools."""
        try:
            return list(self._connected(caller, Connection.list_tools))
        except Rejected as error:
            if self.address.signing_region and not isinstance(caller, SigV4):
                return self._warm_signed(SigV4(self._clients.aws, self.address.signing_region), error)
            cause = f"The MCP server {self.address.name} refuses the gate's credentials. {error.cause}"
            raise BadInput(f"{cause} Check scope, audience and resource.", detail=error.detail) from None
        except CallFailed as error:
            remedy = _ANSWER_THE_PROBE if isinstance(error, PlatformError) else ""
            cause = f"The MCP server {self.address.name} did not complete its handshake. {error.cause} {remedy}"
            raise Unmeasurable(cause.strip(), detail=error.detail) from None

    def _warm_signed(self, signer: SigV4, unsigned: Rejected) -> list[str]:
        """Warm up with SigV4. A Gateway's address does not say which kind of authorizer it has."""
        try:
            tools = self.warm(signer)
        except (BadInput, Denied) as error:
            both = f"{self.address.name} refused the gate. {unsigned.cause} SigV4 failed too: {error.cause}"
            raise type(error)(both, detail=error.detail) from None
        self.signer = signer
        return tools

    def call(self, call: DirectCall, caller: Caller) -> Turn:
        """List the tools and call one, listed or not: hiding a tool does not close it."""
        turn = Turn(prompt=f"{call.tool} {as_text(call.arguments)}")
        try:
            return self._connected(caller, partial(_list_and_call, turn, call))
        except Rejected as error:
            return _as_rejected(turn, error)

    def _connected(self, caller: Caller, work: Callable[[Connection], T]) -> T:
        """Do some work on a new connection, and start over after a failure that may pass."""

        def attempt() -> T:
            with closing(Connection(self._clients, self.address, caller, self._pace, self._version)) as connection:
                connection.open()
                done = work(connection)
                self._version = connection.version
                return done

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=self._is_out_of_patience,
            wait=tenacity.wait_exponential(multiplier=0.1, max=3) + tenacity.wait_random(0, 0.1),
            sleep=self._clients.cancellation.sleep,
            reraise=True,
        )
        return once_started(self._clients, self.address.name, self._ready_timeout, lambda: retrying(attempt))

    def _is_out_of_patience(self, state: tenacity.RetryCallState) -> bool:
        if state.attempt_number < FEWEST_TRIES:
            return False
        error = state.outcome and state.outcome.exception()
        is_refusal = isinstance(error, PlatformError) and error.status in (400, 401, 403)
        return is_refusal or (state.seconds_since_start or 0) > min(COLD_START, self._ready_timeout)


def _list_and_call(turn: Turn, call: DirectCall, connection: Connection) -> Turn:
    tools = connection.list_tools()
    tool, started = tools.get(call.tool, {}), time.monotonic()
    turn = turn.replace(listed_tools=tuple(tools))
    try:
        result = connection.call_tool(call, section(tool, "inputSchema"))
    except RpcError as error:
        result = {"content": error.detail, "isError": True}
    except Rejected as error:
        return _as_rejected(turn, error)
    except Transient as error:
        if _may_have_run(error) and not _is_safe_to_repeat(tool):
            raise CallFailed(f"{call.tool} may have run, so it was not called again.", detail=str(error)) from None
        raise
    text, seconds = answer_text(result), round(time.monotonic() - started, 3)
    structured = result.get("structuredContent")
    made = ToolCall(
        name=call.tool, arguments=call.arguments, result=text, failed=bool(result.get("isError")), seconds=seconds
    )
    return turn.replace(
        reply=text,
        body=None if structured is None else as_text(structured),
        sent=texts_sent(connection.received),
        tool_calls=(made,),
        seconds=seconds,
    )


def _as_rejected(turn: Turn, error: Rejected) -> Turn:
    return turn.replace(rejected=error.status, reply="", sent=(error.detail,) if error.detail else ())


def _may_have_run(error: Transient) -> bool:
    return error.may_have_run if isinstance(error, PlatformError) else not isinstance(error, SessionLost)


def _is_safe_to_repeat(tool: Document) -> bool:
    hints = section(tool, "annotations")
    return hints.get("readOnlyHint") is True or hints.get("idempotentHint") is True
