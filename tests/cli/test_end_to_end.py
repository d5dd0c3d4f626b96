"""From a runtime ARN to a verdict on the pull request."""

import json

import pytest

from tests.fakes.cloud import CLIENT_SECRET, EVALUATE, INVOKE, MCP_ARN, SESSION, STOP, TAP_KEY, Script
from tests.fakes.github import HEAD
from tests.harness import BAD_INPUT, FAIL, GITHUB_TOKEN, INCONCLUSIVE, PASS


def test_a_healthy_agent_passes_and_everything_is_published(gate, cloud):
    outcome = gate.run(["tea?", "coffee?"], mcp_runtime_arn=MCP_ARN, **cloud.oauth_inputs)

    assert outcome.status == PASS
    assert outcome.outputs["verdict"] == "pass"
    assert outcome.outputs["report"] == "eval-results/report.json"
    assert json.loads(outcome.outputs["scores"])["Builtin.Correctness"] == 1
    (comment,) = cloud.github.posted
    assert comment.endswith(outcome.summary)
    assert "| ✅ `Builtin.Correctness` | 1.00 | 0.80 | scored 2 of 2 |" in comment
    assert HEAD[:7] in outcome.summary
    assert len(cloud.received(EVALUATE)) == 8
    sessions = {call.headers[SESSION] for call in cloud.received(INVOKE)}
    assert len(sessions) == 2
    assert {call.headers[SESSION] for call in cloud.received(STOP)} == sessions


def test_a_failing_run_still_publishes_and_shows_the_worst_scenario(gate, cloud):
    cloud.scripts["coffee?"] = Script("We sell shoes.", score=0)

    outcome = gate.run(["tea?", "coffee?"], evaluators="correctness")

    assert (outcome.status, outcome.outputs["verdict"], outcome.score("Correctness")) == (FAIL, "fail", 0.5)
    assert "| `coffee?` | `We sell shoes.` | `The judge gives 0.` |" in cloud.github.posted[0]


@pytest.mark.parametrize(
    ("script", "inputs", "status"),
    [
        (Script(), {}, PASS),
        (Script(score=0), {}, FAIL),
        (Script(), {"threshold": "80"}, BAD_INPUT),
        (Script(lost=True), {"trace_timeout": 0.3}, INCONCLUSIVE),
    ],
)
def test_the_entry_point_has_an_exit_status_for_each_outcome(gate, cloud, script, inputs, status):
    cloud.scripts["tea?"] = script

    process = gate.start(["tea?"], **inputs)
    log = process.communicate(timeout=60)[0]

    assert process.returncode == status
    assert "Traceback" not in log
    assert len(cloud.github.posted) == 1


def test_no_secret_is_shown_or_saved_even_if_the_agent_repeats_it(gate, cloud):
    token = cloud.token_for("someone")
    cloud.scripts["tea?"] = Script(f"{CLIENT_SECRET} {TAP_KEY} {GITHUB_TOKEN} {token} aws-secret-for-tests", score=0)

    outcome = gate.run(["tea?"], tap_key=TAP_KEY, **cloud.oauth_inputs)

    log = [line for line in outcome.log.splitlines() if not line.startswith("::add-mask::")]
    files = [path.read_text() for path in (gate.workspace / "eval-results").rglob("*.*")]
    shown = "\n".join([*log, *files, *cloud.github.posted])
    assert outcome.status == FAIL
    assert "[redacted]" in shown
    assert "-for-tests" not in shown
    assert token not in shown
    assert not any(TAP_KEY.encode() in call.raw for call in cloud.received(INVOKE))
