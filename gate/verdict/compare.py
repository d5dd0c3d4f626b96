"""The comparison of a run with its baseline."""

from collections.abc import Container, Iterator, Mapping, Sequence

from gate.model.errors import listing
from gate.model.results import (
    Comparison,
    Criterion,
    EvaluatorChange,
    Findings,
    Judgement,
    Kind,
    ScenarioResult,
    Status,
    Verdict,
    unmeasured,
)
from gate.verdict.changes import Samples, changes_in, possibly_worse
from gate.verdict.pairing import Pair, calls_in, pairs_of
from gate.verdict.scores import means_by_evaluator, shown, verdicts_by_gate
from gate.verdict.suite_changes import suite_changes
from gate.verdict.tool_use import no_tool_worked

REGRESSION = "baseline"


def compare(before: Findings, after: Findings, name: str) -> Comparison:
    """Compare a run with its baseline, which reports call `name`."""
    paired, pairs = _can_be_paired(before, after), pairs_of(before, after)
    alike = [pair for pair in pairs if pair.is_judged_alike]
    definitions = {criterion.id: criterion.fingerprint for criterion in before.criteria}
    shared = {c.id: c for c in after.criteria if definitions.get(c.id) == c.fingerprint}
    olds, news = means_by_evaluator(before.scenarios), means_by_evaluator(after.scenarios)
    samples = {
        c.id: Samples.of_pairs(c, olds[c.id], news[c.id], alike)
        if paired
        else Samples.of_sessions(olds[c.id], news[c.id])
        for c in shared.values()
        if c.averaged
    }
    tested = changes_in(samples)
    changes = [
        tested.get(c.id) or EvaluatorChange(id=c.id, outcome="not comparable", note=_why_not(c.id, definitions, shared))
        for c in after.criteria
        if c.averaged
    ]
    judgements = [*_regressions(changes, samples, shared), *_lost_tools(before, after, pairs)]
    turned = dict(_turned(alike, shared, before, after))
    return Comparison(
        baseline=name,
        agent_version=before.run.agent_version,
        paired=paired,
        changes=tuple(changes),
        exam_changes=tuple(suite_changes(before, after, pairs if paired else None)),
        gaps=tuple(_gaps(changes, samples, after, pairs)),
        newly_failing=tuple(scenario for scenario, now in turned.items() if now is Verdict.FAIL),
        newly_passing=tuple(scenario for scenario, now in turned.items() if now is Verdict.PASS),
        before={new.id: {e: score for e, score in old.scores.items() if e in shared} for old, new in alike},
        # Each shard's own test would be one more chance of a false alarm, so the merge decides.
        judgements=tuple(judgement.replace(advisory=bool(after.run.shard)) for judgement in judgements),
    )


def _can_be_paired(before: Findings, after: Findings) -> bool:
    """Whether the runs are of the same scenarios, and not two windows of different traffic."""
    old_ids, ids = ({scenario.id for scenario in findings.scenarios} for findings in (before, after))
    # A dataset's sessions stay paired when a few are added. A window's must all be the same.
    same_sessions = len(ids - old_ids) <= (len(ids) / 2 if after.run.dataset else 0)
    return same_sessions or not (before.run.is_traffic and after.run.is_traffic)


def _why_not(evaluator: str, in_baseline: Container[str], shared: Container[str]) -> str:
    if evaluator in shared:
        return "No unchanged scenario has a score in both runs."
    return "Its definition changed." if evaluator in in_baseline else "The baseline lacks it."


def _regressions(
    changes: Sequence[EvaluatorChange], samples: Mapping[str, Samples], criteria: Mapping[str, Criterion]
) -> Iterator[Judgement]:
    doubtful = possibly_worse(samples)
    for change in changes:
        if change.outcome == "worse":
            odds = f"p = {change.p_value:.3f}" if (change.p_value or 0) >= 0.001 else "p below 0.001"
            reason = (
                f"{change.id} fell from {shown(change.before, 0)} to {shown(change.after, change.before)} "
                f"against the baseline, which is more than noise ({odds})."
            )
            yield Judgement(evaluator=REGRESSION, kind=criteria[change.id].kind, status=Status.FAIL, reason=reason)
        elif change.id in doubtful:
            lost = len(samples[change.id].lost)
            why = f"it no longer applies to {lost} of the scenarios" if lost else "its missing scores would decide it"
            yield unmeasured(
                REGRESSION, f"{change.id} may be worse than the baseline: {why}.", criteria[change.id].kind
            )


def _lost_tools(before: Findings, after: Findings, pairs: Sequence[Pair]) -> Iterator[Judgement]:
    # A part of the suite answers only for its own scenarios.
    olds = [pair.old for pair in pairs] if after.run.is_partial else before.scenarios
    made = sum(map(calls_in, olds))
    if made and after.run.source != "replies" and no_tool_worked(after.scenarios):
        cause = f"No tool call succeeded, and the baseline made {made}, so the agent may have lost its tools."
        yield unmeasured(REGRESSION, cause)


def _gaps(
    changes: Sequence[EvaluatorChange], samples: Mapping[str, Samples], after: Findings, pairs: Sequence[Pair]
) -> Iterator[str]:
    """Sentences on what could not be compared, other than the scenarios that were edited."""
    for change in changes:
        sample = samples.get(change.id)
        if sample and sample.lost:
            yield f"{change.id} no longer applies to {len(sample.lost)} of the scenarios that it scored before."
        elif change.outcome == "not comparable" and (not sample or sample.dropped or sample.gained or sample.after):
            yield f"{change.id} was not compared. {change.note}"
    if after.run.source == "replies" and (users := [new.id for old, new in pairs if calls_in(old)]):
        yield f"This run read no spans, so the tool calls that the baseline made were not looked for: {listing(users)}."


def _outcomes(scenario: ScenarioResult) -> list[tuple[object, ...]]:
    """All that a scenario's verdict is drawn from."""
    return [
        (trial.repeat, j.evaluator, j.kind, j.status, j.score, j.label, j.advisory, j.in_pass_rate)
        for trial in scenario.trials
        for j in trial.judgements
    ]


def _turned(
    pairs: Sequence[Pair], shared: Mapping[str, Criterion], before: Findings, after: Findings
) -> Iterator[tuple[str, Verdict]]:
    """Scenarios that went from pass to fail or back, on what both runs judged alike and by today's thresholds."""
    averaged = {name: criterion for name, criterion in shared.items() if criterion.averaged}
    unlike = {criterion.id for criterion in (*before.criteria, *after.criteria)} - shared.keys()
    if before.run.fingerprints != after.run.fingerprints:
        judged = (j for pair in pairs for j in pair.old.judgements() if j.kind is Kind.QUALITY)
        unlike |= {judgement.evaluator for judgement in judged} - shared.keys()
    judges = {name for name, criterion in shared.items() if criterion.kind is Kind.QUALITY}
    for pair in (pair for pair in pairs if _outcomes(pair.old) != _outcomes(pair.new)):
        was, now = (verdicts_by_gate(scenario.trials, averaged) for scenario in pair)
        # A crash leaves a judgement that a healthy trial lacks, so a gate that is only in one run counts too.
        gates = (was.keys() | now.keys()) - unlike if pair.is_unchanged else judges
        old, new = (Verdict.worst(side[gate] for gate in gates if gate in side) for side in (was, now))
        failure_is_gone = any(was[gate] is Verdict.FAIL for gate in (was.keys() & shared.keys()) - now.keys())
        if (old, new) == (Verdict.PASS, Verdict.FAIL) or (
            (old, new) == (Verdict.FAIL, Verdict.PASS) and pair.is_unchanged and not failure_is_gone
        ):
            yield pair.new.id, new
