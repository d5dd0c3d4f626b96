"""The ways in which a regression might get past its baseline."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from gate import evaluate
from gate.config.git import local_checkout
from gate.model.results import Checkout
from tests.archive.making import QUICK, cli, on_branch, on_pull_request, prompts
from tests.fakes.cloud import AGENT_ARN, Script
from tests.harness import FAIL, INCONCLUSIVE, PASS

SUITE = prompts(6)
LENIENT = QUICK | {"threshold": 0}
REMEMBERED = LENIENT | {"archive": "archive", "baseline": "archive"}
WITH_A_CHECK = {"checks": [{"max_seconds": 600}], "scenarios": SUITE}
STORED = Path(__file__).with_name("stored")


def agent_does(cloud, **script):
    cloud.scripts.default_factory = lambda: Script(**script)
    cloud.scripts.clear()


@pytest.fixture
def regressed(gate, cloud):
    """A good run on main, and then a pull request whose agent is worse."""
    on_branch(gate)
    assert gate.run(SUITE, **REMEMBERED).status == PASS
    on_pull_request(gate)
    agent_does(cloud, score=0)


@pytest.mark.parametrize(
    "suite",
    [
        WITH_A_CHECK,
        [{"id": s["id"], "turns": [{"prompt": s["prompt"], "contains": "Here"}]} for s in SUITE],
        [s | {"id": f"new-{s['id']}"} for s in SUITE],
        WITH_A_CHECK | {"scenarios": [s["prompt"] for s in SUITE]},
    ],
    ids=["a check for all", "a check on each turn", "new ids", "no ids and a check"],
)
def test_editing_what_no_judge_reads_hides_nothing(gate, regressed, suite):
    outcome = gate.run(suite, **REMEMBERED)
    assert (outcome.status, outcome.report["comparison"]["changes"][0]["pairs"]) == (FAIL, 6)


def test_other_ground_truth_is_not_compared_and_the_top_of_the_comment_says_so(gate, regressed):
    outcome = gate.run([scenario | {"expected": "42"} for scenario in SUITE], **REMEMBERED)
    top = outcome.summary.partition("| Evaluator")[0]
    assert outcome.status == PASS
    assert "Scenarios edited, and so not compared" in top
    assert "was not compared" in top


@pytest.mark.parametrize("path", ["renamed.json", "evals/suite.json"])
def test_renaming_or_moving_the_suite_hides_nothing(gate, regressed, path):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(WITH_A_CHECK))
    assert gate.run(dataset=path, **REMEMBERED).status == FAIL


def test_another_suite_with_a_prompt_in_common_has_no_baseline_and_says_so_first(gate, regressed):
    outcome = gate.run("[question 0?, tea?, coffee?]", **REMEMBERED)
    assert outcome.status == PASS
    assert "There is no baseline yet" in outcome.summary.partition("| Evaluator")[0]


@pytest.mark.parametrize("still_using", [0, 1])
def test_calling_no_tools_hides_nothing(gate, cloud, still_using):
    inputs = REMEMBERED | {"evaluators": None}
    on_branch(gate)
    gate.run(prompts(10), **inputs)
    on_pull_request(gate)
    agent_does(cloud, uses=[])
    cloud.scripts.update({f"question {n}?": Script() for n in range(still_using)})

    outcome = gate.run(prompts(10), **inputs)

    assert outcome.status == INCONCLUSIVE
    assert f"no longer applies to {10 - still_using} of the scenarios" in outcome.summary


def test_running_again_over_its_own_report_hides_nothing(gate, cloud):
    inputs = LENIENT | {"baseline": "eval-results/report.json"}
    gate.run(SUITE, **inputs)
    agent_does(cloud, score=0)
    assert [gate.run(SUITE, **inputs).status for _ in range(3)] == [FAIL] * 3
    gate.run(SUITE, only="q1", **inputs)
    assert gate.run(SUITE, **inputs).status == FAIL
    agent_does(cloud, score=1)
    assert gate.run(SUITE, **inputs).report["kept_baseline"] is None


def test_a_run_without_a_baseline_accepts_a_drop(gate, cloud):
    inputs = LENIENT | {"baseline": "eval-results/report.json"}
    gate.run(SUITE, **inputs)
    agent_does(cloud, score=0)
    assert [gate.run(SUITE, **each).status for each in (inputs, LENIENT, inputs)] == [FAIL, PASS, PASS]


def test_rerunning_a_branchs_commit_hides_nothing_and_a_pull_request_is_not_blamed_for_it(gate, regressed):
    gate.event.pop("pull_request")
    on_branch(gate)
    gate.variables["SHA"] = "c" * 40
    assert [gate.run(SUITE, **REMEMBERED).status for _ in range(2)] == [FAIL, FAIL]
    on_pull_request(gate)
    assert gate.run(SUITE, **REMEMBERED).status == PASS


def test_the_first_releases_report_still_pairs_after_a_check_is_added(gate):
    suite = "checks: [{max_seconds: 600}]\nscenarios:\n" + (STORED / "suite.yaml").read_text()
    outcome = gate.run(suite, baseline=STORED / "report-1/report.json", **QUICK)
    assert outcome.report["comparison"]["changes"][0]["pairs"] == 2


def test_the_first_releases_archive_still_pairs_after_a_rename(gate):
    shutil.copytree(STORED / "archive-1", "archive")
    shutil.copy(STORED / "suite.yaml", "renamed.yaml")
    assert gate.run(dataset="renamed.yaml", **REMEMBERED).report["comparison"]["changes"][0]["pairs"] == 2


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def local(gate, monkeypatch):
    """Runs the gate as a laptop does, and gives the verdict."""
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(gate.workspace.parent))
    Path("suite.json").write_text(json.dumps(SUITE))
    return lambda **inputs: evaluate(dataset="suite.json", runtime_arn=AGENT_ARN, **REMEMBERED | inputs).verdict


@pytest.fixture
def repository(local):
    Path("agent.py").write_text("good")
    git("init", "-b", "main")
    git("add", "agent.py")
    git("commit", "-m", "Start")


def test_without_git_a_local_regression_stays_red(local, cloud):
    assert local_checkout() == Checkout()
    assert local() == "pass"
    agent_does(cloud, score=0)
    assert [local(), local()] == ["fail", "fail"]


@pytest.mark.parametrize("baseline", ["archive", "archive:main"])
def test_local_work_is_compared_with_main_and_never_replaces_it(local, repository, cloud, baseline):
    assert local(baseline=baseline) == "pass"
    agent_does(cloud, score=0)
    Path("agent.py").write_text("bad")
    assert (local(baseline=None), local(baseline=baseline)) == ("pass", "fail")
    git("checkout", "-b", "feature")
    git("commit", "-am", "Break it")
    assert (local(baseline=None), local(baseline=baseline)) == ("pass", "fail")
    assert cli("archive", "get", "main", "copy", "--archive", "archive").exit_code == 0


def test_a_local_run_on_main_is_no_pull_requests_baseline(gate, local, repository):
    local()
    assert gate.run(SUITE, **REMEMBERED).report["comparison"] is None


def test_a_laptop_is_compared_with_the_runs_of_main_in_actions(regressed, local, repository):
    assert local() == "fail"


def test_a_checkout_names_its_commit_only_while_no_tracked_file_has_changed(repository):
    clean = local_checkout()
    git("checkout", "--detach")
    detached = local_checkout()
    Path("agent.py").write_text("bad")
    dirty = local_checkout()
    Path("agent.py").write_text("worse")

    assert (clean.branch, clean.base_branch, len(clean.commit)) == ("main", "main", 40)
    assert (detached.branch, detached.commit) == (None, clean.commit)
    assert (dirty.branch, dirty.commit, dirty.base_branch) == (None, None, "main")
    assert dirty.run_id != local_checkout().run_id
