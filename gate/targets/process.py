"""The agent as a process of the gate's own, started from `agent-command`."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from gate.clients.pacing import Cancellation
from gate.model.errors import BadInput, Unmeasurable
from gate.targets.process_output import LastOutput
from gate.targets.protocol import CannotStart

USUAL_START = 20.0  # seconds
GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_GATES_SECRETS = ("GITHUB_TOKEN", "AGENTCORE_EVAL_", "INPUT_")
# The first line ends the whole process group when the gate's end of the pipe closes, even if the gate is killed.
_SUPERVISED = 'exec 9<&0 </dev/null; (trap "" TERM; read _ <&9; kill -KILL 0) >/dev/null 2>&1 &\nexec 9<&-; eval "$1"'


class AgentProcess:
    """A shell command that serves the agent at an address, and every process that it starts."""

    def __init__(
        self, command: str, folder: Path, url: str, variables: Mapping[str, str], cancellation: Cancellation
    ) -> None:
        """The run is cancelled if the command ends before it is stopped."""
        self._cancellation, self._is_stopping = cancellation, False
        address = urlsplit(url)
        self._command = command.rstrip().removesuffix("&")  # the gate itself runs it in the background
        self._folder = folder
        self._address = str(address.hostname), address.port or (443 if address.scheme == "https" else 80)
        self._variables = dict.fromkeys(("PORT", "A2A_PORT"), str(self._address[1])) | {
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        self._process: subprocess.Popen[str] | None = None
        self._output = LastOutput({**os.environ, **variables})
        self._reader = threading.Thread(target=self._read_output, name="gate-agent-output", daemon=True)
        self._watcher = threading.Thread(target=self._cancel_when_it_ends, name="gate-agent", daemon=True)

    def start(self) -> None:
        if self._is_listening():  # the prompts would go to whatever that is
            raise BadInput(
                f"agent-command: port {self._address[1]} is already in use, perhaps by an agent that is still running. "
                "Stop it, or choose another port with agent-url."
            )
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_GATES_SECRETS)}
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SUPERVISED, "sh", self._command],
            cwd=self._folder,
            env=inherited | self._variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        )
        self._reader.start()
        self._watcher.start()

    def wait_until_listening(self, timeout: float, warn: Callable[[str], None] | None = None) -> None:
        deadline, is_late_at = time.monotonic() + timeout, time.monotonic() + USUAL_START
        while not self._is_listening():
            if warn and time.monotonic() > is_late_at:
                warn(
                    f"Nothing listens on port {self._address[1]} yet, and the gate waits up to {timeout:g} s. If the "
                    "agent uses another port, give its address as agent-url. A reloader may be hiding a crash."
                )
                warn = None
            if time.monotonic() > deadline:
                raise Unmeasurable(
                    f"The agent did not listen on port {self._address[1]} within {timeout:g} s. If it uses another "
                    "port, give its address as agent-url.",
                    detail=self._output.described(),
                )
            self._cancellation.sleep(0.02)

    def _cancel_when_it_ends(self) -> None:
        assert self._process
        status = self._process.wait()
        if not self._is_stopping:
            self._reader.join(0.2)
            cause = f"The agent's process ended with exit status {status}. agent-command must keep it running."
            self._cancellation.cancel(CannotStart(cause, detail=self._output.described()))

    def stop(self) -> None:
        if not (process := self._process):
            return
        self._is_stopping = True
        groups = {process.pid, *(_groups_under(process.pid) if process.returncode is None else ())}
        self._signal(groups, signal.SIGTERM)
        self._reader.join(GRACE)  # the output ends when the last of its processes does
        self._signal(groups, signal.SIGKILL)
        self._watcher.join()
        self._reader.join(GRACE)
        assert process.stdin
        process.stdin.close()

    @staticmethod
    def _signal(groups: set[int], number: int) -> None:
        for group in groups:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _is_listening(self) -> bool:
        try:
            socket.create_connection(self._address, timeout=1).close()
        except OSError:
            return False
        return True

    def _read_output(self) -> None:
        assert self._process and self._process.stdout
        with self._process.stdout as output:
            self._output.follow(output)


def _groups_under(pid: int) -> Iterator[int]:
    """The process groups of a process's descendants, some of which start their own. Only Linux lists them."""
    with suppress(OSError):
        for listed in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listed.read_text().split()):
                with suppress(ProcessLookupError):
                    yield os.getpgid(child)
                yield from _groups_under(child)
