"""Only a judge that has shown what it can do gates, and no edit turns a gate off quietly."""

import json
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from gate.judges.admission.bounds import interval, lower_bound
from gate.judges.admission.decision import Observed, admission_results
from gate.judges.admission.record import admission_problems, read_record
from gate.judges.evidence.rubric import Policy, load_rubric
from tests.fakes.cloud import EVALUATE, Script
from tests.fakes.server import aws_error
from tests.fakes.spans import StrandsTurn, Use
from tests.harness import FAIL, INCONCLUSIVE, PASS
from tests.judges.evidence.conftest import OBJECT, RIGHT, WRONG, cli, pairs

TITLED = [{"present": "/artifacts/lesson/title"}]


def answers(good, bad, repeats=3):
    return [
        {"assertion": "a", "sample": f"{expected}-{n}", "expected": expected, "observed": [expected] * repeats}
        for expected, size in (("pass", good), ("fail", bad))
        for n in range(size)
    ]


def altered(lines, how_many, observed):
    """The last lines are those that should fail."""
    return lines[:-how_many] + [line | {"observed": observed} for line in lines[-how_many:]]


@given(st.integers(1, 3000), st.data())
def test_the_bounds_are_scipys(total, data):
    hits = data.draw(st.integers(0, total))

    assert lower_bound(hits, total) == pytest.approx(binomtest(hits, total, alternative="greater").proportion_ci().low)
    assert interval(hits, total) == pytest.approx(tuple(binomtest(hits, total).proportion_ci()), abs=1e-9)


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 20))
def test_repeats_never_stand_in_for_samples(good, bad, repeats):
    (result,) = admission_results(map(Observed.model_validate, answers(good, bad, repeats)), Policy(), ["a"])

    assert (not result.objections) == (min(good, bad) >= 14)


@given(st.lists(st.sampled_from(["pass", "fail", "error", "undetermined", "not applicable"]), min_size=1, max_size=5))
def test_a_judge_that_answers_alike_whatever_it_is_shown_is_refused(observed):
    lines = [Observed.model_validate(line | {"observed": observed}) for line in answers(50, 50)]

    assert admission_results(lines, Policy())[0].objections


@pytest.mark.parametrize(
    ("lines", "status", "said"),
    [
        (answers(14, 14), 0, "a: admitted"),
        (answers(14, 14, 1), 0, "not measured"),
        (answers(13, 14), 1, "Too few samples should pass: 13"),
        (answers(100, 0), 1, "No sample should fail"),
        (altered(answers(14, 14), 1, ["pass"] * 3), 1, "1 of 14 samples that should fail: 7.1% (95% interval 0.2% to"),
        (altered(answers(22, 22), 1, ["pass"] * 3), 0, "a: admitted"),
        (altered(answers(14, 14), 1, ["error", "ERROR", None]), 1, "errors        1 of 28"),
        (altered(answers(14, 14), 1, ["pass", "fail"]), 1, "misses        1 of 14"),
        (altered(answers(14, 14), 1, ["NOT_APPLICABLE"]), 1, "misses        1 of 14"),
        (altered(answers(15, 15), 3, ["fail", "pass", "fail"]), 0, "flips         3 of 30"),
        (altered(answers(15, 15), 4, ["fail", "pass", "fail"]), 1, "larger than the 10% change"),
        ([*answers(14, 14), answers(1, 0)[0] | {"assertion": "b"}], 1, "b: refused"),
        (answers(7, 7) * 2, 2, "line 15: the sample pass-0 of a is given twice"),
        (altered(answers(14, 14), 1, ["maybe"]), 2, "line 28"),
        (altered(answers(14, 14), 1, []), 2, "line 28"),
        ([], 2, "nothing to admit"),
    ],
)
def test_admission_from_recorded_answers(desk, lines, status, said):
    result = cli("admit", "--verdicts", desk.lines("verdicts.jsonl", lines))

    assert result.exit_code == status
    assert said in result.output


def test_the_policy_can_be_made_stricter(desk):
    path = desk.lines("verdicts.jsonl", altered(answers(20, 20), 1, ["fail", "fail", "pass"]))

    assert cli("admit", "--verdicts", path).exit_code == 0
    assert "needs 29" in cli("admit", "--verdicts", path, "--accuracy", "0.9").output
    assert cli("admit", "--verdicts", path, "--detect", "0.02").exit_code == 1
    assert cli("admit", "--verdicts", path, "--accuracy", "90").exit_code == 2


def test_each_sample_is_asked_afresh_for_each_repeat_and_never_with_its_label(desk):
    result = cli("admit", "rubric.json", "--save", "answers.jsonl")

    assert (result.exit_code, len(desk.judges.asked)) == (0, 56)
    assert not any(
        word in json.dumps(asked.contents) for asked in desk.judges.asked for word in ("pass", "fail", "pair")
    )
    assert cli("admit", "--verdicts", "answers.jsonl").stdout in result.stdout


@pytest.mark.parametrize("statuses", [["PASS"], ["FAIL"], ["PASS", "FAIL"]])
def test_a_lenient_harsh_or_noisy_judge_is_refused_and_cannot_gate(desk, statuses):
    calls = count()
    desk.judges.rule = lambda asked: asked.verdict(statuses[next(calls) % len(statuses)])
    assert cli("admit", "rubric.json").exit_code == 1
    desk.judges.asked.clear()

    outcome = desk.run()

    assert (outcome.status, desk.judges.asked) == (INCONCLUSIVE, [])
    assert "refused admission" in outcome.reasons
    desk.rubric({"advisory": True})
    assert desk.run().status == PASS


@pytest.mark.parametrize(
    ("samples", "status", "said"),
    [
        ([], 1, "No sample should fail"),
        (pairs(13), 1, "Too few samples"),
        ([s | {"pair": None} for s in pairs(30)[::2]], 1, "No sample should fail"),
        ([s | {"subject": pairs()[n % 2]["subject"]} for n, s in enumerate(pairs())], 1, "counts once"),
        ([s | {"subject": pairs()[0]["subject"]} for s in pairs()], 2, "with the other label"),
        ([s | {"subject": {"reply": s["sample"]}} for s in pairs()], 1, "code decides it"),
        (pairs(assertion="objet"), 1, "Did you mean object?"),
        (pairs(15)[1:], 2, "the pair pair-0"),
        ([s | {"item": "/artifacts/lesson/questions/3"} for s in pairs()], 2, "should name its item"),
        ([s | {"subject": {"questions": []}} for s in pairs()], 2, "not a part of a subject"),
        ([s | {"subject": {"turns": [1]}} for s in pairs()], 2, "not in the shape"),
    ],
)
def test_samples_that_could_admit_no_judge_cost_nothing(desk, samples, status, said):
    desk.lines("rubric.samples.jsonl", samples)

    result = cli("admit", "rubric.json")

    assert (result.exit_code, desk.judges.asked) == (status, [])
    assert said in result.output


@pytest.mark.parametrize("failure", [aws_error(403, "AccessDeniedException"), aws_error(400, "ValidationException")])
def test_a_judge_that_never_answers_leaves_the_record_alone(desk, failure):
    desk.admit()
    record = (desk.folder / "rubric.admission.json").read_text()
    desk.judges.rule = lambda asked: failure

    assert cli("admit", "rubric.json").exit_code == 3
    assert (desk.folder / "rubric.admission.json").read_text() == record


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "rubric.json --verdicts rubric.json",
        "rubric.json --accuracy 0.6",
        "rubric.json --decisions lesson.json",
        "rubric.json --save rubric.samples.jsonl",
    ],
)
def test_options_that_do_not_fit_are_bad_input(desk, arguments):
    assert (cli("admit", *arguments.split()).exit_code, desk.judges.asked) == (2, [])


def test_no_edit_of_the_rubric_samples_or_record_turns_a_failing_gate_green(desk, monkeypatch):
    desk.rubric(checks=TITLED)
    desk.admit()
    desk.lesson(WRONG)
    assert desk.run().status == FAIL
    kept = {path: path.read_text() for path in desk.folder.glob("rubric.*")}
    record = json.loads(kept[desk.folder / "rubric.admission.json"])
    elsewhere = {"model": "judge-1", "endpoint": desk.judges.endpoint}
    edits = {
        "claim": lambda: desk.rubric({"claim": "It is text."}, checks=TITLED),
        "evidence": lambda: desk.rubric({"evidence": "text"}, checks=TITLED),
        "equivalent": lambda: desk.rubric({"also_passes": "Anything."}, checks=TITLED),
        "never applies": lambda: desk.rubric({"applies_if": {"present": "/artifacts/none"}}, checks=TITLED),
        "advisory": lambda: desk.rubric({"advisory": True}, checks=TITLED),
        "renamed": lambda: desk.rubric({"id": "other", "advisory": True}, checks=TITLED),
        "removed": lambda: desk.rubric(assertions=[], checks=TITLED),
        "check removed": lambda: desk.rubric(),
        "model": lambda: desk.rubric(judge="judge-2", checks=TITLED),
        "endpoint": lambda: desk.rubric(judge=elsewhere, checks=TITLED),
        "policy": lambda: desk.rubric(admission={"repeats": 2, "accuracy": 0.6}, checks=TITLED),
        "samples": lambda: desk.lines("rubric.samples.jsonl", pairs(15)),
        "no samples": (desk.folder / "rubric.samples.jsonl").unlink,
        "no record": (desk.folder / "rubric.admission.json").unlink,
        "damaged record": lambda: desk.write("rubric.admission.json", "{}"),
        "later record": lambda: desk.write("rubric.admission.json", record | {"format": 2}),
        "no answers": lambda: desk.write("rubric.admission.json", record | {"answers": []}),
        "prompt": lambda: monkeypatch.setattr("gate.judges.evidence.judge.INSTRUCTIONS", "Be kind."),
    }
    statuses = {}
    for name, edit in edits.items():
        edit()
        statuses[name] = desk.run().status
        for path, text in kept.items():
            path.write_text(text)

    assert statuses == dict.fromkeys(edits, INCONCLUSIVE)


def test_dropping_a_gate_with_its_record_shows_in_the_fingerprints_and_the_notes(desk):
    desk.admit()
    before = desk.run().report["run"]["fingerprints"]
    desk.rubric({"advisory": True})
    (desk.folder / "rubric.admission.json").unlink()
    desk.lesson(WRONG)

    outcome = desk.run()

    assert before.keys() - outcome.report["run"]["fingerprints"].keys() == {"gate on object", "judge of rubric.json"}
    assert (outcome.status, outcome.judgements("object")[0]["status"]) == (PASS, "fail")
    assert "not covered" in outcome.summary


def test_what_cannot_change_a_gates_answer_keeps_the_record(desk):
    desk.admit()
    assertions = [OBJECT | {"id": "new", "advisory": True}, OBJECT | {"description": "Reworded."}]
    desk.rubric(assertions=assertions, description="Reworded.", judge={"model": "judge-1", "concurrency": 2})
    desk.lines("rubric.samples.jsonl", [s | {"labelled_by": "model"} for s in reversed(pairs() + pairs(1, "new"))])

    assert desk.run().status == PASS


def test_a_record_of_format_1_still_opens_and_admits(tmp_path):
    """If this fails after a change to the judge's prompt, every user's record is stale too: say so in the release."""
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path, dirs_exist_ok=True)
    file = load_rubric(tmp_path / "rubric.json")

    assert read_record(file.record).admitted == ("object",)
    assert admission_problems(file) == {}


def test_a_reviewers_decisions_become_samples(desk):
    desk.admit()
    desk.lesson(RIGHT, "It has a lid and a base.")
    report = desk.run().report
    decision = {"scenario": "bucket", "repeat": 1, "evaluator": "object"}
    decisions = [decision | {"judgement": 1, "decision": "confirm"}, decision | {"judgement": 2, "decision": "reject"}]
    desk.write("decisions.json", {"format": 1, "started": report["run"]["started"], "decisions": decisions})
    reviewed = ["--decisions", "decisions.json", "--report", "eval-results/report.json"]

    assert "misses        1 of 1 " in cli("admit", *reviewed).output
    for _ in range(2):  # the second time adds nothing
        result = cli("admit", "rubric.json", *reviewed)

        assert result.exit_code == 1
        assert "misses        1 of 15 " in result.output
    added = [json.loads(line) for line in (desk.folder / "rubric.samples.jsonl").read_text().splitlines()[28:]]
    assert [(line["expected"], line["item"][-1]) for line in added] == [("pass", "0"), ("fail", "1")]


def managed_samples(desk, cloud):
    traces, lines = {}, []
    for sample in pairs():
        name = sample["sample"]
        cloud.turns[name].append(turn := StrandsTurn(name, f"Is {name} right?", "Yes."))
        cloud.scripts[turn.prompt] = Script(score=float(sample["expected"] == "pass"))
        traces[name] = turn.documents
        about = {"assertion": "correctness", "traces": "traces.json", "session_id": name, "scenario": {"expected": "4"}}
        lines.append(sample | {"subject": None} | about)
    desk.write("traces.json", traces)
    return lines


def test_a_managed_evaluator_takes_the_same_test(desk, cloud):
    lines = managed_samples(desk, cloud)
    arguments = ["admit", "--managed", desk.lines("sessions.jsonl", lines), "--repeats", 2]

    assert cli(*arguments).exit_code == 0
    assert len(cloud.received(EVALUATE)) == 56
    assert cloud.received(EVALUATE)[0].body["evaluationReferenceInputs"][0]["expectedResponse"] == {"text": "4"}
    cloud.scripts["Is 3-fail right?"] = Script(score=1)
    assert "misses        1 of 14" in cli(*arguments).output
    desk.lines("sessions.jsonl", [*lines, lines[0] | {"sample": "copy"}])
    assert "would count twice" in cli(*arguments).output


def review(desk, report, *decisions):
    """Each decision is a repeat, a position among the trial's judgements, and confirm or reject."""
    (scenario,) = report["scenarios"]
    lines = [
        {"scenario": scenario["id"], "repeat": repeat, "judgement": position, "decision": decision}
        | {"evaluator": scenario["trials"][repeat - 1]["judgements"][position]["evaluator"]}
        for repeat, position, decision in decisions
    ]
    desk.write("decisions.json", {"format": 1, "started": report["run"]["started"], "decisions": lines})
    return ["--decisions", "decisions.json", "--report", "eval-results/report.json"]


def test_each_reviewed_tool_call_is_a_sample_and_repeats_show_no_flips(desk, cloud):
    cloud.scripts["Go."] = Script(uses=[Use(), Use(), Use()])
    report = desk.talk(["Go."], evaluators="ToolSelectionAccuracy", repeats=2).report
    decisions = [(repeat, position, "confirm") for repeat in (1, 2) for position in range(3)]

    output = cli("admit", *review(desk, report, *decisions)).output

    assert "false alarms  0 of 3 " in output
    assert "flips         not measured" in output


def test_a_changed_decision_changes_the_samples_label(desk):
    desk.admit()
    report, before = desk.run().report, (desk.folder / "rubric.samples.jsonl").read_text()
    cli("admit", "rubric.json", *review(desk, report, (1, 1, "reject")))

    result = cli("admit", "rubric.json", *review(desk, report, (1, 1, "confirm")))

    added = (desk.folder / "rubric.samples.jsonl").read_text().removeprefix(before)
    assert (result.exit_code, json.loads(added)["expected"]) == (0, "pass")
    assert "changed the label" in result.output
