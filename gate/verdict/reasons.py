"""The reasons why a run does not pass. None holds conversation text, so each can be shown anywhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gate.model.errors import listing
from gate.model.results import (
    CallCounts,
    CheckResult,
    Criterion,
    EvaluatorResult,
    Findings,
    Judgement,
    Kind,
    Run,
    ScenarioResult,
    Status,
    Verdict,
)
from gate.verdict.scores import Bounded, due_of, is_hard, rounded, shown
from gate.verdict.summaries import Means
from gate.verdict.tool_use import no_tool_worked


class Reason(NamedTuple):
    """One thing that keeps a run from passing."""

    verdict: Verdict
    text: str
    stopped: bool = False  # it only follows from the run's having been stopped


def about_the_run(judgements: Iterable[Judgement]) -> Iterator[Reason]:
    for judgement in judgements:
        if judgement.status.verdict is not Verdict.PASS and not judgement.advisory:
            yield Reason(judgement.status.verdict, judgement.cause or judgement.reason)


def about_hard_gates(scenarios: Sequence[ScenarioResult], averaged: Mapping[str, Criterion]) -> Iterator[Reason]:
    not_passed: dict[tuple[Verdict, str, bool], list[tuple[str, Judgement]]] = defaultdict(list)
    for scenario in scenarios:
        for j in scenario.judgements():
            if j.status.verdict is not Verdict.PASS and is_hard(j, averaged):
                not_passed[j.status.verdict, j.evaluator, j.stopped].append((scenario.id, j))
    among = f"{len(scenarios)} scenarios"
    if skipped := sum(scenario.skipped for scenario in scenarios):
        among += f" ({skipped} skipped)"
    for (verdict, name, stopped), found in sorted(not_passed.items()):
        ids = list(dict.fromkeys(scenario for scenario, _ in found))
        where = f"in {len(ids)} of {among}: {listing(ids, 3)}."
        if verdict is Verdict.FAIL:
            yield Reason(verdict, f"{name} failed {where}")
        else:
            cause = _commonest_cause(judgement for _, judgement in found)
            yield Reason(verdict, f"{name} could not be decided {where}{cause}", stopped)


def about_evaluators(evaluators: Iterable[EvaluatorResult], scenarios: Sequence[ScenarioResult]) -> Iterator[Reason]:
    for result in (result for result in evaluators if result.averaged):
        scored, threshold = f"{result.id} scored {shown(result.score, result.threshold)}", shown(result.threshold)
        if result.status is Verdict.FAIL and result.scored < result.due:
            at_most = shown(result.best, result.threshold)
            yield Reason(Verdict.FAIL, f"{result.id} scored at most {at_most}, below {threshold}.")
        elif result.status is Verdict.FAIL:
            yield Reason(Verdict.FAIL, f"{scored}, below {threshold}.")
        elif result.status is Verdict.INCONCLUSIVE and _only_its_interval_is_in_doubt(result):
            low, high = (shown(end, result.threshold) for end in result.spread.interval or ())
            doubt = f"its 95% interval of {low} to {high} includes {threshold}"
            yield Reason(Verdict.INCONCLUSIVE, f"{scored}, and {doubt}. More scenarios would narrow it.")
        elif result.status is Verdict.INCONCLUSIVE:
            missing = [j for s in scenarios for j in due_of(s.judgements(), result.id) if j.score is None]
            text = f"{result.id} scored {result.scored} of {result.due}, and the rest would decide it."
            yield Reason(Verdict.INCONCLUSIVE, text + _commonest_cause(missing), all(j.stopped for j in missing))


def about_critical_scenarios(
    scenarios: Sequence[ScenarioResult], averaged: Mapping[str, Criterion], means: Means
) -> Iterator[Reason]:
    """Critical scenarios that miss a judge's threshold. Their checks are hard gates, which have reasons already."""
    words = {Verdict.FAIL: "is below its threshold", Verdict.INCONCLUSIVE: "could not be measured"}
    for name, criterion in averaged.items():
        critical = [s.id for s in scenarios if s.critical and s.id in means[name] and criterion.kind is Kind.QUALITY]
        for verdict, what in words.items():
            if ids := [s for s in critical if rounded(means[name][s]).against(criterion.threshold) is verdict]:
                yield Reason(verdict, f"{name} {what} on critical scenarios: {listing(ids, 3)}.")


def about_unused_gates(
    run: Run, evaluators: Iterable[EvaluatorResult], checks: Iterable[CheckResult]
) -> Iterator[Reason]:
    """Evaluators and assertions that the user asked for, and that applied to nothing."""
    if _has_other_shards(run):
        return
    for result in evaluators:
        if result.status == "not covered" and result.named:
            remedy = "Add a scenario that it can judge, or remove it from evaluators."
            yield Reason(Verdict.INCONCLUSIVE, f"{result.id} applied to nothing. {remedy}")
    if run.left_out:  # the scenarios that an assertion is meant for may be among those
        return
    for check in checks:
        if not (check.advisory or check.passed or check.failed or check.missing):
            remedy = "Correct its applies_if, add a scenario that it applies to, or make it advisory."
            yield Reason(Verdict.INCONCLUSIVE, f"{check.id} applied to nothing, so it gates nothing. {remedy}")


def about_coverage(findings: Findings, calls: CallCounts) -> Iterator[Reason]:
    """What keeps a run from passing although nothing in it fell short."""
    judgements = [judgement for scenario in findings.scenarios for judgement in scenario.judgements()]
    if not any(j.status in (Status.PASS, Status.FAIL) and not j.advisory for j in judgements):
        text = "Nothing was measured: no evaluator or check applied to any scenario."
        if any(j.advisory and j.claim for j in judgements):
            text = (
                "Nothing gates this run, since its judge is advisory. Add a check, or admit the judge: run "
                "agentcore-eval admit, and commit the record that it writes."
            )
        yield Reason(Verdict.INCONCLUSIVE, text)
    if findings.run.source == "replies":  # no spans were read, so no call is known
        return
    expects_calls = findings.run.expects_tools and not _has_other_shards(findings.run)
    if not (calls.made or expects_calls) or not no_tool_worked(findings.scenarios):
        return
    if calls.made:
        text = (
            f"No tool call succeeded or failed as expected ({calls.made} made), so the agent may have lost its tools. "
            "If a call is meant to fail, be denied or pause, expect that with tool_called and its outcome."
        )
    else:
        text = "An MCP server is named and no tool was called, so the agent may have lost its MCP tools."
    yield Reason(Verdict.INCONCLUSIVE, text)


def _has_other_shards(run: Run) -> bool:
    """Whether what this run lacks may be in another shard, so that only the merge can tell."""
    return bool(run.shard and run.shard[1] > 1)


def _only_its_interval_is_in_doubt(result: EvaluatorResult) -> bool:
    mean = Bounded(result.score, result.worst or 0, result.best or 0)
    return mean.against(result.threshold) is not Verdict.INCONCLUSIVE


def _commonest_cause(judgements: Iterable[Judgement]) -> str:
    causes = Counter(judgement.cause for judgement in judgements if judgement.cause)
    return f" {min(causes, key=lambda cause: (-causes[cause], cause))}" if causes else ""
