"""What doctor and init make of other protocols, managed harnesses and managed datasets."""

import json
from pathlib import Path

import pytest
import yaml

from tests.fakes.cloud import RUNTIME
from tests.fakes.managed import DATASET_ID, HARNESS_ARN, HOST_GROUP, Datasets, Harness, write_cli_project
from tests.harness import PASS

MANAGED = {"runtime_arn": HARNESS_ARN, "dataset": f"{DATASET_ID}@3"}
ACTIONS = ("GetHarness", "GetHarnessEndpoint", "InvokeHarness", "GetDataset", "ListDatasetExamples")


@pytest.fixture
def harness(cloud):
    Datasets(cloud).versions = {version: [{"turns": [{"input": "tea?"}]}] for version in ("3", "DRAFT")}
    return Harness(cloud)


def config():
    return yaml.safe_load(Path("agentcore-eval.yaml").read_text())


def test_doctor_checks_a_harness_and_a_dataset_without_a_prompt(harness, doctor):
    checkup = doctor(None, **MANAGED, harness_model="other")
    assert (checkup.problems, harness.requests) == ({}, [])
    assert checkup.ok.keys() >= {"helper", HOST_GROUP, "dataset", *(f"bedrock-agentcore:{name}" for name in ACTIONS)}
    assert "model (other)" in checkup.notes["overrides"]
    assert "can change" in doctor(None, **MANAGED | {"dataset": f"{DATASET_ID}@draft"}).notes["dataset"]


@pytest.mark.parametrize("action", ACTIONS)
def test_doctor_names_each_permission_that_is_missing(harness, doctor, iam, action):
    assert doctor(None, **MANAGED, policy="policy.json").status == 0
    iam.statements = json.loads(Path("policy.json").read_text())["Statement"]
    iam.revoke(f"bedrock-agentcore:{action}")
    assert f"bedrock-agentcore:{action}" in doctor(None, **MANAGED).problems


def test_doctor_holds_the_payload_to_the_runtimes_protocol(doctor, cloud):
    cloud.on(RUNTIME, cloud.runtime(protocolConfiguration={"serverProtocol": "AGUI"}))
    assert "over AG-UI" in doctor().ok["shop"]
    assert "user cannot be sent" in doctor("payload: {prompt: '{{prompt}}', user: x}\nscenarios: [a]").problems["shop"]


def test_inits_files_gate_a_pull_requests_prompt_on_a_harness(harness, cli, iam, gate, tmp_path):
    write_cli_project(tmp_path, harness=True)
    assert cli("init", "--dataset", "smoke@3").exit_code == 0
    assert config()["harness-prompt"] == "app/helper/system-prompt.md"
    workflow = Path(".github/workflows/agent-eval.yml").read_text()
    assert "- app/helper/system-prompt.md" in workflow
    assert DATASET_ID not in workflow
    iam.statements = json.loads(Path("evals/iam-policy.json").read_text())["Statement"]
    assert (gate.run(runtime_arn=None).status, iam.denied) == (PASS, set())
    assert harness.requests[0]["systemPrompt"] == [{"text": "Be brief."}]


def test_init_points_to_the_projects_dataset_and_refuses_a_tap_on_a_harness(cli, tmp_path):
    write_cli_project(tmp_path, harness=True)
    assert "--tap has no use" in cli("init", "--tap").output
    assert "`dataset: smoke`" in cli("init").output


@pytest.mark.parametrize(("code", "protocol"), [("serve_a2a(executor)", "a2a"), ("app = AGUIApp()\napp.run()", "agui")])
def test_init_finds_a_local_agents_protocol(cli, code, protocol):
    Path("agent.py").write_text(code)
    cli("init")
    assert (config()["protocol"], config()["agent-command"]) == (protocol, "python agent.py")
    assert "agent-url" not in config()
