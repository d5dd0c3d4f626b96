"""Stored traces with in-process evaluators, through the action and the command.

Usage: [RELEASE=path] python -m benchmarks.stored [SESSIONS...]
RELEASE is a checkout of another version, whose command is timed on the same files.
"""

import json
import secrets
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import ACTION, COMMAND, ROOT, as_inputs, timed, versions

RECORDING = json.loads((ROOT / "tests/recorded/adot-split/one-tool.json").read_text())
INPUTS = {"traces": "traces.json", "dataset": "suite.json", "evaluators": "TrajectoryInOrderMatch"}


def write_workload(folder: Path, count: int) -> None:
    """One flat list of copies of a real recording, which is the layout that takes the most sorting."""
    span = next(document for document in RECORDING if "name" in document)
    text, names = json.dumps(RECORDING)[1:-1], [f"session-{number}" for number in range(count)]
    with (folder / "traces.json").open("w") as file:
        for number, name in enumerate(names):
            copy = text.replace(span["attributes"]["session.id"], name).replace(span["traceId"], secrets.token_hex(16))
            file.write(("," if number else "[") + copy)
        file.write("]")
    expected = {"expected_trajectory": ["get_stock_price"], "number": 175.5}
    suite = [{"session_id": name, "not_contains": f"code {name}"} | expected for name in names]
    (folder / "suite.json").write_text(json.dumps(suite))


def main(counts: list[int]) -> None:
    options = [word for name, value in INPUTS.items() for word in (f"--{name}", value)]
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            write_workload(folder := Path(name), count)
            size = (folder / "traces.json").stat().st_size / 2**20
            for interface, command, environment in (
                ("action", ACTION, as_inputs(INPUTS)),
                *((version, COMMAND + options, environment) for version, environment in versions().items()),
            ):
                print(f"{count:>6} sessions ({size:5.1f} MB) {interface:<8}{timed(command, environment, folder)}")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [4, 1000, 10_000])
