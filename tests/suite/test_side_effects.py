"""Which changes a scenario is held to, when a check has side effects of its own."""

import json
from pathlib import Path

import pytest

import gate
from tests.authoring.audit.shop import REFUND, record
from tests.fakes.spans import Use

pytestmark = pytest.mark.usefixtures("folder")
OWN = {"checks": [{"expected_effects": ["issue_refund"], "side_effects": ["issue_refund"]}]}


def verdict(uses, scenario, top, **inputs):
    record({"s": [("Refund it.", "Done.", uses)]})
    Path("suite.json").write_text(json.dumps({"scenarios": [{"prompt": "Refund it."} | scenario]} | top))
    return gate.evaluate(traces="traces", dataset="suite.json", evaluators="none", **inputs).verdict


@pytest.mark.parametrize(("scenario", "top"), [(OWN, {}), ({}, OWN)], ids=["scenario", "suite"])
def test_a_checks_own_list_does_not_switch_off_the_suites_other_side_effects(scenario, top):
    top = top | {"side_effects": ["issue_refund", "wipe"]}
    assert verdict([REFUND], scenario, top) == "pass"
    assert verdict([REFUND, Use("wipe")], scenario, top) == "fail"


def test_a_session_that_a_scenario_names_has_no_lost_repeats():
    assert verdict([REFUND], OWN | {"session_id": "s"}, {}, repeats=2) == "pass"
    assert verdict([REFUND], OWN, {}, repeats=2) == "inconclusive"
