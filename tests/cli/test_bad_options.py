"""No earlier pass outlives a run that could not start."""

import json
from pathlib import Path

import pytest

from tests.archive.making import QUICK, cli
from tests.fakes.cloud import INVOKE
from tests.fakes.server import Response, aws_error
from tests.harness import BAD_INPUT, INCONCLUSIVE, PASS


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "--datset", "suite.json", "--output-dir", "out"),
        ("run", "--output-dir", "out", "--threshold", "0.5", "--threshold", "0.6"),
        ("run", "--output-dir", "out", "--dataset"),
        ("merge", "--output-dir", "out"),
    ],
)
def test_a_mistake_in_the_options_takes_down_the_report_and_the_comment(gate, cloud, monkeypatch, arguments):
    assert gate.run(["tea?"], output_dir="out").status == PASS
    gate.variables["RUN_ID"] = "51"
    inputs, environment = gate._prepare(None, {})
    for name, value in (environment | {"GITHUB_TOKEN": inputs["github-token"]}).items():
        monkeypatch.setenv(name, value)

    assert cli(*arguments).exit_code == BAD_INPUT
    assert not Path("out/report.json").exists()
    assert not [comment for comment in cloud.github.posted if "✅" in comment]


def test_a_bad_config_file_takes_down_the_report_in_its_own_output_dir(gate):
    assert gate.run(["tea?"], output_dir="out", **QUICK).status == PASS
    Path("agentcore-eval.yaml").write_text(json.dumps({"output_dir": "out", "treshold": 1}))
    assert gate.run(["tea?"], **QUICK).status == BAD_INPUT
    assert not Path("out/report.json").exists()


def test_a_run_that_ends_before_its_first_prompt_leaves_no_earlier_traces_to_score(gate, cloud):
    assert gate.run(["tea?"], **QUICK).status == PASS
    cloud.on("GetSecretValue", lambda call: aws_error(400, "AccessDeniedException", "No."))
    assert gate.run(["tea?"], secret_id="gate", **QUICK).status == INCONCLUSIVE
    assert gate.run(["tea?"], traces="eval-results", **QUICK).status == BAD_INPUT


def test_an_agents_own_error_header_is_not_shown_in_public(gate, cloud):
    gate.event["repository"]["private"] = False
    cloud.on(INVOKE, lambda call: Response("{}", 422, {"x-amzn-ErrorType": "Ann Lee is overdrawn"}))
    outcome = gate.run([{"prompt": "tea?", "contains": "tea"}], traces="none", evaluators="none")
    assert outcome.status == INCONCLUSIVE
    assert "Ann Lee" not in outcome.log + outcome.summary


def test_the_archive_commands_read_the_config_file(gate):
    Path("agentcore-eval.yaml").write_text("archive: kept")
    gate.run(["tea?"], **QUICK)
    assert "Runs checked: 1." in cli("archive", "verify").output


def test_rescore_takes_the_model_that_a_local_judge_needs():
    assert "--model-endpoint" in cli("rescore", "--help").output
