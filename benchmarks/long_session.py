"""The CPU time and memory that the default evaluators take for one session with many tool calls.

The gate runs as a process of its own against a loopback Evaluate that answers at once. Its quota of 1,200 evaluations
a minute is lifted, which spares the wait and puts the most requests in flight.

Usage: python -m benchmarks.long_session [TOOL_CALLS...]
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import timed
from tests.fakes.server import Call, Server
from tests.fakes.spans import StrandsTurn, Use

GATE = "from gate.judges import managed; managed.EVALUATIONS_A_MINUTE = 10**9; from gate.cli.main import main; main()"
TARGET = b'"evaluationTarget":'


class Evaluate(Server):  # type: ignore[misc]  # the fakes are untyped
    """An Evaluate that gives every target full marks, and parses no spans."""

    def __init__(self) -> None:
        super().__init__()
        self.keeps_bodies, self.sizes = False, list[int]()
        self.on("/evaluations/evaluate/(.*)", self._evaluate)

    def _evaluate(self, call: Call, _evaluator: str) -> object:
        self.sizes.append(len(call.raw))
        contexts: list[dict[str, str]] = [{}]
        if (start := call.raw.rfind(TARGET)) >= 0:
            ((key, ids),) = json.loads(b"{" + call.raw[start:])["evaluationTarget"].items()
            contexts = [{key.removesuffix("s"): target} for target in ids]
        return {"evaluationResults": [{"value": 1, "context": {"spanContext": context}} for context in contexts]}


def measure(calls: int) -> str:
    server = Evaluate()
    with tempfile.TemporaryDirectory() as name:
        turn = StrandsTurn("long", "Look all of them up.", "Done.", [Use() for _ in range(calls)])
        (Path(name) / "traces.json").write_text(json.dumps(turn.documents))
        command = [sys.executable, "-c", GATE, "run", "--traces", "traces.json"]
        timing = timed(command, {"AWS_ENDPOINT_URL": server.url, "AWS_REGION": "us-east-1"}, Path(name))
    server.close()
    return f"{calls:>6} tool calls {timing}  {len(server.sizes)} requests, {sum(server.sizes) / 2**20:,.0f} MB sent"


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or ["200", "2000"]):
        print(measure(count))
