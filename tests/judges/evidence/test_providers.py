"""Judges on models that refuse a setting, or that are closed to the account."""

import pytest

from tests.fakes.judges import CONVERSE
from tests.fakes.server import aws_error
from tests.harness import FAIL, INCONCLUSIVE, PASS
from tests.judges.evidence.conftest import RIGHT, WRONG


@pytest.mark.parametrize(
    "refused", [["outputConfig"], ["temperature"], ["outputConfig", "temperature"], ["outputConfig", "toolChoice"]]
)
def test_an_admitted_judge_still_gates_when_its_model_refuses_a_setting(desk, refused):
    desk.rubric(judge={"model": "judge-1", "temperature": 0})
    desk.admit()
    desk.judges.refuses = refused

    outcome = desk.run()
    desk.lesson(WRONG)

    assert (outcome.status, desk.run().status) == (PASS, FAIL)
    assert ("refuses the given temperature" in outcome.log) == ("temperature" in refused)


def test_an_endpoints_model_may_refuse_a_temperature(desk):
    desk.rubric(judge={"model": "judge-1", "endpoint": desk.judges.endpoint, "temperature": 0})
    desk.judges.refuses = ["temperature"]
    desk.admit()
    assert desk.run().status == PASS


@pytest.mark.parametrize("is_on_bedrock", [True, False])
def test_a_model_that_takes_no_schema_and_no_tool_is_told_the_schema(desk, is_on_bedrock):
    desk.rubric(judge={"model": "judge-1"} | ({} if is_on_bedrock else {"endpoint": desk.judges.endpoint}))
    desk.judges.refuses = ["outputConfig", "toolConfig", "response_format"]
    desk.admit()

    outcome = desk.run()
    desk.lesson(WRONG)

    assert (outcome.status, desk.run().status) == (PASS, FAIL)
    assert all('"required": ["pointer", "quote"]' in asked.instructions for asked in desk.judges.asked)


def test_a_refused_setting_is_tried_only_once(desk, cloud):
    desk.rubric({"advisory": True}, judge={"model": "judge-1", "concurrency": 1})
    desk.lesson(RIGHT, f"{RIGHT} Again.", f"{RIGHT} Once more.")
    desk.judges.refuses = ["outputConfig"]

    desk.run()

    assert ["outputConfig" in call.body for call in cloud.received(CONVERSE)] == [True, False, False, False]


def test_a_legacy_model_is_named_as_the_cause(desk, cloud):
    desk.admit()
    cloud.on(CONVERSE, aws_error(404, "ResourceNotFoundException", "This Model is marked by provider as Legacy."))

    outcome = desk.run()

    assert outcome.status == INCONCLUSIVE
    assert "name a current model" in outcome.reasons
