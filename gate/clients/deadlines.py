"""Ending HTTP requests at a deadline, or when the run is cancelled.

A socket's own timeout restarts with every byte, so a reply that trickles in would never reach it.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from gate.clients.pacing import Cancellation

CHECK_EVERY = 0.05
_this_thread = threading.local()


@dataclass(eq=False)
class Exchange:
    """A request whose response has not been read to its end."""

    deadline: float
    cancellable: bool
    connection: socket.socket | None = None
    aborted: bool = False


class Watchdog:
    """A thread that shuts the connection of any exchange that is overdue or cancelled."""

    def __init__(self, cancellation: Cancellation) -> None:
        self._cancellation = cancellation
        self._exchanges: set[Exchange] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._patrol, name="gate-deadlines", daemon=True)
        self._thread.start()

    @contextmanager
    def watching(self, seconds: float, *, cancellable: bool) -> Iterator[Exchange]:
        exchange = _this_thread.exchange = Exchange(time.monotonic() + seconds, cancellable)
        self._exchanges.add(exchange)
        try:
            yield exchange
        finally:
            self._exchanges.discard(exchange)
            _this_thread.exchange = None

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _patrol(self) -> None:
        while not self._closed.wait(CHECK_EVERY):
            for exchange in self._exchanges.copy():
                is_over = time.monotonic() > exchange.deadline or (exchange.cancellable and self._cancellation.cause)
                if is_over and exchange.connection:
                    exchange.aborted = True
                    with suppress(OSError):
                        # Not the TLS socket's own method, which would pull its state from under the reader.
                        socket.socket.shutdown(exchange.connection, socket.SHUT_RDWR)


class _Watched(HTTPConnection):
    def getresponse(self) -> Any:
        if exchange := getattr(_this_thread, "exchange", None):
            exchange.connection = getattr(self.sock, "socket", self.sock)  # TLS through a TLS proxy is wrapped
        return super().getresponse()


class _WatchedTls(_Watched, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Watched


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _WatchedTls


class WatchedAdapter(HTTPAdapter):
    """An adapter whose connections tell the watchdog which socket an exchange uses."""

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **kwargs)
        if not proxy.lower().startswith("socks"):
            manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
        return manager
