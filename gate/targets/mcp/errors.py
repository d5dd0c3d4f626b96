"""JSON-RPC errors from an MCP address, told apart by who gave them and whether the request may have run."""

import re

from gate.model.errors import CallFailed, Throttled, Transient
from gate.model.values import Document, section
from gate.targets.startup import start_error

RUNTIME_CLIENT_ERROR = -32010  # AgentCore's own, which it sends with HTTP 200
BUSY = (-32003, -32005)  # AgentCore's too: throttled, and session busy
# The request was malformed, or needs a protocol version or a capability that the gate lacks.
PROTOCOL_ERRORS = (-32700, -32020, -32021, -32022, -32042)
_SERVERS_STATUS = re.compile(r"received error \((\d{3})\)", re.IGNORECASE)


class RequestRefused(CallFailed):
    """The server could not take the request as it was put, so this says nothing about a tool."""

    def __init__(self, cause: str, detail: str, error: Document) -> None:
        super().__init__(cause, detail=detail)
        versions = section(error, "data").get("supported")
        self.supported_versions = versions if isinstance(versions, list) else []  # if the server names them


class RpcError(RequestRefused):
    """The server's own answer is an error. To a tool call, that is the tool's answer."""


class SessionLost(Transient):
    """The server no longer knows the session, and did nothing."""


class PlatformError(Transient):
    """AgentCore answered in the server's place, because the server failed or refused over HTTP."""

    def __init__(self, message: str) -> None:
        found = _SERVERS_STATUS.search(message)
        self.status = int(found[1]) if found else None  # the server's own, which only the message gives
        self.may_have_run = self.status >= 500 if self.status else not start_error(message)
        super().__init__(f"AgentCore answered in the server's place ({RUNTIME_CLIENT_ERROR}).", detail=message)


def exception_for(error: Document) -> CallFailed:
    code, message = error.get("code"), str(error.get("message"))
    if code == RUNTIME_CLIENT_ERROR:
        return PlatformError(message)
    if code in BUSY:
        return Throttled(detail=f"{message} ({code})")
    kind = RequestRefused if code in PROTOCOL_ERRORS else RpcError
    return kind("It answered with an error.", f"{message} ({code})", error)
