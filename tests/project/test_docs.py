"""The manual's examples and links."""

import re
import shlex

import pytest
import yaml
from click.testing import CliRunner

from gate.checks.syntax import CHECKS
from gate.cli.main import main
from gate.config.settings import INPUTS, Settings
from gate.judges.catalogue import parse_choices
from gate.suite.load import load_suite
from tests.fakes.cloud import Script
from tests.harness import ROOT

PATTERNS = ("*.md", "docs/*.md", "examples/*/README.md", "tests/*/README.md", ".github/scripts/*/README.md")
PAGES = [page for pattern in PATTERNS for page in ROOT.glob(pattern)]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())) == {
        page.name for page in ROOT.glob("docs/*.md")
    }


@pytest.mark.parametrize("page", ["README.md", "docs/suites.md", "docs/identities.md"])
def test_example_suites_load(page, tmp_path):
    examples = [(kind, text) for kind in ("yaml", "csv") for text in blocks(page, kind) if "jobs:" not in text]
    assert examples
    for kind, text in examples:
        (path := tmp_path / f"suite.{kind}").write_text(text)
        assert load_suite(path).cases


def test_every_check_is_documented():
    assert CHECKS.keys() <= set(re.findall(r"`(\w+)`", (ROOT / "docs/checks.md").read_text()))


def test_the_example_evaluators_parse():
    settings = Settings.from_inputs({"evaluators": blocks("docs/evaluators.md", "text")[0]})
    assert [choice.sign for choice in parse_choices(settings.evaluators)] == [">=", None, ">=", "="]


def test_the_readmes_workflow_uses_real_inputs():
    step = yaml.safe_load(blocks("README.md", "yaml")[0])["jobs"]["gate"]["steps"][-1]
    assert step["with"].keys() <= INPUTS.keys()


def test_the_readmes_comment_is_what_the_gate_writes(gate, cloud):
    judged = {"Builtin.Correctness": {"value": 0, "explanation": "The product is 391."}}
    cloud.scripts["What is 17 * 23?"] = Script("That is about 400.", results=judged)

    summary = gate.run(
        [{"id": "arithmetic", "prompt": "What is 17 * 23?"}, "a", "b", "c"], evaluators="correctness"
    ).summary

    quoted = re.findall(r"^> ?(.*)", (ROOT / "README.md").read_text(), re.M)
    assert summary.startswith("\n".join(quoted))


def test_the_readmes_init_works_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").write_text("app = BedrockAgentCoreApp()\napp.run()\n")
    command = shlex.split(blocks("README.md", "sh")[1].splitlines()[0], comments=True)
    assert CliRunner().invoke(main, command[1:]).exit_code == 0
    assert load_suite(tmp_path / "evals/suite.yaml").cases
