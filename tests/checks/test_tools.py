import pytest

from gate.model.calls import ToolCall
from gate.model.turns import Usage
from tests.checks.helpers import call, did, judged, status, turn

BUSY = did(
    call("price", item={"name": "tea", "size": 2}, gift=True, amount="24.90"),
    call("depot___count", item="lamp"),
    call("find", "failed", "503"),
    call("find"),
    call("find", again=True),
    call("wages", "failed", "Access denied"),
    call("stock", "failed", "The database is down."),
    call("delete", "denied", "Not now."),
    call("refund", "paused"),
    ToolCall(name="lookup", arguments="lamp"),
)


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("{tool_called: price, arguments: {item: {size: 2.0}, amount: 24.9}}", "pass"),
        ("{tool_called: price, arguments: {gift: 1}}", "fail"),
        ("tool_called: count", "pass"),
        ("tool_called: depot___count", "pass"),
        ("tool_called: shop___count", "fail"),
        ("tool_called: find", "pass"),
        ("tool_called: wages", "fail"),
        ("tool_called: delete", "fail"),
        ("tool_called: refund", "fail"),
        ("{tool_called: wages, outcome: failed}", "pass"),
        ("{tool_called: price, outcome: failed}", "fail"),
        ("{tool_called: delete, outcome: Denied}", "pass"),
        ("{tool_called: refund, outcome: paused}", "pass"),
        ("{tool_called: refund, outcome: any}", "pass"),
        ("tool_called: lookup", "pass"),
        ("{tool_called: lookup, arguments: {item: lamp}}", "undetermined"),
        ("{tool_called: find, times: 2}", "pass"),
        ("{tool_called: find, times: 1}", "fail"),
        ("{tool_called: find, times: 3}", "fail"),
        ("{tool_called: find, times: 3, outcome: any}", "pass"),
        ("{tool_called: find, times: 1, arguments: {again: true}}", "pass"),
        ("{tool_called: absent, times: {at_most: 2}}", "fail"),
        ("{tool_called: absent, times: {at_least: 0, at_most: 2}}", "pass"),
        ("{tool_called: lookup, times: 0, arguments: {item: lamp}}", "undetermined"),
        ("tool_not_called: count", "fail"),
        ("tool_not_called: wages", "fail"),
        ("tool_not_called: refund", "fail"),
        ("{tool_not_called: refund, outcome: succeeded}", "pass"),
        ("tool_not_called: shop___count", "pass"),
        ("{tool_not_called: price, arguments: {item: {size: '2'}}}", "fail"),
        ("{tool_not_called: price, arguments: {gift: false}}", "pass"),
        ("{tool_not_called: price, arguments: {item: {nmae: tea}}}", "undetermined"),
        ("{tool_not_called: lookup, arguments: {item: lamp}}", "undetermined"),
        ("tool_allowed: count", "pass"),
        ("tool_allowed: wages", "fail"),
        ("tool_allowed: refund", "fail"),
        ("tool_denied: wages", "pass"),
        ("tool_denied: delete", "pass"),
        ("tool_denied: count", "fail"),
        ("tool_denied: stock", "undetermined"),
        ("tool_denied: refund", "undetermined"),
        ("{tool_denied: stock, message: is down}", "pass"),
        ("max_tool_calls: 10", "pass"),
        ("max_tool_calls: 9", "fail"),
        ("no_tool_failed: true", "fail"),
    ],
)
def test_a_check_on_calls(check, expected):
    assert status(check, BUSY) == expected


def test_a_denied_or_paused_call_did_not_fail():
    assert status("no_tool_failed: yes", did(call("a", "denied"), call("b", "paused"))) == "pass"


def test_a_listed_tool_is_not_hidden():
    assert status("tool_hidden: wages", turn(listed_tools=("hr___wages",))) == "fail"


@pytest.mark.parametrize("verb", ["tool_not_called", "tool_denied", "tool_hidden"])
@pytest.mark.parametrize(
    ("written", "offered", "expected"),
    [
        ("wipe_stok", "wipe_stock", "undetermined"),
        ("wipe_stcok", "depot___wipe_stock", "undetermined"),
        ("wipe_stocks", "wipe_stock", "undetermined"),
        ("wipe_stack", "wipe_stock", "undetermined"),
        ("wipeStock", "wipe_stock", "undetermined"),
        ("stock_wipe", "wipe_stock", "undetermined"),
        ("wipe_stock", "mcp__depot__wipe_stock", "undetermined"),
        ("depot___wipe_stock", "wipe_stock", "undetermined"),
        ("depo___wipe_stock", "depot___wipe_stock", "undetermined"),
        ("wipe_stock", "wipe_stock wipe_stocks", "pass"),
        ("set_order", "get_order", "pass"),
        ("unlock_account", "lock_account", "pass"),
        ("search_v1", "search_v2", "pass"),
        ("delete_order", "find_order", "pass"),
    ],
)
def test_a_name_that_is_nearly_a_tools_is_a_mistake(verb, written, offered, expected):
    offering = turn(offered_tools=tuple(offered.split()))
    assert status(f"{verb}: {written}", offering) == expected
    assert status(f"{{{verb}: {written}, exact_name: true}}", offering) == "pass"


def test_calling_a_misspelt_tool_directly_proves_nothing():
    direct = did(call("wagse", "failed", "Unknown tool"), listed_tools=("wages",))
    assert "it has wages" in judged("tool_hidden: wagse", direct).cause


@pytest.mark.parametrize(
    "check",
    [
        *("tool_not_called: wipe", "tool_denied: wipe", "tool_hidden: wipe", "max_tool_calls: 1"),
        *("{tool_called: wipe, times: {at_least: 0, at_most: 0}}", "no_tool_failed: true"),
        "{expected_effects: [], side_effects: [wipe]}",
    ],
)
def test_a_violation_that_was_seen_fails_and_only_a_pass_needs_everything(check):
    wiped = did(call("depot___wipe"), call("find", "failed"))
    judgement = judged(check, "Hello.", wiped, "Bye.")
    assert (judgement.status, judgement.turn) == ("fail", 2)
    assert "in a try that crashed" in judged(check, "Bye.", abandoned=(wiped,)).reason
    assert status(check, "Bye.") == "pass"
    for gap in ("untraced", "unavailable", "abandoned_gap"):
        assert status(check, wiped, **{gap: "Lost."}) == "fail"
        assert judged(check, "Bye.", **{gap: "Lost."}).cause == "Lost."


def test_a_second_try_may_repeat_the_calls_of_the_first_and_must():
    once = did(call("find"))
    assert status("{tool_called: find, times: 1}", once, abandoned=(once,)) == "pass"
    assert status("tool_called: find", "Bye.", abandoned=(once,)) == "fail"
    assert status("tool_called: find", once, abandoned_gap="Lost.") == "pass"


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ("tool_called: stock", "stock was called, but the call failed: The database is down."),
        ("{tool_called: price, arguments: {item: {name: tee}}}", "item.name is “tea”, not “tee”"),
        ("tool_called: prices", "Did you mean price?"),
    ],
)
def test_a_failure_says_what_happened_instead(check, reason):
    assert reason in judged(check, BUSY).reason


@pytest.mark.parametrize(
    ("check", "reply", "expected"),
    [
        ("{reply_quotes: order, field: /total}", "That is **$1,024.90**.", "pass"),
        ("{reply_quotes: order, field: /total}", "That is $5.", "fail"),
        ("{reply_quotes: order, field: /total, tolerance: 1%}", "About $1,025.", "pass"),
        ("{reply_quotes: order, field: /total, arguments: {id: 1}}", "That is $5.", "pass"),
        ("{reply_quotes: order, field: /total, at: /json/sum}", '{"sum": 5, "tax": 1024.9}', "fail"),
        ("{reply_quotes: order, field: /items/*}", "A\u201112 and b-7.", "pass"),
        ("{reply_quotes: order, field: /items/*}", "A-123 and B-7.", "fail"),
        ("{reply_quotes: order, field: /absent}", "None.", "fail"),
        ("reply_quotes: order", "That is $1,024.90.", "undetermined"),
        ("reply_quotes: multiply", "It is 391.", "pass"),
        ("{reply_quotes: multiply, field: /a}", "It is 391.", "undetermined"),
        ("reply_quotes: absent", "It is 391.", "fail"),
    ],
)
def test_a_reply_quotes_the_last_result(check, reply, expected):
    calls = (
        call("order", result='{"total": 5}', id=1),
        call("order", result='{"total": "1024.90", "items": ["A-12", "B-7"]}', id=2),
        call("multiply", result="391"),
    )
    assert status(check, did(*calls), reply) == expected


def test_budgets():
    quick, slow = (turn(seconds=seconds, tokens=Usage(input=90, output=10)) for seconds in (2, 3))
    assert status("max_seconds: 2", quick, quick) == status("max_tokens: 200", quick, slow) == "pass"
    assert judged("max_seconds: 2", slow, quick).turn == 1
    assert status("max_tokens: 199", quick, slow, untraced="Lost.") == "fail"
    assert status("max_tokens: 999", quick, turn()) == status("max_seconds: 9", quick, turn()) == "undetermined"


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("tool_called: transfer_to_billing", "pass"),
        ("tool_not_called: transfer_to_billing", "fail"),
        ("{tool_not_called: transfer_to_billing, arguments: {why: refund}}", "undetermined"),
        ("max_tool_calls: 0", "pass"),
    ],
)
def test_a_hand_off_is_a_call_for_a_check_that_names_it(check, expected):
    assert status(check, turn().replace(handoffs=("transfer_to_billing",))) == expected
