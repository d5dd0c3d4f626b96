"""The top of the HTML report: what was verified, what fell short and what was not covered, class by class."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gate.model.results import CheckResult, EvaluatorResult, Kind, PastRun, Report, Status, Verdict
from gate.verdict.scores import rounded, scenario_means, shown

Standing = Verdict | Literal["not covered"]
WORST_FIRST: tuple[Standing, ...] = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, "not covered")


class Gate(NamedTuple):
    """An evaluator, a check or a rule about the whole run."""

    id: str
    kind: Kind
    standing: Standing
    detail: str


class Summary(NamedTuple):
    kind: Kind
    standing: Standing
    counts: dict[Standing, int]


class Point(NamedTuple):
    x: float  # from 0 to 1, like the score
    score: float | None
    run: PastRun


def gates(report: Report) -> list[Gate]:
    found = [
        *_of_the_run(report),
        *(_evaluator(result, report) for result in report.evaluators),
        *(_check(check) for check in report.checks if not check.in_pass_rate),
    ]
    return sorted(found, key=lambda gate: WORST_FIRST.index(gate.standing))


def classes(found: list[Gate]) -> list[Summary]:
    counts = {kind: Counter(gate.standing for gate in found if gate.kind is kind) for kind in Kind}
    return [Summary(kind, min(n, key=WORST_FIRST.index, default="not covered"), n) for kind, n in counts.items()]


def gaps(report: Report, found: list[Gate]) -> list[str]:
    """What went unexamined, beyond the gates that say so themselves."""
    said = [f"{kind.capitalize()}: nothing gates it." for kind in Kind if not any(g.kind is kind for g in found)]
    said += [
        f"{e.id}: {e.due - e.scored} of {e.due} not scored, too few to change its outcome."
        for e in report.evaluators
        if e.scored < e.due and e.status != "inconclusive"
    ]
    if report.run.left_out:
        said.append(f"Scenarios that the filter left out: {report.run.left_out}.")
    return said


def trends(report: Report) -> dict[str, list[Point]]:
    """Each evaluator's score in the earlier runs and this one. A run without a score is a gap, not a zero."""
    now = PastRun(
        started=report.run.started, commit=report.run.commit, scores={e.id: e.score for e in report.evaluators}
    )
    runs = [*report.history, now]
    return {
        name: [Point(position / (len(runs) - 1), run.scores.get(name), run) for position, run in enumerate(runs)]
        for name in now.scores
        if any(run.scores.get(name) is not None for run in runs[:-1])
    }


def _of_the_run(report: Report) -> Iterator[Gate]:
    for j in (*report.judgements, *(report.comparison.judgements if report.comparison else ())):
        counts = not j.advisory and j.status is not Status.NOT_APPLICABLE
        yield Gate(j.evaluator, j.kind, j.status.verdict if counts else "not covered", j.reason or j.cause or "")


def _evaluator(result: EvaluatorResult, report: Report) -> Gate:
    if result.status == "not covered":
        return Gate(result.id, result.kind, "not covered", "applied to no scenario")
    needs = shown(result.threshold) if result.averaged else "every one"
    detail = f"{shown(result.score, result.threshold)}, needs {needs}, scored {result.scored} of {result.due}"
    if result.averaged and report.run.gate_on == "interval":
        detail += "; its whole interval must pass"
    critical = scenario_means(
        (s for s in report.scenarios if s.critical and result.averaged and result.kind is Kind.QUALITY), result.id
    ).values()
    outcomes: list[Standing] = [result.status, *(rounded(mean).against(result.threshold) for mean in critical)]
    standing = min(outcomes, key=WORST_FIRST.index)
    if standing != result.status:
        detail += f"; {'below that' if standing == 'fail' else 'not measured'} on a critical scenario"
    return Gate(result.id, result.kind, standing, detail)


def _check(check: CheckResult) -> Gate:
    counts = {"passed": check.passed, "failed": check.failed, "undecided": check.missing}
    detail = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if check.advisory or not detail:
        why = f"advisory, so it gates nothing; {detail}" if detail else "applied to no scenario"
        return Gate(check.id, check.kind, "not covered", why)
    return Gate(check.id, check.kind, check.outcome, detail)
