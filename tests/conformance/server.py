"""A loopback server that answers each JSON POST with a function's reply."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    content_type: str
    body: str | bytes

    @classmethod
    def of(cls, value, status=200):
        return cls(status, "application/json", json.dumps(value))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(answer):
    """The server's address. `answer` takes the request, for its `path` and `headers`, and its parsed body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
