"""Answers AgentCore's health probe of an MCP server: a JSON-RPC ping that carries no token."""

import json

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

PROBED_PATHS = ("/mcp", "/mcp/")
LONGEST_PING = 1024


class AnswerPing:
    """Middleware that answers the ping itself, so that nothing without a token reaches the MCP server."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "POST" and scope["path"] in PROBED_PATHS:
            request = Request(scope, receive)
            # Reading the body does no harm here: without a token, the request is refused unread further in.
            if "authorization" not in request.headers and (answer := await _answer_to_ping(request)):
                return await answer(scope, receive, send)
        return await self.app(scope, receive, send)


async def _answer_to_ping(request: Request) -> JSONResponse | None:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LONGEST_PING:
            return None
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return None
    match message:
        case {"jsonrpc": "2.0", "method": "ping", "id": str() | int() as request_id}:
            return JSONResponse({"jsonrpc": "2.0", "id": request_id, "result": {}})
    return None
