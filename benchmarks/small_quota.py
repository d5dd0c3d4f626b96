"""Agents whose model has a small quota, with the default concurrency and with `concurrency: 25`. In real time.

Usage: python -m benchmarks.small_quota [SCENARIOS]
"""

import json
import random
import sys
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.timing import ACTION, as_inputs, timed
from tests.fakes.server import Call, Response, Server

TURN = (3, 9)  # seconds, so 25 conversations at once make 250 turns a minute
NAMED = Response({"error": "ThrottlingException: Too many requests"})
UNNAMED = Response("Internal Server Error", 500)


class Model:
    """An agent's model. It serves so many turns at once and in any minute, and refuses or queues the others."""

    def __init__(self, refusal: Response | None, at_once: int = 1000, a_minute: int = 10**6) -> None:
        self._refusal, self._places = refusal, threading.Semaphore(at_once)
        self._starts: deque[float] = deque(maxlen=a_minute)
        self._lock = threading.Lock()
        self.refused = 0

    def answer(self, call: Call) -> Response:
        if not self._within_the_minutes_quota() or not self._places.acquire(blocking=not self._refusal):
            self.refused += 1
            return self._refusal
        time.sleep(random.Random(call.body["prompt"]).uniform(*TURN))
        self._places.release()
        return Response("Here you are.")

    def _within_the_minutes_quota(self) -> bool:
        with self._lock:
            if len(self._starts) == self._starts.maxlen and self._starts[0] > time.monotonic() - 60:
                return False
            self._starts.append(time.monotonic())
            return True


MODELS: dict[str, Callable[[], Model]] = {
    "no quota": partial(Model, None),
    "20 at once, queues": partial(Model, None, at_once=20),
    "20 at once, throttles": partial(Model, NAMED, at_once=20),
    "40 at once, throttles": partial(Model, NAMED, at_once=40),
    "40 at once, crashes": partial(Model, UNNAMED, at_once=40),
    "200 a minute, throttles": partial(Model, NAMED, a_minute=200),
    "300 a minute, throttles": partial(Model, NAMED, a_minute=300),
    "300 a minute, crashes": partial(Model, UNNAMED, a_minute=300),
}


def measure(server: Server, count: int, name: str, concurrency: str) -> str:
    model, path = MODELS[name](), f"/{uuid.uuid4()}/invocations"
    server.on(path, model.answer)
    inputs = {"agent-url": server.url + path, "dataset": "suite.json", "traces": "none", "concurrency": concurrency}
    with tempfile.TemporaryDirectory() as folder:
        suite = [{"prompt": f"Question {number}", "contains": "here"} for number in range(count)]
        Path(folder, "suite.json").write_text(json.dumps(suite))
        timing = timed(ACTION, as_inputs(inputs), Path(folder))
    return f"{name:<25}{concurrency or 'default':<8}{timing}  {model.refused} turns refused"


def main(count: int = 400) -> None:
    server, lanes = Server(), list(product(MODELS, ("25", "")))
    with ThreadPoolExecutor(len(lanes)) as pool:
        print(*pool.map(lambda lane: measure(server, count, *lane), lanes), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
