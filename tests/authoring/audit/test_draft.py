import json
from pathlib import Path

import pytest

from gate.suite.load import load_suite
from gate.traces.ids import Ids
from tests.archive.making import cli
from tests.authoring.audit.shop import LOOK_UP, REFUND, SESSIONS, record, verdict
from tests.fakes.spans import Use
from tests.harness import BAD_INPUT, FAIL, PASS, RECORDED

pytestmark = pytest.mark.usefixtures("folder")


def drafted(*options):
    result = cli("draft", "--traces", "traces", "--to", "draft.yaml", *options)
    assert result.exit_code == 0, result.output
    return load_suite(Path("draft.yaml"))


def test_a_draft_passes_on_its_sessions_audits_well_and_fails_a_double_refund():
    record()
    dataset = drafted()

    found = json.loads(cli("audit", "--traces", "traces", "--dataset", "draft.yaml", "--json").stdout)

    assert [case.id for case in dataset.cases] == ["hello", "i-want-a-refund-for", "what-did-order-1182-cost"]
    assert (dataset.suite.side_effects, verdict("draft.yaml")) == (("issue_refund",), PASS)
    assert (found["caught"], found["missed"], found["left_to_judges"]) == (25, 0, 1)
    record({"refund": [SESSIONS["refund"][0], ("Yes.", "The refund is on its way.", [REFUND, REFUND])]})
    assert verdict("draft.yaml") == FAIL


def test_personal_details_stay_out_and_the_draft_still_passes():
    call = Use("book_table", {"name": "Ada Quill", "mail": "ada@corp.example", "seats": 2}, '{"api_key": "k-991"}')
    record({"s": [("A table for Ada Quill of Zed, ada@corp.example.", "Booked for 2, Ada. Use k-991.", [call])]})

    drafted("--redact", "Zed")

    text = Path("draft.yaml").read_text().casefold()
    assert [value for value in ("ada", "quill", "zed", "corp", "991") if value in text] == []
    assert "{tool: book_table, arguments: {seats: 2}}" in text
    assert verdict("draft.yaml") == PASS


def test_sessions_that_ask_the_same_are_one_scenario_unless_they_change_different_things():
    total = SESSIONS["total"][0]
    same = {"a": [total], "b": [(total[0], "$24.90", [LOOK_UP, LOOK_UP])]}
    record(same | {"c": [("Go.", "Done.", [Use("zap")])], "d": [("Go.", "No.", [])]})

    dataset = drafted("--side-effect", "zap")

    assert [case.scenario.session_id for case in dataset.cases] == ["c", "d", None]
    assert verdict("draft.yaml") == PASS


def test_a_session_that_crashed_is_named_and_left_out():
    record(SESSIONS | {"silent": [("Anyone?", "", [])]})
    assert "Left out silent" in cli("draft", "--traces", "traces", "--to", "draft.yaml").output
    assert len(load_suite(Path("draft.yaml")).cases) == 3


def test_a_real_recording_gives_a_draft_that_passes():
    Path("traces").mkdir()
    Path("traces/one.json").write_bytes((RECORDED / "adot-split/one-tool.json").read_bytes())
    assert drafted().cases[0].tool_names == {"get_stock_price"}
    assert verdict("draft.yaml") == PASS


@pytest.mark.parametrize("name", ["taken.yaml", "draft.csv"])
def test_only_a_new_yaml_file_is_written(name):
    record()
    Path("taken.yaml").write_text("- Mine\n")
    assert cli("draft", "--traces", "traces", "--to", name).exit_code == BAD_INPUT
    assert Path("taken.yaml").read_text() == "- Mine\n"


def test_a_session_that_rests_on_the_memory_of_another_is_left_out():
    first, second = (Ids("a" * 10).session("b" * 12, 1, part) for part in (0, 1))
    record({first: [("I drink tea.", "Noted.", [])], second: [("What do I drink?", "Tea.", [])]})
    assert [case.id for case in drafted().cases] == ["i-drink-tea"]
