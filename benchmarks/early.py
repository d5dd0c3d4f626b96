"""A run through CloudWatch with one failing reply: how soon the comment says so, and what stop-early spares.

Usage: python -m benchmarks.early
"""

import json
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.race import INGESTION, TURN
from benchmarks.timing import ACTION, as_inputs, timed
from tests.fakes.cloud import AGENT_ARN, INVOKE, Cloud, Script
from tests.fakes.github import HEAD, NUMBER, REPOSITORY
from tests.fakes.server import Call, Response

SCENARIOS, FAILING = 200, "question-30"
EVENT = {"pull_request": {"number": NUMBER, "head": {"sha": HEAD}, "base": {"ref": "main"}}}


def measure(stop_early: bool) -> str:
    cloud, draw, times = Cloud(), random.Random(1), dict[str, float]()
    prompts = [f"question-{number}" for number in range(SCENARIOS)]
    for prompt in prompts:
        reply = "I do not know." if prompt == FAILING else "It has shipped."
        script = Script(reply, seconds=draw.uniform(*TURN), lag=draw.uniform(*INGESTION))
        script.response, cloud.scripts[prompt] = Response({"result": reply}), script

    def answer(call: Call) -> Response:
        response = cloud.invoke(call)
        times[call.body["prompt"]] = time.monotonic()
        return response

    def note_comment(call: Call) -> None:
        if FAILING in call.body.get("body", ""):
            times.setdefault("comment", time.monotonic())

    cloud.on(INVOKE, answer)
    cloud.on("/github/repos/.*", note_comment)
    inputs = {"runtime-arn": AGENT_ARN, "dataset": "suite.json", "evaluators": "none", "stop-early": stop_early}
    job = {"EVENT_NAME": "pull_request", "EVENT_PATH": "event", "API_URL": cloud.github.api, "REPOSITORY": REPOSITORY}
    environment = as_inputs(inputs | {"github-token": "token-for-benchmarks"}) | cloud.environment
    with tempfile.TemporaryDirectory() as folder:
        suite = [{"id": prompt, "prompt": prompt, "contains": "shipped"} for prompt in prompts]
        Path(folder, "suite.json").write_text(json.dumps(suite))
        Path(folder, "event").write_text(json.dumps(EVENT))
        timing = timed(ACTION, environment | {f"GITHUB_{name}": value for name, value in job.items()}, Path(folder))
    cloud.close()
    return (
        f"stop-early {stop_early!s:<6}{timing}  {len(cloud.prompts)} of {SCENARIOS} played, "
        f"{len(cloud.github.posted)} comment, {times['comment'] - times[FAILING]:.2f} s from the reply to the comment"
    )


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        print(*pool.map(measure, (False, True)), sep="\n")
