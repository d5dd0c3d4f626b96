"""A report as lines of plain text, for a terminal or the runner's log."""

from collections.abc import Iterator, Sequence

from gate.model.errors import listing
from gate.model.results import Comparison, EvaluatorResult, Report, Verdict
from gate.model.turns import Turn
from gate.report import digest, wording
from gate.report.tallies import Tally, tallies
from gate.report.text import one_line
from gate.verdict.cost import cost_phrases
from gate.verdict.scores import shown

WORST_SHOWN = 5
SMALL_RUN = 5  # scenarios; up to this many, the replies of those that passed are shown too
TURNS_SHOWN = 3  # the last ones of each of those


def plain_lines(report: Report) -> Iterator[str]:
    """The report's lines. The verdict comes last, where the eye lands."""
    width = max((len(result.id) for results in (report.evaluators, report.checks) for result in results), default=0)
    yield from (_evaluator_line(evaluator, width) for evaluator in report.evaluators)
    yield from (_check_line(tally, width) for tally in tallies(report))
    if len(report.scenarios) <= SMALL_RUN:
        yield from _passing_conversations(report)
    yield from _worst_scenarios(report)
    yield from _advisory_answers(report)
    yield from (one_line(j.reason, 1000) for j in report.judgements if j.cause and j.reason != j.cause)
    yield from _named("Flaky", digest.flaky(report))
    yield from _named("Never passed", digest.never_passed(report))
    if report.comparison:
        yield from _against(report.comparison)
        yield from _named("Lower scores", digest.lower_scores(report))
    yield from digest.caveats(report)
    yield from digest.stubs_and_simulations(report)
    yield from report.comparison.exam_changes[:10] if report.comparison else ()
    yield from report.notes
    if cost := cost_phrases(report.cost):
        yield f"Cost and latency: {'; '.join(cost)}"
    yield f"Verdict: {report.verdict}"


def _evaluator_line(evaluator: EvaluatorResult, width: int) -> str:
    facts = [wording.evaluator_facts(evaluator), *_spread(evaluator)]
    return f"{wording.state_of(evaluator.status):<12} {evaluator.id:<{width}}  {', '.join(facts)}"


def _check_line(tally: Tally, width: int) -> str:
    check = tally.check
    due = check.passed + check.failed + check.missing
    state: str = tally.state
    if check.advisory or check.in_pass_rate:
        state = "advisory" if check.advisory else "in pass rate"
    counts = tally.counts if check.missing else f"passed {check.passed} of {due}"
    return f"{state:<12} {check.id:<{width}}  {counts}"


def _passing_conversations(report: Report) -> Iterator[str]:
    """The replies of the scenarios that passed, since a weak check passes a wrong reply too."""
    for scenario in report.scenarios:
        if scenario.status is not Verdict.PASS or not scenario.trials or not scenario.trials[0].turns:
            continue
        trial = scenario.trials[0]
        shortened = f", the last {TURNS_SHOWN} of {len(trial.turns)} turns" if len(trial.turns) > TURNS_SHOWN else ""
        yield f"{one_line(scenario.id)}: passed{shortened}"
        for turn in trial.turns[-TURNS_SHOWN:]:
            yield from _turn_lines(turn)


def _worst_scenarios(report: Report) -> Iterator[str]:
    worst = digest.worth_reading(report)
    for item in worst[:WORST_SHOWN]:
        yield f"{_heading(item)}: {one_line(item.summary)}"
        yield from _turn_lines(item.turn) if item.turn else ()
        yield from _reason_lines(item)
    if len(worst) > WORST_SHOWN:
        yield f"… and {len(worst) - WORST_SHOWN:,} more that did not pass."


def _advisory_answers(report: Report) -> Iterator[str]:
    answers = digest.advisory_answers(report)
    for item in answers[:WORST_SHOWN]:
        yield f"{_heading(item)}: {item.title} (advisory): {wording.state_of(item.judgement.status)}"
        yield from _reason_lines(item)
    if len(answers) > WORST_SHOWN:
        yield f"… and {len(answers) - WORST_SHOWN:,} more advisory answers, which are in report.html."


def _heading(item: digest.Finding) -> str:
    return ", ".join(filter(None, (one_line(item.scenario.id), item.place)))


def _turn_lines(turn: Turn) -> Iterator[str]:
    yield from _indented("prompt", turn.prompt)
    yield from _indented("reply", turn.reply)
    if turn.error or not turn.reply:
        yield from _indented("no answer", wording.why_no_reply(turn))


def _reason_lines(item: digest.Finding) -> Iterator[str]:
    yield from _indented("claim", item.judgement.claim)
    yield from _indented("why", item.why)
    for quoted in item.judgement.evidence[:2]:
        yield from _indented(quoted.pointer, quoted.quote)


def _indented(label: str, text: str | None) -> list[str]:
    return [f"    {one_line(label)}: {one_line(text, 400)}"] if text else []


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
