"""Which comment a job writes in, and what becomes of the others."""

import json
import random
import re
import threading
import uuid

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from gate.cli.main import main
from gate.github.job import Job
from gate.github.marker import CommentState, Marker, RunAttempt
from tests.fakes.github import HEAD, NUMBER, REPOSITORY, GitHub
from tests.fakes.server import Server

COMMENTS = f".*/issues/{NUMBER}/comments"
PASSED, FAILED = "## ✅ pass", "## ❌ fail"
# As release 1.0.0 wrote them for `dataset: suite.yaml`, from the action and from the command.
OF_THE_ACTION, OF_THE_COMMAND = "93bcd3baabef", "11545bc62fc4"


class PullRequest:
    """A pull request whose steps get their variables as they do on a runner."""

    def __init__(self, server, folder):
        self.server, self.github, self._folder = server, GitHub(server), folder
        self.run, self.attempt = 50, 1

    def push(self):
        self.run, self.attempt = self.run + 1, 1
        self.github.head = f"{self.run:040}"

    def environment(self, job="gate", step="__run", runner="runner 1"):
        event = self._folder / f"event-{self.run}.json"
        event.write_text(json.dumps({"pull_request": {"number": NUMBER, "head": {"sha": self.github.head}}}))
        variables = {
            "ACTIONS": "true",
            "API_URL": self.github.api,
            "SERVER_URL": "https://github.example",
            "REPOSITORY": REPOSITORY,
            "EVENT_NAME": "pull_request",
            "EVENT_PATH": event,
            "WORKFLOW": "eval",
            "JOB": job,
            "ACTION": step,
            "RUN_ID": self.run,
            "RUN_ATTEMPT": self.attempt,
            "OUTPUT": self._folder / f"set_output_{uuid.uuid4()}",
        }
        return {f"GITHUB_{name}": str(value) for name, value in variables.items()} | {"RUNNER_NAME": runner}

    def step(self, dataset="suite.yaml", inputs=(), **place):
        return Job(self.environment(**place), {"github-token": "token", "dataset": dataset, **dict(inputs)})

    def passes(self, *args, **kwargs):
        self.step(*args, **kwargs).post(PASSED, passed=True)

    def fails(self, *args, **kwargs):
        self.step(*args, **kwargs).post(FAILED)

    def start(self, job, details=""):
        job.post_running(details)
        job._notices[-1].result()
        return job

    @property
    def shown(self):
        return [re.search(r"## \S+ (?:Agent evaluation: )?(.*)", each["body"])[1] for each in self.github.comments]


@pytest.fixture
def pull(tmp_path):
    server = Server()
    yield PullRequest(server, tmp_path)
    server.close()


@pytest.mark.parametrize("new_commit", [True, False])
@pytest.mark.parametrize(
    "change", [{"dataset": "renamed.yaml"}, {"step": "named"}, {"inputs": {"runtime-arn": "runtime/other-1"}}]
)
def test_a_changed_gate_takes_over_its_earlier_comment(pull, change, new_commit):
    pull.passes()
    pull.push()
    if not new_commit:
        pull.github.head = HEAD
    pull.fails(**change)
    assert pull.shown == ["fail"]


@pytest.mark.parametrize("change", [{"job": "renamed"}, {"inputs": {"comment-key": "new"}}])
def test_the_pass_of_a_job_that_is_gone_goes_out_of_date(pull, change):
    pull.passes()
    pull.push()
    pull.fails(**change)
    assert pull.shown == ["out of date", "fail"]
    assert f"`{HEAD[:7]}`" in pull.github.posted[0]
    assert "actions/runs/50)" in pull.github.posted[0]


@pytest.mark.parametrize("second", [{"dataset": "b.yaml"}, {"step": "__run_2"}, {"job": "other"}])
def test_two_gates_keep_their_own_comments_and_a_skipped_one_shows_no_pass(pull, second):
    pull.passes()
    pull.passes(**second)
    pull.push()
    pull.fails()
    assert pull.shown == ["fail", "out of date"]
    pull.passes(**second)
    assert pull.shown == ["fail", "pass"]


def test_another_workflows_result_for_this_commit_stands(pull):
    pull.passes(job="other")
    pull.run += 1
    pull.fails()
    assert pull.shown == ["pass", "fail"]


@pytest.mark.parametrize("second_runner", ["runner 1", "runner 2"])
def test_matrix_legs_with_the_same_command_line_keep_a_comment_each(pull, second_runner):
    for _ in range(3):
        pull.push()
        first, second = pull.start(pull.step()), pull.start(pull.step(runner=second_runner))
        second.post(FAILED)
        first.post(PASSED, passed=True)
        assert pull.shown == ["pass", "fail"]

    pull.attempt = 2  # only the failed leg runs again
    pull.passes(runner="runner 3")
    assert pull.shown == ["pass", "pass"]


def test_an_older_run_adds_no_pass_beside_a_renamed_gate(pull):
    slow = pull.start(pull.step())
    pull.push()
    pull.fails("renamed.yaml")
    slow.post(PASSED, passed=True)
    assert pull.shown == ["fail"]


def test_an_older_run_does_not_revive_a_comment_that_went_out_of_date(pull):
    slow = pull.start(pull.step())
    pull.push()
    pull.fails(job="renamed")
    slow.post(PASSED, passed=True)
    assert pull.shown == ["out of date", "fail"]


@pytest.mark.parametrize(("gate", "inputs"), [(OF_THE_ACTION, {"comment-key": "0"}), (OF_THE_COMMAND, {})])
def test_the_first_releases_comment_is_taken_over(pull, gate, inputs):
    pull.github.add(f"<!-- agentcore-eval gate=0123456789ab run=49.1 commit={HEAD} -->\n{PASSED}")
    pull.github.add(f"<!-- agentcore-eval gate={gate} run=50.1 commit={HEAD} -->\r\n{PASSED}")
    pull.attempt = 2
    pull.fails(inputs=inputs)
    assert pull.shown == ["pass", "fail"]


def test_the_first_releases_comment_is_taken_over_after_a_rename(pull):
    pull.github.add(f"<!-- agentcore-eval gate={OF_THE_ACTION} run=50.1 commit={HEAD} -->\n{PASSED}")
    pull.push()
    pull.fails("renamed.yaml")
    assert pull.shown == ["fail"]


@pytest.mark.parametrize("login", ["github-actions[bot]", "our-app[bot]", "maintainer"])
def test_a_copy_by_another_bot_or_person_is_neither_edited_nor_obeyed(pull, login):
    pull.github.login = login
    pull.passes()
    original = pull.github.comments.pop()["body"]
    copies = [original, original.replace("run=50.", "run=99.")]
    for body in copies:
        pull.github.add(body, "echo[bot]")
        pull.github.add(body, "contributor")
    pull.github.add(original, login)
    pull.push()

    pull.fails()

    assert pull.shown == ["pass"] * 4 + ["fail"]


def test_the_running_notice_replaces_the_pass_and_gives_way_to_the_verdict(pull):
    pull.passes()
    pull.push()
    job = pull.start(pull.step())
    assert pull.shown == ["running"]
    pull.start(job, "`refund` has failed.")
    assert pull.github.posted[0].endswith("`refund` has failed.")

    job.post(FAILED)
    job.post_running()

    assert pull.shown == ["fail"]


def test_a_slow_running_notice_neither_holds_up_the_run_nor_lands_on_the_verdict(pull):
    arrived, release = threading.Event(), threading.Event()

    def hold(call):
        if call.method == "POST" and "state=running" in call.body["body"]:
            arrived.set()
            release.wait(5)

    pull.server.on(COMMENTS, hold)
    job = pull.step()
    job.post_running()
    assert arrived.wait(5)
    assert pull.shown == []

    threading.Timer(0.1, release.set).start()
    job.post(FAILED)

    assert pull.shown == ["fail"]


@pytest.mark.parametrize("again", [True, False])
def test_a_failed_deployment_withdraws_the_pass_until_the_gate_runs_again(pull, again):
    pull.passes()
    if again:
        pull.attempt = 2
    else:
        pull.push()
    pull.step("", step="__run_2").withdraw()
    assert pull.shown == ["no verdict"]
    pull.attempt += 1
    pull.passes()
    assert pull.shown == ["pass"]


def test_a_failure_in_an_earlier_job_takes_down_the_pass_too(pull):
    pull.passes()
    pull.push()
    pull.step("", job="deploy").withdraw()
    assert pull.shown == ["out of date"]


def test_withdrawing_ends_this_jobs_running_notice_and_spares_results_and_other_legs(pull):
    pull.fails("a.yaml")
    pull.start(pull.step("b.yaml"))
    pull.start(pull.step("b.yaml", runner="runner 2"))
    pull.step("", step="__run_3").withdraw()
    assert pull.shown == ["fail", "no verdict", "running"]


def test_a_cancelled_older_run_withdraws_nothing_of_a_newer_one(pull):
    cancelled = pull.step("")
    pull.push()
    pull.passes()
    cancelled.withdraw()
    assert pull.shown == ["pass"]


def test_the_command_withdraws_and_is_never_green(pull):
    assert CliRunner().invoke(main, ["withdraw"]).exit_code == 2
    pull.passes()
    pull.push()
    result = CliRunner().invoke(main, ["withdraw"], env=pull.environment() | {"GITHUB_TOKEN": "token"})
    assert (result.exit_code, pull.shown) == (3, ["no verdict"])


def play_job(pull, chance, results, **place):
    """One job with up to two gates, which may break off at any point. It yields wherever another may overtake it."""
    for step in range(chance.randint(0, 2)):
        job = pull.start(pull.step(chance.choice(["a.yaml", "b.yaml"]), step=f"step{step}", **place))
        yield True
        if chance.random() < 0.2:
            break
        results.append(result := chance.choice(["pass", "fail"]))
        job.post(PASSED if result == "pass" else FAILED, passed=result == "pass")
        yield True
    pull.step("", step="last", **place).withdraw()


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_history_the_comments_show_exactly_the_newest_commits_results(pull, seed):
    chance = random.Random(seed)
    for _ in range(4):
        pull.push()
        results = []
        legs = [(job, f"{job}{leg}") for job in chance.sample("abc", 2) for leg in range(chance.randint(1, 2))]
        jobs = [play_job(pull, chance, results, job=job, runner=runner) for job, runner in legs]
        while jobs:
            if not next(job := chance.choice(jobs), False):
                jobs.remove(job)
        assert sorted(shown for shown in pull.shown if shown not in ("out of date", "no verdict")) == sorted(results)


HASHES = st.text("0123456789abcdef", min_size=1, max_size=12)
NUMBERS = st.integers(0, 10**15)


@given(st.builds(Marker, HASHES, st.builds(RunAttempt, NUMBERS, NUMBERS), *[HASHES] * 4, st.sampled_from(CommentState)))
def test_a_marker_reads_back_only_from_the_first_line(marker):
    assert Marker.read(f"{marker}text") == marker
    assert Marker.read(f"> {marker}") is None
