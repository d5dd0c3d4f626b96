"""A guard that keeps a timed process on loopback. Python loads it at start-up from PYTHONPATH, in children too.

It wraps the socket module. An audit hook would also run for every id() and import, which would skew the timings.
"""

import socket
from collections.abc import Callable
from typing import Any


def _on_loopback_only(call: Callable[..., Any], host_in: Callable[..., object]) -> Callable[..., Any]:
    def guarded(*arguments: Any, **options: Any) -> Any:
        if (host := host_in(*arguments, **options)) not in (None, "localhost", "127.0.0.1", b"127.0.0.1", "::1"):
            raise PermissionError(f"{host!r} is not loopback")
        return call(*arguments, **options)

    return guarded


socket.getaddrinfo = _on_loopback_only(socket.getaddrinfo, lambda host, *_, **__: host)
for _name in ("connect", "connect_ex", "sendto"):
    setattr(socket.socket, _name, _on_loopback_only(getattr(socket.socket, _name), lambda *given: given[-1][0]))
