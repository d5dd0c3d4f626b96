"""The example workflows: their inputs, their linters, and the ways in which one could be green without a verdict."""

import os
import re
import shutil
import subprocess

import pytest

from gate.config.settings import Settings
from gate.suite.load import load_suite
from tests.doctor.workflows import (
    ACTION,
    actionlint,
    gates,
    given_inputs,
    is_gate,
    jobs,
    read,
    steps,
    typed_inputs,
    using,
    withdraws,
    zizmor,
)
from tests.fakes.cloud import TAP_KEY, Script
from tests.harness import FAIL, INCONCLUSIVE, PASS, RECORDED, ROOT

FOLDER = ROOT / "examples/workflows"
WORKFLOWS = {path.name: read(path) for path in sorted(FOLDER.glob("*.yml"))}
COMPOSITE = read(FOLDER / "gate-stage/action.yml")
EVERYTHING = WORKFLOWS | {"gate-stage/action.yml": COMPOSITE}
ON_PULL_REQUESTS = [name for name, workflow in WORKFLOWS.items() if "pull_request" in workflow["on"]]
SOURCE = "github.event.pull_request.head.repo.full_name"


@pytest.fixture
def repository(tmp_path):
    """The examples, where the README says to put them."""
    shutil.copytree(FOLDER / "gate-stage", tmp_path / ".github/actions/gate-stage")
    (tmp_path / ".github/workflows").mkdir()
    for name in WORKFLOWS:
        shutil.copy(FOLDER / name, tmp_path / ".github/workflows")
    return tmp_path


def status_of(step, **environment):
    return subprocess.run(["bash", "-e", "-c", step["run"]], env=os.environ | environment).returncode


def gate_step(job):
    return next(filter(gates, job["steps"]))


def test_zizmor_finds_nothing(repository):
    assert zizmor(repository) == ""


@pytest.mark.infra
def test_actionlint_finds_nothing(repository):
    assert actionlint(repository) == ""


def test_the_readme_lists_every_file():
    linked = set(re.findall(r"\]\((.*?)\)", (FOLDER / "README.md").read_text()))
    assert linked >= EVERYTHING.keys()
    assert [link for link in linked if not link.startswith("..") and not (FOLDER / link).exists()] == []


@pytest.mark.parametrize("name", [name for name in EVERYTHING if name != "environments.yml"])
def test_every_input_exists_and_has_a_valid_value(name):
    gating = list(filter(gates, steps(EVERYTHING[name])))
    assert gating
    for step in filter(withdraws, steps(EVERYTHING[name])):
        assert step.get("with", {}).keys() <= ACTION["inputs"].keys()
    for step in gating:
        assert given_inputs(step).keys() <= ACTION["inputs"].keys()
        assert Settings.from_inputs(typed_inputs(step))


def test_each_action_has_one_pin_here_and_in_inits_template():
    files = [*FOLDER.rglob("*.yml"), *(ROOT / "templates/init").glob("workflow*")]
    pins = {pin for path in files for pin in re.findall(r"uses: ((?:aws-)?actions/\S+)@(.*)", path.read_text())}
    assert len(pins) == len(dict(pins)) == 7
    assert all(re.fullmatch(r"[0-9a-f]{40} # v[\d.]+", version) for _, version in pins)


def test_the_files_of_the_assistant_example_exist():
    named = {name for path in FOLDER.rglob("*.yml") for name in re.findall(r"examples/[\w./]+", path.read_text())}
    assert [name for name in named if not (ROOT / name).exists()] == ["examples/assistant/outputs.json"]


@pytest.mark.parametrize("name", ON_PULL_REQUESTS)
def test_the_required_job_cannot_be_skipped_or_excused(name):
    (job,) = (job for job in jobs(WORKFLOWS[name]).values() if job["name"] == "Gate")
    assert job.get("if") == ("always()" if "needs" in job else None)
    assert not any("continue-on-error" in part for part in (job, *job["steps"]))
    assert "if" not in gate_step(job)
    assert job["permissions"]["pull-requests"] == "write"


@pytest.mark.parametrize("name", [name for name in ON_PULL_REQUESTS if name != "stored-traces.yml"])
def test_a_fork_fails_before_any_of_its_code_runs(name):
    (first,) = (job for job in jobs(WORKFLOWS[name]).values() if "needs" not in job)
    assert first["steps"][0]["if"] == f"github.event.pull_request && {SOURCE} != github.repository"
    assert status_of(first["steps"][0]) == 1


@pytest.mark.parametrize(("name", "last_user"), [("deploy-gate-destroy.yml", "gate"), ("sharded.yml", "shard")])
def test_a_stage_is_destroyed_whatever_happened(name, last_user):
    destroy = jobs(WORKFLOWS[name])["destroy"]
    assert destroy["needs"] == last_user
    assert destroy["if"].startswith("always() && ")
    assert f"{SOURCE} == github.repository" in destroy["if"]


@pytest.mark.parametrize("name", ["deploy-gate-destroy.yml", "sharded.yml", "environments.yml"])
def test_runs_that_deploy_wait_their_turn(name):
    workflow = WORKFLOWS[name]
    stage = workflow.get("env", {}).get("STAGE")
    assert workflow["concurrency"] == {"group": f"stage-{stage}" if stage else "environments", "queue": "max"}


@pytest.mark.parametrize("name", [*ON_PULL_REQUESTS, "gate-stage/action.yml"])
def test_a_job_that_fails_or_is_cancelled_withdraws_its_earlier_pass(name):
    (job,) = (job for job in jobs(EVERYTHING[name]).values() if job.get("name", "Gate") == "Gate")
    (step,) = filter(withdraws, job["steps"])
    assert step["if"] == "failure() || cancelled()"
    assert job["steps"].index(step) > job["steps"].index(gate_step(job))
    assert step.get("with", {}).get("comment-key") == given_inputs(gate_step(job)).get("comment-key")


def test_reports_are_kept_after_a_cancel_but_not_in_public():
    uploads = [step for workflow in WORKFLOWS.values() for step in using("actions/upload-artifact", workflow)]
    conditions = {step["if"] for step in uploads if step["with"]["name"] == "eval-results"}
    assert conditions == {"always() && github.event.repository.private"}


def test_the_command_takes_the_shells_place_and_so_hears_a_cancel(tmp_path):
    (tmp_path / "agentcore-eval").write_text("#!/bin/sh\necho $$\n")
    (tmp_path / "agentcore-eval").chmod(0o755)
    script = tmp_path / "step.sh"
    script.write_text(gate_step(jobs(WORKFLOWS["in-job.yml"])["gate"])["run"])

    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with subprocess.Popen(["bash", "-e", script], env=environment, stdout=subprocess.PIPE, text=True) as shell:
        assert int(shell.communicate()[0].split()[-1]) == shell.pid


@pytest.mark.parametrize("name", ["in-job.yml", "deploy-gate-destroy.yml"])
def test_a_push_records_the_baseline_that_a_pull_request_is_compared_with(gate, cloud, name):
    workflow = WORKFLOWS[name]
    (restore,), (save,) = (using(f"actions/cache/{verb}", workflow) for verb in ("restore", "save"))
    inputs = {key: given_inputs(gate_step(jobs(workflow)["gate"]))[key] for key in ("archive", "baseline")}
    assert workflow["on"]["push"] == {"branches": ["main"]}
    assert restore["with"]["path"] == save["with"]["path"] == inputs["archive"]
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
    assert "github.event.repository.private" in save["if"]

    def run():
        return gate.run([f"{n}?" for n in range(8)], evaluators="correctness", threshold=0, tap_key=TAP_KEY, **inputs)

    pull_request = gate.event, gate.variables
    gate.event = {"repository": gate.event["repository"]}
    gate.variables = gate.variables | {"EVENT_NAME": "push", "REF": "refs/heads/main", "SHA": "3c" * 20}
    assert run().status == PASS
    gate.event, gate.variables = pull_request
    cloud.scripts.update({f"{n}?": Script(score=0) for n in range(8)})
    assert run().status == FAIL


def test_an_old_push_that_is_run_again_records_no_baseline():
    saves = [step for document in EVERYTHING.values() for step in using("actions/cache/save", document)]
    assert saves
    for step in saves:
        assert "github.run_attempt == '1'" in step["if"].split(" && ")
        assert "||" not in step["if"]


def test_stored_traces_need_no_aws(gate, cloud):
    shutil.copytree(RECORDED / "adot-split", gate.workspace / "evals/traces")
    (gate.workspace / "evals/suite.yaml").write_text("checks: [{not_contains: Traceback}]")

    outcome = gate.run(runtime_arn=None, **gate_step(jobs(WORKFLOWS["stored-traces.yml"])["gate"])["with"])

    assert outcome.status == PASS
    assert [call.path for call in cloud.calls if "AWS4" in call.headers.get("Authorization", "")] == []


@pytest.mark.parametrize(("uploaded", "status"), [("1234", PASS), ("124", INCONCLUSIVE), ("", INCONCLUSIVE)])
def test_only_the_merge_decides_and_only_with_every_shard(gate, cloud, uploaded, status):
    shard, merge = (jobs(WORKFLOWS["sharded.yml"])[name] for name in ("shard", "merge"))
    assert (gate_step(shard)["continue-on-error"], shard["steps"][-1]["if"]) == ("true", "always()")
    cloud.scripts["0?"] = Script(score=0)
    numbers, suite = shard["strategy"]["matrix"]["shard"], [f"{n}?" for n in range(10)]
    statuses = {
        gate.run(
            suite,
            shard=f"{number}/{len(numbers)}",
            evaluators="correctness",
            tap_key=TAP_KEY,
            output_dir=f"{'shards' if number in uploaded else 'lost'}/shard-{number}",
        ).status
        for number in numbers
    }
    assert FAIL in statuses
    assert cloud.github.posted == []

    assert gate.run(runtime_arn=None, **gate_step(merge)["with"]).status == status
    assert len(cloud.github.posted) == 1


def test_the_test_users_suite_reads_the_variables_that_its_workflow_sets():
    identities = load_suite(FOLDER / "test-users.suite.yaml").suite.identities.values()
    read_by_the_suite = {place.env for identity in identities for place in (identity.client_id, identity.password)}
    assert read_by_the_suite == gate_step(jobs(WORKFLOWS["test-users.yml"])["gate"])["env"].keys()


def test_thresholds_rise_towards_the_release():
    *stages, release = jobs(WORKFLOWS["environments.yml"]).values()
    given = [stage["steps"][-1]["with"] for stage in stages]
    assert [inputs["threshold"] for inputs in given] == ["0.7", "0.8", "0.9"]
    assert [job.get("needs") for job in (*stages, release)] == [None, "dev", "staging", "candidate"]
    assert all(inputs.keys() <= COMPOSITE["inputs"].keys() for inputs in given)


@pytest.mark.parametrize(("answer", "status"), [("echo true", 0), ("echo false", 1), ("exit 1", 1)])
def test_nothing_is_released_without_an_approval(tmp_path, answer, status):
    (tmp_path / "gh").write_text(f"#!/bin/sh\n{answer}\n")
    (tmp_path / "gh").chmod(0o755)
    step = jobs(WORKFLOWS["environments.yml"])["release"]["steps"][0]
    assert status_of(step, PATH=f"{tmp_path}:{os.environ['PATH']}") == status


def test_the_composite_action_maps_every_output():
    (step,) = filter(is_gate, steps(COMPOSITE))
    values = {name: output["value"] for name, output in COMPOSITE["outputs"].items()}
    assert values == {name: f"${{{{ steps.{step['id']}.outputs.{name} }}}}" for name in ACTION["outputs"]}
