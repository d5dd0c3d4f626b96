"""Serves ASGI apps on free loopback ports, and always stops them."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

START_SECONDS = 60


class CannotStart(Exception):
    pass


def listen() -> socket.socket:
    """The port is held from now on, so nothing else can take it while a server starts or restarts."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def serve_in_thread(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


class Service:
    """An app factory served by uvicorn in a child process."""

    def __init__(self, factory: str, listener: socket.socket, source: Path, environment: Mapping[str, str]) -> None:
        self._factory = factory
        self._listener = listener
        self._source = source
        self.environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self.log = source / f"{factory.partition(':')[0]}.log"

    def start(self) -> None:
        descriptor = self._listener.fileno()
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "uvicorn", "--factory", self._factory, "--fd", str(descriptor)],
                cwd=self._source,
                env=self.environment,
                pass_fds=[descriptor],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self._process is None or self._process.poll() is not None or time.monotonic() > deadline:
                raise CannotStart(f"{self._factory} did not start:\n{self.log.read_text(errors='replace')}")

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # it keeps nothing that a slower shutdown would save
            self._process.wait()

    def _answers(self) -> bool:
        connection = HTTPConnection("127.0.0.1", self._listener.getsockname()[1], timeout=0.5)
        try:
            connection.request("GET", "/ping")
            connection.getresponse()
        except OSError:
            return False
        finally:
            connection.close()
        return True
