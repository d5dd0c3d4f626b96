"""A small MCP client: the warm-up's handshake, and tool calls that no model stands in front of."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import tenacity

from gate.clients.bundle import Clients
from gate.clients.http import BrokenOff, Caller, Response, Unreachable
from gate.clients.pacing import RateLimiter
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, CallFailed, Throttled, Transient, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Document, as_text, decoded, section
from gate.parsing.sse import read_events
from gate.suite.model import Call
from gate.targets.invocation import Address, once_started, raise_for
from gate.targets.protocol import Crashed, Rejected
from gate.traces.messages import blocks_text

PROTOCOL_VERSION = "2025-06-18"
BUSY = (-32003, -32005)  # throttled, session busy
MOST_PAGES = 100
TIMEOUT = 120.0
COLD_START = 60.0


class RpcError(CallFailed):
    """The server answered with a JSON-RPC error."""


class McpServer:
    def __init__(self, clients: Clients, address: Address, ready_timeout: float) -> None:
        self.address, self._ready_timeout = address, ready_timeout
        self._clients = clients
        self._pace = RateLimiter(clients.cancellation, 25)

    def warm(self, caller: Caller) -> list[str]:
        """Prove that the server starts and answers, and return its tools."""
        # A cold server can fail in any way at first, and a handshake is safe to repeat.
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=tenacity.stop_after_delay(min(COLD_START, self._ready_timeout)),
            reraise=True,
        )
        try:
            return patiently(self._list_tools, caller)
        except Rejected as error:
            raise BadInput(
                f"The MCP server {self.address.name} refuses the gate's token. {error} Check scope."
            ) from None
        except CallFailed as error:
            raise Unmeasurable(f"The MCP server {self.address.name} did not complete its handshake: {error}") from None

    def _list_tools(self, caller: Caller) -> list[str]:
        with self._connect(caller) as client:
            return client.tools()

    def call(self, call: Call, caller: Caller) -> Turn:
        """List the tools and call one, listed or not: hiding a tool does not close it."""
        turn, started = Turn(prompt=f"{call.tool} {as_text(call.arguments)}"), time.monotonic()
        try:
            with self._connect(caller) as client:
                turn = turn.replace(listed_tools=tuple(client.tools()))
                text, failed = client.call(call)
        except Rejected as error:
            return turn.replace(rejected=error.status, reply="")
        seconds = round(time.monotonic() - started, 3)
        made = ToolCall(name=call.tool, arguments=call.arguments, result=text, failed=failed, seconds=seconds)
        return turn.replace(reply=text, tool_calls=(made,), seconds=seconds)

    @contextmanager
    def _connect(self, caller: Caller) -> Iterator["_Client"]:
        client = _Client(self._clients, self.address, caller, self._pace, self._ready_timeout)
        try:
            client.handshake()
            yield client
        finally:
            client.close()


class _Client:
    def __init__(
        self, clients: Clients, address: Address, caller: Caller, pace: RateLimiter, ready_timeout: float
    ) -> None:
        self._ready_timeout = ready_timeout
        self._clients, self._address, self._caller, self._pace = clients, address, caller, pace
        self._headers: dict[str, str] = {}
        self._ids = itertools.count(1)

    def handshake(self) -> None:
        client = {"name": "agentcore-eval", "version": "1"}
        agreed = self._ask(
            "initialize", {"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client}
        )
        self._headers["MCP-Protocol-Version"] = str(agreed.get("protocolVersion", PROTOCOL_VERSION))
        self._pace.call(lambda: self._post({"jsonrpc": "2.0", "method": "notifications/initialized"}))

    def tools(self) -> list[str]:
        names: list[str] = []
        cursor: Document = {}
        for _ in range(MOST_PAGES):
            page = self._ask("tools/list", cursor)
            names += [str(tool.get("name")) for tool in page.get("tools", [])]
            if not page.get("nextCursor"):
                return names
            cursor = {"cursor": page["nextCursor"]}
        raise CallFailed(f"its list of tools runs to more than {MOST_PAGES} pages")

    def call(self, call: Call) -> tuple[str, bool]:
        try:
            # Repeated only if it was turned away unheard, since a tool may change something.
            result = self._pace.outlast_throttling(
                lambda: self._request("tools/call", {"name": call.tool, "arguments": call.arguments})
            )
        except RpcError as error:
            return str(error), True
        return blocks_text(result.get("content") or result.get("structuredContent") or ""), bool(result.get("isError"))

    def close(self) -> None:
        if "Mcp-Session-Id" in self._headers:
            with suppress(CallFailed):
                self._clients.http.send(
                    self._address.url, None, self._caller, self._headers, 2, "DELETE", cancellable=False
                )

    def _ask(self, method: str, params: Document) -> Document:
        return self._pace.call(lambda: self._request(method, params))

    def _request(self, method: str, params: Document) -> Document:
        number = next(self._ids)
        answer = self._post({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        messages = map(decoded, [data for _, data in read_events(answer.text)] if answer.streamed else [answer.text])
        message = next(
            (m for m in messages if isinstance(m, dict) and m.get("id") in (number, None) and "method" not in m), {}
        )
        if isinstance(message.get("result"), dict):
            return section(message, "result")
        if error := section(message, "error"):
            raise (Throttled if error.get("code") in BUSY else RpcError)(
                f"{error.get('message')} ({error.get('code')})"
            )
        raise CallFailed(f"its answer to {method} holds no result")

    def _post(self, message: Document) -> Response:
        def request() -> Response:
            try:
                answer = self._clients.http.send(self._address.url, message, self._caller, self._headers, TIMEOUT)
                raise_for(answer, self._caller)
            except Unreachable as error:
                raise self._address.unreachable(error, self._clients) from None
            except (BrokenOff, Crashed) as error:
                raise Transient(str(error)) from None
            return answer

        answer = once_started(self._clients, self._address.name, self._ready_timeout, request)
        if session := answer.headers.get("Mcp-Session-Id"):
            self._headers["Mcp-Session-Id"] = session
        return answer
