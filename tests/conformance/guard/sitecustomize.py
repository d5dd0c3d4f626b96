"""A guard that keeps a Python process on loopback. Python loads it at start-up from PYTHONPATH, in children too."""

import os
import sys
from pathlib import Path

_LOOPBACK = (None, "localhost", "127.0.0.1", "::1")
_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")


def _refuse_other_hosts(event, arguments):
    if event in _LOOK_UPS:
        host = arguments[0]
    elif event in _SENDS and arguments[1] is not None:
        host = arguments[1][0] if isinstance(arguments[1], tuple) else arguments[1]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in _LOOPBACK:
        # Telemetry swallows its errors, so the refusal is also written where the recorder looks.
        with Path(os.environ["REFUSED_HOSTS_FILE"]).open("a") as refused:
            print(host, file=refused)
        raise PermissionError(f"{host} is not loopback")


sys.addaudithook(_refuse_other_hosts)
