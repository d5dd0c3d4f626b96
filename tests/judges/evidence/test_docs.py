"""The examples in the pages on evidence, admission and Lambda work as they are printed."""

import json
import re
import shutil
import subprocess
import sys

import yaml

from gate.authoring.admit.managed import SessionSample
from gate.deploy.evaluator import Bundle, evaluate
from gate.judges.admission.bounds import flawless_needed
from gate.judges.admission.decision import Observed
from gate.judges.admission.samples import read_lines, read_samples
from gate.judges.evidence.rubric import Admission
from tests.fakes.cloud import Script
from tests.harness import PASS, ROOT
from tests.judges.evidence.conftest import WRONG, cli, lesson_of

EXAMPLE = ROOT / "examples/lesson-planner"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_rubrics_lint_clean_and_the_first_one_runs(desk, cloud):
    suite, *rubrics = (desk.write(block.split()[1], block) for block in blocks("docs/evidence.md", "yaml"))
    desk.write("textbook.json", (yaml.safe_load((EXAMPLE / "sources/textbook.yaml").read_text())))
    lesson = (EXAMPLE / "artifacts/good/bucket.json").read_text()
    cloud.scripts["Plan a lesson on painting an open bucket."] = Script(lesson)

    outcome = desk.talk(suite.read_text())

    assert cli("lint", *rubrics).exit_code == 0
    assert (outcome.status, outcome.judgements("explanation.object")[0]["status"]) == (PASS, "pass")


def test_the_verdict_stands(desk):
    (verdicts,) = blocks("docs/evidence.md", "json")

    assert cli("verify", desk.write("s.json", lesson_of(WRONG)), desk.write("v.json", verdicts)).exit_code == 0


def test_the_samples_the_defaults_and_the_sizes(desk):
    samples, answers, sessions = blocks("docs/admission.md", "jsonl")
    (defaults,) = blocks("docs/admission.md", "yaml")
    sizes = re.findall(r"\| (0\.\d+) \| (\d+) \|", (ROOT / "docs/admission.md").read_text())

    assert len(read_samples(desk.write("a.jsonl", samples))) == 2
    assert read_lines(desk.write("b.jsonl", answers), Observed)[0].flipped
    assert read_lines(desk.write("c.jsonl", sessions), SessionSample)[0].scenario == {"expected": "4"}
    assert Admission(**yaml.safe_load(defaults)["admission"] | {"samples": None}) == Admission()
    assert [flawless_needed(float(accuracy)) for accuracy, _ in sizes] == [int(size) for _, size in sizes] != []


def test_the_event_lacks_only_its_spans():
    (event,) = blocks("docs/lambda.md", "json")

    assert evaluate(json.loads(event), Bundle(checks=()))["errorCode"] == "SessionIncomplete"


def test_the_examples_commands_exit_as_its_readme_says(tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    folder = shutil.copytree(EXAMPLE, tmp_path / "example")
    (session,) = blocks("examples/lesson-planner/README.md", "console")
    for line in session.splitlines():
        arguments, status = re.fullmatch(r"\$ agentcore-eval (.*) # exits (\d)", line).groups()
        command = [sys.executable, "-c", "from gate.cli.main import main; main()", *arguments.split()]

        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)

        assert (ran.returncode, "Traceback" in ran.stderr) == (int(status), False), line
