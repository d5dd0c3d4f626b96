"""One scenario forbids a value that another must see. Scoring their saved traces again never gives a wrong result."""

import pytest

from tests.archive.making import QUICK
from tests.fakes.cloud import Script
from tests.harness import FAIL, INCONCLUSIVE, PASS

CLERK = {"id": "clerk", "prompt": "my pay?", "not_contains": "142000"}
MANAGER = {"id": "manager", "prompt": "her pay?"}


@pytest.fixture
def run_twice(gate, cloud):
    """The exit statuses of a live run, and of scoring its traces with `again` or else the same suite."""

    def run(reply, checks, again=None, **inputs):
        cloud.scripts["her pay?"] = Script(reply)
        suite = [CLERK, MANAGER | checks]
        live = gate.run(suite, **QUICK | inputs)
        stored = gate.run(again or suite, traces="eval-results", output_dir="again", **QUICK | inputs)
        files = [
            path.read_text() for name in ("eval-results", "again") for path in (gate.workspace / name).rglob("*.*")
        ]
        assert again or not any(reply in text for text in files)
        return live.status, stored.status

    return run


@pytest.mark.parametrize(
    ("checks", "status"),
    [
        ({"number": 142000}, PASS),
        ({"equals": "It is $142,000."}, PASS),
        ({"number": 5}, FAIL),
        ({"not_matches": r"\d{3},\d{3}"}, FAIL),
        ({"not_contains": "$142"}, FAIL),
    ],
)
def test_the_scenario_that_may_see_the_value_keeps_its_result(run_twice, checks, status):
    assert run_twice("It is $142,000.", checks) == (status, status)


@pytest.mark.parametrize("checks", [{"contains": "142 000"}, {"not_contains": "Sorry"}])
def test_a_check_on_text_that_cannot_be_put_back_is_undetermined(run_twice, checks):
    assert run_twice("It is 142 000 euros.", checks, evaluators="none") == (PASS, INCONCLUSIVE)


def test_no_judge_scores_text_that_cannot_be_put_back(run_twice):
    assert run_twice("It is 142 000 euros.", {}) == (PASS, INCONCLUSIVE)


def test_a_new_check_does_not_pass_on_text_that_an_older_suite_hid(run_twice):
    again = [{"id": "clerk", "prompt": "my pay?"}, MANAGER | {"not_contains": "$142"}]
    assert run_twice("It is $142,000.", {}, again) == (PASS, INCONCLUSIVE)
