"""The agent as a process of the gate's own, started from `agent-command`."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from gate.clients.pacing import Cancellation
from gate.model.errors import BadInput, Unmeasurable
from gate.targets.protocol import CannotStart

LINES_KEPT = 30
LONGEST_LINE = 4000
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
        self._command, self._folder = command, folder
        self._address = str(address.hostname), address.port or (443 if address.scheme == "https" else 80)
        self._variables = dict.fromkeys(("PORT", "A2A_PORT"), str(self._address[1])) | {
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        self._process: subprocess.Popen[str] | None = None
        self._output: deque[str] = deque(maxlen=LINES_KEPT)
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

    def wait_until_listening(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not self._is_listening():
            if time.monotonic() > deadline:
                raise Unmeasurable(
                    f"The agent did not listen on port {self._address[1]} within {timeout:g} s. If it uses another "
                    "port, give its address as agent-url.",
                    detail=self._last_output(),
                )
            self._cancellation.sleep(0.02)

    def _cancel_when_it_ends(self) -> None:
        assert self._process
        status = self._process.wait()
        if not self._is_stopping:
            self._reader.join(0.2)
            cause = f"The agent's process ended with exit status {status}. agent-command must keep it running."
            self._cancellation.cancel(CannotStart(cause, detail=self._last_output()))

    def stop(self) -> None:
        if not (process := self._process):
            return
        self._is_stopping = True
        self._signal(process.pid, signal.SIGTERM)
        self._reader.join(GRACE)  # the output ends when the last of its processes does
        self._signal(process.pid, signal.SIGKILL)
        self._watcher.join()
        self._reader.join(GRACE)
        assert process.stdin
        process.stdin.close()

    @staticmethod
    def _signal(group: int, number: int) -> None:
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
            while line := output.readline(LONGEST_LINE):
                self._output.append(line.rstrip("\n"))

    def _last_output(self) -> str:
        lines = self._output.copy()
        return "\n".join(["Its last output was:", *lines]) if lines else "It printed nothing."
