"""An MCP server behind AgentCore, in the revisions that a test chooses."""

from tests.fakes.server import Response

STATELESS = "2026-07-28"


def platform_error(message):
    """What AgentCore sends, with HTTP 200, when the server fails or refuses over HTTP."""
    return {"error": {"code": -32010, "message": message}}


def text_result(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}


class Mcp:
    def __init__(self, server, route, refusal_of):
        self.versions = ["2025-06-18"]
        self.pages = [[{"name": "search"}]]
        self._queued = {}
        self._server, self._route, self._refusal_of = server, route, refusal_of
        server.on(route, self._answer)

    def first(self, method, *answers):
        """Give these answers to a method before the usual ones: a Response, or a result or an error."""
        self._queued.setdefault(method, []).extend(answers)

    def received(self, method):
        return [call for call in self._server.received(self._route) if call.body.get("method") == method]

    def _answer(self, call):
        if refusal := self._refusal_of(call):
            return refusal
        queued = self._queued.get(call.body.get("method"))
        if not queued and "id" not in call.body:
            return Response(b"", 202)
        answer = queued.pop(0) if queued else self._usual(call)
        if isinstance(answer, Response):
            return answer
        return Response({"jsonrpc": "2.0", "id": call.body.get("id")} | answer, headers={"Mcp-Session-Id": "mcp-1"})

    def _usual(self, call):
        method, params = call.body["method"], call.body["params"]
        version = params.get("protocolVersion") or call.headers["MCP-Protocol-Version"]
        if version not in self.versions:
            error = {"code": -32022, "message": "Unsupported protocol version", "data": {"supported": self.versions}}
            return Response({"jsonrpc": "2.0", "id": call.body["id"], "error": error}, 400)
        if method == "initialize":
            return {"result": {"protocolVersion": version}}
        if method == "server/discover":
            return {"result": {"supportedVersions": self.versions}}
        if method == "tools/list":
            page = int(params.get("cursor", 0))
            more = {"nextCursor": str(page + 1)} if page + 1 < len(self.pages) else {}
            return {"result": {"tools": self.pages[page], **more}}
        return text_result("found")
