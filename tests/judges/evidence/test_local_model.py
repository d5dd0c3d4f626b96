"""The wire path against llama.cpp and a model far too small to judge. docs/admission.md says how to run this."""

import json
import os
import socket
import subprocess
import time

import pytest
import requests

from tests.harness import INCONCLUSIVE
from tests.judges.evidence.conftest import OBJECT, cli, pairs

pytestmark = pytest.mark.local_model


@pytest.fixture
def endpoint():
    model = os.environ.get("LOCAL_MODEL") or pytest.fail("Set LOCAL_MODEL to the file from make_local_model.py.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 2048 --parallel 1 --seed 1 --offline --log-disable"
    )
    server = subprocess.Popen(["llama-server", "--model", model, *options.split()])
    try:
        deadline = time.monotonic() + 120
        while not _is_up(f"http://127.0.0.1:{port}/health"):
            assert server.poll() is None and time.monotonic() < deadline, "llama-server did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def _is_up(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.RequestException:
        return False


def test_a_weak_model_is_refused_on_its_own_answers_and_cannot_gate(desk, endpoint, capsys):
    judge = {"model": "smollm2", "endpoint": endpoint, "max_output_tokens": 120, "concurrency": 1}
    desk.rubric(judge=judge, admission={"accuracy": 0.6, "repeats": 2})  # six flawless pairs would do
    desk.lines("rubric.samples.jsonl", pairs(6))

    result = cli("admit", "rubric.json")

    with capsys.disabled():
        print(result.output)
    record = json.loads((desk.folder / "rubric.admission.json").read_text())
    assert result.exit_code == 1
    assert "The judge used 0 tokens" not in result.output
    assert (record["admitted"], len(record["answers"])) == ([], 12)
    outcome = desk.run()
    assert outcome.status == INCONCLUSIVE
    assert "refused admission" in outcome.reasons


def test_a_question_past_the_servers_context_is_an_error(desk, endpoint):
    desk.rubric(judge={"model": "smollm2", "endpoint": endpoint}, assertions=[OBJECT | {"advisory": True}])
    desk.lesson("The bucket has one base. " * 1000)

    (judgement,) = desk.run().judgements("object")

    assert judgement["status"] == "error"
    assert "context" in judgement["reason"]
