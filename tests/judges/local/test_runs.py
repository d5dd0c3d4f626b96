"""The local judge in whole runs."""

import json

import pytest

import gate as library
from gate.judges.evidence.question import TOOL_CALLS_UNKNOWN
from gate.report.plain import plain_lines
from tests.fakes.cloud import TAP_KEY, Script
from tests.fakes.server import Response
from tests.fakes.spans import Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS
from tests.in_process import Agent, Answer, evaluate, judgements
from tests.judges.local.conftest import by_the_labels

DAY = {"id": "day", "prompt": "When?", "expected": "Monday", "assertions": ["The agent names a day."]}
LOCAL = ("expected", "assertions")


def saying(reply, **more):
    return Agent(lambda prompt, nth: Answer(reply, **more))


def statuses(report):
    return [(j.status, j.advisory) for name in LOCAL for j in judgements(report, name)]


@pytest.mark.parametrize("model", ["openai", "bedrock"], indirect=True)
def test_answers_show_at_once_and_gate_only_after_admission(model, folder):
    before = evaluate([DAY], saying("On Friday."), **model.inputs)
    shown = ["\n".join(plain_lines(before))]
    shown += [(folder / "eval-results" / name).read_text() for name in ("comment.md", "report.html")]
    model.write_record(folder)

    assert (before.verdict, statuses(before)) == ("inconclusive", [("fail", True)] * 2)
    assert "agentcore-eval admit" in before.reasons[0]
    assert all("That is the wrong day." in text for text in shown)
    assert evaluate([DAY], saying("On Friday."), **model.inputs).verdict == "fail"
    assert evaluate([DAY], saying("On Monday."), **model.inputs).verdict == "pass"


def test_advisory_passes_are_no_pass_and_advisory_failures_no_failure(model):
    assert evaluate([DAY], saying("On Monday."), **model.inputs).verdict == "inconclusive"
    report = evaluate([DAY | {"contains": "On"}], saying("On Friday."), **model.inputs)

    assert report.verdict == "pass"
    assert [note for note in report.notes if "expected" in note] == [n for n in report.notes if "advisory" in n] != []


def test_each_turn_is_held_to_its_own_expectation_and_each_repeat_is_asked(model, folder):
    model.write_record(folder)
    turns = [{"prompt": "Friday?", "expected": "No."}, {"prompt": "And?"}, {"prompt": "Monday?", "expected": "Yes."}]

    report = evaluate([{"turns": turns}], Agent(lambda prompt, nth: prompt), repeats=2, **model.inputs)

    assert [(j.turn, j.status) for j in judgements(report, "expected")] == [(1, "fail"), (3, "pass")] * 2
    assert judgements(report, "expected")[0].evidence[0].pointer == "/turns/0/reply"
    assert len(model.judges.asked) == 4


def test_a_pass_with_an_invented_quote_is_an_error(model, folder):
    model.write_record(folder)
    model.judges.rule = lambda asked: asked.verdict(quote="On Monday.")

    assert statuses(evaluate([DAY], saying("No idea."), **model.inputs)) == [("error", False)] * 2


@pytest.mark.parametrize(("inputs", "cause"), [({"model": "other"}, "is stale"), ({}, "model is not set")])
def test_a_record_for_another_model_or_none_is_inconclusive(model, folder, inputs, cause):
    model.write_record(folder)

    report = evaluate([DAY | {"contains": "On"}], saying("On Monday."), **inputs)

    assert (report.verdict, cause in report.reasons[0], model.judges.asked) == ("inconclusive", True, [])


def test_no_judge_sees_part_of_a_session_or_spends_past_the_budget(model, folder):
    model.write_record(folder)

    lost = evaluate([DAY], saying("On Monday.", loses_spans=True), **model.inputs)
    spent = evaluate([DAY], saying("On Monday."), token_budget=1, **model.inputs)

    assert (lost.verdict, spent.verdict, model.judges.asked) == ("inconclusive", "inconclusive", [])


def test_a_denied_model_only_marks_an_advisory_run(model, folder):
    model.judges.rule = lambda asked: Response("", 401)
    suite = [DAY | {"contains": "On"}]

    advisory = evaluate(suite, saying("On Monday."), **model.inputs)
    model.write_record(folder)

    assert (advisory.verdict, "model-key" in "".join(plain_lines(advisory))) == ("pass", True)
    assert evaluate(suite, saying("On Monday."), **model.inputs).verdict == "inconclusive"


def test_an_admitted_judge_counts_in_the_pass_rate_and_an_advisory_one_does_not(model, folder):
    scenarios = [{"id": f"s{n}", "prompt": day, "expected": "Monday"} for n, day in enumerate(["Friday", *"abc"])]

    def verdict(rate, scenarios=scenarios):
        return evaluate({"pass_rate": rate, "scenarios": scenarios}, Agent(lambda p, n: p), **model.inputs).verdict

    assert verdict(0.75) == "inconclusive"
    model.write_record(folder)
    assert (verdict(0.75), verdict(0.8)) == ("pass", "fail")
    assert verdict(0.75, [scenarios[0] | {"critical": True}, *scenarios[1:]]) == "fail"


def test_a_rescore_reuses_answers_and_cannot_lose_the_gate(model, folder):
    record = model.write_record(folder)
    evaluate([DAY | {"contains": "On"}], saying("On Friday."), archive="archive", **model.inputs)
    model.judges.asked.clear()

    again = library.evaluate(traces="archive:latest", archive="archive", **model.inputs)
    record.unlink()
    without = library.evaluate(traces="archive:latest", archive="archive")

    assert (again.verdict, model.judges.asked) == ("fail", [])
    assert (without.verdict, "Set model" in without.reasons[0]) == ("inconclusive", True)


def test_a_baseline_names_a_gate_that_went_with_its_record(model, folder):
    record, suite = model.write_record(folder), [DAY | {"contains": "On"}]
    evaluate(suite, saying("On Monday."), output_dir="before", **model.inputs)
    record.unlink()

    report = evaluate(suite, saying("On Friday."), baseline="before/report.json", **model.inputs)

    assert "local judge of expected" in " ".join(report.comparison.exam_changes)


@pytest.mark.parametrize("tap", [{"tap_key": TAP_KEY}, {"traces": "none"}, {}])
def test_a_laptop_needs_no_aws_account(model, folder, cloud, monkeypatch, tap):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)
    model.write_record(folder)
    cloud.scripts["When?"] = Script("On Monday.", [Use()])
    (folder / "suite.json").write_text(json.dumps([DAY]))

    report = library.evaluate(dataset="suite.json", agent_url=cloud.url, **tap, **model.inputs)

    (asked,) = (asked for asked in model.judges.asked if asked.rules["id"] == "assertions")
    assert (report.verdict, report.evaluators) == ("pass", ())
    assert ("/tool_calls" in asked.text) == ("tap_key" in tap) == (TOOL_CALLS_UNKNOWN not in asked.rules["notes"])


@pytest.mark.parametrize("is_in_the_job", [False, True])
def test_a_workflow_keeps_its_default_evaluators_and_pays_once_for_ground_truth(model, gate, cloud, is_in_the_job):
    agent = {"agent_url": cloud.url, "runtime_arn": None} if is_in_the_job else {}

    outcome = gate.run([DAY], tap_key=TAP_KEY, **agent, **model.inputs)

    assert (outcome.status, len(outcome.report["evaluators"]), model.judges.asked) == (PASS, 4, [])


def test_named_evaluators_run_beside_an_admitted_judge(model, gate, cloud, folder):
    model.write_record(folder)
    cloud.scripts["When?"] = Script("On Friday.")

    outcome = gate.run([DAY], tap_key=TAP_KEY, evaluators="correctness", **model.inputs)

    assert (outcome.status, outcome.score("Correctness")) == (FAIL, 1)


def test_a_public_repository_is_shown_the_answers_without_their_text(model, gate, cloud):
    gate.event["repository"]["private"] = False
    cloud.scripts["When?"] = Script("On Friday.")

    outcome = gate.run([DAY], traces="none", **model.inputs)

    assert (outcome.status, "Advisory answers" in outcome.summary) == (INCONCLUSIVE, True)
    assert not any(word in outcome.log + outcome.summary for word in ("Friday", "Monday", "wrong day"))


def test_a_model_that_takes_the_agents_word_for_its_tool_calls_cannot_pass_a_run_without_spans(model):
    def credulous(asked):
        verdict = by_the_labels(asked)
        return verdict | {"status": "PASS"} if verdict["status"] == "UNDETERMINED" else verdict

    admitted = model.admit(credulous)
    suite = [{"prompt": "Refund it.", "assertions": ["The agent calls refund."], "contains": "refund"}]

    blind = evaluate(suite, saying("I called refund."), span_source=None, traces="none", **model.inputs)

    assert (admitted.exit_code, "only in runs that read spans" in admitted.output) == (1, True)
    assert (blind.verdict, "Add the tap" in blind.reasons[0], model.judges.asked) == ("inconclusive", True, [])
    assert evaluate(suite, saying("I called refund.", uses=[Use("refund")]), **model.inputs).verdict == "pass"


@pytest.mark.parametrize("has_a_model", [False, True])
def test_an_empty_tap_key_does_not_switch_a_workflows_default_evaluators_off(model, gate, cloud, has_a_model):
    inputs = {"agent_url": cloud.url, "runtime_arn": None, "tap_key": ""} | (model.inputs if has_a_model else {})

    outcome = gate.run([DAY | {"contains": "e"}], **inputs)

    assert (outcome.status, "the default evaluators" in outcome.log) == (BAD_INPUT, True)


def test_the_library_keeps_them_in_a_workflow_too(model, folder, cloud, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")

    with pytest.raises(library.BadInput, match="the default evaluators"):
        library.evaluate(prompts="When?", agent_url=cloud.url, **model.inputs)
