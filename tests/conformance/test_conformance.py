"""The gate's verdicts on real agents of each framework, replayed from their recordings."""

import json
import re

import pytest

from tests.conformance import recordings
from tests.conformance.cases import CASES
from tests.conformance.examples import Example, examples_of
from tests.conformance.live import HERE, ROOT
from tests.conformance.replay import JUDGE, mistakes, run_gate
from tests.conformance.setups import SETUPS

FRAMEWORKS = sorted({setup.environment for setup in SETUPS.values()})
PAGE = (ROOT / "docs/frameworks.md").read_text()
RESULTS = (HERE / "README.md").read_text()


def examples_in(framework):
    return examples_of(setup for setup in SETUPS.values() if setup.environment == framework)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_healthy_agents_pass_their_checks_and_a_judge(framework, tmp_path):
    healthy = [example for example in examples_in(framework) if example.status == "pass"]
    report = run_gate(healthy, tmp_path, JUDGE)
    assert mistakes(healthy, report) == []
    assert report["verdict"] == "pass", report["reasons"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_fault_fails_the_check_that_is_meant_for_it(framework, tmp_path):
    faulty = [example for example in examples_in(framework) if example.status == "fail"]
    report = run_gate(faulty, tmp_path)
    assert mistakes(faulty, report) == []
    assert report["verdict"] == "fail"


def test_where_the_spans_hold_too_little_the_gate_names_the_remedy(tmp_path):
    gaps = [example for example in examples_of(SETUPS.values()) if example.remedy]
    assert mistakes(gaps, run_gate(gaps, tmp_path, JUDGE)) == []


def test_the_recordings_are_of_the_cases_as_they_stand():
    assert {path.name for path in recordings.FOLDER.iterdir()} == {f"{name}.json.xz" for name in SETUPS}
    for setup in SETUPS.values():
        sessions = recordings.load(setup)
        recorded = {name: [turn["request"]["prompt"] for turn in each["turns"]] for name, each in sessions.items()}
        assert recorded == {case.name: [setup.prompt(case, turn) for turn in case.turns] for case in setup.cases}
        assert set(re.findall(r'File \\"/(\w+)/', json.dumps(sessions))) <= {"app", "python", "venv"}


def test_the_page_has_a_row_for_each_set_up_and_each_case():
    needs = (None, "structure", "hook", "interrupt", "nesting", "hand-off")
    for setup in SETUPS.values():
        gaps = {case.needs for case in setup.cases if Example(setup, case, {}).remedy}
        cells = ["gap" if need in gaps else "yes" if need in {None, *setup.features} else "-" for need in needs]
        assert f"| `{setup.name}` | {' | '.join(cells)} |" in RESULTS
    assert CASES.keys() <= set(re.findall(r"`([\w-]+)`", RESULTS))


def test_the_page_gives_the_versions_that_are_locked():
    locks = "".join(path.read_text() for path in (HERE / "requirements").glob("*.txt"))
    stated = set(re.findall(r"`([\w-]+)` (\d+\.[\d.]*\d)", PAGE))
    assert stated
    assert stated <= set(re.findall(r"^([\w-]+)==(\S+)", locks, re.M))
