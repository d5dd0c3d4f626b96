"""From judgements to a verdict. The rules are those of docs/verdict.md."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from gate.model.errors import listing
from gate.model.results import (
    PRECISION,
    STOPPED,
    CheckResult,
    Comparison,
    Criterion,
    EvaluatorResult,
    Findings,
    Judgement,
    Kind,
    Report,
    ScenarioResult,
    Spread,
    Status,
    Verdict,
)
from gate.verdict.cost import cost_of
from gate.verdict.scores import (
    Bounded,
    Outcome,
    due_of,
    is_hard,
    mean_of,
    outcome_of,
    outcomes_of,
    rounded,
    scenario_means,
    shown,
    trial_score,
    worst_of,
)
from gate.verdict.stats import pass_k, score_interval

Reason = tuple[Verdict, str]
_DENIALS = ("tool_denied", "tool_hidden")


def conclude(findings: Findings, comparison: Comparison | None = None) -> Report:
    """Every reason is free of conversation text, so that it can be shown anywhere."""
    averaged = {criterion.id: criterion for criterion in findings.criteria if criterion.averaged}
    means = {criterion.id: scenario_means(findings.scenarios, criterion.id) for criterion in findings.criteria}
    evaluators = tuple(_evaluator(c, list(means[c.id].values()), findings) for c in findings.criteria)
    scenarios = tuple(_scenario(scenario, averaged, means) for scenario in findings.scenarios)
    of_the_run = (*findings.judgements, *(comparison.judgements if comparison else ()))
    reasons = [
        *_about_the_run(of_the_run),
        *_about_hard_gates(scenarios, averaged),
        *_about_evaluators(evaluators, scenarios),
        *_about_critical(scenarios, averaged, means),
    ]
    if any(_about_the_run(findings.judgements)):  # which says why it stopped
        reasons = [(verdict, reason) for verdict, reason in reasons if not reason.endswith(STOPPED)]
    if not reasons:
        reasons += _about_coverage(findings)
    verdicts = {verdict for verdict, _ in reasons}
    return Report(
        **{name: getattr(findings, name) for name in Findings.model_fields} | {"scenarios": scenarios},
        verdict=next(
            (verdict for verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE) if verdict in verdicts), Verdict.PASS
        ),
        reasons=tuple(dict.fromkeys(reason for _, reason in sorted(reasons, key=lambda r: r[0] is not Verdict.FAIL))),
        evaluators=evaluators,
        checks=_checks(scenarios, {criterion.id for criterion in findings.criteria}),
        cost=cost_of(findings),
        comparison=comparison,
    )


def _evaluator(criterion: Criterion, means: list[Bounded], findings: Findings) -> EvaluatorResult:
    due = [judgement for scenario in findings.scenarios for judgement in due_of(scenario.judgements(), criterion.id)]
    counts = {"scored": sum(judgement.score is not None for judgement in due), "due": len(due)}
    if not means:
        return EvaluatorResult(**dict(criterion), status="not covered", score=None, worst=None, best=None, **counts)
    mean = rounded(mean_of(means))
    status = mean.against(criterion.threshold) if criterion.averaged else outcome_of(due)
    spread = _spread(criterion, means, findings.scenarios) if mean.score is not None else Spread()
    if criterion.averaged and spread.interval and findings.run.gate_on == "interval":
        status = Bounded(mean.score, *spread.interval).against(criterion.threshold)
    return EvaluatorResult(**dict(criterion), status=status, spread=spread, **mean._asdict(), **counts)


def _spread(criterion: Criterion, means: list[Bounded], scenarios: Sequence[ScenarioResult]) -> Spread:
    """The sample is the scenarios: a repeat steadies its scenario's score, and adds nothing to their number."""
    low, high = score_interval([m.worst for m in means])[0], score_interval([m.best for m in means])[1]
    spread = Spread(interval=(round(low, PRECISION), round(high, PRECISION)))
    tallies: dict[str, Counter[Outcome]] = defaultdict(Counter)
    by_repeat: dict[int, list[float]] = defaultdict(list)
    repeated = [s for s in scenarios if len(s.trials) > 1 and due_of(s.judgements(), criterion.id)]
    for scenario, trial in ((s, t) for s in repeated for t in s.trials):
        score = trial_score(trial, criterion.id)
        averaged = rounded(score).against(criterion.threshold) if score and criterion.averaged else None
        tallies[scenario.id][averaged or outcome_of(due_of(trial.judgements, criterion.id))] += 1
        if score and score.score is not None:
            by_repeat[trial.repeat].append(score.score)
    decided = [(tally["pass"], tally.total()) for tally in tallies.values() if not tally["inconclusive"]]
    k = min((tries for _, tries in decided), default=None)
    return spread.replace(
        k=k,
        pass_k=k and round(pass_k(decided, k), PRECISION),
        flaky=tuple(name for name, tally in tallies.items() if tally["pass"] and tally["fail"]),
        by_repeat=tuple(round(fmean(scores), PRECISION) for _, scores in sorted(by_repeat.items())),
    )


def _scenario(
    scenario: ScenarioResult, averaged: dict[str, Criterion], means: dict[str, dict[str, Bounded]]
) -> ScenarioResult:
    own = {name: rounded(by_scenario[scenario.id]) for name, by_scenario in means.items() if scenario.id in by_scenario}
    outcomes = {mean.against(averaged[name].threshold) for name, mean in own.items() if name in averaged}
    outcomes.add(outcome_of(judgement for judgement in scenario.judgements() if is_hard(judgement, averaged)))
    status = worst_of(outcomes)
    trials = scenario.trials
    alone = [status] if len(trials) == 1 else [worst_of(outcomes_of([trial], averaged).values()) for trial in trials]
    return scenario.replace(
        status=Verdict(status),
        scores={name: mean.score for name, mean in own.items()},
        passed=alone.count("pass"),
        failed=alone.count("fail"),
    )


def _checks(scenarios: Sequence[ScenarioResult], evaluators: set[str]) -> tuple[CheckResult, ...]:
    counts: dict[tuple[Kind, str, bool], Counter[Status]] = defaultdict(Counter)
    for j in (judgement for scenario in scenarios for judgement in scenario.judgements()):
        if j.evaluator not in evaluators or j.kind is Kind.CODE:
            counts[j.kind, j.evaluator, j.advisory][j.status] += 1
    return tuple(
        CheckResult(
            id=name,
            kind=kind,
            advisory=advisory,
            passed=n[Status.PASS],
            failed=n[Status.FAIL],
            missing=n[Status.ERROR] + n[Status.UNDETERMINED],
        )
        for (kind, name, advisory), n in sorted(counts.items())
    )


def _about_the_run(judgements: Iterable[Judgement]) -> Iterator[Reason]:
    for judgement in judgements:
        if (outcome := outcome_of([judgement])) != "pass" and not judgement.advisory:
            yield Verdict(outcome), judgement.reason


def _commonest_cause(judgements: Iterable[Judgement]) -> str:
    causes = Counter(judgement.cause for judgement in judgements if judgement.cause)
    return f" {min(causes, key=lambda cause: (-causes[cause], cause))}" if causes else ""


def _about_hard_gates(scenarios: Sequence[ScenarioResult], averaged: dict[str, Criterion]) -> Iterator[Reason]:
    not_passed: dict[tuple[bool, str], list[tuple[str, Judgement]]] = defaultdict(list)
    for scenario in scenarios:
        for j in scenario.judgements():
            if (j.status is Status.FAIL or j.status.missing) and is_hard(j, averaged):
                not_passed[j.status.missing, j.evaluator].append((scenario.id, j))
    for (missing, name), found in sorted(not_passed.items()):
        ids = list(dict.fromkeys(scenario for scenario, _ in found))
        where = f"in {len(ids)} of {len(scenarios)} scenarios: {listing(ids, 3)}."
        if missing:
            yield Verdict.INCONCLUSIVE, f"{name} could not be decided {where}{_commonest_cause(j for _, j in found)}"
        else:
            yield Verdict.FAIL, f"{name} failed {where}"


def _about_evaluators(evaluators: Iterable[EvaluatorResult], scenarios: Sequence[ScenarioResult]) -> Iterator[Reason]:
    for result in evaluators:
        if result.status == "not covered" and result.named:
            yield (
                Verdict.INCONCLUSIVE,
                f"{result.id} applied to nothing. Add a scenario that it can judge, or remove it from evaluators.",
            )
        elif result.status == "fail" and result.averaged:
            yield (
                Verdict.FAIL,
                f"{result.id} scored {shown(result.score, result.threshold)}, below {shown(result.threshold)}.",
            )
        elif result.status == "inconclusive" and result.averaged and _only_its_interval_is_in_doubt(result):
            low, high = (shown(end, result.threshold) for end in result.spread.interval or ())
            yield (
                Verdict.INCONCLUSIVE,
                f"{result.id} scored {shown(result.score, result.threshold)}, and its 95% interval of {low} to {high} "
                f"reaches across {shown(result.threshold)}. More scenarios would narrow it.",
            )
        elif result.status == "inconclusive" and result.averaged:
            cause = _commonest_cause(j for scenario in scenarios for j in due_of(scenario.judgements(), result.id))
            yield (
                Verdict.INCONCLUSIVE,
                f"{result.id} scored {result.scored} of {result.due}, and the rest would decide it.{cause}",
            )


def _only_its_interval_is_in_doubt(result: EvaluatorResult) -> bool:
    return Bounded(result.score, result.worst or 0, result.best or 0).against(result.threshold) != "inconclusive"


def _about_critical(
    scenarios: Sequence[ScenarioResult], averaged: dict[str, Criterion], means: dict[str, dict[str, Bounded]]
) -> Iterator[Reason]:
    for name, criterion in averaged.items():
        critical = {
            s.id: rounded(means[name][s.id]).against(criterion.threshold)
            for s in scenarios
            if s.critical and s.id in means[name]
        }
        for outcome, words in (("fail", "is below its threshold"), ("inconclusive", "could not be measured")):
            if ids := [scenario for scenario, found in critical.items() if found == outcome]:
                yield Verdict(outcome), f"{name} {words} on critical scenarios: {listing(ids, 3)}."


def _about_coverage(findings: Findings) -> Iterator[Reason]:
    judgements = (judgement for scenario in findings.scenarios for judgement in scenario.judgements())
    if not any(j.status in (Status.PASS, Status.FAIL) and not j.advisory for j in judgements):
        yield Verdict.INCONCLUSIVE, "Nothing was measured: no evaluator or check applied to any scenario."
    through_agent = [
        trial for scenario in findings.scenarios if not scenario.direct for trial in scenario.trials if trial.turns
    ]
    if findings.run.expects_tools and through_agent:
        for trial in through_agent:
            denied = {j.target for j in trial.judgements if j.label in _DENIALS and j.status is Status.PASS}
            if any(not call.failed or call.name in denied for turn in trial.turns for call in turn.tool_calls):
                return
        yield (
            Verdict.INCONCLUSIVE,
            "No tool call succeeded or was denied as expected, so the agent may have lost its MCP tools.",
        )
