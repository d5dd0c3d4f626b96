import json
import signal
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.engine.traffic import window as windows
from gate.engine.traffic.records import ResultRecord
from gate.model.errors import BadInput
from tests.archive.making import on_branch
from tests.fakes.cloud import EVALUATE, GROUP, INVOKE
from tests.fakes.server import aws_error
from tests.fakes.traffic import JOB, START, Past
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

CANARY, STABLE = "canary-0123456789", "stable-0123456789"


def test_a_window_is_split_into_jobs_that_are_all_read_and_deleted(gate, cloud, traffic, monkeypatch):
    monkeypatch.setattr(windows, "MOST_ROWS", 400)
    for number, session in enumerate(traffic.add(1001)):
        traffic.sessions[session].ended -= number * 60
    traffic.add(2, "too-old", ended=time.time() - 2 * 86400)
    traffic.add(3, "still-going", ended=time.time() - 20)
    traffic.sessions["session-00007"].score = 0

    outcome = gate.run(traffic="24h", evaluators="correctness")

    assert (outcome.status, outcome.evaluator("Correctness")["scored"]) == (PASS, 1001)
    assert outcome.score("Correctness") == pytest.approx(1000 / 1001)
    assert (len(traffic.requests), traffic.jobs) == (3, {})
    assert "3 more were active in the last five minutes" in outcome.summary
    assert not cloud.received(INVOKE) + cloud.received(EVALUATE)


def test_ground_truth_goes_with_its_session(gate, cloud, traffic):
    del cloud.logs.groups["aws/spans"]
    first, second = traffic.add(2, turns=2)
    turns = ["hello", {"prompt": "x" * 5000, "expected": "two"}]
    suite = [
        {"id": "a", "session_id": first, "turns": turns, "assertions": ["Is polite"], "expected_trajectory": ["s"]}
    ]

    outcome = gate.run(suite, traffic=second)

    assert outcome.status == PASS
    assert [s["id"] for s in outcome.report["scenarios"]] == ["a", second]
    assert {r["dataSourceConfig"]["cloudWatchLogs"]["logGroupNames"][0] for r in traffic.requests} == {GROUP}
    (truth,) = traffic.requests[0]["evaluationMetadata"]["sessionMetadata"]
    assert (truth["sessionId"], truth["groundTruth"]["inline"]["assertions"]) == (first, [{"text": "Is polite"}])
    assert [turn.get("expectedResponse") for turn in truth["groundTruth"]["inline"]["turns"]] == [None, {"text": "two"}]


def test_a_trajectory_is_a_hard_gate_here_too(gate, traffic):
    (session,) = traffic.add(1, score=0)
    outcome = gate.run([{"session_id": session, "expected_trajectory": "search"}], traffic="dataset", threshold=0)
    assert outcome.status == FAIL
    assert "TrajectoryInOrderMatch failed" in outcome.reasons


def test_an_expected_response_that_may_be_misplaced_is_an_error(gate, traffic):
    (session,) = traffic.add(1, turns=3)
    assert gate.run([{"session_id": session, "expected": "two"}], traffic="dataset").status == INCONCLUSIVE


@pytest.mark.parametrize("past", [Past(error="LogEventMissingException"), Past(silent=True)], ids=["logged", "silent"])
@pytest.mark.parametrize("evaluator", ["Correctness", "ToolSelectionAccuracy"])
def test_completed_can_hide_failures(gate, traffic, past, evaluator):
    ids = traffic.add(3)
    traffic.sessions[ids[0]] = past
    gate.event["repository"]["private"] = False

    outcome = gate.run(traffic=", ".join(ids), evaluators=evaluator)

    assert outcome.status == INCONCLUSIVE
    assert "scored 2 of 3" in outcome.summary
    assert "tea for two" not in outcome.summary + outcome.log


def test_a_session_without_tool_calls_is_not_applicable(gate, traffic):
    outcome = gate.run(traffic="\n".join(traffic.add(2) + traffic.add(1, "no-tools", tools=0)))
    assert (outcome.status, outcome.evaluator("ToolSelectionAccuracy")["due"]) == (PASS, 2)


@pytest.mark.parametrize(
    ("fault", "status"),
    [({"late_reads": 2}, PASS), ({"lost_records": 1}, INCONCLUSIVE), ({"status": "STOPPED"}, INCONCLUSIVE)],
)
def test_every_result_that_the_job_counts_is_awaited(gate, traffic, fault, status):
    vars(traffic).update(fault)
    outcome = gate.run(traffic=",".join(traffic.add(9, turns=2)), evaluators="correctness", trace_timeout=1)
    assert (outcome.status, traffic.jobs) == (status, {})


def test_more_than_ten_evaluators_and_custom_scales(gate, cloud, traffic):
    names = [f"tone{n}-0123456789" for n in range(11)]
    for name in names:
        scale = {"numerical": [{"value": n, "label": str(n)} for n in (1, 5)]}
        cloud.add_evaluator(name, {"llmAsAJudge": {"ratingScale": scale}})
    outcome = gate.run(traffic=traffic.add(1, score=4)[0], evaluators=",".join(names))
    assert [outcome.score(name) for name in names] == [0.75] * 11


def test_a_cancelled_run_stops_and_deletes_its_job(gate, cloud, traffic):
    traffic.polls_to_finish = 10**6
    process = gate.start(traffic=traffic.add(1)[0])
    while not cloud.received(JOB) and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)
    assert (process.returncode, len(traffic.requests), traffic.jobs) == (INCONCLUSIVE, 1, {})


def test_missing_permissions_are_named(gate, cloud, traffic):
    cloud.on(JOB, lambda call, _: aws_error(403, "AccessDeniedException") if call.method == "DELETE" else None)
    undeleted = gate.run(traffic=traffic.add(1)[0])
    cloud.on(START, aws_error(403, "AccessDeniedException"))
    denied = gate.run(traffic=traffic.add(1)[0])

    assert (undeleted.status, denied.status) == (PASS, INCONCLUSIVE)
    assert f"{next(iter(traffic.jobs))} could not be deleted" in undeleted.log
    assert "Allow bedrock-agentcore:StartBatchEvaluation" in denied.reasons


@pytest.mark.parametrize(
    ("suite", "inputs", "said"),
    [
        ([{"session_id": "session-00000", "contains": "tea"}], {"traffic": "dataset"}, "cannot carry out checks"),
        ({"checks": [{"not_contains": "x"}]}, {"traffic": "1h"}, "cannot carry out checks"),
        (["tea?"], {"traffic": "1h"}, "Give a session_id"),
        (None, {"traffic": "24"}, "is not a session id"),
        (None, {"traffic": "yesterday"}, "is not a session id"),
        (None, {"traffic": "2026-05-01"}, "is not a session id"),
        (None, {"traffic": "dataset"}, "is not a session id"),
        (None, {"traffic": "2026-05-02..2026-05-01"}, "end after it starts"),
        (None, {"traffic": "1h", "repeats": 2}, "cannot repeat"),
        (None, {"traffic": "1h", "token_budget": 9}, "token-budget"),
        (None, {"traffic": "1h", "qualifier": "CANARY"}, "no log group"),
        (["tea?"], {"online": f"{CANARY} 1h"}, "dataset would have no effect"),
        (None, {"online": CANARY}, "a window"),
        (None, {"online": "1h"}, "a config's id"),
        (None, {"online": f"{STABLE} 1h"}, "no online evaluation"),
        (
            {"pass_rate": 0.5, "scenarios": [{"session_id": "booking-1", "expected_trajectory": ["book"]}]},
            {"traffic": "24h"},
            "pass_rate would gate nothing",
        ),
        (None, {"online": f"{CANARY} 1h", "evaluators": "helpfulness"}, "does not run Builtin.Helpfulness"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_job(gate, traffic, suite, inputs, said):
    traffic.watch(CANARY, "shop.CANARY", traffic.add(1))
    outcome = gate.run(suite, **inputs)
    assert (outcome.status, traffic.requests) == (BAD_INPUT, [])
    assert said in outcome.log


def test_one_days_traffic_is_compared_with_anothers(gate, traffic):
    on_branch(gate)
    inputs = {"archive": "archive", "baseline": "archive", "threshold": 0, "evaluators": "correctness"}
    gate.run(traffic=",".join(traffic.add(20, "monday")), **inputs)
    outcome = gate.run(traffic=",".join(traffic.add(10, "tuesday") + traffic.add(10, "broken", score=0)), **inputs)
    assert (outcome.status, outcome.report["comparison"]["exam_changes"]) == (FAIL, [])


def test_online_results_are_gated_on_within_the_window(gate, traffic):
    sessions = (
        traffic.add(3) + traffic.add(1, "bad", score=0) + traffic.add(5, "old", score=0, ended=time.time() - 3700)
    )
    events = traffic.watch(CANARY, "shop.CANARY", sessions)
    events += [events[0], events[0] | {"message": "a plain line"}]
    (gate.workspace / "cdk.json").write_text(json.dumps({"Stage": {"OnlineConfigId": CANARY}}))

    outcome = gate.run(online="1h", cdk_outputs="cdk.json")

    assert (outcome.status, outcome.score("Correctness"), outcome.evaluator("GoalSuccessRate")["due"]) == (
        FAIL,
        0.75,
        4,
    )
    assert "samples 10% of shop.CANARY" in outcome.summary


@pytest.mark.parametrize(("broken", "stable", "status"), [(7, 200, FAIL), (1, 200, PASS), (0, 0, INCONCLUSIVE)])
def test_a_canary_is_set_beside_the_stable_endpoint(gate, traffic, broken, stable, status):
    traffic.watch(STABLE, "shop.DEFAULT", traffic.add(stable))
    traffic.watch(CANARY, "shop.CANARY", traffic.add(40, "canary") + traffic.add(broken, "broken", score=0))
    outcome = gate.run(online=f"{CANARY} vs {STABLE} 2 hours")
    assert outcome.status == status
    assert "### Against `shop.DEFAULT`" in outcome.summary


@pytest.mark.parametrize(
    ("count", "past", "config"), [(0, {}, {}), (3, {"error": "Odd"}, {}), (3, {}, {"executionStatus": "DISABLED"})]
)
def test_an_online_evaluation_that_measured_too_little_is_no_pass(gate, traffic, count, past, config):
    traffic.watch(CANARY, "shop.CANARY", traffic.add(count, **past), **config)
    assert gate.run(online=f"{CANARY} 1h").status == INCONCLUSIVE


@pytest.mark.parametrize(("age", "score", "status"), [(5, 1, PASS), (5, 0, FAIL), (900, 1, INCONCLUSIVE)])
def test_only_a_session_that_is_still_being_judged_may_lack_a_result(gate, traffic, age, score, status):
    sessions = traffic.add(1) + traffic.add(1, "half-judged", score=score, ended=time.time() - age)
    traffic.watch(CANARY, "shop.CANARY", sessions).pop()
    assert gate.run(online=f"{CANARY} 1h").status == status


anything = st.recursive(st.none() | st.integers(0, 9) | st.text(max_size=5), lambda inner: st.lists(inner, max_size=2))
keys = st.sampled_from(["session.id", "error.type", "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"])


@given(st.dictionaries(keys, anything))
def test_no_record_breaks_the_reader(attributes):
    record = ResultRecord.read({"message": json.dumps({"name": "gen_ai.evaluation.result", "attributes": attributes})})
    assert record is None or record.failed == bool(attributes.get("error.type"))


@given(st.text("0123456789.-:Thmd Z+", max_size=30))
def test_a_window_is_sound_or_refused(text):
    try:
        window = windows.window_in(text, "traffic")
    except BadInput:
        return
    assert window is None or window.start < window.end


@pytest.mark.parametrize(
    ("complaint", "status"),
    [
        ("Query's end date and time is either before the log groups creation time or exceeds its retention", PASS),
        ("unexpected symbol found", INCONCLUSIVE),
    ],
)
def test_a_window_from_before_a_group_was_made_has_no_rows(gate, cloud, traffic, complaint, status):
    def refuse_the_shared_group(call):
        is_the_listing = call.body["logGroupName"] == "aws/spans" and "stats " in call.body["queryString"]
        return aws_error(400, "MalformedQueryException", complaint) if is_the_listing else None

    traffic.add(2)
    cloud.on("StartQuery", refuse_the_shared_group)
    assert gate.run(traffic="24h").status == status


@pytest.mark.parametrize(("wanted", "days_back"), [("24h", 2), ("session-00000", 90)])
def test_a_job_is_told_how_far_back_to_look(gate, traffic, wanted, days_back):
    traffic.add(1)

    assert gate.run(traffic=wanted).status == PASS

    times = traffic.requests[0]["dataSourceConfig"]["cloudWatchLogs"]["filterConfig"]["timeRange"]
    start, end = (datetime.fromisoformat(times[key]).timestamp() for key in ("startTime", "endTime"))
    assert (start, end) == pytest.approx((time.time() - days_back * 86400, time.time()), abs=60)
