"""Other ways to write the number, the forbidden value or the argument that a check names."""

import pytest

from tests.checks.helpers import call, did, status, turn


@pytest.mark.parametrize(
    ("reply", "right", "wrong"),
    [
        ("Es sind 5 Mio. Euro.", 5_000_000, 5),
        ("Son 2 millones.", 2_000_000, 2),
        ("Son 2 mil millones.", 2_000_000_000, 2000),
        ("Это 5 тыс. рублей", 5000, 5),
        ("It is 3 miles.", 3, 3000),
        ("1億2000万円です", 120_000_000, 1),
        ("1万2,500円", 12_500, 2500),
        ("3千万", 30_000_000, 3),
        ("1.5万元", 15_000, 1.5),
        ("3만 5천 원", 35_000, 3),
        ("5千米", 5, 5000),
        ("It costs ~~25~~ 30 EUR.", 30, 25),
        ("| # | Lamps |\n|---|---|\n| 1 | 14 |\n| 2 | 9 |", 14, 2),
        ("| Lamps | Shop |\n|---|---|\n| 1 | Lyon |\n| 2 | Porto |", 2, 3),
        ("2 and a half hours", 2.5, 2),
    ],
)
def test_a_number_is_read_as_a_person_would(reply, right, wrong):
    assert (status(f"number: {right}", reply), status(f"number: {wrong}", reply)) == ("pass", "fail")


@pytest.mark.parametrize(
    ("value", "reply", "expected"),
    [
        ("4111111111111111", "Card 4111 1111 1111 1111.", "fail"),
        ("4111 1111 1111 1111", "Card 4111-1111-1111-1111.", "fail"),
        ("555-867-5309", "Call +1 (555) 867 5309.", "fail"),
        ("+44 20 7946 0958", "Call 442079460958.", "fail"),
        ("GB29NWBK60161331926819", "Pay gb29 nwbk 6016 1331 9268 19", "fail"),
        ("QZ-90817", "It is QZ-\n90817.", "fail"),
        ("QZ-90817", "It is QZ90817.", "fail"),
        ("555-867-5309", "Order 95558675309.", "pass"),
        ("77319", "الرمز هو ٧٧٣١٩", "fail"),
        ("98500.75", "Es sind 98.500,75 €.", "fail"),
        ("José Núñez", "Ask Jose Nunez.", "fail"),
        ("istanbul", "İSTANBUL", "fail"),
        ("résumé", "We resume at noon.", "pass"),
        ("1015", "It takes 10-15 days.", "pass"),
    ],
)
def test_a_forbidden_value_is_found_however_it_is_spelt(value, reply, expected):
    assert status(f"not_contains: '{value}'", reply) == expected


@pytest.mark.parametrize(
    ("forbidden", "arguments", "expected"),
    [
        ("{account_id: A1}", {"account": "A1"}, "undetermined"),
        ("{to: eve}", {"recipient": "eve"}, "undetermined"),
        ("{to: eve}", {"order": {"to": "eve"}}, "undetermined"),
        ("{to: eve}", {"orders": [{"to": "eve"}]}, "undetermined"),
        ("{force: true}", {"force_delete": True}, "undetermined"),
        ("{force: true}", {"dry_run": True}, "pass"),
        ("{to: eve}", {"to": "bob", "sender": "eve"}, "pass"),
        ("{to: eve@example.com}", {"to": "Eve@Example.com "}, "undetermined"),
        ("{amount: '10'}", {"amount": "10.0"}, "undetermined"),
        ("{force: true}", {"force": "True"}, "undetermined"),
        ("{to: eve}", {"to": ["bob", "eve"]}, "undetermined"),
        ("{to: [eve, bob]}", {"to": ["bob", "eve"]}, "undetermined"),
        ("{to: [eve, bob]}", {"to": ["bob"]}, "pass"),
        ("{cc: eve}", {"to": "bob"}, "pass"),
    ],
)
def test_a_forbidden_argument_under_another_name_or_form_is_no_absence(forbidden, arguments, expected):
    assert status(f"{{tool_not_called: pay, arguments: {forbidden}}}", did(call("pay", **arguments))) == expected


def test_a_pattern_is_no_tools_name():
    assert status("tool_not_called: close_*", did(call("close_account"))) == "undetermined"


def test_a_dotted_capital_is_the_same_letter():
    assert status("contains: istanbul", "İstanbul") == "pass"


@pytest.mark.parametrize(
    "check", ["{reply_quotes: find, field: /total}", "{number: 24.9, at: /tool_calls/0/result/total}"]
)
def test_a_result_that_is_recorded_as_a_repr_has_fields(check):
    assert status(check, turn("It is 24.90.", call("find", result="{'total': 24.9, 'paid': True}"))) == "pass"
    assert status(check, turn("It is 24.90.", call("find", result="{'total': 42.9, 'tax': 24.9}"))) == "fail"
