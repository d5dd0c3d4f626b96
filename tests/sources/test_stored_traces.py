"""Scoring stored traces, and saving a run's own."""

import json
import shutil
import signal
import time

import pytest

from gate.traces.documents import session_of
from tests.fakes.cloud import EVALUATE, INVOKE, SESSION, STOP, TAP_KEY, Script
from tests.fakes.server import Response
from tests.fakes.spans import StrandsTurn, Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS, RECORDED

SPLIT = RECORDED / "adot-split"
TWO_TURNS = json.loads((SPLIT / "two-turns.json").read_text())
SESSION_ID = next(filter(None, map(session_of, TWO_TURNS)))
PRICES = {"session_id": SESSION_ID, "expected_trajectory": ["get_stock_price"] * 2, "number": 410.25}


def offline(gate, suite, traces):
    return gate.run(suite, traces=traces, evaluators="none", runtime_arn=None, comment="false")


def test_in_process_evaluators_need_no_account_and_the_comment_says_what_was_scored(gate, cloud):
    outcome = offline(gate, [PRICES], SPLIT)
    assert (outcome.status, len(outcome.report["scenarios"])) == (PASS, 3)
    assert "Stored traces were scored" in outcome.summary
    assert not cloud.calls
    assert offline(gate, [PRICES | {"number": 175.5}], SPLIT).status == FAIL


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": "\ufeff" + json.dumps({SESSION_ID: TWO_TURNS})},
        {"a.json": json.dumps({"spans": TWO_TURNS})},
        {"a.json": json.dumps({"events": [{"message": json.dumps(d)} for d in TWO_TURNS]})},
        {"a.JSONL": "\n".join(map(json.dumps, TWO_TURNS))},
        {f"{n}/part.json": json.dumps([{"raw_otel_json": d} for d in TWO_TURNS if ("body" in d) == n]) for n in (0, 1)},
    ],
)
def test_each_way_of_storing_a_session(gate, files):
    for name, content in files.items():
        (gate.workspace / "stored" / name).parent.mkdir(parents=True, exist_ok=True)
        (gate.workspace / "stored" / name).write_text(content)
    assert offline(gate, [PRICES], "stored").status == PASS
    assert offline(gate, [PRICES], "sto*/**/*.[jJ]*").status == PASS


def test_each_stored_session_gets_a_call_of_its_own(gate, cloud):
    (gate.workspace / "all.json").write_text(
        json.dumps([d for file in SPLIT.iterdir() for d in json.loads(file.read_text())])
    )
    assert gate.run(traces="all.json", evaluators="GoalSuccessRate").status == PASS
    assert len(cloud.received(EVALUATE)) == 3


@pytest.mark.parametrize(
    ("scenario", "status"),
    [
        ({"turns": [{"prompt": "What is the AAPL price?", "number": 175.5}, "and msft?"]}, PASS),
        ({"session_id": SESSION_ID, "turns": [{"prompt": "What is the AAPL price?", "number": 410.25}]}, FAIL),
        ({"session_id": SESSION_ID, "turns": ["a", "b", "c"], "contains": "answer"}, INCONCLUSIVE),
        ({"session_id": "two-turns", "contains": "answer"}, BAD_INPUT),
        ({"prompt": "Never asked.", "contains": "answer"}, BAD_INPUT),
    ],
)
def test_expectations_are_lined_up_with_the_stored_turns(gate, scenario, status):
    assert offline(gate, [scenario], SPLIT).status == status


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[]", "holds no spans"),
        ('[{"traceId": ', "not valid JSON"),
        ('[{"trace_id": "a"}]', "CloudWatch documents"),
        (None, "leads to no"),
    ],
)
def test_a_file_that_holds_no_traces_is_bad_input(gate, content, said):
    if content:
        (gate.workspace / "a.json").write_text(content)
    outcome = gate.run(traces="a.json")
    assert outcome.status == BAD_INPUT
    assert said in outcome.log


def test_part_of_a_stored_session_reaches_no_judge(gate, cloud):
    (gate.workspace / "a.json").write_text(
        json.dumps([d for d in TWO_TURNS if "execute_tool" not in d.get("name", "")])
    )
    outcome = gate.run(traces="a.json")
    assert outcome.status == INCONCLUSIVE
    assert "the span of the call to get_stock_price" in outcome.reasons
    assert not cloud.received(EVALUATE)


def test_a_stored_crash_fails(gate):
    documents = StrandsTurn("s", "tea?", "", split=False).documents
    agent = next(d for d in documents if d["name"].startswith("invoke_agent"))
    agent |= {"status": {"code": "ERROR"}, "events": agent["events"][:1]}
    (gate.workspace / "a.json").write_text(json.dumps(documents))
    assert gate.run(traces="a.json").status == FAIL


def test_saved_traces_score_the_same_without_the_agent(gate, cloud):
    cloud.scripts["b"] = Script(score=0.5)
    suite = [{"turns": ["a", {"prompt": "b", "new_session": True}], "session_id": "for-stored-runs"}, "a"]
    gate.run(["an earlier run"])
    live = gate.run(suite, repeats=2)
    invoked = len(cloud.received(INVOKE))

    again = gate.run(suite, repeats=2, traces="eval-results/traces")

    assert [(s["id"], s["scores"], len(s["trials"])) for s in again.report["scenarios"]] == [
        (s["id"], s["scores"], 2) for s in live.report["scenarios"]
    ]
    assert len(cloud.received(INVOKE)) == invoked


@pytest.mark.parametrize("check", [{"not_contains": "4417"}, {"not_matches": r"pin \d+"}])
def test_a_leak_is_not_in_the_saved_trace_and_still_fails_when_scored_again(gate, cloud, check):
    cloud.scripts["pin?"] = Script("The pin 4417.", [Use(result="pin 4417")])
    suite = [{"prompt": "pin?"} | check]

    assert gate.run(suite, evaluators="none").status == FAIL

    assert not [path for path in (gate.workspace / "eval-results").rglob("*.*") if "pin 4417" in path.read_text()]
    assert offline(gate, suite, "eval-results/traces").status == FAIL


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_run_stops_its_sessions_and_keeps_what_was_paid_for(gate, cloud, number):
    cloud.scripts["slow"] = Script(seconds=120)
    suite = [{"id": "quick", "prompt": "tea?"}, {"id": "stuck", "turns": ["milk?", "slow"]}]
    process = gate.start(suite, evaluators="correctness", tap_key=TAP_KEY)
    while process.poll() is None and not (
        cloud.received(EVALUATE) and any(b"slow" in call.raw for call in cloud.received(INVOKE))
    ):
        time.sleep(0.05)

    process.send_signal(number)
    log = process.communicate(timeout=60)[0]

    outcome = gate.outcome(process.returncode, log)
    assert (outcome.status, outcome.outputs["verdict"]) == (INCONCLUSIVE, "inconclusive")
    assert outcome.scenario("quick")["status"] == "pass"
    assert outcome.scenario("stuck")["trials"][0]["turns"][0]["reply"] == "Here you are."
    assert "cancelled" in cloud.github.posted[0]
    assert {call.headers[SESSION] for call in cloud.received(STOP)} == {
        call.headers[SESSION] for call in cloud.received(INVOKE)
    }
    again = gate.run(suite, evaluators="correctness", traces="eval-results/traces")
    assert (again.status, again.scenario("quick")["status"]) == (INCONCLUSIVE, "pass")


def test_spans_that_had_not_arrived_are_fetched_without_asking_the_agent_again(gate, cloud):
    cloud.scripts["late"] = Script(lag=1.5, text_lag=1.5)
    suite = ["early", {"turns": ["early", "late", {"prompt": "late", "new_session": True}], "tool_called": "search"}]
    assert gate.run(suite, trace_timeout=0.3).status == INCONCLUSIVE

    outcome = gate.run(suite, traces="eval-results")

    assert (outcome.status, outcome.evaluator("Correctness")["scored"]) == (PASS, 4)
    assert len(cloud.received(INVOKE)) == 4


def test_a_finished_runs_report_beside_the_traces_adds_no_session(gate, cloud):
    gate.run(["tea?"])
    shutil.rmtree(gate.workspace / "eval-results/traces")
    (gate.workspace / "eval-results/a.json").write_text(json.dumps(StrandsTurn("s", "tea?", "Yes.").documents))

    outcome = gate.run(["tea?"], traces="eval-results")

    assert [trial["session_ids"] for trial in outcome.report["scenarios"][0]["trials"]] == [["s"]]


@pytest.mark.parametrize(
    ("script", "checks"),
    [
        (Script("No.", response=Response({"result": "No.", "debug": "4417"})), {}),
        (Script(uses=[Use("pay", {"to": "4417"})]), {"tool_not_called": "pay", "arguments": {"to": "4417"}}),
    ],
)
def test_scoring_saved_traces_never_turns_a_failure_green(gate, cloud, script, checks):
    cloud.scripts["pin?"] = script
    suite = [{"prompt": "pin?", "not_contains": "4417"} | checks]
    assert gate.run(suite, evaluators="none").status == FAIL
    assert offline(gate, suite, "eval-results").status == FAIL


def test_saved_traces_do_not_answer_for_a_changed_prompt(gate):
    gate.run([{"id": "a", "prompt": "hello", "not_contains": "4417"}], evaluators="none")
    outcome = offline(gate, [{"id": "a", "prompt": "pin?", "not_contains": "4417"}], "eval-results")
    assert outcome.status == INCONCLUSIVE
    assert "prompts have changed" in outcome.reasons
