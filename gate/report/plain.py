"""A report as lines of plain text, for a terminal or the runner's log."""

from collections.abc import Iterator, Sequence

from gate.model.errors import listing
from gate.model.results import Comparison, EvaluatorResult, Report
from gate.report.digest import advisory_answers, caveats, worth_reading
from gate.report.text import one_line
from gate.verdict.cost import cost_phrases
from gate.verdict.scores import shown

WORST_SHOWN = 5


def plain_lines(report: Report) -> Iterator[str]:
    """The report's lines. The verdict comes last, where the eye lands."""
    width = max([0, *(len(e.id) for e in report.evaluators), *(len(check.id) for check in report.checks)])
    for e in report.evaluators:
        needs = f"needs {shown(e.threshold)}" if e.averaged else "needs every one"
        facts = [shown(e.score, e.threshold), needs, f"scored {e.scored} of {e.due}", *_spread(e)]
        yield f"{e.status:<12} {e.id:<{width}}  {', '.join(facts)}"
    for check in report.checks:
        status = "advisory" if check.advisory else "in pass rate" if check.in_pass_rate else check.outcome
        due = check.passed + check.failed + check.missing
        yield f"{status:<12} {check.id:<{width}}  passed {check.passed} of {due}"
    for item in worth_reading(report)[:WORST_SHOWN]:
        yield f"{item.scenario.id}: {', '.join(item.names[:4])}"
        said = {
            "prompt": item.turn and item.turn.prompt,
            "reply": item.turn and item.turn.reply,
            "claim": item.judgement.claim,
            "why": item.why,
        }
        quotes = ((quoted.pointer, quoted.quote) for quoted in item.judgement.evidence[:2])
        yield from (f"    {name}: {one_line(text, 400)}" for name, text in (*said.items(), *quotes) if text)
    yield from _advisory(report)
    yield from (one_line(j.reason, 1000) for j in report.judgements if j.cause and j.reason != j.cause)
    yield from _named("Flaky", [scenario.id for scenario in report.scenarios if scenario.flaky])
    yield from _named("Never passed", [s.id for s in report.scenarios if s.trials[1:] and s.failed and not s.passed])
    yield from _against(report.comparison) if report.comparison else ()
    yield from (*caveats(report), *(report.comparison.exam_changes[:10] if report.comparison else ()), *report.notes)
    if cost := cost_phrases(report.cost):
        yield f"Cost and latency: {'; '.join(cost)}"
    yield f"Verdict: {report.verdict}"


def _advisory(report: Report) -> Iterator[str]:
    answers = advisory_answers(report)
    for scenario, judgement in answers[:WORST_SHOWN]:
        turn = f", turn {judgement.turn}" if judgement.turn else ""
        yield f"{scenario}{turn}: {judgement.evaluator} (advisory): {judgement.status}"
        quotes = ((quoted.pointer, quoted.quote) for quoted in judgement.evidence[:2])
        said = (("claim", judgement.claim), ("why", judgement.reason), *quotes)
        yield from (f"    {name}: {one_line(text, 400)}" for name, text in said if text)
    if len(answers) > WORST_SHOWN:
        yield f"{len(answers) - WORST_SHOWN} more advisory answers are in report.html."


def _spread(evaluator: EvaluatorResult) -> Iterator[str]:
    spread = evaluator.spread
    for name, scores in (("95% interval", spread.interval), ("repeats", spread.by_repeat)):
        if scores:
            yield f"{name} {shown(min(scores), evaluator.threshold)} to {shown(max(scores), evaluator.threshold)}"
    if spread.k:
        yield f"pass^{spread.k} {spread.pass_k:.2f}"


def _against(comparison: Comparison) -> Iterator[str]:
    yield f"Against {one_line(comparison.baseline)}:"
    for change in comparison.changes:
        moved = f"{shown(change.before, 0)} to {shown(change.after, 0)} " if change.interval else ""
        interval = "({:+.2f} to {:+.2f}), ".format(*change.interval) if change.interval else ""
        yield f"    {change.id}: {moved}{interval}{change.outcome}. {change.note}".rstrip()
    yield from _named("Newly failing", comparison.newly_failing)
    yield from _named("Newly passing", comparison.newly_passing)


def _named(title: str, ids: Sequence[str]) -> list[str]:
    return [f"{title}: {one_line(listing(ids, 10))}"] if ids else []
