import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.subject import TrialSubject
from gate.checks.syntax import parse_check
from gate.checks.trajectory import MATCHERS, judge_trajectory
from tests.checks.helpers import call, did

EXACT, IN_ORDER, ANY_ORDER = MATCHERS
NAMES = st.lists(st.sampled_from(["a", "b", "x___a", "y___a"]), max_size=5)


def outcomes(expected, actual, checks=(), **subject):
    """The first letter of each evaluator's status. A call is written `name`, or `name:outcome`."""
    subject = TrialSubject((did(*(call(*step.split(":")) for step in actual.split())),), **subject)
    return "".join(judge_trajectory(name, expected.split(), subject, checks).status[0] for name in MATCHERS)


@pytest.mark.parametrize(
    ("expected", "actual", "statuses"),
    [
        ("a b", "a b", "ppp"),
        ("a b", "a c b", "fpp"),
        ("a b", "b a", "ffp"),
        ("a a", "a", "fff"),
        ("", "a:failed", "fff"),
        ("", "", "ppp"),
        ("a b", "x___a y___b", "ppp"),
        ("a x___a", "x___a y___a", "ffp"),
        ("a b", "a:failed a b", "ppp"),
        ("a b", "a:failed b a", "ffp"),
        ("a b", "a:failed b", "fff"),
        ("a", "a:paused", "fff"),
        ("a", "c:failed a", "fpp"),
    ],
)
def test_exact_in_order_and_any_order(expected, actual, statuses):
    assert outcomes(expected, actual) == statuses


@pytest.mark.parametrize("check", [{"tool_called": "a", "outcome": "failed"}, {"tool_denied": "a"}])
def test_a_failure_that_the_scenario_expects_is_a_step(check):
    assert outcomes("a b", "a:failed b", [parse_check(check)]) == "ppp"


def test_a_call_that_is_forbidden_fails_on_part_of_the_evidence():
    assert outcomes("a", "a c", untraced="Lost.") == "fee"
    assert outcomes("", "c", untraced="Lost.") == "fff"
    assert outcomes("", "", abandoned=(did(call("c")),)) == "fff"
    assert outcomes("", "", abandoned_gap="Lost.") == "eee"


@given(NAMES, NAMES)
def test_each_evaluator_is_at_least_as_strict_as_the_next(expected, actual):
    assert outcomes(" ".join(expected), " ".join(actual)) in ("fff", "ffp", "fpp", "ppp")


def test_a_hand_off_cannot_be_a_step():
    subject = TrialSubject((did(call("a")).replace(handoffs=("transfer_to_billing",)),))
    assert judge_trajectory(IN_ORDER, ["transfer_to_billing", "a"], subject).status == "undetermined"
    assert judge_trajectory(EXACT, ["a"], subject).status == "pass"
