"""What users have stored must stay readable. Add a folder for each new format, and never change an old one."""

import json
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
import yaml

from gate.archive.contents import TRACES, packed
from gate.archive.runs import FORMAT as ARCHIVE_FORMAT
from gate.archive.runs import Archive
from gate.archive.stores import Folder
from gate.cli.main import main
from gate.model.errors import BadInput
from gate.model.layout import REPORT
from gate.model.results import FORMAT, parse_report, read_report
from gate.report.folder import MOST_INDENTED, OutputFolder
from tests.archive.making import QUICK, cli
from tests.fakes.cloud import Script
from tests.fakes.spans import Use
from tests.harness import FAIL, PASS, ROOT

STORED = Path(__file__).with_name("stored")
PAGES = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("baselines", "archive", "traffic"))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_report_is_still_a_baseline(gate, version):
    path = STORED / f"report-{version}/report.json"
    suite = (STORED / "suite.yaml").read_text()

    comparison = gate.run(suite, baseline=path, repeats=2, **QUICK).report["comparison"]

    assert read_report(path).evaluators[0].score == 0.75
    assert (comparison["exam_changes"], comparison["newly_passing"]) == ([], ["coffee"])
    assert comparison["changes"][0]["pairs"] == 2


@pytest.mark.parametrize("version", range(1, ARCHIVE_FORMAT + 1))
def test_a_stored_archive_is_still_verified_found_and_rescored(gate, cloud, version):
    shutil.copytree(STORED / f"archive-{version}", "archive")
    assert cli("archive", "verify", "--archive", "archive").exit_code == 0

    again = gate.run(traces="archive:main", archive="archive")
    assert (again.status, again.score("Correctness"), cloud.judged) == (FAIL, 0.75, 0)
    later = gate.run((STORED / "suite.yaml").read_text(), archive="archive", baseline="archive", **QUICK)
    assert (later.status, later.report["comparison"]["newly_passing"]) == (PASS, ["coffee"])


def test_a_later_format_is_refused_by_name():
    with pytest.raises(BadInput, match="Upgrade"):
        parse_report(json.dumps({"format": FORMAT + 1}).encode(), "report.json")


@pytest.mark.parametrize("line", re.findall(r"^agentcore-eval (.*)", PAGES, re.M))
def test_the_documented_commands_parse(line):
    command, words = main, shlex.split(line)
    while isinstance(command, click.Group):
        command = command.get_command(None, words.pop(0))
    assert command.make_context(command.name, words).args == []


def test_the_documented_pass_rate_runs(gate, cloud):
    (suite,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/verdict.md").read_text(), re.S)
    cloud.scripts.default_factory = lambda: Script("It is 391.", [Use("track_order")])
    outcome = gate.run(suite, **QUICK)
    assert (outcome.status, outcome.score("checks")) == (PASS, 1)


def test_a_run_of_the_first_release_that_lacks_traces_does_not_verify(tmp_path):
    report = read_report(STORED / "report-1/report.json")
    Archive(Folder(tmp_path)).add("branches/main/live-0", report, {TRACES: packed([])})
    assert "4 of its 4 sessions are missing" in cli("archive", "verify", "--archive", tmp_path).output


def test_the_documented_inputs_and_suite_run(gate, s3, traffic):
    compared, batch, suite, online = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGES, re.S))
    s3.ask("PUT", "/my-evals")
    Path("evals").mkdir()
    Path("evals/suite.yaml").write_text("- tea?")
    traffic.add(3)
    for config in online["with"]["online"].split()[:3:2]:
        traffic.watch(config, "shop.DEFAULT", list(traffic.sessions))

    assert gate.run(**QUICK | compared["with"]).status == PASS
    assert gate.run(**online["with"]).status == PASS
    assert gate.run(**batch["with"]).status == PASS
    (session,) = traffic.add(1, "booking", turns=2)
    traffic.sessions[suite["scenarios"][0]["session_id"]] = traffic.sessions[session]
    assert gate.run(suite, traffic="dataset").status == PASS


@pytest.mark.parametrize("has_its_report", [True, False])
def test_the_first_releases_redacted_traces_score_as_they_did(gate, has_its_report):
    shutil.copytree(STORED / "output-1", "old", ignore=None if has_its_report else shutil.ignore_patterns(REPORT))
    outcome = gate.run(dataset="old/suite.yaml", traces="old/traces", evaluators="none")
    statuses = {scenario["id"]: scenario["status"] for scenario in outcome.report["scenarios"]}
    assert statuses == {"leak": "fail", "allowed": "pass", "safe": "pass"}
    assert "KX-4471" not in outcome.log + outcome.summary + json.dumps(outcome.report)


def test_the_first_releases_decisions_are_still_promoted(gate):
    shutil.copytree(STORED / "output-1", ".", dirs_exist_ok=True)
    Path("promoted.yaml").write_text("scenarios:\n  - Hello!\n")
    result = cli("promote", "--decisions", "decisions.json", "--report", REPORT, "--to", "promoted.yaml")
    assert result.exit_code == 0, result.output
    assert yaml.safe_load(Path("promoted.yaml").read_text())["scenarios"][1]["prompt"] == "What is the code?"


def test_a_long_report_is_written_in_pieces_and_read_back_whole(tmp_path):
    report = read_report(STORED / "report-1/report.json")
    report = report.replace(scenarios=report.scenarios[:1] * (MOST_INDENTED + 1))
    path = OutputFolder(tmp_path, print).write_reports(report, "")
    assert json.loads(path.read_text()) == json.loads(report.model_dump_json())
    assert read_report(path) == report
