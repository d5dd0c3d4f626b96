"""The example does what its README says."""

import json
import re
import shutil
from collections import Counter

import pytest

from tests.fakes.judges import failing_on
from tests.harness import FAIL, INCONCLUSIVE, PASS, ROOT
from tests.judges.evidence.conftest import cli

EXAMPLE = ROOT / "examples/lesson-planner"
SAMPLES = [json.loads(line) for line in (EXAMPLE / "rubrics/teaching.samples.jsonl").read_text().splitlines()]


@pytest.fixture
def example(desk):
    shutil.copytree(EXAMPLE, desk.folder / "example")
    return desk


def run(example, dataset, traces=None):
    stored = {"traces": f"example/traces/{traces}.json", "evaluators": "none"} if traces else {}
    return example.run(None, dataset=f"example/{dataset}.yaml", **stored)


def statuses(outcome):
    return {scenario["id"]: scenario["status"] for scenario in outcome.report["scenarios"]}


def test_code_alone_decides_all_but_teaching_and_needs_no_account(example, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)

    good, bad = run(example, "suite", "good"), run(example, "suite", "bad")

    assert (run(example, "good-lessons").status, run(example, "bad-lessons").status) == (PASS, FAIL)
    assert good.status == INCONCLUSIVE
    assert not any(c["failed"] or c["missing"] for c in good.report["checks"] if c["kind"] != "judged quality")
    assert statuses(bad) == dict.fromkeys(statuses(good), "fail") | {"bucket": "inconclusive"}
    assert example.judges.asked == []


def test_once_a_judge_is_admitted_the_bucket_fails_at_its_sentence(example):
    """The stand-in knows the labels. This tests the example's wiring, and no model."""
    labels = {}
    for sample in SAMPLES:
        question = sample["subject"]["artifacts"]["lesson"]["questions"][0]
        labels[sample["assertion"], question.get("explanation", question["text"])] = sample["expected"].upper()

    def rule(asked):
        label = labels.get((asked.rules["id"], next(iter(asked.contents["evidence"].values()))))
        return asked.verdict(label) if label else failing_on("水桶有两个底面，半径是 10 厘米。")(asked)

    example.judges.rule = rule
    assert cli("admit", "example/rubrics/teaching.yaml").exit_code == 0

    bad = run(example, "suite", "bad")

    assert run(example, "suite", "good").status == PASS
    assert set(statuses(bad).values()) == {"fail"}
    (failure,) = (j for j in bad.judgements("explanation.object") if j["status"] == "fail")
    assert failure["evidence"][0]["quote"] == "水桶有两个底面，半径是 10 厘米。"
    assert failure["claim"]
    assert not any("已自查" in str(asked.contents) for asked in example.judges.asked)


def test_the_rubrics_lint_clean_and_ship_no_record():
    assert cli("lint", *EXAMPLE.glob("rubrics/*.yaml")).exit_code == 0
    assert list(EXAMPLE.rglob("*.admission.json")) == []
    assert set(Counter((sample["assertion"], sample["expected"]) for sample in SAMPLES).values()) == {15}
    assert {sample["labelled_by"] for sample in SAMPLES} == {"model"}


def test_arithmetic_bears_out_the_labels_of_the_derivations():
    for sample in (sample for sample in SAMPLES if sample["assertion"] == "explanation.derivation"):
        explanation = sample["subject"]["artifacts"]["lesson"]["questions"][0]["explanation"]
        steps = re.findall(
            r"([\d(][\d.*/+() -]*)= ?(\d+(?:\.\d+)?)", explanation.translate(str.maketrans("×÷−", "*/-"))
        )

        sound = all(eval(working) == pytest.approx(float(value)) for working, value in steps)

        assert steps
        assert sound == (sample["expected"] == "pass"), sample["sample"]


@pytest.mark.parametrize("quality", ["good", "bad"])
def test_the_traces_hold_the_lessons_that_are_on_disk(quality):
    sessions = json.loads((EXAMPLE / f"traces/{quality}.json").read_text()).values()
    replies = [spans[0]["attributes"]["output.value"] for spans in sessions]

    for path in EXAMPLE.glob(f"artifacts/{quality}/*.json"):
        assert json.dumps(json.loads(path.read_text()), ensure_ascii=False) in replies
