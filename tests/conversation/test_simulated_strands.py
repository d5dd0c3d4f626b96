"""A dataset in AWS's format for simulated users, against a real Strands agent."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

import gate
from gate.deploy import tap
from tests.conversation.simulated import DONE, says
from tests.harness import ROOT

KEY = "a-key-for-tests"
ROWS = [
    {
        "scenario_id": f"table-of-{number}",
        "scenario_description": "A pupil works through a times table.",
        "input": f"What is {number} * 2?",
        "actor_profile": {
            "traits": {"patience": "low", "age": 9},
            "context": "Has homework to finish.",
            "goal": "Double each result until it is above 50",
        },
        "max_turns": 6,
        "assertions": ["Agent works each sum out"],
    }
    for number in (7, 13)
]


def keeps_doubling(asked):
    result = int(asked.replies[-1].split()[-1].rstrip("."))
    return DONE if result > 50 else says(f"And {result} * 2?")


@pytest.fixture(params=["blocking", "streaming"])
def agent_url(request, folder):
    shutil.copy(tap.__file__, folder / "agentcore_eval_tap.py")
    paths = [ROOT / "tests/conformance/guard", folder, ROOT / "examples/assistant"]
    environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")} | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "REFUSED_HOSTS_FILE": str(folder / "refused"),
        tap.KEY_VARIABLE: KEY,
    }
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        command = [sys.executable, ROOT / "tests/assistant/tapped_agent.py", "none", request.param, str(descriptor)]
        process = subprocess.Popen(command, env=environment, pass_fds=[descriptor])
    with process:
        yield url
        process.kill()
    assert not (folder / "refused").exists()


def test_each_message_follows_from_the_real_agents_last_reply(folder, model, agent_url):
    (folder / "pupils.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    model.rule = keeps_doubling
    inputs = {"dataset": "pupils.jsonl", "evaluators": "GoalSuccessRate"}

    report = gate.evaluate(agent_url=agent_url, tap_key=KEY, **inputs, **model.inputs)

    played = [scenario.trials[0].turns for scenario in report.scenarios]
    assert [[turn.prompt for turn in turns] for turns in played] == [
        ["What is 7 * 2?", "And 14 * 2?", "And 28 * 2?"],
        ["What is 13 * 2?", "And 26 * 2?"],
    ]
    assert all([call.name for call in turn.tool_calls] == ["calculator"] for turns in played for turn in turns)
    assert report.verdict == gate.evaluate(traces="eval-results", output_dir="again", **inputs).verdict == "pass"
