"""The top of the HTML report: the worst scenarios, and what failed, is undecided, was verified or is not covered."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gate.model.results import EvaluatorResult, Kind, PastRun, Report, Status
from gate.report.digest import lower_scores, worth_reading
from gate.report.tallies import Tally, tallies
from gate.report.wording import State, evaluator_facts, scenario_state, state_of
from gate.verdict.scores import means_by_evaluator, rounded

WORST_FIRST: tuple[State, ...] = ("fail", "undecided", "skipped", "tolerated", "pass", "not covered")
WORST_SHOWN = 5


class Gate(NamedTuple):
    """An evaluator, a check or a rule about the whole run."""

    id: str
    kind: Kind
    state: State
    detail: str


class ClassSummary(NamedTuple):
    """One of the four classes of results, with how many of its gates are in each state."""

    kind: Kind
    state: State
    counts: dict[State, int]


class WorstScenario(NamedTuple):
    """A scenario that the first screen names."""

    id: str
    badge: str
    summary: str
    why: str = ""


class Point(NamedTuple):
    """One run in the chart of an evaluator's history."""

    x: float  # from 0 to 1, like the score
    score: float | None
    run: PastRun


def worst_scenarios(report: Report) -> list[WorstScenario]:
    """Those that failed or are undecided, and then those that pass with a lower score than in the baseline."""
    found = {}
    for item in worth_reading(report)[:WORST_SHOWN]:
        summary = f"{item.summary} ({item.place})" if item.place else item.summary
        found[item.scenario.id] = WorstScenario(item.scenario.id, scenario_state(item.scenario), summary, item.why)
    for name in lower_scores(report)[:WORST_SHOWN]:
        found.setdefault(name, WorstScenario(name, "worse", "scored lower than in the baseline"))
    return list(found.values())[:WORST_SHOWN]


def scenario_states(report: Report) -> Counter[State]:
    return Counter(map(scenario_state, report.scenarios))


def gates(report: Report) -> list[Gate]:
    """Everything that could have failed the run, worst first."""
    found = [
        *_of_the_run(report),
        *(_evaluator(result, report) for result in report.evaluators),
        *(_check(tally, report) for tally in tallies(report)),
    ]
    return sorted(found, key=lambda gate: WORST_FIRST.index(gate.state))


def classes(report: Report, found: list[Gate]) -> list[ClassSummary]:
    """Each class in the state of its worst gate."""
    without_gates: State = "undecided" if _never_began(report) else "not covered"
    summaries = []
    for kind in Kind:
        counts = Counter(gate.state for gate in found if gate.kind is kind)
        state = min(counts, key=WORST_FIRST.index, default=without_gates)
        summaries.append(ClassSummary(kind, "pass" if state == "tolerated" else state, counts))
    return summaries


def gaps(report: Report, found: list[Gate]) -> list[str]:
    """What went unexamined, beyond the gates that say so themselves."""
    if _never_began(report):
        return []
    said = [f"{kind.capitalize()}: nothing gates it." for kind in Kind if not any(g.kind is kind for g in found)]
    if report.run.source == "replies":
        said.append("Tool calls: no spans were read.")
    said += [
        f"{e.id}: {e.due - e.scored} of {e.due} not scored, too few to change its outcome."
        for e in report.evaluators
        if e.scored < e.due and e.status != "inconclusive"
    ]
    if report.run.left_out:
        said.append(f"Scenarios that the filter left out: {report.run.left_out}.")
    return said


def _never_began(report: Report) -> bool:
    """Whether the run ended before its first scenario, so that the report cannot tell what the suite checks."""
    return not report.scenarios and any(judgement.cause for judgement in report.judgements)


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
    for judgement in (*report.judgements, *(report.comparison.judgements if report.comparison else ())):
        is_a_gate = not judgement.advisory and judgement.status is not Status.NOT_APPLICABLE
        state = state_of(judgement.status) if is_a_gate else "not covered"
        yield Gate(judgement.evaluator, judgement.kind, state, judgement.reason or judgement.cause or "")


def _evaluator(result: EvaluatorResult, report: Report) -> Gate:
    if result.status == "not covered":
        return Gate(result.id, result.kind, "not covered", "applied to no scenario")
    detail = evaluator_facts(result)
    if result.averaged and report.run.gate_on == "interval":
        detail += "; its whole interval must pass"
    own_state = state_of(result.status)
    state = min([own_state, *_states_on_critical_scenarios(result, report)], key=WORST_FIRST.index)
    if state != own_state:
        detail += f"; {'below that' if state == 'fail' else 'not measured'} on a critical scenario"
    return Gate(result.id, result.kind, state, detail)


def _states_on_critical_scenarios(result: EvaluatorResult, report: Report) -> list[State]:
    if not (result.averaged and result.kind is Kind.QUALITY):
        return []
    means = means_by_evaluator(scenario for scenario in report.scenarios if scenario.critical)[result.id]
    return [state_of(rounded(mean).against(result.threshold)) for mean in means.values()]


def _check(tally: Tally, report: Report) -> Gate:
    check, detail = tally.check, tally.counts
    if check.advisory or not detail:
        why = f"advisory, so it gates nothing; {detail}" if detail else "applied to no scenario"
        return Gate(check.id, check.kind, "not covered", why)
    state = tally.state
    if check.in_pass_rate:  # it fails the run only as far as the rate does
        rate = [state_of(result.status) for result in report.evaluators if result.kind is Kind.CODE]
        state, detail = max([state, *rate], key=WORST_FIRST.index), f"{detail}; counts in the pass rate"
    if state == "pass" and tally.state != "pass":
        state = "tolerated"
    return Gate(check.id, check.kind, state, detail)
