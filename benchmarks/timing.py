"""Timing a whole process, start-up included."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
GUARD = ROOT / "benchmarks/guard"
ACTION = [sys.executable, "-s", str(ROOT / "entrypoint.py")]
PROGRAM = str(Path(sys.executable).with_name("agentcore-eval"))
COMMAND = [PROGRAM, "run"]
# A process gets no other variables, so it also writes bytecode, as an installed package has it.
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "aws-secret-for-benchmarks",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "PYTHONPATH": str(GUARD),
}
# These two read their inputs from agentcore-eval.yaml.
LIBRARY = [sys.executable, "-c", "import gate, sys; sys.exit(gate.evaluate().verdict.exit_status)"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "agentcore-eval", "--agentcore-eval"]
Program = tuple[Sequence[str], Mapping[str, str]]  # a command and its environment
INTERFACES: dict[str, Program] = {
    "action": (ACTION, {"GITHUB_ACTIONS": "true"}),
    "command": (COMMAND, {}),
    "library": (LIBRARY, {}),
    "pytest": (PYTEST, {}),
}


class Timing(NamedTuple):
    """What one process took."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    status: int

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s of CPU {self.megabytes:5.0f} MB  exit {self.status}"


def timed(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> Timing:
    """Run a command in a folder, with its output in the file `log` there.

    A small process in between starts it, since Linux counts a parent's memory towards its child's peak.
    """
    with (folder / "log").open("w") as log:
        starter = [sys.executable, "-I", __file__, *command]
        printed = subprocess.check_output(starter, env=OFFLINE | dict(environment), cwd=folder, stderr=log)
    return Timing(*json.loads(printed))


def versions() -> dict[str, dict[str, str]]:
    """The environments in which the command is this checkout's, and that of the checkout at RELEASE, if that is set."""
    checkouts = {"this": ROOT, "release": os.environ.get("RELEASE")}
    return {name: {"PYTHONPATH": f"{GUARD}:{path}"} for name, path in checkouts.items() if path}


def as_inputs(inputs: Mapping[str, object]) -> dict[str, str]:
    """The environment in which a runner gives these inputs to the action."""
    return {"GITHUB_ACTIONS": "true"} | {f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()}


def _measure(command: Sequence[str]) -> Timing:
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    cpu_seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    return Timing(time.monotonic() - started, cpu_seconds, megabytes, os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1:])))
