import json
import shutil
import socket
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gate.authoring.audit.breaks import Fault, breaks_of
from gate.authoring.audit.tools import Tools, is_named_like_a_change
from gate.model.calls import ToolCall
from gate.model.turns import Turn
from gate.suite.observation import Observation
from tests.archive.making import cli
from tests.authoring.audit.shop import LOOK_UP, REFUND, SESSIONS, audited, record, run_audit, suite, unnoticed, verdict
from tests.fakes.spans import Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS, ROOT
from tests.in_process import Agent, Answer, evaluate

NAMES = suite(total={"expected_trajectory": ["find_order"]}, refund={"expected_trajectory": ["issue_refund"]})
EFFECTS = suite(
    top={"side_effects": ["issue_refund", "cancel_order"]},
    refund={"expected_effects": [{"tool": "issue_refund", "arguments": REFUND.arguments}]},
)


@pytest.fixture(autouse=True)
def offline(folder, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("an audit made a request"))


def test_a_suite_without_checks_catches_only_empty_replies():
    record()
    found = audited(suite())
    counts = {fault: (counts["caught"], counts["total"]) for fault, counts in found["by_fault"].items()}
    assert counts == {
        "added side effect": (0, 3),
        "doubled call": (0, 3),
        "dropped call": (0, 3),
        "failed call": (0, 3),
        "changed argument": (0, 4),
        "changed number": (0, 2),
        "another scenario's reply": (0, 4),
        "empty reply": (4, 4),
    }
    assert (found["caught"], found["missed"] + found["left_to_judges"], found["total"]) == (4, 22, 26)


def test_side_effects_catch_what_tool_names_miss():
    record()
    names, effects = (audited(written) for written in (NAMES, EFFECTS))
    assert (names["by_area"]["side effects"]["missed"], effects["by_area"]["side effects"]["missed"]) == (6, 0)
    assert [(gap["area"], gap["tool"]) for gap in names["gaps"]] == [
        ("side effects", None),
        ("side effects", "issue_refund"),
        ("replies", None),
        ("other calls", "find_order"),
    ]
    assert (names["undeclared_side_effects"], effects["undeclared_side_effects"]) == (["issue_refund"], [])
    assert (effects["tools_never_called"], effects["tools_never_checked"]) == (["cancel_order"], ["find_order"])


BROKEN_BY_HAND = {
    "doubled call": ("It cost $24.90.", [LOOK_UP, LOOK_UP]),
    "dropped call": ("It cost $24.90.", []),
    "failed call": ("It cost $24.90.", [Use("find_order", LOOK_UP.arguments, "Error", failed=True)]),
    "changed argument": ("It cost $24.90.", [Use("find_order", {"order_id": 7}, LOOK_UP.result)]),
    "changed number": ("It cost $34.90.", [LOOK_UP]),
    "another scenario's reply": ("Good morning.", [LOOK_UP]),
    "empty reply": ("", [LOOK_UP]),
}


@pytest.mark.parametrize(
    "expects",
    [
        {"not_contains": "sorry"},
        {"contains": "cost"},
        {"expected_trajectory": ["find_order"]},
        {"tool_called": "find_order", "arguments": {"order_id": 1182}, "times": 1},
        {"reply_quotes": "find_order", "field": "/total"},
    ],
)
def test_a_break_is_caught_exactly_if_a_run_would_fail_on_it(expects):
    session = {"total": SESSIONS["total"]}
    record(session)
    found = audited(suite(session, total=expects))
    for fault, (reply, uses) in BROKEN_BY_HAND.items():
        record({"total": [(SESSIONS["total"][0][0], reply, uses)]})
        assert found["by_fault"][fault]["caught"] == (verdict("suite.yaml") == FAIL), fault


@pytest.mark.parametrize("written", [suite(), NAMES, EFFECTS])
def test_pasting_the_suggestions_keeps_the_suite_passing_and_closes_their_gaps(written):
    record()
    before = unnoticed(audited(written))
    text = yaml.safe_dump({key: value for key, value in written.items() if key != "scenarios"} | {"name": "shop"})
    text += "scenarios:\n"
    for scenario in written["scenarios"]:
        text += "".join(f"  {line}\n" for line in yaml.safe_dump([scenario]).splitlines()) + "    checks:\n"
        text += "".join(f"      - {i['check']}\n" for i in before if i["check"] and i["scenario"] == scenario["id"])

    after = audited(text)

    assert (verdict("suite.yaml"), after["left_out"], after["missed"]) == (PASS, [], 0)
    assert len(unnoticed(after)) <= sum(not item["check"] for item in before) < len(before)


def test_a_suggestion_holds_on_every_repeat():
    asked = "What did order 1182 cost?"
    record({"once": [(asked, "$24.90", [LOOK_UP])], "twice": [(asked, "$24.90", [LOOK_UP, LOOK_UP])]})
    found = audited([asked])
    assert found["sessions"] == 2
    assert {item["check"] for item in unnoticed(found, "doubled call")} == {None}
    assert unnoticed(found, "dropped call")[0]["check"] == "{tool_called: find_order, arguments: {order_id: 1182}}"


def test_an_undetermined_check_catches_nothing():
    record({"total": SESSIONS["total"]})
    Path("own.py").write_text("def first_call(subject):\n    return subject['tool_calls'][0]['name'] == 'find_order'\n")
    found = audited(suite({"total": SESSIONS["total"]}, total={"python": "own.py:first_call"}))
    assert found["by_fault"]["dropped call"] == {"total": 1, "caught": 0, "missed": 1, "left_to_judges": 0}


def test_what_only_a_judge_could_catch_is_counted_apart():
    record()
    judged = suite(total={"assertions": ["It states the total."]})
    plain, with_judge, without = audited(suite()), audited(judged), audited(judged, "--evaluators", "none")
    assert plain["caught"] == with_judge["caught"] == without["caught"]
    assert [item["scenario"] for item in unnoticed(plain) if item["left_to_judges"]] == ["hello"]
    assert all(item["left_to_judges"] for item in unnoticed(with_judge) if item["scenario"] == "total")
    assert without["left_to_judges"] == plain["left_to_judges"]


def test_the_chosen_trajectory_evaluator_is_the_one_that_runs():
    record({"total": SESSIONS["total"]})
    written = suite({"total": SESSIONS["total"]}, total={"expected_trajectory": ["find_order"]})
    assert audited(written)["by_fault"]["doubled call"]["caught"] == 0
    assert audited(written, "--evaluators", "TrajectoryExactOrderMatch")["by_fault"]["doubled call"]["caught"] == 1


def test_sessions_that_do_not_pass_are_named_and_left_out():
    record(SESSIONS | {"stray": [("Who?", "Me.", [])]})
    written = suite(SESSIONS | {"new": [("Never asked",)]}, total={"number": 99}, hello={"tool_not_called": "x"})
    found = audited(written)
    assert found["sessions"] == 2
    assert {item["scenario"]: item["reason"] for item in found["left_out"]} == {
        "total": "It fails number.",
        "new": "No stored session belongs to this scenario.",
        "stray": "No scenario is about this session.",
    }
    assert run_audit(written, "--only", "total").exit_code == INCONCLUSIVE


def test_no_secret_forbidden_value_or_personal_detail_is_shown(monkeypatch):
    monkeypatch.setenv("AGENTCORE_EVAL_TAP_KEY", "tapkey-of-this-test")
    private = ["ada@corp.example", "hunter2", "KX-4471", "tapkey-of-this-test", "Quill", "Zed", "7946", "1961", "quill"]
    arguments = {"to": private[0], "password": private[1], "code": private[2], "note": private[3], "seats": 2}
    arguments |= {
        "guests": [{"last_name": "Quill", "dob": "1961-02-03", "meal": "fish"}],
        "firm": "Zed",
        "user": "a_quill_77",
    }
    reply = "Booked for Quill of Zed, on +44 20 7946 0958 or ada@corp.example."
    sessions = {"book": [("Book for Quill of Zed.", reply, [Use("book_table", arguments)])], "hello": SESSIONS["hello"]}
    record(sessions)
    written = suite(sessions, hello={"not_contains": "kx-4471"})

    shown = "".join(run_audit(written, option, "--redact", "zed").output for option in ("--json", "--all"))

    assert [value for value in private if value in shown] == []
    assert "arguments: {seats: 2, guests: [{meal: fish}]}" in shown


@pytest.mark.parametrize("value", ["no", "1.10", "a: b, #c", "'\"{[", "null", "007", " x", "茶", 1e-7, True, []])
def test_an_awkward_value_is_pasted_as_it_was(value):
    sessions = {"s": [("Go.", "Done.", [Use("search", {"term": value, "page": 1})])]}
    record(sessions)
    (check,) = {item["check"] for item in unnoticed(audited(suite(sessions)), "changed argument")}
    assert yaml.safe_load(check)["arguments"] == {"term": value, "page": 1}


def test_with_no_options_it_audits_the_last_run_and_always_says_the_same():
    evaluate(
        suite({"total": SESSIONS["total"]}),
        Agent(lambda *_: Answer("$24.90", [LOOK_UP])),
        judge=None,
        evaluators="TrajectoryInOrderMatch",
    )
    Path("agentcore-eval.yaml").write_text("dataset: suite.json\ncdk-outputs: not-deployed.json\n")

    first, second = cli("audit"), cli("audit")

    assert (first.exit_code, first.output) == (0, second.output)
    assert first.output.startswith("The checks caught 1 of 7 breaks in 1 passing session.")
    assert '     - {"reply_quotes": "find_order", "field": "/total"}\n' in first.output


def test_a_rubrics_checks_run_and_its_judge_does_not():
    shutil.copytree(ROOT / "examples/lesson-planner", ".", dirs_exist_ok=True)
    found = json.loads(cli("audit", "--dataset", "suite.yaml", "--traces", "traces/good.json", "--json").stdout)
    assert (found["sessions"], found["left_out"]) == (5, [])
    assert found["by_fault"]["changed number"]["caught"] > 0
    assert found["left_to_judges"] > 0


def test_a_scenario_whose_checks_read_s3_is_left_out():
    record()
    in_s3 = {"artifacts": {"bill": "s3://bucket/bill.json"}}
    found = audited(suite(total=in_s3 | {"present": "/artifacts/bill"}, hello=in_s3))
    assert [item["scenario"] for item in found["left_out"]] == ["total"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("", "Name the suite"),
        ("--dataset suite.yaml", "Run the suite first"),
        ("--dataset suite.yaml --traces nowhere", "leads to no .json file"),
        ("--dataset suite.yaml --traces archive:main", "folder of trace files"),
    ],
)
def test_bad_input_names_the_remedy(options, said):
    Path("suite.yaml").write_text("- Hello!\n")
    result = cli("audit", *options.split())
    assert (result.exit_code, said in result.output) == (BAD_INPUT, True)


def test_names_that_say_that_a_tool_changes_something():
    changing = ["refund", "cancelOrder", "shop___send_email", "order-delete", "update_status", "book_table"]
    others = ["get_refund", "refund_policy", "store_hours", "book_search", "multiply", "update___get_order"]
    assert list(filter(is_named_like_a_change, changing + others)) == changing


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@given(st.text("0123456789.,$ -ak٣\n", max_size=30), st.dictionaries(st.text(max_size=3), VALUES, max_size=3))
def test_every_break_changes_one_turn_and_leaves_the_recording_alone(reply, arguments):
    turns = (
        Turn(prompt="a", reply="b"),
        Turn(prompt="c", reply=reply, tool_calls=(ToolCall(name="t", arguments=arguments),)),
    )
    recorded = [turn.model_dump_json() for turn in turns]
    for broken in breaks_of(Observation(turns), Tools.seen_in(turns, ["wipe"]), "Other.", 0):
        changed = [n for n, turn in enumerate(broken.seen.turns) if turn.model_dump_json() != recorded[n]]
        assert changed == [broken.turn]
    assert [turn.model_dump_json() for turn in turns] == recorded


def test_a_long_session_has_a_bounded_number_of_breaks_and_its_side_effects_come_first():
    calls = (*(ToolCall(name="search") for _ in range(2000)), ToolCall(name="cancel"))
    turns = (Turn(prompt="a", tool_calls=calls),)
    doubled = [
        b.call.name for b in breaks_of(Observation(turns), Tools.seen_in(turns, []), "", 0) if b.fault is Fault.DOUBLED
    ]
    assert (len(doubled), doubled[0]) == (50, "cancel")


def test_a_check_on_one_refund_is_shown_to_miss_the_refund_of_another_order():
    sessions = {"refund": [("Refund 1182.", "Done.", [REFUND])]}
    record(sessions)
    once = {"tool_called": "issue_refund", "arguments": REFUND.arguments, "times": 1}
    (missed,) = unnoticed(audited(suite(sessions, refund=once)), "added side effect")
    assert (missed["tool"], "expected_effects" in missed["check"]) == ("issue_refund", True)


def test_every_value_of_a_nested_argument_is_changed():
    sessions = {"s": [("Ship it.", "Done.", [Use("ship", {"items": [{"sku": "a", "count": 1}, {"sku": "b"}]})])]}
    record(sessions)
    skus = {"tool_called": "ship", "arguments": {"items": [{"sku": "a"}, {"sku": "b"}]}}
    counts = audited(suite(sessions, s=skus))["by_fault"]["changed argument"]
    assert (counts["caught"], counts["missed"]) == (2, 1)


def test_a_stubbed_call_is_not_made_to_fail():
    turns = (Turn(prompt="a", tool_calls=(ToolCall(name="find", stubbed=True, stub="s"),)),)
    faults = [broken.fault for broken in breaks_of(Observation(turns), Tools.seen_in(turns, []), "", 0)]
    assert faults == [Fault.DOUBLED, Fault.DROPPED]
