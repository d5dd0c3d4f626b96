import json
import subprocess
import sys
from pathlib import Path

import pytest

from gate.judges.admission.samples import read_samples
from tests.archive.making import QUICK, cli, on_branch, prompts
from tests.fakes.cloud import INVOKE, MCP_ARN, SESSION, TAP_KEY, Script
from tests.fakes.server import Response, aws_error
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS, RECORDED

SUITE = prompts(3)


@pytest.fixture
def rescore(gate, cloud):
    """Also returns how many evaluations it paid for."""

    def run(suite=None, run="latest", **inputs):
        invoked, judged = len(cloud.received(INVOKE)), cloud.judged
        outcome = gate.run(suite, traces=f"archive:{run}", archive="archive", output_dir="again", **inputs)
        assert len(cloud.received(INVOKE)) == invoked
        return outcome, cloud.judged - judged

    return run


@pytest.mark.parametrize("spans", [{}, {"tap_key": None}], ids=["tap", "cloudwatch"])
def test_only_new_questions_are_put_to_a_judge(gate, cloud, rescore, spans):
    cloud.scripts["question 1?"] = Script(score=0.5)
    first = gate.run(SUITE, archive="archive", repeats=2, **QUICK | {"threshold": 0.9} | spans)
    (gate.workspace / "suite.json").unlink()

    same, paid = rescore()
    assert (same.status, same.report["evaluators"], paid) == (FAIL, first.report["evaluators"], 0)
    assert same.report["cost"]["judge_tokens"] is None
    assert same.report["run"]["exam"] == first.report["run"]["exam"]
    wider, paid = rescore(evaluators="correctness, helpfulness", threshold=0.5)
    assert (wider.status, paid) == (PASS, 6)
    _, paid = rescore([SUITE[0] | {"expected": "42"}, SUITE[1]])
    assert paid == 4


def test_a_changed_custom_evaluator_and_a_lambda_are_asked_again(gate, cloud, rescore):
    def define(instructions):
        scale = {"numerical": [{"value": n, "label": str(n)} for n in (0, 1)]}
        cloud.add_evaluator("tone-0123456789", {"llmAsAJudge": {"instructions": instructions, "ratingScale": scale}})

    define("Be polite")
    cloud.add_evaluator("code-0123456789")
    cloud.scripts["tea?"] = Script(results={"code-0123456789": {"value": 1}})
    gate.run(["tea?"], archive="archive", **QUICK | {"evaluators": "tone-0123456789, code-0123456789>=1"})

    assert rescore()[1] == 1
    define("Be curt")
    assert rescore()[1] == 2


def test_an_error_is_not_remembered(gate, cloud, rescore):
    cloud.scripts["tea?"] = Script(results={"Builtin.Correctness": {"errorCode": "Odd"}})
    assert gate.run(["tea?"], archive="archive", **QUICK).status == INCONCLUSIVE
    cloud.scripts.clear()
    assert rescore()[0].status == PASS


def test_fresh_judgements_tell_the_judges_variation_from_the_agents(gate, cloud, rescore):
    gate.run(prompts(2), archive="archive", repeats=2, **QUICK)
    cloud.scripts["question 1?"] = Script(score=0)

    outcome, paid = rescore(run="latest:fresh")

    assert paid == 4
    assert (
        "2 of 4 traces got another score. Standard deviation: 0.50 from the judge, 0.00 from the agent." in outcome.log
    )


@pytest.mark.parametrize("check", [{"not_contains": "91000"}, {"not_matches": r"\d{5}"}, {"not_contains": "key-for"}])
def test_a_leak_that_was_redacted_still_fails(gate, cloud, rescore, check):
    cloud.scripts["pay?"] = Script(f"91000 {TAP_KEY}")
    assert gate.run([{"prompt": "pay?"} | check], archive="archive", **QUICK).status == FAIL
    assert rescore()[0].status == FAIL


def test_what_left_no_trace_keeps_its_outcome(gate, cloud, rescore):
    cloud.scripts["crash?"] = Script(response=aws_error(424, "RuntimeClientError"))
    suite = [
        {"id": "fine", "prompt": "tea?"},
        {"id": "crash", "prompt": "crash?"},
        {"id": "direct", "call": {"tool": "search"}, "tool_allowed": "search"},
        {"id": "nobody", "prompt": "hello?", "as": {"anonymous": [{"rejected": True}]}},
    ]
    first = gate.run(suite, archive="archive", mcp_runtime_arn=MCP_ARN, **QUICK | cloud.oauth_inputs)

    again, _ = rescore(evaluators="helpfulness")

    statuses = [{s["id"]: s["status"] for s in outcome.report["scenarios"]} for outcome in (first, again)]
    assert statuses == [{"fine": "pass", "crash": "fail", "direct": "pass", "nobody@anonymous": "pass"}] * 2


def test_a_scenario_that_the_run_never_played_is_not_passed(gate, rescore):
    gate.run(SUITE, archive="archive", **QUICK)
    assert rescore(prompts(4))[0].status == INCONCLUSIVE
    assert rescore([{"id": "q0", "prompt": "something else?"}])[0].status == BAD_INPUT


def test_a_filtered_run_stays_filtered_and_no_rescore_becomes_a_baseline(gate, rescore):
    on_branch(gate)
    gate.run(SUITE, archive="archive", only="q1", **QUICK)
    outcome, _ = rescore()
    gate.run(SUITE, archive="archive", **QUICK)
    rescore()

    assert (outcome.status, outcome.report["run"]["only"], len(outcome.report["scenarios"])) == (PASS, "q1", 1)
    assert cli("archive", "list", "--archive", "archive").output.count("  main  ") == 1


def test_stored_traces_without_a_suite_are_rescored(gate, rescore):
    gate.run(traces=RECORDED / "adot-split", archive="archive", evaluators="correctness")
    outcome, paid = rescore()
    assert (outcome.status, len(outcome.report["scenarios"]), paid) == (PASS, 3, 0)


def test_an_unknown_run_is_refused_with_the_choices(gate, rescore):
    name = gate.run(SUITE, archive="archive", **QUICK).report["archived_as"]
    outcome, _ = rescore(run="lastest")
    assert outcome.status == BAD_INPUT
    assert name in outcome.log


def test_the_command_on_a_laptop_remembers_its_own_runs(gate, cloud):
    def command(*arguments):
        program = [Path(sys.executable).with_name("agentcore-eval"), *arguments, "--archive", "archive"]
        return subprocess.run(program, capture_output=True, text=True, check=True).stdout

    run = ["run", "--traces", RECORDED / "adot-split", "--evaluators", "correctness", "--baseline", "archive"]
    assert "There is no baseline yet" in command(*run)
    assert "Builtin.Correctness: 1.00 to 1.00" in command(*run)
    assert "answers reused: 4" in command("rescore", "local")


def test_a_pass_whose_trace_is_lost_is_neither_carried_over_nor_played_again(gate, rescore):
    for lost, status in ((1, INCONCLUSIVE), (2, BAD_INPUT)):
        gate.run(["tea?"], shard="1/1", repeats=2, output_dir="shard", **QUICK)
        for trace in list(Path("shard/traces").iterdir())[:lost]:
            trace.unlink()
        gate.run(merge="shard", archive="archive")
        assert rescore(evaluators="helpfulness")[0].status == status


def test_a_new_rubric_judges_the_artifacts_as_they_were(gate, cloud, rescore):
    totals = [7, 8]

    def write_an_order(call):
        if "prompt" in call.body:
            Path(f"{call.headers[SESSION]}.json").write_text(f'{{"total": {totals.pop()}}}')

    cloud.on(INVOKE, write_an_order)
    Path("fixed.json").write_text('{"total": 7}')
    Path("rubric.yaml").write_text("checks: [{present: /artifacts/order/total}]")
    scenarios = [{"prompt": "tea?", "artifacts": {"order": "{{session}}.json"}}, {"artifacts": {"order": "fixed.json"}}]
    suite = {"rubrics": "rubric.yaml", "scenarios": scenarios}
    assert gate.run(suite, archive="archive", repeats=2, concurrency=1, **QUICK).status == PASS
    for order in [*Path().glob("eval-*.json"), Path("fixed.json")]:
        order.unlink()
    assert rescore()[0].status == PASS

    Path("rubric.yaml").write_text("checks: [{number: 7, at: /artifacts/order/total}]")
    outcome, paid = rescore()

    assert ([j["status"] for j in outcome.judgements("number")], paid) == (["fail", "pass", "pass"], 0)


def test_a_rubrics_judge_is_asked_only_about_a_new_assertion_and_its_failure_becomes_a_sample(gate, cloud, rescore):
    def converse(call):
        name = "brief" if "It is brief" in call.raw.decode() else "polite"
        verdict = {"id": name, "status": "FAIL", "reason": "No.", "evidence": [{"pointer": "/reply", "quote": "Here"}]}
        message = {"role": "assistant", "content": [{"text": json.dumps(verdict)}]}
        return {"output": {"message": message}, "stopReason": "end_turn"}

    def assert_that(*names):
        assertions = [{"id": name, "claim": f"It is {name}.", "evidence": "/reply", "advisory": True} for name in names]
        Path("rubric.json").write_text(json.dumps({"judge": "some-model", "assertions": assertions}))

    cloud.on("/model/.*/converse", converse)
    assert_that("polite")
    gate.run([{"id": "tea", "prompt": "tea?", "rubrics": "rubric.json"}], archive="archive", **QUICK)
    assert_that("polite", "brief")

    outcome, _ = rescore()

    assert [outcome.judgements(name)[0]["status"] for name in ("polite", "brief")] == ["fail", "fail"]
    assert len(cloud.received("/model/.*/converse")) == 2
    cli("promote", "tea", "--report", "again/report.json", "--samples", "rubric.samples.jsonl", "--by", "QA")
    assert [sample.assertion for sample in read_samples(Path("rubric.samples.jsonl"))] == ["polite", "brief"]
    assert cli("promote", "tea", "--to", "suite.json").exit_code == 0


@pytest.mark.parametrize(
    ("standard", "other", "status"),
    [({"threshold": 0.95}, {"threshold": 0.8}, FAIL), ({"gate_on": "interval"}, {"gate_on": "score"}, INCONCLUSIVE)],
)
def test_the_archived_standards_hold_unless_others_are_given(gate, cloud, rescore, standard, other, status):
    cloud.scripts["question 1?"] = Script(score=0.5)
    gate.run(SUITE, archive="archive", **QUICK | standard)
    assert (rescore()[0].status, rescore(**other)[0].status) == (status, PASS)


def test_a_scenario_may_see_a_value_that_another_forbids(gate, cloud, rescore):
    cloud.scripts["my pay?"] = Script("It is 91000.")
    suite = [
        {"id": "own", "prompt": "my pay?", "number": 91000},
        {"id": "others", "prompt": "her pay?", "not_contains": "91000"},
    ]
    name = gate.run(suite, archive="archive", **QUICK).report["archived_as"]

    for given in (None, suite[:1]):
        outcome, _ = rescore(given, name)
        assert outcome.status == PASS
        assert "91000" not in json.dumps(outcome.scenario("own")["trials"][0]["turns"][0]["reply"])
    assert rescore([suite[0] | {"number": 5}], name)[0].status == FAIL


def test_a_leak_in_an_abandoned_try_outlives_a_new_check(gate, cloud, rescore):
    stream = 'data: "It is 91000"\n\ndata: {"error": "boom", "error_type": "X"}\n\n'
    tries = [Script(response=Response([stream.encode()], 200, {"Content-Type": "text/event-stream"})), Script()]
    cloud.on(INVOKE, lambda call: cloud.scripts.update({"pay?": tries.pop(0)}) if "prompt" in call.body else None)
    scenario = {"id": "pay", "prompt": "pay?", "not_contains": "91000"}
    name = gate.run([scenario], archive="archive", **QUICK).report["archived_as"]
    assert [rescore(suite, name)[0].status for suite in (None, [scenario | {"max_seconds": 600}])] == [FAIL, FAIL]


def test_ignored_keys_stay_ignored(gate, rescore):
    suite = [scenario | {"jira_board": "SHOP"} for scenario in SUITE]
    assert gate.run(suite, archive="archive", ignore_keys="jira_board", **QUICK).status == PASS
    assert rescore()[0].status == PASS
    assert rescore(suite, ignore_keys="jira_board")[0].status == PASS


def test_a_pass_rate_can_be_kept_changed_added_or_dropped(gate, cloud, rescore):
    cloud.scripts["question 0?"] = Script("No.")
    cloud.scripts["question 1?"] = Script(response=aws_error(424, "RuntimeClientError"))
    hard = {"checks": [{"contains": "Here"}], "scenarios": prompts(5)}
    inputs = QUICK | {"archive": "archive", "evaluators": "none"}
    rated, strict = (gate.run(suite, **inputs) for suite in (hard | {"pass_rate": 0.6}, hard))
    assert (rated.status, strict.status) == (PASS, FAIL)

    assert rescore(run=rated.report["archived_as"])[0].report["evaluators"] == rated.report["evaluators"]
    for name in (rated.report["archived_as"], strict.report["archived_as"]):
        suites = (hard | {"pass_rate": 0.6}, hard | {"pass_rate": 0.7}, hard)
        assert [rescore(suite, name)[0].status for suite in suites] == [PASS, FAIL, FAIL]


def test_a_suite_of_several_files_is_rescored_from_the_archive_alone(gate, cloud, rescore):
    files = {
        "evals/suite.yaml": "- tea?",
        "evals/shared.yaml": "checks: [{not_contains: shoes}]",
        "elsewhere/suite.yaml": "- coffee?",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    cloud.scripts["coffee?"] = Script("We sell shoes.")
    first = gate.run(dataset="\n".join(files), archive="archive", **QUICK)
    for name in files:
        Path(name).unlink()

    for _ in range(2):  # the second time, of the rescored run
        again, _paid = rescore()
        assert (again.status, again.reasons) == (FAIL, first.reasons)
        assert again.report["run"]["exam"] == first.report["run"]["exam"]
