"""Findings without the run's secrets or any text that a check forbids. Every report is made from these."""

import re
from collections.abc import Callable
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin

from gate.model.calls import ToolCall
from gate.model.redaction import Redaction, Redactor
from gate.model.results import Criterion, Evidence, Findings, Judgement, Report, Run, ScenarioResult, Trial
from gate.model.simulation import Simulation
from gate.model.turns import Turn
from gate.model.values import Value, shortened

LONGEST_REASON = 4000
_NUMBERS, _COLLECTIONS = (int, float), (tuple, list, set, frozenset)
Hide = Callable[[Redaction, str], str]


def _secrets_only(redaction: Redaction, text: str) -> str:
    return redaction.redactor.secrets.scrub(text)


def _reason(redaction: Redaction, text: str) -> str:
    return shortened(redaction.text(text), LONGEST_REASON)  # only now, or half of a secret could stay


def _target(redaction: Redaction, text: str) -> str:
    is_a_span_id = re.fullmatch(r"[0-9a-f]{16}", text) and not text.isdigit()
    return text if is_a_span_id else redaction.label(text)


# A field that is not listed here is hidden as free text. The ids that link a run to its traces and its baseline come
# from the suite or the gate, not from the agent, and must stay whole.
_EXCEPTIONS: dict[type[Value], dict[str, Hide]] = {
    Run: dict.fromkeys(("run_id", "agent", "agent_version", "commit", "branch", "dataset", "only"), _secrets_only)
    | dict.fromkeys(("exam", "fingerprints", "evaluators", "config", "overrides"), _secrets_only),
    Criterion: dict.fromkeys(("id", "fingerprint"), _secrets_only),
    ScenarioResult: dict.fromkeys(
        ("id", "fingerprint", "judged_on", "simulator", "prompts", "identity", "tags", "scores"), _secrets_only
    ),
    Trial: {"session_ids": _secrets_only},
    Simulation: dict.fromkeys(("user", "simulator"), _secrets_only),
    Turn: {"trace_id": _secrets_only, "model": _secrets_only}
    | dict.fromkeys(("offered_tools", "listed_tools", "handoffs"), Redaction.identifier),
    ToolCall: {"name": Redaction.identifier, "span_id": _secrets_only, "stub": _secrets_only},
    Judgement: dict.fromkeys(("evaluator", "check", "dimension", "model"), _secrets_only)
    | {"label": Redaction.identifier, "target": _target, "reason": _reason, "cause": _reason},
}


def redacted(findings: Findings, redactor: Redactor) -> Findings:
    """The findings with the text of every field hidden as its scenario requires."""
    tools = _tools_in(findings)
    scenarios = tuple(
        _model(scenario, redactor.within(scenario.id, tools)) if _may_change(scenario, redactor) else scenario
        for scenario in findings.scenarios
    )
    the_rest: Findings = _model(findings.replace(scenarios=()), redactor.within(None, tools))
    return the_rest.replace(scenarios=scenarios)


def without_text(report: Report) -> Report:
    """The report's ids and scores alone, for what anyone can read in a public repository."""

    def causes_only(judgements: tuple[Judgement, ...]) -> tuple[Judgement, ...]:
        return tuple(j.replace(reason=j.cause or "", evidence=(), claim=j.claim and "(not shown)") for j in judgements)

    def trial(whole: Trial) -> Trial:
        return whole.replace(turns=(), judgements=causes_only(whole.judgements), subject=None)

    if changes := report.scenario_changes:
        report = report.replace(scenario_changes=changes.replace(before={}))
    report = report.replace(judgements=causes_only(report.judgements))
    scenarios = tuple(s.replace(trials=tuple(map(trial, s.trials))) for s in report.scenarios)
    return report.replace(scenarios=scenarios, kept_baseline=None)


def _may_change(scenario: ScenarioResult, redactor: Redactor) -> bool:
    """Whether a scenario has to be gone through field by field. One search of its JSON is much quicker."""
    if redactor.forbids_text(scenario.id):
        return True
    if any(max(len(j.reason), len(j.cause or "")) > LONGEST_REASON for j in scenario.judgements()):
        return True
    try:
        return redactor.secrets.may_be_in(scenario.model_dump_json())
    except ValueError:  # it holds half of a character, which redaction mends
        return True


def _tools_in(findings: Findings) -> set[str]:
    tools: set[str] = set()
    for scenario in findings.scenarios:
        for turn in (turn for trial in scenario.trials for turn in trial.turns):
            tools.update((call.name for call in turn.tool_calls), turn.offered_tools or (), turn.listed_tools or ())
    return tools


def _model(model: Value, redaction: Redaction) -> Any:
    if type(model) is Evidence:
        model = _joined_if_a_value_crosses_the_quote(model, redaction)
    changes = {}
    for name, hide in _treatments(type(model)):
        if value := getattr(model, name):
            hidden = redaction.data(value) if hide is None else _field(value, hide, redaction)
            if hidden is not value and hidden != value:
                changes[name] = hidden
    return model.replace(**changes) if changes else model


@cache
def _treatments(model: type[Value]) -> list[tuple[str, Hide | None]]:
    """How each of a model's fields is hidden. None is for a field that holds any JSON."""
    exceptions = _EXCEPTIONS.get(model, {})
    return [
        (name, None if field.annotation is Any else exceptions.get(name, Redaction.text))
        for name, field in model.model_fields.items()
        if not _holds_fixed_words(field.annotation)
    ]


def _holds_fixed_words(annotation: Any) -> bool:
    """Whether the field is a Literal, or an optional one, so that only the gate's own words can be in it."""
    choices = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    return all(choice is NoneType or get_origin(choice) is Literal for choice in choices)


def _field(value: Any, hide: Hide, redaction: Redaction) -> Any:
    if isinstance(value, str):
        return value if isinstance(value, Enum) else hide(redaction, value)
    if isinstance(value, _NUMBERS):
        return value
    if isinstance(value, _COLLECTIONS):
        return type(value)([_field(member, hide, redaction) for member in value])
    if isinstance(value, dict):
        return {_field(key, hide, redaction): _field(member, hide, redaction) for key, member in value.items()}
    return _model(value, redaction) if isinstance(value, Value) else value


def _joined_if_a_value_crosses_the_quote(evidence: Evidence, redaction: Redaction) -> Evidence:
    parts = (evidence.before, evidence.quote, evidence.after)
    if redaction.text("".join(parts)) == "".join(map(redaction.text, parts)):
        return evidence
    return evidence.replace(before="", quote="".join(parts), after="")
