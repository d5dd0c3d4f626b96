"""One loopback port on which any number of fake services answer."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Call:
    method: str
    path: str  # decoded; for AWS's JSON protocol, the operation's name
    query: dict
    headers: object
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw or b"{}")

    @property
    def form(self):
        return dict(parse_qsl(self.raw.decode()))


@dataclass
class Response:
    content: object  # JSON, unless it is bytes or a list of byte chunks
    status: int = 200
    headers: dict = field(default_factory=dict)
    stays_open: bool = False  # a list of chunks is never ended


def aws_error(status, code, message="refused"):
    return Response({"__type": code, "message": message}, status, {"x-amzn-ErrorType": code})


def event_stream(*events, chunk=7):
    """Sent in small chunks, so that some characters are cut in two."""
    text = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events).encode()
    pieces = [text[start : start + chunk] for start in range(0, len(text), chunk)]
    return Response(pieces, headers={"Content-Type": "text/event-stream; charset=utf-8"})


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.keeps_bodies = True
        self._routes = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, pattern, handler):
        """The latest route wins. A handler gets the call and the pattern's groups, and passes by returning None."""
        self._routes.insert(0, (re.compile(pattern), handler if callable(handler) else lambda *_: handler))

    def first(self, count, pattern, response):
        """Answer the first few matching calls in this way."""
        left = [response] * count
        self.on(pattern, lambda *_: left.pop() if left else None)

    def received(self, pattern):
        return [call for call in list(self.calls) if re.fullmatch(pattern, call.path)]

    def answer(self, call):
        self.calls.append(call if self.keeps_bodies else Call(call.method, call.path, {}, None, b""))
        for pattern, handler in self._routes:
            if (found := pattern.fullmatch(call.path)) and (result := handler(call, *found.groups())) is not None:
                return result if isinstance(result, Response) else Response(result)
        return aws_error(404, "UnknownOperationException", f"{call.path} is not modelled")

    def handle_error(self, request, client_address):
        self.calls.append(Call("BROKEN", "", {}, None, b""))

    def close(self):
        self.shutdown()
        self.server_close()


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def exchange(self):
        address = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        path = self.headers.get("X-Amz-Target", "").rpartition(".")[2] or unquote(address.path)
        response = self.server.answer(Call(self.command, path, dict(parse_qsl(address.query)), self.headers, raw))
        content = response.content
        chunked = isinstance(content, list) and content and isinstance(content[0], bytes)
        if chunked:
            pieces = content if response.stays_open else [*content, b""]
            content = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
        elif not isinstance(content, bytes):
            content = json.dumps(content).encode()
        framing = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": str(len(content))}
        self.send_response(response.status)
        for name, value in ({"Content-Type": "application/json"} | framing | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = exchange

    def log_message(self, *_):
        pass
