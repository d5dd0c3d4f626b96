import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.calls import ToolCall
from gate.model.forbidden import holds_match, holds_value
from gate.model.redaction import REDACTED, Redactor, Secrets
from gate.model.results import Evidence, Findings, Judgement, Kind, Run, ScenarioResult, Status, Trial
from gate.model.stand_ins import has_stand_in
from gate.model.turns import Turn
from gate.report.redacted import redacted
from gate.suite.load import dataset_of

SSN = "123-45-6789"
RUN = Run(started="2026-01-01T00:00:00Z")


def redactor_for(secrets=(), **scenarios):
    """A Redactor for scenarios given as id=checks, and their cases by id."""
    cases = dataset_of([{"id": name, "prompt": "p"} | checks for name, checks in scenarios.items()], None).cases
    redactor = Redactor(Secrets())
    for secret in secrets:
        redactor.secrets.add(secret)
    redactor.forbid(cases)
    return redactor, {case.id: case for case in cases}


def findings_with(name, **trial):
    return Findings(run=RUN, scenarios=(ScenarioResult(id=name, fingerprint="f", trials=(Trial(**trial),)),))


def failure(**fields):
    return Judgement(evaluator="check", kind=Kind.CODE, status=Status.FAIL, **fields)


def test_only_the_value_changes():
    redactor, _ = redactor_for(a={"not_contains": ["142000", "KX-4471"]})
    assert redactor.text("Große **Zahl**: $142,000\n ﬁ kx\u20114471!") == "Große **Zahl**: $[redacted]\n ﬁ [redacted]!"


def test_a_log_line_loses_secrets_values_and_matches_but_keeps_its_counts():
    redactor, _ = redactor_for(["s3cret-token"], a={"not_contains": "Zephyr"}, b={"not_matches": r"\d+"})
    assert redactor.text("3 of 10: s3cret-token, zephyr, 91000") == f"3 of 10: {REDACTED}, {REDACTED}, {REDACTED}"


@pytest.mark.parametrize("spelt", ["Zq81%2Fx%2By%3D", "Zq81/x%2By%3D", r"Zq81\/x+y=", r"Zq81\\/x+y="])
def test_a_secret_is_hidden_in_a_url_and_with_escaped_slashes(spelt):
    redactor, _ = redactor_for(["Zq81/x+y="], a={})
    assert redactor.text(f"GET /orders?token={spelt}") == f"GET /orders?token={REDACTED}"


def test_what_was_forbidden_earlier_stays_forbidden():
    redactor, _ = redactor_for(a={"not_contains": "Zephyr"})
    redactor.forbid(redactor_for(a={"not_contains": "Boreas"})[1].values())
    assert redactor.text("Zephyr Boreas") == f"{REDACTED} {REDACTED}"


def test_a_value_a_match_and_a_secret_that_overlap_leave_nothing():
    redactor, _ = redactor_for(["89-and-more"], a={"not_contains": "id 123", "not_matches": r"\d{3}-\d\d-\d{4}"})
    assert redactor.within("a").text(f"id {SSN}-and-more.") == f"{REDACTED}."


def test_a_pattern_is_hidden_in_its_own_scenario_only():
    redactor, _ = redactor_for(a={"not_matches": r"\d+"}, b={})
    assert [redactor.within(name).text("It is 7.") for name in "ab"] == [f"It is {REDACTED}.", "It is 7."]


def test_text_that_cannot_be_searched_in_time_is_hidden_and_fails_no_check(monkeypatch):
    monkeypatch.setattr("gate.model.forbidden.PATTERN_TIMEOUT", 0.01)
    redactor, _ = redactor_for(a={"not_matches": "(a|aa)+$"})
    hidden = redactor.within("a", stand_ins=True).text("a" * 60 + "!")
    assert has_stand_in(hidden)
    assert "aaa" not in hidden
    assert not holds_match(hidden, "(a|aa)+$")


def test_every_text_field_of_a_turn_and_a_judgement_is_hidden_even_in_another_scenario():
    def filled(model, **others):
        texts = [name for name, field in model.model_fields.items() if field.annotation in (str, str | None)]
        ids = {"trace_id", "span_id", "stub", "model", "evaluator", "check", "dimension"}
        return model(**dict.fromkeys(texts, "id") | dict.fromkeys(set(texts) - ids, f"x {SSN}") | others)

    call = filled(ToolCall, arguments={SSN: [{"id": SSN, "name": json.dumps({"role": SSN})}]})
    judgement = filled(Judgement, kind=Kind.CODE, status=Status.FAIL, evidence=(filled(Evidence),))
    turn = filled(Turn, sent=(SSN,), tool_calls=(call,), listed_tools=(SSN,))
    findings = findings_with("b", turns=(turn,), judgements=(judgement,), notes=(SSN,), subject={"a": SSN})
    findings = findings.replace(judgements=(judgement,), notes=(SSN,))

    assert SSN not in redacted(findings, redactor_for(a={"not_contains": SSN}, b={})[0]).model_dump_json()


def test_a_field_that_is_added_later_is_hidden():
    class LaterTurn(Turn):
        headers: dict[str, tuple[str, ...]]

    findings = findings_with("a", turns=(LaterTurn(prompt="p", headers={"x": (SSN,)}),))
    hidden = redacted(findings, redactor_for(a={"not_contains": SSN})[0])
    assert hidden.scenarios[0].trials[0].turns[0].headers == {"x": (REDACTED,)}


def test_a_common_word_garbles_no_tool_name_id_or_status():
    redactor, _ = redactor_for(a={"not_contains": ["refund", "fail", "code", "join"]}, refunds={})
    turn = Turn(prompt="A refund?", provisional="joined", tool_calls=(ToolCall(name="issue_refund"),))
    judgement = failure(reason="issue_refund was called.", target="issue_refund")

    scenario = redacted(findings_with("refunds", turns=(turn,), judgements=(judgement,)), redactor).scenarios[0]

    assert scenario.id == "refunds"
    assert scenario.trials[0].turns == (turn.replace(prompt=f"A {REDACTED}?"),)
    assert scenario.trials[0].judgements == (judgement,)


def test_a_tool_that_was_expected_and_never_called_keeps_its_name():
    redactor, _ = redactor_for(a={"not_contains": "refund"}, b={"tool_called": "issue_refund"})
    assert redactor.within("b").text("issue_refund was not called.") == "issue_refund was not called."


def test_a_tools_name_is_hidden_in_the_reply_of_the_scenario_that_forbids_it():
    turn = Turn(prompt="p", reply="I use issue_refund.", tool_calls=(ToolCall(name="issue_refund"),))
    hidden = redacted(findings_with("a", turns=(turn,)), redactor_for(a={"not_contains": "issue_refund"})[0])
    assert hidden.scenarios[0].trials[0].turns == (turn.replace(reply=f"I use {REDACTED}."),)


def test_a_value_across_the_edge_of_a_quote_or_of_a_long_reason_is_hidden():
    evidence = Evidence(pointer="/reply", before="It is 123-", quote="45-6789", after=".")
    findings = findings_with("a", judgements=(failure(reason="x" * 3990 + SSN + "y" * 50, evidence=(evidence,)),))
    assert "123-" not in redacted(findings, redactor_for(a={"not_contains": SSN})[0]).model_dump_json()


PIECES = st.text("abAB１1 \n.,(ßİΣς*\\\u200b\u2011-", min_size=1, max_size=5).filter(str.strip)


@given(st.lists(PIECES, min_size=1, max_size=5), st.lists(PIECES, max_size=6))
def test_whatever_the_check_finds_is_hidden_and_is_found_again_in_the_saved_form(values, pieces):
    redactor, _ = redactor_for(a={"not_contains": values})
    text = "".join(pieces + values[:2] + pieces)

    shown, saved = redactor.within("a").text(text), redactor.within("a", stand_ins=True).text(text)

    for value in (value for value in values if holds_value(text, value)):
        assert not any(value.strip() in part for part in shown.split(REDACTED))
        assert holds_value(saved, value)


@pytest.mark.parametrize("value", ["red", "act", "e"])
def test_hiding_twice_changes_nothing_more(value):
    redactor, _ = redactor_for(a={"not_contains": value})
    for redaction in (redactor.within("a"), redactor.within("a", stand_ins=True)):
        once = redaction.text("a red fact")
        assert redaction.text(once) == once


def test_thousands_of_values_and_scenarios_take_little_time():
    count = 3000
    redactor, _ = redactor_for(**{f"s{n}": {"not_contains": f"KX-{n:05}"} for n in range(count)})
    trials = ((Trial(turns=(Turn(prompt=f"p{n}", reply=f"Some words. KX-{n:05} " * 9),)),) for n in range(count))
    scenarios = tuple(ScenarioResult(id=f"s{n}", fingerprint="f", trials=each) for n, each in enumerate(trials))

    started = time.process_time()
    hidden = redacted(Findings(run=RUN, scenarios=scenarios), redactor)

    assert time.process_time() - started < 5
    assert "KX" not in hidden.model_dump_json()
