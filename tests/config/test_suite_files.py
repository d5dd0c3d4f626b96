from pathlib import Path

import pytest

from gate import BadInput
from gate.engine.suite_files import load_suite_files, suite_files

pytestmark = pytest.mark.usefixtures("folder")


def test_a_folder_leaves_out_only_the_files_that_the_gate_itself_writes():
    suites = ["agentcore-eval.suite.yaml", "iam-questions.json"]
    Path("evals").mkdir()
    for name in (*suites, "agentcore-eval.yaml", "iam-policy.json", "iam-trust.json", "suite.schema.json"):
        Path("evals", name).touch()
    assert [path.name for path in suite_files(["evals"])] == suites


def test_a_glob_that_matches_nothing_says_what_a_suite_file_is():
    with pytest.raises(BadInput, match=r"leads to no suite file.*\.yaml"):
        suite_files(["evals/*.yml"])


def test_a_rubric_beside_its_suite_applies_only_where_it_is_named(tmp_path):
    (tmp_path / "tone.yaml").write_text("checks: [{not_contains: sorry}]")
    (tmp_path / "suite.yaml").write_text("scenarios: [{prompt: a, rubrics: [tone.yaml]}, {prompt: b}]")
    assert [case.suite_checks for case in load_suite_files([str(tmp_path)]).cases] == [(), ()]
