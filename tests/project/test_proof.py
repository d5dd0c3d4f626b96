"""The workflow that tests the unverified assumptions, against fakes that bear each one out or not."""

import importlib
import json
import re
import sys
import time
from datetime import datetime

import pytest

from tests.doctor.workflows import read
from tests.fakes import traffic
from tests.fakes.cloud import (
    AGENT_ARN,
    CLIENT_SECRET,
    COMMAND,
    EVALUATE,
    INVOKE,
    MCP,
    MCP_ARN,
    SESSION,
    TAP_KEY,
    Script,
)
from tests.fakes.server import Response, aws_error
from tests.harness import ROOT

sys.path.append(str(ROOT / ".github/scripts"))
proof = importlib.import_module("proof.main")
HELD, DID_NOT_HOLD, NOT_TESTED = "held", "did not hold", "not tested"
PROMPT = "What is 17 * 23?"
NARROWED_KEY = "ASIANARROWEDFORTESTS"
CREDENTIALS = f"""<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>{NARROWED_KEY}</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


class Evaluations:
    """Batch jobs that read their ground truth, and evaluators that can be made and deleted."""

    def __init__(self, cloud):
        self.matches_by, self.dimension_attribute = "position", "gen_ai.evaluation.dimension.name"
        self.batch, self._cloud, self.evaluators = traffic.Traffic(cloud), cloud, set()
        cloud.on(traffic.START, self._start)
        cloud.on("/evaluators/(.*)", self._evaluator)

    def _evaluator(self, call, name):
        if name == "create":
            self.evaluators.add(name := f"{call.body['evaluatorName']}-0123456789")
        if call.method == "DELETE":
            self.evaluators.remove(name)
        return {"evaluatorId": name, "status": "ACTIVE"}

    def _start(self, call):
        started = self.batch._start(call)
        (evaluator,) = (each["evaluatorId"] for each in call.body["evaluators"])
        results = self._of_dimensions(call.body) if evaluator in self.evaluators else self._of_turns(call.body)
        self.batch.jobs[started.content["batchEvaluationId"]]["log"] = [
            json.dumps({"name": "gen_ai.evaluation.result", "spanId": str(number), "attributes": attributes})
            for number, attributes in enumerate(results)
        ]
        return started

    def _of_dimensions(self, request):
        (session,) = request["dataSourceConfig"]["cloudWatchLogs"]["filterConfig"]["sessionIds"]
        for name in ("brevity", "courtesy"):
            yield {"session.id": session, "gen_ai.evaluation.score.value": 1, self.dimension_attribute: name}

    def _of_turns(self, request):
        if "evaluationMetadata" not in request:
            (session,) = request["dataSourceConfig"]["cloudWatchLogs"]["filterConfig"]["sessionIds"]
            yield {"session.id": session, "gen_ai.evaluation.score.value": 1}
        for truth in request.get("evaluationMetadata", {}).get("sessionMetadata", ()):
            played = self._cloud.turns[truth["sessionId"]]
            for turn, expected in zip(played, truth["groundTruth"]["inline"]["turns"], strict=True):
                fits = {"position": turn.prompt == expected["input"]["prompt"], "text": True}.get(self.matches_by, 0)
                yield {"session.id": truth["sessionId"], "gen_ai.evaluation.score.value": int(fits)}


@pytest.fixture
def evaluations(cloud):
    return Evaluations(cloud)


@pytest.fixture
def stage(cloud, evaluations, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    cloud.secrets["gate"] = json.dumps(cloud.oauth_inputs | {"scope": "assistant/clock", "tap_key": TAP_KEY})
    cloud.on("/identity", {"value": "token-of-the-workflow"})
    cloud.on("/", Response(CREDENTIALS.encode()))
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{cloud.url}/identity?api-version=2")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "request-token")
    monkeypatch.setenv("ROLE_ARN", "arn:aws:iam::111122223333:role/ci")
    outputs = {"assistant-proof": {"RuntimeArn": AGENT_ARN, "McpRuntimeArn": MCP_ARN, "SecretId": "gate"}}
    (file := tmp_path / "stack.json").write_text(json.dumps(outputs))
    return proof.Stage(file, proof.Timing(ingestion=0.2, mcp_idle=0, batch=5, pause=0.01))


@pytest.fixture
def outcome(stage):
    return lambda name: proof.attempt(proof.ASSUMPTIONS[name], stage).outcome


def test_the_page_lists_and_explains_exactly_the_assumptions_that_are_tested():
    pages = (ROOT / "docs/unverified.md").read_text() + (ROOT / ".github/scripts/proof/README.md").read_text()
    listed = re.findall(r"^\| `([\w-]+)` \|", pages, re.M)
    assert listed == [*proof.ASSUMPTIONS, *proof.OUT_OF_REACH, *proof.ASSUMPTIONS]


def test_the_workflow_is_started_by_hand_and_always_destroys_its_stage():
    workflow = read(ROOT / ".github/workflows/proof.yml")
    assert workflow["on"] == "workflow_dispatch"
    assert (workflow["jobs"]["destroy"]["needs"], workflow["jobs"]["destroy"]["if"]) == ("prove", "always()")
    assert re.findall(r"(deploy|destroy) -c stage=(\w+)", str(workflow)) == [("deploy", "proof"), ("destroy", "proof")]


def test_services_that_behave_as_assumed_bear_everything_out(stage, cloud, evaluations, tmp_path, capfd):
    (suite := tmp_path / "suite.json").write_text('["tea?"]')

    findings = proof.prove(stage, suite, tmp_path)
    proof.publish(findings, tmp_path)

    others = {name: each for name, each in findings.items() if each.outcome != HELD}
    assert others.keys() == {"starting-424", *proof.OUT_OF_REACH}
    assert (len(findings) - len(others), proof.exit_status(findings)) == (len(proof.ASSUMPTIONS) + 1, 0)
    assert (evaluations.evaluators, evaluations.batch.jobs) == (set(), {})
    summary = (tmp_path / "assumptions.md").read_text()
    assert "| starting-424 | not tested |" in summary
    assert not re.search(f"{CLIENT_SECRET}|{TAP_KEY}", summary + "".join(capfd.readouterr()))


def test_scenarios_with_stubs_are_left_out_of_the_run_through_cloudwatch(stage, cloud, tmp_path):
    stubbed = {"prompt": "pay?", "stubs": {"pay_invoice": {"result": "Paid"}}}
    (suite := tmp_path / "suite.json").write_text(json.dumps([{"id": "tea", "prompt": "tea?"}, stubbed]))
    assert proof.run_gate(stage, suite, "cloudwatch", tmp_path).outcome == HELD
    assert cloud.prompts == ["tea?"]


def test_a_gate_that_fails_or_cannot_start_is_not_reported_as_held(stage, cloud, tmp_path):
    cloud.scripts["tea?"] = Script(score=0)
    (suite := tmp_path / "suite.json").write_text('["tea?"]')
    assert proof.run_gate(stage, suite, "tap", tmp_path).outcome == DID_NOT_HOLD
    assert proof.run_gate(stage, tmp_path / "missing.json", "tap", tmp_path).outcome == NOT_TESTED


@pytest.mark.parametrize("name", proof.ASSUMPTIONS)
def test_nothing_is_decided_about_a_stage_that_turns_every_request_away(cloud, outcome, name):
    cloud.on(f"{INVOKE}|{MCP}", aws_error(403, "AccessDeniedException"))
    assert outcome(name) == NOT_TESTED


@pytest.mark.parametrize(
    ("message", "times", "expected"),
    [
        ("An error occurred when starting the runtime.", 3, HELD),
        ("Please hold the line.", 3, DID_NOT_HOLD),
        ("An error occurred when starting the runtime.", 999, NOT_TESTED),
    ],
)
def test_the_wording_of_a_424(cloud, outcome, message, times, expected):
    cloud.first(times, INVOKE, aws_error(424, "RuntimeClientError", message))
    assert outcome("starting-424") == expected


def test_a_trace_id_that_is_replaced(cloud, outcome):
    cloud.keeps_trace_ids = False
    assert outcome("trace-id") == DID_NOT_HOLD


def test_a_tap_request_that_reaches_another_microvm(cloud, outcome):
    cloud.on(INVOKE, lambda call: {"spans": []} if "agentcore_eval_tap" in call.body else None)
    assert (outcome("tap-session"), outcome("trace-id")) == (DID_NOT_HOLD, NOT_TESTED)


def test_spans_that_are_lost_or_frozen_until_the_next_request(cloud, outcome):
    cloud.scripts[PROMPT] = Script(lost=True)
    assert (outcome("idle-spans"), outcome("batch-turns")) == (NOT_TESTED, NOT_TESTED)

    def thaw(call):
        for turn in cloud.turns.get(call.headers[SESSION], ()):
            for document in turn.documents:
                cloud.logs.put("aws/spans", document, ingested=time.time())

    cloud.on(INVOKE, thaw)
    assert outcome("idle-spans") == DID_NOT_HOLD


@pytest.mark.parametrize(
    ("method", "message", "expected"),
    [
        ("initialize", "Runtime health check failed or timed out", DID_NOT_HOLD),
        ("ping", "Runtime health check failed or timed out", DID_NOT_HOLD),
        ("initialize", "Received error (401) from runtime", NOT_TESTED),
    ],
)
def test_an_mcp_server_that_is_cut_off(cloud, outcome, method, message, expected):
    error = {"jsonrpc": "2.0", "id": 1, "error": {"code": -32010, "message": message}}
    cloud.on(MCP, lambda call: error if call.body["method"] == method else None)
    assert outcome("mcp-probe") == expected


@pytest.mark.parametrize(("denied", "expected"), [(NARROWED_KEY, DID_NOT_HOLD), ("Credential=", NOT_TESTED)])
def test_an_evaluator_that_the_regional_arn_does_not_grant(cloud, outcome, denied, expected):
    refusal = aws_error(403, "AccessDeniedException")
    cloud.on(EVALUATE, lambda call, _: refusal if denied in call.headers["Authorization"] else None)

    assert outcome("evaluator-arn") == expected

    for call in cloud.received("/"):
        (statement,) = json.loads(call.form["Policy"])["Statement"]
        assert statement["Resource"] == "arn:aws:bedrock-agentcore:eu-west-1:111122223333:evaluator/Builtin.*"


@pytest.mark.parametrize(("matches_by", "expected"), [("text", DID_NOT_HOLD), ("nothing", NOT_TESTED)])
def test_a_batch_job_that_does_not_match_turns_by_position(evaluations, outcome, matches_by, expected):
    evaluations.matches_by = matches_by
    assert outcome("batch-turns") == expected


def test_a_batch_job_that_refuses_a_long_time_range(cloud, outcome):
    def refuse(call):
        start = call.body["dataSourceConfig"]["cloudWatchLogs"]["filterConfig"]["timeRange"]["startTime"]
        is_long = datetime.fromisoformat(start).timestamp() < time.time() - 86_400
        return aws_error(400, "ValidationException") if is_long else None

    cloud.on(traffic.START, refuse)
    assert outcome("batch-time-range") == DID_NOT_HOLD


@pytest.mark.parametrize(("status", "expected"), [(403, DID_NOT_HOLD), (503, NOT_TESTED)])
def test_a_command_that_is_refused(cloud, outcome, status, expected):
    cloud.on(COMMAND, aws_error(status, "Refused"))
    assert outcome("command-token") == expected


def test_a_dimension_under_another_name(evaluations, outcome):
    evaluations.dimension_attribute = "gen_ai.evaluation.aspect"
    assert outcome("dimension-attribute") == DID_NOT_HOLD


def test_the_evaluator_is_deleted_when_its_job_cannot_start(cloud, evaluations, outcome):
    cloud.on(traffic.START, aws_error(403, "AccessDeniedException"))
    assert (outcome("dimension-attribute"), evaluations.evaluators) == (NOT_TESTED, set())


@pytest.mark.parametrize(("found", "status"), [(HELD, 0), (DID_NOT_HOLD, 1), (NOT_TESTED, 3)])
def test_the_job_is_green_only_if_everything_held(found, status):
    assert proof.exit_status({"trace-id": proof.Finding(proof.Outcome(found), "")}) == status
