import shutil

import pytest

from tests.fakes.cloud import TAP_KEY, Script
from tests.fakes.github import HEAD
from tests.fakes.spans import Use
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


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ({"threshold": 0.9, "evaluators": "correctness", "repeats": 1, "gate_on": "score"}, PASS),
        ({"dataset": "suite.json"}, PASS),
        ({"threshold": 0.95}, BAD_INPUT),
        ({"threshold": 0.8}, BAD_INPUT),
        ({"evaluators": "harmfulness"}, BAD_INPUT),
        ({"evaluators": "correctness>=0.95"}, BAD_INPUT),
        ({"gate_on": "interval"}, BAD_INPUT),
        ({"repeats": 3}, BAD_INPUT),
        ({"runtime_version": 9}, BAD_INPUT),
        ({"prompts": "never asked"}, BAD_INPUT),
        ({"suite": {"pass_rate": 0.9, "scenarios": SUITE[:2]}}, BAD_INPUT),
    ],
)
def test_a_merge_does_not_pretend_to_apply_other_standards(gate, shard, inputs, status):
    shard("1/1", SUITE[:2], threshold=0.9)
    assert gate.run(merge="parts", **inputs).status == status


def test_a_merge_takes_the_shards_own_bound_and_no_plain_name_for_it(gate):
    gate.run(SUITE[:1], shard="1/1", output_dir="parts", evaluators="correctness>=0.1", tap_key=TAP_KEY)
    assert gate.run(merge="parts", evaluators="Builtin.Correctness >= 0.1").status == PASS
    assert gate.run(merge="parts", evaluators="correctness").status == BAD_INPUT


def test_a_report_that_names_no_commit_is_not_taken_for_this_ones(gate, shard):
    shard("1/1", SUITE[:1])
    report = gate.workspace / "parts/1/report.json"
    report.write_text(report.read_text().replace(f'"{HEAD}"', "null"))
    assert "name no commit" in gate.run(merge="parts").reasons


def test_shards_of_different_workflow_runs_are_never_joined(gate, shard):
    shard("1/2"), shard("2/2")
    gate.variables["RUN_ID"] = "51"
    assert "another workflow run" in gate.run(merge="parts").reasons
    shard("2/2")
    assert "differ in their workflow run" in gate.run(merge="parts").reasons


def test_one_failed_shard_can_be_run_again(gate, cloud, shard):
    shard("1/2")
    cloud.scripts.update({prompt: Script(score=0) for prompt in SUITE})
    shard("2/2")
    assert gate.run(merge="parts").status == FAIL
    shutil.copytree(gate.workspace / "parts/2", gate.workspace / "parts/first-attempt")
    cloud.scripts.clear()
    gate.variables["RUN_ATTEMPT"] = "2"
    shard("2/2")
    assert gate.run(merge="parts").status == PASS


@pytest.mark.parametrize(("rate", "status"), [(0.75, PASS), (0.8, FAIL)])
def test_a_pass_rate_is_that_of_all_shards_together(gate, cloud, shard, rate, status):
    cloud.scripts.update({prompt: Script(uses=[Use("other")]) for prompt in SUITE[:3]})
    scenarios = [{"prompt": prompt, "expected_trajectory": ["search"]} for prompt in SUITE]
    for part in ("1/2", "2/2"):
        shard(part, {"pass_rate": rate, "scenarios": scenarios})
    merged = gate.run(merge="parts")
    assert (merged.status, merged.score("checks")) == (status, 0.75)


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
