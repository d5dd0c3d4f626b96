import shutil

import pytest

from tests.fakes.cloud import TAP_KEY, Script
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

SUITE = [f"prompt {n}" for n in range(12)]


@pytest.fixture
def shard(gate):
    def run(part, suite=SUITE, **inputs):
        return gate.run(
            suite, shard=part, output_dir=f"parts/{part[0]}", evaluators="correctness", tap_key=TAP_KEY, **inputs
        )

    return run


@pytest.mark.parametrize(("bad", "status"), [(2, PASS), (3, FAIL)])
def test_merged_shards_give_the_whole_suites_verdict_and_one_comment(gate, cloud, shard, bad, status):
    cloud.scripts.update({prompt: Script(score=0) for prompt in SUITE[:bad]})
    for part in ("1/3", "2/3", "3/3"):
        shard(part)
    assert sorted(cloud.prompts) == sorted(SUITE)

    merged = gate.run(merge="parts")

    assert len(cloud.github.posted) == 1
    whole = gate.run(SUITE, evaluators="correctness", tap_key=TAP_KEY)
    assert (merged.status, merged.report["evaluators"]) == (status, whole.report["evaluators"])


def test_more_shards_than_scenarios_still_merge(gate, shard):
    for part in ("1/3", "2/3", "3/3"):
        shard(part, ["only one"])
    assert gate.run(merge="parts/*/report.json").status == PASS


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (None, "No report came from shard 2/2"),
        ({"part": "2/3"}, "how many"),
        ({"part": "2/2", "suite": SUITE[1:]}, "differ in their suite"),
        ({"part": "2/2", "threshold": 0.1}, "evaluators or thresholds"),
        ({"part": "2/2", "repeats": 2}, "repeats"),
    ],
)
def test_a_missing_or_mismatched_shard_is_inconclusive(gate, shard, second, said):
    shard("1/2")
    if second:
        shard(**second)
    outcome = gate.run(merge="parts")
    assert outcome.status == INCONCLUSIVE
    assert said in outcome.reasons


def test_a_doubled_shard_or_an_older_commit_is_inconclusive(gate, shard):
    shard("1/1")
    gate.event["pull_request"]["head"]["sha"] = "2b" * 20
    assert "another commit" in gate.run(merge="parts").reasons
    shutil.copytree(gate.workspace / "parts/1", gate.workspace / "parts/again")
    assert "more than one report of shard 1/1" in gate.run(merge="parts").reasons


def test_a_merge_does_not_pretend_to_apply_other_standards(gate, shard):
    shard("1/1", threshold=0.9)
    assert gate.run(merge="parts", threshold=0.9).status == PASS
    assert gate.run(merge="parts", threshold=0.95).status == BAD_INPUT
    assert gate.run(merge="parts", evaluators="harmfulness").status == BAD_INPUT


def test_when_every_shard_is_missing_the_merge_is_inconclusive(gate):
    assert gate.run(merge="parts").status == INCONCLUSIVE


def test_a_report_that_is_no_shards_is_bad_input(gate):
    gate.run(["tea?"], output_dir="whole")
    assert gate.run(merge="whole").status == BAD_INPUT


def test_only_what_failed_last_time_runs_again_and_the_comment_says_so(gate, cloud):
    cloud.scripts["prompt 3"] = Script(score=0)
    gate.run(SUITE, tap_key=TAP_KEY)
    cloud.turns.clear()

    outcome = gate.run(SUITE, tap_key=TAP_KEY, only="failed:eval-results/report.json")

    assert cloud.prompts == ["prompt 3"]
    assert "11 scenarios were left out" in outcome.summary
