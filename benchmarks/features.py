"""Each feature through each interface, with an agent and models that answer at once, so the time is the gate's own.

Usage: [FEATURES=a2a,stubs] [INTERFACES=command] python -m benchmarks.features [SCENARIOS...]
"""

import json
import os
import re
import secrets
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from benchmarks.timing import INTERFACES, ROOT, timed
from gate.deploy import tap
from tests.fakes.cloud import TAP_KEY, Cloud, Script
from tests.fakes.judges import COMPLETIONS, Judges
from tests.fakes.server import Call, Response, event_stream
from tests.fakes.spans import Use
from tests.stubs.conftest import Shop

WORDS = re.findall(r"\S+ ", "Thanks for waiting. Your order has shipped, and it arrives on Tuesday. " * 5)
RULES = "def has_shipped(subject):\n    assert 'shipped' in subject.reply and subject.tool_calls[0].name == 'refund'\n"


class Project(NamedTuple):
    """A config file's inputs, what each scenario holds besides its prompt, and the suite's own settings."""

    inputs: dict[str, str]
    scenario: dict[str, Any]
    settings: dict[str, Any] = {}


def through_the_tap(cloud: Cloud) -> dict[str, str]:
    cloud.scripts.default_factory = lambda: Script("".join(WORDS), [Use("refund", {"order": 7}), Use("search")])
    return {"agent-url": cloud.url}


def side_effects(cloud: Cloud, count: int, folder: Path) -> Project:
    expected = {"expected_effects": [{"tool": "refund", "arguments": {"order": 7}}], "not_contains": "voucher"}
    return Project(through_the_tap(cloud), expected, {"side_effects": ["refund"]})


def python_checks(cloud: Cloud, count: int, folder: Path) -> Project:
    (folder / "rules.py").write_text(RULES)
    return Project(through_the_tap(cloud), {"python": "rules.py:has_shipped"})


def local_judge(cloud: Cloud, count: int, folder: Path) -> Project:
    model = {"model": "judge", "model-endpoint": Judges(cloud).endpoint}
    return Project(through_the_tap(cloud) | model, {"contains": "shipped", "assertions": ["The agent is polite."]})


def simulated_users(cloud: Cloud, count: int, folder: Path) -> Project:
    said = json.dumps({"message": "Thank you. And the other one?", "done": True})
    cloud.on(COMPLETIONS, {"choices": [{"message": {"content": said}, "finish_reason": "stop"}]})
    model = {"model": "user", "model-endpoint": f"{cloud.url}/v1"}
    return Project(through_the_tap(cloud) | model, {"actor_profile": {"goal": "Get a refund."}, "contains": "shipped"})


def stubs(cloud: Cloud, count: int, folder: Path) -> Project:
    """An agent with the real tap."""
    os.environ[tap.KEY_VARIABLE] = TAP_KEY
    listener, shop = socket.create_server(("127.0.0.1", 0), backlog=512), Shop(trace.get_tracer("shop"))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(shop, lifespan="off", log_config=None, interface="asgi3"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    inputs = {"agent-url": f"http://127.0.0.1:{listener.getsockname()[1]}"}
    return Project(inputs, {"stubs": {"refund": {"result": "Paid back"}}, "contains": "Paid back"})


def a2a(cloud: Cloud, count: int, folder: Path) -> Project:
    def answer(call: Call) -> Response:
        task = {"taskId": secrets.token_hex(16), "contextId": "context"}
        artifacts = ({"artifactId": "answer", "parts": [{"kind": "text", "text": word}]} for word in WORDS)
        results = [task | {"kind": "artifact-update", "append": True, "artifact": piece} for piece in artifacts]
        results.append(task | {"kind": "status-update", "status": {"state": "completed"}, "final": True})
        events = ({"jsonrpc": "2.0", "id": call.body["id"], "result": result} for result in results)
        return event_stream(*events, chunk=1000)

    cloud.on("/", answer)
    return Project({"agent-url": cloud.url, "protocol": "a2a", "traces": "none"}, {"contains": "shipped"})


def agui(cloud: Cloud, count: int, folder: Path) -> Project:
    events = [{"type": "RUN_STARTED"}, {"type": "TEXT_MESSAGE_START", "messageId": "m", "role": "assistant"}]
    events += [{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": word} for word in WORDS]
    events += [{"type": "TEXT_MESSAGE_END", "messageId": "m"}, {"type": "RUN_FINISHED"}]
    cloud.on("/invocations", event_stream(*events, chunk=1000))
    return Project({"agent-url": cloud.url, "protocol": "agui", "traces": "none"}, {"contains": "shipped"})


def stored(framework: str, cloud: Cloud, count: int, folder: Path) -> Project:
    """Copies of a framework's recorded session, which has two turns and an approval."""
    text = (ROOT / "tests/recorded" / framework / "hook-interrupt.tap.json").read_text()
    trace_ids = {span["traceId"] for span in json.loads(text)}
    (folder / "traces").mkdir()
    for number in range(count):
        copy = text.replace('"recorded"', f'"session-{number}"')
        for trace_id in trace_ids:
            copy = copy.replace(trace_id, secrets.token_hex(16))
        (folder / f"traces/{number}.json").write_text(copy)
    return Project({"traces": "traces"}, {}, {"checks": [{"tool_not_called": "delete_account"}, {"max_seconds": 60}]})


FRAMEWORKS = ("strands", "langgraph-openinference", "openai-agents-adot", "google-adk", "pydantic-ai")
FEATURES: dict[str, Callable[[Cloud, int, Path], Project]] = {
    feature.__name__: feature
    for feature in (side_effects, python_checks, local_judge, simulated_users, stubs, a2a, agui)
}
FEATURES |= {framework: partial(stored, framework) for framework in FRAMEWORKS}


def write_project(folder: Path, project: Project, count: int) -> None:
    scenarios = [{"prompt": f"Please refund order {1000 + n} today."} | project.scenario for n in range(count)]
    suite = project.settings | ({"scenarios": scenarios} if project.scenario else {})
    (folder / "suite.json").write_text(json.dumps(suite))
    inputs = {"dataset": "suite.json", "evaluators": "none"} | project.inputs
    (folder / "agentcore-eval.yaml").write_text(json.dumps(inputs))


def measure(feature: str, count: int, interfaces: list[str]) -> None:
    cloud = Cloud()
    cloud.keeps_bodies = False
    with tempfile.TemporaryDirectory() as name:
        write_project(folder := Path(name), project := FEATURES[feature](cloud, count, folder), count)
        key = {} if "traces" in project.inputs else {tap.KEY_VARIABLE: TAP_KEY, "INPUT_TAP-KEY": TAP_KEY}
        for interface in interfaces:
            if interface == "pytest" and not project.scenario:
                continue  # its tests are the suite's scenarios
            command, environment = INTERFACES[interface]
            timing = timed(command, {**environment, **key}, folder)
            why = (folder / "log").read_text()[-300:] if timing.status else ""
            print(f"{count:>6} {feature:<25}{interface:<8}{timing} {why}", flush=True)
    cloud.close()


def main(counts: list[int]) -> None:
    trace.set_tracer_provider(TracerProvider())  # which has no exporter
    with tempfile.TemporaryDirectory() as name:
        imports = [timed([sys.executable, "-c", "import gate.deploy.evaluator"], {}, Path(name)) for _ in range(3)]
    print(f"Importing the Lambda evaluator: {min(imports)}")
    for feature in os.environ.get("FEATURES", ",".join(FEATURES)).split(","):
        for count in counts:
            measure(feature, count, os.environ.get("INTERFACES", ",".join(INTERFACES)).split(","))


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [50, 500])
