"""A suite that is spread over several files."""

import pytest

from gate.model.errors import BadInput
from gate.suite.load import load_suite, load_suites

CLERK = "identities: {clerk: {grant: bearer, token: {env: %s}}}\n"


@pytest.fixture
def write(tmp_path):
    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content)
        return [tmp_path / name for name in files]

    return write_files


def fingerprints(dataset):
    return {case.id: case.fingerprint for case in dataset.cases}


def test_a_scenario_is_the_same_alone_and_beside_other_files(write):
    first, second = write({"a.yaml": "checks: {contains: x}\nscenarios: [a]", "b.csv": "title\nprompt\nb\n"})
    together = load_suites([first, second, first])
    assert fingerprints(together) == fingerprints(load_suite(first)) | fingerprints(load_suite(second))
    assert together.fingerprint == load_suites([second, first]).fingerprint
    assert together.paths == tuple(case.path for case in together.cases) == (first, second)
    assert (together.suite.checks, together.cases[1].line) == ((), 3)


def test_a_file_without_scenarios_holds_settings_for_all(write):
    shared = CLERK % "TOKEN" + "checks: {not_contains: x}\npayload: {text: '{{prompt}}'}"
    dataset = load_suites(write({"a.yaml": "[{prompt: a, as: clerk}]", "b.csv": "prompt\nb", "shared.yaml": shared}))
    assert [case.forbidden for case in dataset.cases] == [["x"], ["x"]]
    assert (dataset.suite.payload, len(dataset.suite.checks)) == ({"text": "{{prompt}}"}, 1)


@pytest.mark.parametrize(
    ("first", "second", "complaint"),
    [
        (
            "pass_rate: 0.9\nscenarios: [a]",
            "pass_rate: 0.8\nscenarios: [b]",
            "a.yaml and .*b.yaml disagree about pass_",
        ),
        ("payload: ['{{prompt}}']\nscenarios: [a]", "payload: '{{prompt}}'", "disagree about payload"),
        (CLERK % "A" + "scenarios: [a]", CLERK % "B", "disagree about the identity clerk"),
        (
            "- {id: x, prompt: a}",
            "\n- {id: x, prompt: b}",
            "'x' is used more than once.*a.yaml, line 1; .*b.yaml, line 2",
        ),
        ("[a]", "[]", "b.yaml holds no scenario"),
        ("[a]", "[{prompt: b, rubrics: r.yaml}]", "b.yaml names rubrics or artifacts"),
    ],
)
def test_files_that_conflict_are_refused_by_name(write, first, second, complaint):
    with pytest.raises(BadInput, match=complaint):
        load_suites(write({"a.yaml": first, "more/b.yaml": second}))
