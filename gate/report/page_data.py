"""What the HTML report's script is given about the scenarios.

Numbers and JSON are turned into text here: JavaScript would round a long id, and might round a score across its
threshold.
"""

from collections.abc import Iterator
from typing import Any

from gate.model.pointer import child
from gate.model.results import Comparison, EvaluatorResult, Judgement, Report, ScenarioResult, Status, Trial
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text
from gate.report.digest import shortfalls, title
from gate.verdict.scores import shown


def page_data(report: Report) -> Iterator[Document]:
    """The run, and then each scenario, worst first. One at a time, so that a long suite needs little memory."""
    evaluators = {evaluator.id: evaluator for evaluator in report.evaluators}
    comparison = report.comparison or Comparison(baseline="")
    not_passed = {item.scenario.id: item for item in shortfalls(report)}
    marked = {
        "newly failing": set(comparison.newly_failing),
        "newly passing": set(comparison.newly_passing),
        "flaky": {scenario.id for scenario in report.scenarios if scenario.flaky},
        "advisory failure": {
            s.id for s in report.scenarios if any(j.advisory and j.status is Status.FAIL for j in s.judgements())
        },
        "critical": {scenario.id for scenario in report.scenarios if scenario.critical},
    }
    ordered = [
        *(item.scenario for item in not_passed.values()),
        *(s for s in report.scenarios if s.id not in not_passed),
    ]
    yield {
        "format": report.format,
        "started": report.run.started.isoformat(),
        "dataset": report.run.dataset,
        "evaluators": [evaluator.id for evaluator in report.evaluators if evaluator.due],
    }
    for scenario in ordered:
        yield _scenario(scenario, evaluators, comparison.before.get(scenario.id, {})) | _present(
            flags=[flag for flag, ids in marked.items() if scenario.id in ids],
            fellShort=not_passed[scenario.id].names if scenario.id in not_passed else None,
        )


def _present(**fields: Any) -> Document:
    """What is empty is left out, to keep the page small. A zero is not empty."""
    return {name: value for name, value in fields.items() if value or value == 0}


def _scenario(
    scenario: ScenarioResult, evaluators: dict[str, EvaluatorResult], before: dict[str, float | None]
) -> Document:
    def scores(values: dict[str, float | None]) -> list[Document | None]:
        return [_score(values[e.id], e) if e.id in values else None for e in evaluators.values() if e.due]

    return {
        "id": scenario.id,
        "fingerprint": scenario.fingerprint,
        "status": scenario.status,
        "scores": scores(scenario.scores),
        "trials": [_trial(trial, evaluators) for trial in scenario.trials],
    } | _present(
        identity=scenario.identity, tags=scenario.tags, line=scenario.line, before=scores(before) if before else None
    )


def _score(score: float | None, evaluator: EvaluatorResult) -> Document:
    low = score is not None and evaluator.averaged and score < evaluator.threshold
    return _present(value=score, text=shown(score, evaluator.threshold), low=low or None)


def _trial(trial: Trial, evaluators: dict[str, EvaluatorResult]) -> Document:
    return {
        "repeat": trial.repeat,
        "turns": list(map(_turn, trial.turns)),
        "judgements": [_judgement(j, evaluators.get(j.evaluator)) for j in trial.judgements],
    } | _present(
        sessions=trial.session_ids,
        notes=trial.notes,
        subject=None if trial.subject is None else list(_leaves(trial.subject)),
    )


def _turn(turn: Turn) -> Document:
    calls = [
        {"name": call.name, "start": call.start, "seconds": call.seconds}
        | _present(
            arguments=None if call.arguments is None else as_text(call.arguments),
            result=call.result,
            failed=call.failed or None,
            span=call.span_id,
        )
        for call in turn.tool_calls
    ]
    return {"prompt": turn.prompt, "reply": turn.reply, "calls": calls} | _present(
        body=turn.body,
        rejected=turn.rejected,
        listed=None if turn.listed_tools is None else ", ".join(turn.listed_tools) or "none",
        trace=turn.trace_id,
        seconds=turn.seconds,
        tokens=turn.tokens and turn.tokens.total,
        model=turn.model,
    )


def _judgement(judgement: Judgement, evaluator: EvaluatorResult | None) -> Document:
    threshold = evaluator.threshold if evaluator else None
    return {"evaluator": judgement.evaluator, "title": title(judgement), "status": judgement.status} | _present(
        kind=judgement.kind,
        score=None if judgement.score is None else shown(judgement.score, threshold),
        label=None if judgement.label == judgement.evaluator else judgement.label,
        claim=judgement.claim,
        why=judgement.reason or judgement.cause,
        turn=judgement.turn,
        target=judgement.target,
        dimension=judgement.dimension,
        advisory=judgement.advisory or None,
        evidence=[dict(quoted) for quoted in judgement.evidence],
        model=judgement.model,
    )


def _leaves(value: Json, pointer: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(member, child(pointer, key))
    else:
        yield pointer, as_text(value)
