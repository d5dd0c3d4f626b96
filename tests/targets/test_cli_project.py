"""What the AgentCore CLI's users have: managed datasets, and the names in their project's files."""

import pytest

from gate.config.discovery import find_agent, with_project_names
from gate.config.managed_dataset import ManagedDataset
from gate.config.settings import Settings
from gate.model.errors import BadInput
from tests.fakes.cloud import AGENT_ARN, MCP_ARN
from tests.fakes.managed import DATASET_ARN, DATASET_ID, HARNESS_ARN, Datasets, write_cli_project
from tests.harness import BAD_INPUT, INCONCLUSIVE, PASS

RUNTIMES = [("shop", "HTTP", AGENT_ARN), ("stock", "MCP", MCP_ARN)]


def examples(*prompts):
    return [{"scenario_id": prompt, "turns": [{"input": prompt}]} for prompt in prompts]


@pytest.fixture
def datasets(cloud):
    fake = Datasets(cloud)
    fake.versions = {"3": examples("a", "b", "c"), "4": [], "DRAFT": examples("d")}
    return fake


def resolved(**inputs):
    return with_project_names(Settings.from_inputs({key.replace("_", "-"): value for key, value in inputs.items()}))


def test_a_numbered_version_is_read_to_its_last_page_and_archived(gate, cloud, datasets):
    write_cli_project(gate.workspace, runtimes=RUNTIMES)
    outcome = gate.run(dataset="smoke@3", runtime_arn=None, archive="kept")
    assert (outcome.status, sorted(cloud.prompts)) == (PASS, ["a", "b", "c"])
    assert outcome.report["notes"] == [f"The suite is version 3 of the managed dataset {DATASET_ID}."]
    datasets.versions.clear()
    rescored = gate.run(traces=f"archive:{outcome.report['archived_as']}", archive="kept")
    assert (rescored.status, [each["id"] for each in rescored.report["scenarios"]]) == (PASS, ["a", "b", "c"])


@pytest.mark.parametrize("name", [f"{DATASET_ID}@draft", DATASET_ARN])
def test_a_draft_is_flagged(gate, cloud, datasets, name):
    outcome = gate.run(dataset=name)
    assert (outcome.status, cloud.prompts) == (PASS, ["d"])
    assert "can change without a commit" in outcome.summary


def test_a_draft_that_is_being_written_is_not_read(gate, cloud, datasets):
    datasets.status = "UPDATING"
    assert (gate.run(dataset=f"{DATASET_ID}@draft").status, cloud.prompts) == (INCONCLUSIVE, [])


@pytest.mark.parametrize(
    ("version", "message"),
    [("9", "no managed dataset"), ("4", "holds no example"), ("latest", "as a number"), ("", "as a number")],
)
def test_a_version_that_cannot_be_used_is_bad_input(gate, datasets, version, message):
    outcome = gate.run(dataset=f"{DATASET_ID}@{version}")
    assert outcome.status == BAD_INPUT
    assert message in outcome.log


@pytest.mark.parametrize("name", ["suite.yaml", "evals", "smoke@3.jsonl", "evals/smoke@3", ""])
def test_a_file_is_not_taken_for_a_managed_dataset(name):
    assert ManagedDataset.named_by(name) is None


def test_names_stand_for_what_the_project_deployed(folder):
    write_cli_project(folder, runtimes=RUNTIMES, harness=True)
    settings = resolved(runtime_arn="helper", evaluators="tone>=0.5, Correctness", dataset="smoke")
    assert settings.runtime_arn == HARNESS_ARN
    assert settings.evaluators == ("shop_tone-0123456789>=0.5", "Correctness")
    assert settings.dataset == ("agentcore/datasets/smoke.jsonl",)
    with pytest.raises(BadInput, match="Did you mean helper"):
        resolved(runtime_arn="helpr")
    with pytest.raises(BadInput, match=r"2 agents \(helper, shop\)"):
        find_agent()


def test_the_agents_own_deployment_target_settles_a_name(folder):
    write_cli_project(folder, runtimes=RUNTIMES, targets=("default", "production"))
    assert resolved(runtime_arn=AGENT_ARN, dataset="smoke@3").dataset == (f"{DATASET_ID}@3",)
    with pytest.raises(BadInput, match="several deployment targets"):
        resolved(evaluators="tone")


def test_a_name_that_is_also_a_built_in_evaluators_is_refused(folder):
    write_cli_project(folder, runtimes=RUNTIMES)
    with pytest.raises(BadInput, match=r"Write Builtin\.Tone or shop_tone-0123456789"):
        with_project_names(Settings.from_inputs({"evaluators": "tone>=0.5"}), ["Builtin.Tone"])
    in_full = Settings.from_inputs({"evaluators": "Builtin.Tone, shop_tone-0123456789"})
    assert with_project_names(in_full, ["Builtin.Tone"]) == in_full


def test_a_run_never_takes_the_projects_evaluator_for_the_built_in_one(gate, cloud):
    write_cli_project(gate.workspace, runtimes=RUNTIMES)
    state = gate.workspace / "agentcore/.cli/deployed-state.json"
    state.write_text(state.read_text().replace('"tone"', '"correctness"'))
    outcome = gate.run(["tea?"], evaluators="correctness")
    assert (outcome.status, cloud.prompts) == (BAD_INPUT, [])
    assert "Write Builtin.Correctness or" in outcome.log
