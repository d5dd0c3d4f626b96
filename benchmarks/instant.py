"""Text checks on an agent that answers at once, through each interface and beside pydantic-evals.

Usage: [PEER_PYTHON=path] python -m benchmarks.instant [SCENARIOS...]
The peer's Python needs pydantic-evals and httpx.
"""

import json
import os
import random
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from benchmarks.timing import INTERFACES, ROOT, Timing, timed

RUNS = int(os.environ.get("RUNS", 5))
CITIES = ("Lisbon", "Kyoto", "Nairobi", "Quito", "Tromsø", "Perth")


class Agent(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
        order = prompt.removeprefix("Where is ").removesuffix("?")
        body = json.dumps({"result": f"Thanks for asking. Your {order} has shipped, and arrives on Tuesday."}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 512


def write_project(folder: Path, count: int, url: str) -> None:
    orders = [f"order {number} to {random.choice(CITIES)}" for number in random.sample(range(10**6), count)]
    suite = [{"id": f"s{n}", "prompt": f"Where is {o}?", "contains": [o, "shipped"]} for n, o in enumerate(orders)]
    (folder / "suite.json").write_text(json.dumps(suite, indent=1))
    (folder / "agentcore-eval.yaml").write_text(f"dataset: suite.json\nagent-url: {url}\ntraces: none\n")


def main(counts: list[int]) -> None:
    server = Server(("127.0.0.1", 0), Agent)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    programs = dict(INTERFACES)
    if peer := os.environ.get("PEER_PYTHON"):
        programs["pydantic-evals"] = [peer, str(ROOT / "benchmarks/pydantic_evals_peer.py"), "suite.json", url], {}
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            write_project(folder := Path(name), count, url)
            # In turns, so that a change in the machine's load falls on all of them. The first round writes bytecode.
            rounds = [{name: timed(*program, folder) for name, program in programs.items()} for _ in range(1 + RUNS)]
        medians = {name: _median([timings[name] for timings in rounds[1:]]) for name in programs}
        for name, timing in medians.items():
            other = medians.get("pydantic-evals", timing)
            ratios = f"{other.seconds / timing.seconds:.2f} x, {other.cpu_seconds / timing.cpu_seconds:.2f} x by CPU"
            print(f"{count:>6} {name:<15}{timing}  {ratios if peer else ''}", flush=True)


def _median(timings: list[Timing]) -> Timing:
    seconds, cpu_seconds, megabytes, statuses = zip(*timings, strict=True)
    return Timing(median(seconds), median(cpu_seconds), median(megabytes), max(statuses))


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [15, 2000])
