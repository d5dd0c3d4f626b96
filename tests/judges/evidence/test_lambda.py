"""The evaluator's package gives the gate's own answers, and each version is registered once."""

import base64
import hashlib
import json
import platform
import subprocess
import sys
import zipfile

import pytest

from gate.clients.bundle import Clients
from gate.deploy.evaluator import evaluate
from gate.deploy.libraries import THIS_PYTHON, Platform, library_files
from gate.deploy.package import HANDLER, bundle_of
from gate.judges.evidence.rubric import load_rubric
from gate.model.errors import BadInput
from tests.fakes.server import Response, aws_error
from tests.fakes.spans import StrandsTurn, Use
from tests.harness import RECORDED, ROOT
from tests.judges.evidence.conftest import OBJECT, cli

EXAMPLE = ROOT / "examples/lesson-planner"
ROLE = "arn:aws:iam::111122223333:role/evaluator"
needs_local_builds = pytest.mark.skipif(
    sys.platform != "linux" or platform.machine() != "x86_64", reason="packaging would need an index"
)


def event_of(spans, level="SESSION", **more):
    return {"schemaVersion": "1.0", "evaluationLevel": level, "evaluationInput": {"sessionSpans": spans}} | more


def lesson_event(quality, name):
    reply = (EXAMPLE / f"artifacts/{quality}/{name}.json").read_text()
    return event_of(StrandsTurn("s", "Plan it.", reply).documents)


def answer_to(desk, event, *checks):
    return evaluate(event, bundle_of(load_rubric(desk.write("r.json", {"checks": checks})), (), Clients()))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    path = tmp_path_factory.mktemp("lambda") / "evaluator.zip"
    assert cli("lambda", "package", EXAMPLE / "rubrics/structure.yaml", "--output", path).exit_code == 0
    return path


@needs_local_builds
@pytest.mark.parametrize(("quality", "status"), [("good", 0), ("bad", 1)])
def test_the_package_alone_a_replay_and_the_gate_agree(desk, package, quality, status):
    event = desk.write("event.json", lesson_event(quality, "mixed-editions"))
    zipfile.ZipFile(package).extractall(desk.folder / "task")
    module, _, function = HANDLER.rpartition(".")
    script = f"import json, sys, {module} as m; print(json.dumps(m.{function}(json.load(open(sys.argv[1])), None)))"
    suite = {"rubrics": str(EXAMPLE / "rubrics/structure.yaml"), "scenarios": [{"session_id": "s"}]}
    suite["scenarios"][0]["artifacts"] = {"lesson": "reply"}
    traces = desk.write("traces.json", json.loads(event.read_text())["evaluationInput"]["sessionSpans"])

    alone = subprocess.run([sys.executable, "-SE", "-c", script, event], cwd=desk.folder / "task", capture_output=True)
    replayed = cli("lambda", "replay", package, event)
    gated = desk.run(suite, traces=traces, evaluators="none")

    assert json.loads(alone.stdout) == json.loads(replayed.stdout), alone.stderr
    assert replayed.exit_code == gated.status == status
    failures = [j for j in gated.report["scenarios"][0]["trials"][0]["judgements"] if j["status"] == "fail"]
    expected = "\n".join(f"{j['evaluator']}: {j['reason']}" for j in failures) or "7 of 7 checks hold."
    assert json.loads(replayed.stdout)["explanation"] == expected


@needs_local_builds
def test_the_package_holds_no_client_and_is_the_same_each_time(package, tmp_path):
    again = tmp_path / "again.zip"
    command = ["lambda", "package", EXAMPLE / "rubrics/structure.yaml", "--output", again]
    subprocess.run([sys.executable, "-c", "from gate.cli.main import main; main()", *command], check=True, cwd=ROOT)

    assert again.read_bytes() == package.read_bytes()
    assert not [name for name in zipfile.ZipFile(package).namelist() if name.startswith(("boto", "gate/aws"))]


def test_a_library_for_another_platform_is_asked_of_pip(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)

    with pytest.raises(BadInput, match=r"pip could not fetch orjson==.* for Python 3\.99 on arm64"):
        library_files(["orjson"], Platform(python="3.99", architecture="arm64"))


@pytest.mark.parametrize("layout", ["adot-split", "unsplit-events"])
def test_a_trace_is_checked_alone_and_a_session_whole(desk, layout):
    spans = json.loads((RECORDED / layout / "two-turns.json").read_text())
    turns = [span["traceId"] for span in spans if span.get("name", "").startswith("invoke_agent")]
    none_called = {"evaluationReferenceInputs": [{"expectedTrajectory": {"toolNames": ["no_such_tool"]}}]}

    def answer(*arguments, **more):
        return answer_to(desk, event_of(spans, *arguments, **more), {"max_seconds": 100})

    assert answer()["label"] == answer("TRACE", evaluationTarget={"traceIds": turns[:1]})["label"] == "PASS"
    assert answer(**none_called)["label"] == "FAIL"
    assert answer("TRACE", evaluationTarget={"traceIds": ["0" * 32]})["errorCode"] == "BadEvent"


def test_a_trace_target_leaves_the_other_turns_out(desk):
    first, second = StrandsTurn("s", "a", "one", [Use("search")]), StrandsTurn("s", "b", "two")
    events = [
        event_of(first.documents + second.documents, "TRACE", evaluationTarget={"traceIds": [turn.trace_id]})
        for turn in (first, second)
    ]

    assert [answer_to(desk, event, {"tool_called": "search"})["value"] for event in events] == [1, 0]


def test_what_cannot_be_measured_has_no_value(desk):
    whole = StrandsTurn("s", "a", "one", [Use()]).documents
    events = {
        "SessionIncomplete": event_of(whole[:3]),
        "SessionTooLarge": event_of(StrandsTurn("s", "a", "x" * 3_000_000).documents),
        "BadEvent": event_of(whole, "TOOL_CALL"),
        "CheckUndecided": event_of(whole),
    }
    desk.write("broken.py", "def check(subject):\n    return 1 / 0")

    answers = [answer_to(desk, event, {"python": "broken.py:check"}) for event in [*events.values(), {}, None]]

    assert [answer.get("errorCode") for answer in answers] == [*events, "BadEvent", "BadEvent"]
    assert not any("value" in answer for answer in answers)


def test_a_crash_fails_as_it_does_in_the_gate(desk):
    agent = json.loads((EXAMPLE / "traces/good.json").read_text()).popitem()[1][0] | {"status": {"code": "ERROR"}}
    del agent["attributes"]["output.value"]

    assert answer_to(desk, event_of([agent]), {"tool_not_called": "delete"})["label"] == "FAIL"


def test_a_forbidden_value_stays_out_of_the_explanation(desk):
    event = event_of(StrandsTurn("s", "a", "swordfish").documents)

    answer = answer_to(desk, event, {"not_contains": "swordfish"}, {"equals": "trout"})

    assert answer == {"label": "FAIL", "value": 0, "explanation": "not_contains: fail\nequals: fail"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"judge": "m", "assertions": [OBJECT]}, "gates on object"),
        ({"sources": {"kept": "s3://b/{{actor}}"}}, "differs by session"),
        ({"checks": {"refused": True}}, "Give the refused check a message"),
        ({"checks": {"present": ["/artifacts/a", "/artifacts/b"]}}, "only the reply's JSON"),
    ],
)
def test_a_rubric_that_the_function_could_apply_only_in_part_is_refused(desk, keys, said):
    result = cli("lambda", "package", desk.write("r.json", {"checks": {"contains": "a"}} | keys))

    assert result.exit_code == 2
    assert said in result.output


class Account:
    """Lambda and the evaluators' control plane, for one function."""

    def __init__(self, cloud):
        self.cloud, self.function, self.versions, self.busy = cloud, None, [], False
        functions = "/2015-03-31/functions"
        cloud.on(f"{functions}/?", self._create)
        cloud.on(f"{functions}/[^/]+/configuration", self._configuration)
        cloud.on(f"{functions}/[^/]+/code", lambda call: self._change({"Code": call.body}))
        cloud.on(f"{functions}/[^/]+/versions", self._publish)
        cloud.on("/evaluators", lambda call: {"evaluators": list(cloud.evaluators.values())})
        cloud.on("/evaluators/create", self._create_evaluator)

    def _create(self, call):
        self.function = {}
        return self._change(call.body)

    def _change(self, changes):
        if self.busy:
            return aws_error(409, "ResourceConflictException")
        self.function, self.busy = self.function | changes, True
        return {"State": "Pending"}

    def _configuration(self, call):
        if call.method == "PUT":
            return self._change(call.body)
        if not self.function:
            return aws_error(404, "ResourceNotFoundException")
        status, self.busy = "InProgress" if self.busy else "Successful", False
        return self.function | {"Code": None, "State": "Active", "LastUpdateStatus": status}

    def _publish(self, call):
        code = base64.b64decode(self.function["Code"]["ZipFile"])
        if self.busy or base64.b64decode(call.body["CodeSha256"]) != hashlib.sha256(code).digest():
            return aws_error(409, "ResourceConflictException")
        self.versions += [code] if self.versions[-1:] != [code] else []
        arn = f"arn:aws:lambda:eu-west-1:111122223333:function:{self.function['FunctionName']}:{len(self.versions)}"
        return Response({"Version": str(len(self.versions)), "FunctionArn": arn}, 201)

    def _create_evaluator(self, call):
        name = f"{call.body['evaluatorName']}-0123456789"
        self.cloud.evaluators[name] = call.body | {"evaluatorId": name, "status": "ACTIVE"}
        return Response({"evaluatorId": name, "status": "CREATING"}, 202)


def register(desk, content, *options):
    with zipfile.ZipFile(desk.folder / "small.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("platform.json"), json.dumps({"python": THIS_PYTHON, "architecture": "arm64"}))
        archive.writestr(zipfile.ZipInfo("evaluator.json"), content)
    return cli("lambda", "register", "small.zip", "--name", "lessons", *options)


def test_each_version_gets_an_evaluator_of_its_own_once(desk, cloud):
    account = Account(cloud)
    assert "Give --role" in register(desk, "one").output

    printed = [register(desk, content, "--role", ROLE).stdout for content in ("one", "one", "two")]

    assert printed == ["lessons_s1-0123456789>=1\n"] * 2 + ["lessons_s2-0123456789>=1\n"]
    arns = [e["evaluatorConfig"]["codeBased"]["lambdaConfig"]["lambdaArn"] for e in cloud.evaluators.values()]
    assert [arn.partition("function:")[2] for arn in arns] == ["agentcore-eval-lessons:1", "agentcore-eval-lessons:2"]
    assert (account.function["Handler"], account.function["Architectures"]) == (HANDLER, ["arm64"])
    assert desk.gate.run(["tea?"], evaluators=printed[0]).status == 0
    assert register(desk, "three", "--role", f"{ROLE}2").exit_code == 0
    assert account.function["Role"] == f"{ROLE}2"


def test_someone_elses_function_is_left_alone(desk, cloud):
    account = Account(cloud)
    account.function = {"FunctionName": "agentcore-eval-lessons", "Handler": "billing.main"}

    assert register(desk, "one", "--role", ROLE).exit_code == 2
    assert "Code" not in account.function


def test_what_is_no_package_is_bad_input(desk):
    assert "not a package" in cli("lambda", "replay", "rubric.json", "rubric.json").output
