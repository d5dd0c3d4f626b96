"""Which scenarios changed since the baseline, and what the baseline's conversations were."""

from collections.abc import Iterator, Mapping, Sequence

from gate.model.redaction import Redactor
from gate.model.results import PRECISION, Comparison, Findings, Report, ScenarioChanges, ScenarioResult
from gate.report.redacted import redacted
from gate.verdict.pairing import Pair, pairs_of
from gate.verdict.scores import means_over

SMALLEST_MOVE = 0.05  # of one scenario's score, for it to be called worse or better
MOST_CONVERSATIONS = 100
MOST_CHARACTERS = 2_000_000  # of all those conversations, as JSON


def with_scenario_changes(
    report: Report, baseline: Findings, with_text: Sequence[ScenarioResult], redactor: Redactor
) -> Report:
    """The report with its `scenario_changes`. `with_text` has the baseline's scenarios whose conversation is known."""
    comparison = report.comparison
    if not (comparison and comparison.paired):
        return report
    pairs = pairs_of(baseline, report)
    old_ids = {new.id: old.id for old, new in pairs}
    edited = [pair.new.id for pair in pairs if not pair.is_unchanged]
    worse, better = _worse_and_better(pairs, report, comparison)
    known = {scenario.id: scenario for scenario in with_text}
    wanted = {name: known[old_ids[name]] for name in (*worse, *edited, *better) if old_ids[name] in known}
    changes = ScenarioChanges(
        baseline_started=baseline.run.started,
        added=tuple(scenario.id for scenario in report.scenarios if scenario.id not in old_ids),
        edited=tuple(edited),
        worse=tuple(worse),
        better=tuple(better),
        renamed={name: old_id for name, old_id in old_ids.items() if name != old_id},
        before=_redacted_anew(_within_limits(wanted), report, redactor),
    )
    return report.replace(scenario_changes=changes)


def _worse_and_better(pairs: Sequence[Pair], report: Report, comparison: Comparison) -> tuple[list[str], list[str]]:
    """The ids of the scenarios that moved, by most first. One that moved both ways is worse."""
    failing, passing = set(comparison.newly_failing), set(comparison.newly_passing)
    worse, better = {}, {}
    for pair in pairs:
        name = pair.new.id
        moves = [0.0, *_moves(pair, report, comparison)]
        if name in failing or min(moves) <= -SMALLEST_MOVE:
            worse[name] = (name in failing, -min(moves))
        elif name in passing or max(moves) >= SMALLEST_MOVE:
            better[name] = (name in passing, max(moves))
    return sorted(worse, key=worse.__getitem__, reverse=True), sorted(better, key=better.__getitem__, reverse=True)


def _moves(pair: Pair, report: Report, comparison: Comparison) -> Iterator[float]:
    """How far each of a scenario's scores moved for certain, whatever its missing scores would have been."""
    before = comparison.before.get(pair.new.id, {})
    for evaluator in report.evaluators:
        if evaluator.id not in before or before[evaluator.id] == pair.new.scores.get(evaluator.id):
            continue
        if not (comparable := pair.comparable_by(evaluator)):
            continue
        old, new = (means_over(scenario.trials).get(evaluator.id) for scenario in comparable)
        if old and new:
            drop, rise = min(new.best - old.worst, 0), max(new.worst - old.best, 0)
            yield round(drop or rise, PRECISION)


def _within_limits(scenarios: Mapping[str, ScenarioResult]) -> dict[str, ScenarioResult]:
    """As many as fit. None is cut short, since half of a forbidden value could no longer be found."""
    kept, room = {}, MOST_CHARACTERS
    for name, scenario in list(scenarios.items())[:MOST_CONVERSATIONS]:
        if (size := len(scenario.model_dump_json())) <= room:
            kept[name] = scenario
            room -= size
    return kept


def _redacted_anew(
    scenarios: Mapping[str, ScenarioResult], report: Report, redactor: Redactor
) -> dict[str, ScenarioResult]:
    """The baseline's scenarios without what today's suite forbids, which it does under today's ids."""
    under_new_ids = tuple(scenario.replace(id=name) for name, scenario in scenarios.items())
    hidden = redacted(Findings(run=report.run, scenarios=under_new_ids), redactor).scenarios
    return {name: new.replace(id=old.id) for (name, old), new in zip(scenarios.items(), hidden, strict=True)}
