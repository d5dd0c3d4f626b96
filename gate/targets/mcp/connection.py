"""One caller's connection to an MCP server over Streamable HTTP, in a 2025 revision or in 2026-07-28."""

import itertools
import re
from collections.abc import Mapping
from contextlib import suppress

from gate.clients.bundle import Clients
from gate.clients.http import BrokenOff, Caller, Response, Unreachable
from gate.clients.pacing import RateLimiter
from gate.model.errors import CallFailed, Transient
from gate.model.values import Document, Json, decoded, section
from gate.parsing.sse import read_events
from gate.suite.model import DirectCall
from gate.targets.invocation import Address, raise_for
from gate.targets.mcp.errors import PlatformError, RequestRefused, SessionLost, exception_for
from gate.targets.mcp.headers import call_headers
from gate.targets.protocol import Crashed

HANDSHAKE_VERSIONS = ("2025-06-18", "2025-11-25", "2025-03-26")  # in the order in which they are offered
STATELESS_VERSION = "2026-07-28"  # it has no handshake and no sessions
MOST_PAGES = 100
TIMEOUT = 150.0  # AgentCore gives a server 120 s to start
CLOSE_TIMEOUT = 2.0
NOT_UNDERSTOOD = (400, 404, 405)
_DATE = re.compile(r"[0-9-]{10}")
_CLIENT = {"name": "agentcore-eval", "version": "1"}
_SESSION, _VERSION = "Mcp-Session-Id", "MCP-Protocol-Version"
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Connection:
    """Makes each request once, unless it is throttled. Whether to try again is for its owner to decide."""

    def __init__(self, clients: Clients, address: Address, caller: Caller, pace: RateLimiter, version: str) -> None:
        """`version` is the protocol version to try first."""
        self.version = version
        self.received: list[Document] = []  # the messages that answered the latest request
        self._clients, self._address, self._caller, self._pace = clients, address, caller, pace
        self._headers: dict[str, str] = {}
        self._ids = itertools.count(1)

    def open(self) -> None:
        """Agree on a protocol version. The handshake comes first, since most servers still take it."""
        if self.version == STATELESS_VERSION:
            return
        try:
            self._initialize()
        except RequestRefused as refusal:
            others = [v for v in HANDSHAKE_VERSIONS if v in refusal.supported_versions and v != self.version]
            if others:
                self.version = others[0]
                self._initialize()
            elif not self._discover():
                raise
        except PlatformError as error:
            if error.status not in NOT_UNDERSTOOD or not self._discover():
                raise

    def list_tools(self) -> dict[str, Document]:
        """The tools that this caller is shown, by name."""
        tools: dict[str, Document] = {}
        cursor: Document = {}
        for _ in range(MOST_PAGES):
            page = self._request("tools/list", cursor)
            listed = page.get("tools")
            if not isinstance(listed, list) or not all(isinstance(tool, dict) for tool in listed):
                raise CallFailed("Its answer to tools/list holds no list of tools.")
            tools |= {str(tool.get("name")): tool for tool in listed}
            if not page.get("nextCursor"):
                return tools
            cursor = {"cursor": page["nextCursor"]}
        raise CallFailed(f"Its list of tools runs to more than {MOST_PAGES} pages.")

    def call_tool(self, call: DirectCall, input_schema: Document) -> Document:
        routing = call_headers(call.tool, input_schema, call.arguments)
        result = self._request("tools/call", {"name": call.tool, "arguments": call.arguments}, routing)
        if result.get("resultType", "complete") != "complete":
            raise CallFailed(f"{call.tool} asks for more input or goes on in the background, so it has no result yet.")
        return result

    def close(self) -> None:
        if _SESSION in self._headers:
            with suppress(CallFailed):
                self._clients.http.send(
                    self._address.url, None, self._caller, self._headers, CLOSE_TIMEOUT, "DELETE", cancellable=False
                )

    def _initialize(self) -> None:
        offer = {"protocolVersion": self.version, "capabilities": {}, "clientInfo": _CLIENT}
        agreed = str(self._request("initialize", offer).get("protocolVersion", self.version))
        self._headers[_VERSION] = agreed if _DATE.fullmatch(agreed) else self.version
        self._pace.outlast_throttling(lambda: self._exchange({"jsonrpc": "2.0", "method": "notifications/initialized"}))

    def _discover(self) -> bool:
        """Switch to the stateless revision if the server speaks it, and return whether it does."""
        offered, self.version = self.version, STATELESS_VERSION
        with suppress(RequestRefused, PlatformError):
            supported = self._request("server/discover", {}).get("supportedVersions")
            if isinstance(supported, list) and STATELESS_VERSION in supported:
                return True
        self.version = offered
        return False

    def _request(self, method: str, params: Document, routing: Mapping[str, str] = {}) -> Document:
        headers: dict[str, str] = {}
        if self.version == STATELESS_VERSION:
            params = params | {"_meta": _ENVELOPE}
            headers = {_VERSION: STATELESS_VERSION, "Mcp-Method": method, **routing}
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        response = self._pace.outlast_throttling(lambda: self._exchange(message, headers))
        if not isinstance(response.get("result"), dict):
            raise CallFailed(f"Its answer to {method} holds no result.")
        return section(response, "result")

    def _exchange(self, message: Document, headers: Mapping[str, str] = {}) -> Document:
        """Send a message, and return the response to it, which is empty if there is none. Raises its error."""
        self.received, number = [], message.get("id")
        answer = self._post(message, headers)
        bodies = [data for _, data in read_events(answer.text)] if answer.streamed else [answer.text]
        self.received = [body for body in map(decoded, bodies) if isinstance(body, dict)]
        response = next((body for body in self.received if _responds_to(number, body)), {})
        error = section(response, "error")
        if answer.status == 404 and _SESSION in self._headers and self.version != STATELESS_VERSION:
            raise SessionLost("It has forgotten the session.")
        # The stateless revision gives some of the server's own errors one of these statuses.
        if answer.status in NOT_UNDERSTOOD and not (error and response.get("id") == number):
            raise RequestRefused(f"It answered {answer.code}.", answer.message, error)
        if answer.status not in NOT_UNDERSTOOD:
            try:
                raise_for(answer, self._caller, self._address.action)
            except Crashed as crash:
                raise Transient(detail=str(crash)) from None
        if error:
            raise exception_for(error)
        # AgentCore uses this header to keep a caller on one microVM, in the stateless revision too.
        if session := answer.headers.get(_SESSION):
            self._headers[_SESSION] = session
        return response

    def _post(self, message: Document, headers: Mapping[str, str]) -> Response:
        def is_the_response(data: str) -> bool:  # a server need not close its stream after that
            return _responds_to(message.get("id"), decoded(data))

        try:
            return self._clients.http.send(
                self._address.url, message, self._caller, {**self._headers, **headers}, TIMEOUT, until=is_the_response
            )
        except Unreachable as error:
            raise self._address.unreachable(error, self._clients) from None
        except BrokenOff as error:
            raise Transient(f"The request failed: {error}.") from None


def _responds_to(number: Json, message: Json) -> bool:
    """Whether a message is the response to a request. An error may lack the request's id."""
    if not isinstance(message, dict) or "method" in message:
        return False
    return "error" in message or ("result" in message and message.get("id") == number)
