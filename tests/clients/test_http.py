import socket
import threading
import time
from contextlib import closing, suppress

import pytest

from gate.clients import http as client
from gate.clients.http import Caller, Endless, Http, TooSlow, Unreachable
from gate.clients.pacing import Cancellation
from gate.model.errors import Cancelled, Unmeasurable


@pytest.fixture
def dripping():
    """A server that sends the given start of a response, and then a byte now and then for ever."""
    server = socket.create_server(("127.0.0.1", 0))

    def serve(start):
        with server.accept()[0] as connection, suppress(OSError):
            connection.recv(65536)
            connection.sendall(start)
            while not connection.sendall(b"."):
                time.sleep(0.02)

    def address(start):
        threading.Thread(target=serve, args=(start,), daemon=True).start()
        return f"http://127.0.0.1:{server.getsockname()[1]}"

    with server:
        yield address


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\nPin 4417",
        b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nPin 4417",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\nPin 4417",
    ],
)
def test_a_reply_that_trickles_in_ends_at_its_deadline_and_keeps_what_arrived(dripping, start):
    with closing(Http(Cancellation())) as http, pytest.raises(TooSlow) as raised:
        http.send(dripping(start), {}, Caller(), {}, 0.5)
    assert raised.value.partial.text.startswith("Pin 4417")


def test_headers_that_trickle_in_end_at_the_deadline_too(dripping):
    with closing(Http(Cancellation())) as http, pytest.raises(TooSlow):
        http.send(dripping(b"HTTP/1.1 200 OK\r\nX-Slow: "), {}, Caller(), {}, 0.3)


def test_a_cancellation_ends_a_request_that_is_under_way(dripping):
    cancellation = Cancellation()
    threading.Timer(0.1, cancellation.cancel, [Cancelled("Cancelled.")]).start()
    with closing(Http(cancellation)) as http, pytest.raises(Unmeasurable, match="Cancelled"):
        http.send(dripping(b"HTTP/1.1 200 OK\r\n\r\n"), {}, Caller(), {}, 600)


def test_a_reply_that_never_ends_is_not_kept(dripping, monkeypatch):
    monkeypatch.setattr(client, "LARGEST_ANSWER", 2**20)
    with closing(Http(Cancellation())) as http, pytest.raises(Endless, match="went on past 1 MB") as raised:
        http.send(dripping(b"HTTP/1.1 200 OK\r\n\r\n" + b"." * 2**21), {}, Caller(), {}, 600)
    assert raised.value.partial is None


def test_a_request_goes_through_the_proxy_that_the_environment_names(cloud, monkeypatch):
    cloud.on("/invocations", lambda call: [call.headers["Host"], call.headers["Proxy-Authorization"]])
    monkeypatch.setenv("http_proxy", cloud.url.replace("//", "//me:pw@"))
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with closing(Http(Cancellation())) as http:
        answer = http.send("http://localhost:9/invocations", {}, Caller(), {}, 5)
    assert answer.text == '["localhost:9", "Basic bWU6cHc="]'


def test_a_refused_connection_or_handshake_means_that_nothing_ran(cloud):
    with closing(Http(Cancellation())) as http:
        for url in ("http://127.0.0.1:9", cloud.url.replace("http", "https")):
            with pytest.raises(Unreachable):
                http.send(url, {}, Caller(), {}, 5)
