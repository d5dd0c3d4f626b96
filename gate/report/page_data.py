"""What the HTML report's script is given about the scenarios.

Numbers and JSON are turned into text here: JavaScript would round a long id, and might round a score across its
threshold.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from gate.model.calls import ToolCall
from gate.model.pointer import child
from gate.model.results import EvaluatorResult, Judgement, Report, ScenarioResult, Status, Trial
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text
from gate.report import wording
from gate.report.digest import Shortfall, flaky, shortfalls
from gate.verdict.scores import due_of, means_over, rounded, shown

Evaluators = Mapping[str, EvaluatorResult]  # those that applied to something, by id


def page_data(report: Report) -> Iterator[Document]:
    """The run, and then each scenario, worst first. One at a time, so that a long suite needs little memory."""
    evaluators = {evaluator.id: evaluator for evaluator in report.evaluators if evaluator.due}
    not_passed = {item.scenario.id: item for item in shortfalls(report)}
    passed = [scenario for scenario in report.scenarios if scenario.id not in not_passed]
    flags = _flags(report)
    yield _run(report, evaluators)
    for scenario in (*(item.scenario for item in not_passed.values()), *passed):
        data = _scenario(scenario, evaluators, report.run.dataset)
        if scenario.id in flags:
            data["flags"] = flags[scenario.id]
        if scenario.id in not_passed:
            data |= _shortfall(not_passed[scenario.id])
        if report.comparison:
            data |= _in_the_baseline(scenario.id, report, evaluators)
        yield data


def _present(**fields: Any) -> Document:
    """The fields that are not empty, to keep the page small. A zero is not empty."""
    return {name: value for name, value in fields.items() if value or value == 0}


def _run(report: Report, evaluators: Evaluators) -> Document:
    run: Document = {"format": report.format, "started": report.run.started.isoformat(), "evaluators": [*evaluators]}
    if report.comparison and (changes := report.scenario_changes):
        run["baseline"] = {"name": report.comparison.baseline, "started": changes.baseline_started.isoformat()}
        run["changes"] = {
            "worse": changes.worse,
            "new": changes.added,
            "edited": changes.edited,
            "better": changes.better,
        }
    return run


def _flags(report: Report) -> dict[str, list[str]]:
    """The labels that the gate gives to scenarios, by id."""
    scenarios, comparison = report.scenarios, report.comparison
    has_advice = any(check.advisory and check.failed for check in report.checks)
    flagged = {
        "newly failing": comparison.newly_failing if comparison else (),
        "newly passing": comparison.newly_passing if comparison else (),
        "flaky": flaky(report),
        "advisory failure": [scenario.id for scenario in scenarios if has_advice and _has_advisory_failure(scenario)],
        "critical": [scenario.id for scenario in scenarios if scenario.critical],
    }
    flags = defaultdict(list)
    for flag, ids in flagged.items():
        for scenario_id in ids:
            flags[scenario_id].append(flag)
    return flags


def _has_advisory_failure(scenario: ScenarioResult) -> bool:
    return any(judgement.advisory and judgement.status is Status.FAIL for judgement in scenario.judgements())


def _scenario(scenario: ScenarioResult, evaluators: Evaluators, suite_file: str | None) -> Document:
    file = scenario.file or suite_file
    return _present(
        id=scenario.id,
        fingerprint=scenario.fingerprint,
        state=wording.scenario_state(scenario),
        scores=[_own_score(scenario, evaluator) for evaluator in evaluators.values()],
        trials=[_trial(trial, evaluators) for trial in scenario.trials],
        identity=scenario.identity,
        tags=scenario.tags,
        source=file and scenario.line and f"{file}:{scenario.line}",
    )


def _shortfall(item: Shortfall) -> Document:
    """What failed, what is undecided, and where the page should open."""
    trial = next(position for position, each in enumerate(item.scenario.trials) if each is item.trial)
    judgement = next(position for position, each in enumerate(item.trial.judgements) if each is item.judgement)
    return _present(failed=item.failed, undecided=item.undecided, worst={"trial": trial, "judgement": judgement})


def _in_the_baseline(scenario_id: str, report: Report, evaluators: Evaluators) -> Document:
    data: Document = {}
    if report.comparison and (scores := report.comparison.before.get(scenario_id)):
        data["scoresBefore"] = [_score(scores[name], e) if name in scores else None for name, e in evaluators.items()]
    if changes := report.scenario_changes:
        if scenario_id in changes.renamed:
            data["idBefore"] = changes.renamed[scenario_id]
        if before := changes.before.get(scenario_id):
            data["before"] = _scenario(before, {}, None)
    return data


def _own_score(scenario: ScenarioResult, evaluator: EvaluatorResult) -> Document | None:
    """A scenario's score, or its bound if some of its judgements are missing. None if the evaluator did not apply."""
    if evaluator.id not in scenario.scores:
        return None
    due = due_of(scenario.judgements(), evaluator.id) if evaluator.scored < evaluator.due else []
    scored = sum(judgement.score is not None for judgement in due)
    if not 0 < scored < len(due):
        return _score(scenario.scores[evaluator.id], evaluator)
    mean = rounded(means_over(scenario.trials)[evaluator.id])
    return _present(
        value=mean.worst,
        text=wording.bounded_score(mean, evaluator.threshold),
        low=(evaluator.averaged and mean.best < evaluator.threshold) or None,
        coverage=f"{scored} of {len(due)} scored",
    )


def _score(score: float | None, evaluator: EvaluatorResult) -> Document:
    low = score is not None and evaluator.averaged and score < evaluator.threshold
    return _present(value=score, text=shown(score, evaluator.threshold), low=low or None)


def _trial(trial: Trial, evaluators: Evaluators) -> Document:
    return _present(
        repeat=trial.repeat,
        skipped=wording.SKIPPED if trial.skipped else None,
        turns=[_turn(turn, wording.is_simulated(trial, number)) for number, turn in enumerate(trial.turns, 1)],
        judgements=[_judgement(judgement, evaluators.get(judgement.evaluator)) for judgement in trial.judgements],
        sessions=trial.session_ids,
        notes=list(wording.trial_notes(trial)),
        ending=wording.simulation_ending(trial),
        subject=None if trial.subject is None else list(_leaves(trial.subject)),
    )


def _turn(turn: Turn, is_simulated: bool) -> Document:
    return _present(
        prompt=turn.prompt,
        simulated=is_simulated or None,
        reply=turn.reply,
        problem=wording.why_no_reply(turn) if turn.error or turn.rejected or turn.paused or not turn.reply else None,
        said=turn.said,
        sent=turn.sent,
        body=turn.body,
        calls=[_call(call) for call in turn.tool_calls],
        handoffs=turn.handoffs,
        listed=None if turn.listed_tools is None else ", ".join(turn.listed_tools) or "none",
        trace=turn.trace_id,
        seconds=turn.seconds,
        tokens=turn.tokens and turn.tokens.total,
        model=turn.model,
    )


def _call(call: ToolCall) -> Document:
    return _present(
        name=call.name,
        start=call.start,
        seconds=call.seconds,
        arguments=None if call.arguments is None else as_text(call.arguments),
        result=call.result,
        outcome=None if call.outcome == "succeeded" else call.outcome,
        stub=wording.stub_label(call),
        span=call.span_id,
    )


def _judgement(judgement: Judgement, evaluator: EvaluatorResult | None) -> Document:
    threshold = evaluator.threshold if evaluator else 0
    return _present(
        evaluator=judgement.evaluator,
        title=wording.title(judgement),
        state=wording.state_of(judgement.status),
        kind=judgement.kind,
        score=None if judgement.score is None else shown(judgement.score, threshold),
        label=None if judgement.label == judgement.evaluator or judgement.is_pass_rate else judgement.label,
        claim=judgement.claim,
        why=judgement.reason or judgement.cause,
        turn=judgement.turn,
        target=judgement.target,
        dimension=judgement.dimension,
        advisory=judgement.advisory or None,
        inPassRate=judgement.in_pass_rate or None,
        evidence=[dict(quoted) for quoted in judgement.evidence],
        model=judgement.model,
    )


def _leaves(value: Json, pointer: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value in some JSON as text, with its pointer."""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(member, child(pointer, key))
    else:
        yield pointer, as_text(value)
