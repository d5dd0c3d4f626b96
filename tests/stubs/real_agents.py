"""Real agents on loopback, with a model that makes the calls which the prompt lists and then repeats their results."""

import json
import re
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import gate
from gate.deploy import tap
from tests.conformance import live
from tests.conformance.cases import Step
from tests.conformance.model import chat_completions, converse
from tests.conformance.model.script import Call
from tests.conformance.server import serving

AGENTS = Path(__file__).with_name("agents")


def asking(*rounds):
    """The prompt for these calls, each `(tool, arguments)`. The calls of a list are made at once."""
    rounds = [each if isinstance(each, list) else [each] for each in rounds]
    return f"Please run job-{json.dumps(rounds).encode().hex()}."


def _next_reply(conversation, _tools):
    shown = json.dumps(conversation)
    job = re.search(r"job-([0-9a-f]+)", shown)[1]
    for number, calls in enumerate(json.loads(bytes.fromhex(job))):
        if (label := f"call_round{number}_") not in shown:
            return Step(), [Call(label + secrets.token_hex(4), name, json.dumps(given)) for name, given in calls]
    messages = conversation[-1] if isinstance(conversation[-1], list) else conversation  # Bedrock has its system apart
    results = [m.get("content") for m in messages if m.get("role") == "tool" or "toolResult" in json.dumps(m)]
    return Step(f"I was told: {json.dumps(results)}"), []


@dataclass
class RealAgent:
    url: str
    home: Path
    protocol: str = "http"

    def evaluate(self, scenarios, **inputs):
        Path("suite.json").write_text(json.dumps({"scenarios": scenarios}))
        (self.home / "real-calls").write_text("")
        inputs |= {"protocol": self.protocol}
        return gate.evaluate(
            dataset="suite.json", evaluators="none", agent_url=self.url, tap_key=live.TAP_KEY, **inputs
        )

    @property
    def real_calls(self):
        """The tools that really ran during the last run."""
        return (self.home / "real-calls").read_text().split()


@contextmanager
def running(home, python, program, *arguments, api="bedrock"):
    """Run a program of agents/, which is given its port last. Raises if it tried to reach any other host."""
    module, port = converse if api == "bedrock" else chat_completions, live._free_port()
    shutil.copy(tap.__file__, home / "agentcore_eval_tap.py")
    with ExitStack() as stack:
        stack.enter_context(patch.object(module, "next_reply", _next_reply))
        model_url = stack.enter_context(serving(module.answer))
        variables = live.OFFLINE | live._NO_TELEMETRY
        variables |= {
            "HOME": str(home),
            "PYTHONPATH": f"{live.OFFLINE['PYTHONPATH']}:{home}:{live.HERE / 'agents'}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "REFUSED_HOSTS_FILE": str(home / "refused"),
            "REAL_CALLS_FILE": str(home / "real-calls"),
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "AGENTCORE_EVAL_TAP_KEY": live.TAP_KEY,
            "MODEL_API": api,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model_url,
            "OPENAI_API_KEY": "model-key-for-tests",
            "OPENAI_BASE_URL": f"{model_url}/v1",
        }
        log = stack.enter_context((home / f"{port}.log").open("w"))
        command = [python, AGENTS / program, *arguments, str(port)]
        process = stack.enter_context(
            subprocess.Popen(command, cwd=home, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        )
        stack.callback(process.kill)
        live._wait_for(process, port, Path(log.name))
        yield RealAgent(f"http://127.0.0.1:{port}", home)
    assert not (home / "refused").exists(), (home / "refused").read_text()


def calls_in(report):
    """Each scenario's tool calls."""
    return {
        scenario.id: [call for trial in scenario.trials for turn in trial.turns for call in turn.tool_calls]
        for scenario in report.scenarios
    }


FIND = ("find_order", {"order_id": "1182", "country": "NL"})
TRACK = ("track_parcel", {"code": "PX77"})


def assert_no_stub_crosses(agent):
    """25 stubbed sessions and 5 others at once. A delay keeps each open while the others' tools are called."""
    scenarios = [
        {
            "id": f"stubbed-{n}",
            "prompt": asking([FIND, TRACK], FIND),
            "stubs": {"find_order": {"result": f"order-{n}-", "delay": 1}, "track_parcel": {"result": f"parcel-{n}-"}},
            "contains": [f"order-{n}-", f"parcel-{n}-"],
        }
        for n in range(25)
    ]
    scenarios += [{"id": f"real-{n}", "prompt": asking(FIND), "tool_called": "find_order"} for n in range(5)]
    report = agent.evaluate(scenarios, concurrency=30)
    assert (report.verdict, report.reasons) == ("pass", ())
    calls = calls_in(report)
    for n in range(25):
        seen = sorted(
            (call.stubbed, re.findall(r"(?:order|parcel)-(\d+)-", call.result)) for call in calls[f"stubbed-{n}"]
        )
        assert seen == [(True, [str(n)])] * 3
    assert [call.stubbed for n in range(5) for call in calls[f"real-{n}"]] == [False] * 5
    assert agent.real_calls == ["find_order"] * 5
