"""Baselines in whole runs."""

import json

import pytest

from tests.archive.making import QUICK, on_branch, on_pull_request, prompts
from tests.fakes.cloud import INVOKE, Script
from tests.fakes.moto_s3 import s3_error
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

SUITE = prompts(6)
LENIENT = QUICK | {"threshold": 0}


def break_the_agent(cloud):
    cloud.scripts.default_factory = lambda: Script(score=0)
    cloud.scripts.clear()


def test_a_run_can_be_compared_with_the_report_that_it_overwrites(gate, cloud):
    first = gate.run(SUITE, baseline="eval-results/report.json", **LENIENT)
    break_the_agent(cloud)
    second = gate.run(SUITE, baseline="eval-results", **LENIENT)

    assert (first.status, second.status) == (PASS, FAIL)
    assert "There is no baseline yet" in first.summary
    assert "agent version 3" in second.summary


@pytest.mark.parametrize("content", ["", "{", "[]", '{"format": 1}', '{"format": 99}'])
def test_an_unreadable_baseline_is_refused_before_anything_is_spent(gate, cloud, content):
    (gate.workspace / "old.json").write_text(content)
    assert gate.run(SUITE, baseline="old.json", **QUICK).status == BAD_INPUT
    assert not cloud.received(INVOKE)


@pytest.mark.parametrize("name", ["main", "achive", "s3://bucket/report.json", "archive:main"])
def test_a_word_that_names_no_report_is_not_taken_for_a_first_run(gate, name):
    assert gate.run(SUITE, baseline=name, **QUICK).status == BAD_INPUT


@pytest.mark.parametrize("part", [{"only": "q1"}, {"shard": "1/2"}, {"token_budget": 1, "concurrency": 1}])
def test_a_part_of_a_run_is_no_baseline(gate, part):
    on_branch(gate)
    gate.run(SUITE, archive="archive", output_dir="part", **QUICK | part)

    assert gate.run(SUITE, baseline="part/report.json", **QUICK).status == BAD_INPUT
    assert "There is no baseline yet" in gate.run(SUITE, archive="archive", baseline="archive", **QUICK).summary


def test_a_pull_request_is_compared_with_its_base_branch_and_never_replaces_it(gate, cloud, address):
    inputs = LENIENT | {"archive": address, "baseline": "archive"}
    on_branch(gate)
    assert gate.run(SUITE, **inputs).status == PASS
    break_the_agent(cloud)
    on_branch(gate, "main/next")
    assert gate.run(SUITE, **inputs).status == FAIL
    on_pull_request(gate)

    first, second = gate.run(SUITE, **inputs), gate.run(SUITE, **inputs)

    assert (first.status, second.status) == (FAIL, FAIL)
    assert second.report["comparison"]["baseline"] == "bbbbbbb"
    assert [run["scores"] for run in second.report["history"]] == [{"Builtin.Correctness": 1}]
    assert gate.run(SUITE, **inputs | {"baseline": "archive:main/next"}).status == PASS


def test_two_suites_share_an_archive_without_meeting(gate):
    on_branch(gate)
    gate.run(SUITE, archive="archive", **QUICK)
    assert gate.run("- tea?", archive="archive", baseline="archive", **QUICK).report["comparison"] is None


def test_merged_shards_are_compared_archived_and_can_be_rescored(gate, cloud):
    def sharded():
        inputs = LENIENT | {"archive": "archive", "baseline": "archive"}
        shards = [gate.run(SUITE, shard=f"{n}/2", output_dir=f"shards/{n}", **inputs) for n in (1, 2)]
        assert [shard.status for shard in shards] == [PASS, PASS]
        return gate.run(merge="shards", **inputs)

    on_branch(gate)
    assert sharded().status == PASS
    break_the_agent(cloud)
    on_pull_request(gate)
    merged, judged = sharded(), cloud.judged
    again = gate.run(traces="archive:main", archive="archive")

    assert (merged.status, merged.report["comparison"]["exam_changes"]) == (FAIL, [])
    assert (again.status, again.evaluator("Correctness")["scored"], cloud.judged) == (PASS, 6, judged)


def test_a_tampered_baseline_is_refused(gate):
    on_branch(gate)
    gate.run(SUITE, archive="archive", **QUICK)
    (manifest,) = (gate.workspace / "archive/runs").rglob("*.json")
    report = gate.workspace / "archive/objects" / json.loads(manifest.read_text())["files"]["report.json"]
    report.write_text(report.read_text().replace('"score":1.0', '"score":0.0'))

    outcome = gate.run(SUITE, archive="archive", baseline="archive", **QUICK)

    assert outcome.status == BAD_INPUT
    assert "has been changed since it was written" in outcome.log


@pytest.mark.parametrize(
    ("error", "status"),
    [((403, "AccessDenied"), INCONCLUSIVE), ((404, "NoSuchBucket"), BAD_INPUT), ((400, "Odd"), INCONCLUSIVE)],
)
def test_an_archive_out_of_reach_is_not_taken_for_an_empty_one(gate, cloud, s3, error, status):
    s3.on(".*", s3_error(*error))
    outcome = gate.run(SUITE, archive=f"s3://{s3.bucket}", baseline="archive", **QUICK)
    assert outcome.status == status
    assert ("Allow s3:ListBucket" in outcome.summary) == (error[0] == 403)
    assert not cloud.received(INVOKE)


def test_a_branch_must_be_able_to_write_but_a_pull_request_may_only_read(gate, cloud, s3):
    s3.on(".*", lambda call: s3_error(403, "AccessDenied") if call.method == "PUT" else None)
    inputs = QUICK | {"archive": f"s3://{s3.bucket}", "baseline": "archive"}

    on_branch(gate)
    assert gate.run(SUITE, **inputs).status == INCONCLUSIVE
    assert not cloud.received(INVOKE)
    on_pull_request(gate)
    outcome = gate.run(SUITE, **inputs)
    assert outcome.status == PASS
    assert "The run was not archived. s3:PutObject" in outcome.summary


def test_a_branchs_run_that_could_not_be_archived_is_red(gate, s3):
    s3.on(".*/runs/.*json", s3_error(403, "AccessDenied"))
    on_branch(gate)
    outcome = gate.run(SUITE, archive=f"s3://{s3.bucket}", **QUICK)
    assert (outcome.status, outcome.score("Correctness")) == (INCONCLUSIVE, 1)


def test_repeats_are_separate_samples_even_with_an_archive_full_of_answers(gate, cloud):
    on_branch(gate)
    for _ in range(2):
        gate.run(["tea?"], repeats=5, archive="archive", baseline="archive", **QUICK)
    assert len(cloud.turns) == cloud.judged == 10


def test_a_rerun_of_an_old_push_does_not_become_the_baseline(gate, cloud):
    inputs = {"archive": "archive", "baseline": "archive"} | LENIENT
    on_branch(gate)
    for run, attempt, score in (("1", "1", 0), ("2", "1", 1), ("1", "2", 0)):
        gate.variables |= {"RUN_ID": run, "RUN_ATTEMPT": attempt, "SHA": run * 40}
        cloud.scripts.clear()
        cloud.scripts.default_factory = lambda score=score: Script(score=score)
        gate.run(SUITE, **inputs)
    on_pull_request(gate)
    assert gate.run(SUITE, **inputs).status == FAIL


def test_a_rerun_of_the_newest_push_does_become_the_baseline(gate):
    on_branch(gate)
    gate.run(SUITE, archive="archive", **QUICK)
    gate.variables["RUN_ATTEMPT"] = "2"
    gate.run(SUITE, archive="archive", **QUICK)
    assert len(list((gate.workspace / "archive/runs/branches").rglob("*.json"))) == 2


def test_a_newer_run_with_other_evaluators_hides_no_regression(gate, cloud):
    on_branch(gate)
    gate.run(SUITE, archive="archive", **LENIENT)
    gate.run(SUITE, archive="archive", **LENIENT | {"evaluators": "helpfulness"})
    on_pull_request(gate)
    break_the_agent(cloud)
    assert gate.run(SUITE, archive="archive", baseline="archive", **LENIENT).status == FAIL
