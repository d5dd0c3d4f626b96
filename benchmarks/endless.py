"""The memory that 40 replies which never end take, as fast and as slow streams.

Usage: python -m benchmarks.endless
"""

import json
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from benchmarks.instant import Server
from benchmarks.timing import ACTION, as_inputs, timed

REPLIES, TURN_TIMEOUT = 40, 5
# For each kind of stream: an event, how many of them are sent together, and the seconds until the next ones.
WORD = b'data: {"event": {"contentBlockDelta": {"delta": {"text": "and so "}}}}\n\n'
STREAMS = {
    "fast": (WORD, 10_000, 0),
    "steady": (WORD, 500, 0.1),  # just under the most that is read of a reply that broke off
    "steady, tiny events": (b'data: "a "\n\n', 3000, 0.1),
    "slow": (WORD, 1, 0.1),
}


class Agent(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        event, count, pause = STREAMS[json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]]
        self.send_response_only(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(OSError):
            while self.wfile.write(event * count):
                time.sleep(pause)


def main() -> None:
    server = Server(("127.0.0.1", 0), Agent)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    inputs = {"agent-url": f"http://127.0.0.1:{server.server_port}", "dataset": "suite.json", "traces": "none"}
    for stream, (_, _, pause) in STREAMS.items():
        with tempfile.TemporaryDirectory() as name:
            suite = [{"id": f"s{n}", "prompt": stream, "contains": "done"} for n in range(REPLIES)]
            Path(name, "suite.json").write_text(json.dumps(suite))
            timeout = {"turn-timeout": TURN_TIMEOUT} if pause else {}
            timing = timed(ACTION, as_inputs(inputs | timeout), Path(name))
            report = json.loads(Path(name, "eval-results/report.json").read_text())
        said = report["scenarios"][0]["trials"][0]["judgements"][0]["reason"]
        print(f"{stream:<20}{timing}  {said}", flush=True)


if __name__ == "__main__":
    main()
