"""What a reader should see first. The page, the comment, the log and the annotations all draw on this."""

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gate.model.errors import listing
from gate.model.results import Criterion, Judgement, Report, ScenarioResult, Status, Trial, Verdict
from gate.model.turns import Turn
from gate.report.wording import counted, explanation, is_injected_fault, title
from gate.verdict.scores import is_hard, verdicts_by_gate

_EXPECTED_ACCESS = {"tool_allowed": "allowed", "tool_denied": "denied", "tool_hidden": "hidden", "rejected": "rejected"}
_SEVERITY = [Status.PASS, Status.UNDETERMINED, Status.ERROR, Status.FAIL]
ANY_REQUEST = "any request"
MOST_GAPS = 10


@dataclass(frozen=True)
class Finding:
    """A judgement, with the conversation that it is about."""

    scenario: ScenarioResult
    trial: Trial
    judgement: Judgement

    @property
    def turn_number(self) -> int:
        """The turn that was judged, or else the last one. It is 0 if none was played."""
        played = len(self.trial.turns)
        return min(self.judgement.turn or played, played)

    @property
    def turn(self) -> Turn | None:
        return self.trial.turns[self.turn_number - 1] if self.trial.turns else None

    @property
    def place(self) -> str:
        """The repeat and the turn in words, as far as there are several."""
        parts = []
        if len(self.scenario.trials) > 1:
            parts.append(f"repeat {self.trial.repeat}")
        if self.judgement.turn and len(self.trial.turns) > 1:
            parts.append(f"turn {self.turn_number}")
        return ", ".join(parts)

    @property
    def title(self) -> str:
        return title(self.judgement)

    @property
    def why(self) -> str:
        return explanation(self.judgement)


@dataclass(frozen=True)
class Shortfall(Finding):
    """The worst finding of a scenario that did not pass."""

    failed: tuple[str, ...]  # the titles of what was measured and failed
    undecided: tuple[str, ...]  # and of what could not be measured
    hard: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.failed, *(f"{name} (undecided)" for name in self.undecided))

    @property
    def summary(self) -> str:
        """What failed and what is undecided, in words that follow the scenario's id."""
        outcomes = {"failed on": self.failed, "undecided on": self.undecided}
        return "; ".join(f"{words} {listing(names, 4)}" for words, names in outcomes.items() if names)


_shortfalls_by_report: dict[int, Sequence[Shortfall]] = {}


def shortfalls(report: Report) -> Sequence[Shortfall]:
    """The scenarios that did not pass, worst first. Every format asks, so they are ranked once for each report."""
    key = id(report)  # a report is immutable, but has no hash
    if key not in _shortfalls_by_report:
        _shortfalls_by_report[key] = _ranked_shortfalls(report)
        weakref.finalize(report, _shortfalls_by_report.pop, key, None)
    return _shortfalls_by_report[key]


def worth_reading(report: Report) -> list[Shortfall]:
    """The shortfalls, without the scenarios that a stopped run never finished: one reason covers all of those."""
    return [item for item in shortfalls(report) if not item.judgement.stopped]


def _ranked_shortfalls(report: Report) -> tuple[Shortfall, ...]:
    """The shortfalls in order: failed before undecided, then hard gates, critical scenarios and low scores."""

    def rank(item: Shortfall) -> tuple[float, ...]:
        judgement = item.judgement
        return (
            not item.failed,
            judgement.stopped,
            not item.hard,
            not item.scenario.critical,
            judgement.score or 0,
            -len(item.names),
        )

    averaged = {evaluator.id: evaluator for evaluator in report.evaluators if evaluator.averaged}
    found = (_shortfall(scenario, averaged) for scenario in report.scenarios if scenario.status is not Verdict.PASS)
    return tuple(sorted(filter(None, found), key=rank))


def _shortfall(scenario: ScenarioResult, averaged: Mapping[str, Criterion]) -> Shortfall | None:
    def rank(finding: Finding) -> tuple[float, ...]:
        judgement = finding.judgement
        return judgement.status.missing, judgement.stopped, not is_hard(judgement, averaged), judgement.score or 0

    findings = sorted(_reasons_for_its_status(scenario, averaged), key=rank)
    if not findings:
        return None
    failed = dict.fromkeys(finding.title for finding in findings if not finding.judgement.status.missing)
    undecided = dict.fromkeys(finding.title for finding in findings if finding.title not in failed)
    worst = findings[0]
    hard = is_hard(worst.judgement, averaged)
    return Shortfall(scenario, worst.trial, worst.judgement, tuple(failed), tuple(undecided), hard)


def _reasons_for_its_status(scenario: ScenarioResult, averaged: Mapping[str, Criterion]) -> Iterator[Finding]:
    """The judgements that keep a scenario from passing. One low score does not, if its mean may still pass."""
    gates = verdicts_by_gate(scenario.trials, averaged) if averaged else {}
    for trial in scenario.trials:
        for judgement in trial.judgements:
            # A pass rate's own judgement only sums up the checks, which say more.
            if judgement.status is Status.PASS or judgement.advisory or judgement.is_pass_rate:
                continue
            gate_failed = gates.get(judgement.evaluator, scenario.status) is Verdict.FAIL
            if judgement.status.missing or (judgement.status is Status.FAIL and gate_failed):
                yield Finding(scenario, trial, judgement)


def flaky(report: Report) -> list[str]:
    """The ids of the scenarios that passed in some repeats and failed in others."""
    return [scenario.id for scenario in report.scenarios if scenario.flaky]


def never_passed(report: Report) -> list[str]:
    """The ids of the repeated scenarios that failed, and passed in no repeat."""
    return [s.id for s in report.scenarios if len(s.trials) > 1 and s.failed and not s.passed]


def lower_scores(report: Report) -> list[str]:
    """The ids of the scenarios that did worse than in the baseline, other than those that newly fail."""
    if not (report.comparison and report.scenario_changes):
        return []
    newly_failing = set(report.comparison.newly_failing)
    return [name for name in report.scenario_changes.worse if name not in newly_failing]


def advisory_answers(report: Report) -> list[Finding]:
    """What advisory judges said, failures first and passes last. Repeats that agree count once, as does each error."""
    if not any(check.advisory for check in report.checks):
        return []
    answers: dict[object, Finding] = {}
    for scenario in report.scenarios:
        for trial in scenario.trials:
            for j in (j for j in trial.judgements if j.advisory and j.status in _SEVERITY and not j.stopped):
                about = (j.cause,) if j.status is Status.ERROR else (scenario.id, j.claim, j.turn, j.target)
                answers.setdefault((j.evaluator, j.status, about), Finding(scenario, trial, j))
    return sorted(answers.values(), key=lambda answer: -_SEVERITY.index(answer.judgement.status))


def access_table(report: Report) -> tuple[list[str], dict[str, dict[str, dict[str, Status]]]]:
    """The tools, and for each identity and tool the worst outcome of each expectation."""
    rows: dict[str, dict[str, dict[str, Status]]] = defaultdict(lambda: defaultdict(dict))
    for scenario in report.scenarios:
        for judgement in scenario.judgements() if scenario.identity else ():
            if expected := _EXPECTED_ACCESS.get(judgement.label or ""):
                cell = rows[str(scenario.identity)][judgement.target or ANY_REQUEST]
                words = f"{expected} (server)" if scenario.direct else expected
                cell[words] = max(cell.get(words, Status.PASS), judgement.status, key=_SEVERITY.index)
    tools = sorted({tool for row in rows.values() for tool in row}, key=lambda tool: (tool == ANY_REQUEST, tool))
    return tools, {identity: dict(row) for identity, row in rows.items()}


def caveats(report: Report) -> list[str]:
    """Sentences on what makes this verdict mean less than it seems to."""
    run, said = report.run, [report.not_compared] if report.not_compared else []
    said += report.comparison.gaps[:MOST_GAPS] if report.comparison else ()
    if run.source == "stored":
        said.append("Stored traces were scored. The agent at this commit was not invoked.")
    if run.is_traffic:
        said.append("Existing traffic was scored. The agent at this commit was not invoked.")
    if run.only:
        said.append(f"Filtered run ({run.only}): {run.left_out} scenarios were left out.")
    if run.shard:
        said.append(
            f"This is shard {run.shard[0]}/{run.shard[1]}. The verdict on the suite comes from merging all shards."
        )
    return [*said, *_unfinished_scenarios(report), *_unsuccessful_calls(report)]


def _unfinished_scenarios(report: Report) -> Iterator[str]:
    unfinished = [item.scenario for item in shortfalls(report) if item.judgement.stopped]
    total = counted(len(report.scenarios), "scenario")
    if skipped := sum(scenario.skipped for scenario in unfinished):
        yield f"Skipped, since the run was already sure to fail: {skipped:,} of {total}."
    if stopped := len(unfinished) - skipped:
        yield f"Undecided, since the run stopped before they were finished: {stopped:,} of {total}."


def _unsuccessful_calls(report: Report) -> Iterator[str]:
    calls = report.tool_calls
    counts = {"failed": calls.failed, "denied": calls.denied, "paused for approval": calls.paused}
    if ended := ", ".join(f"{count} {how}" for how, count in counts.items() if count):
        yield f"Tool calls: {calls.made} made, {ended}."


def stubs_and_simulations(report: Report) -> list[str]:
    """Sentences that count the stubbed calls and say how simulated conversations ended. They quote nothing."""
    trials = [trial for scenario in report.scenarios for trial in scenario.trials]
    said = []
    if stubbed := [call for trial in trials for turn in trial.turns for call in turn.tool_calls if call.stubbed]:
        faults = sum(map(is_injected_fault, stubbed))
        of_them = f", {faults:,} of them with an injected fault" if faults else ""
        said.append(f"Stubs answered {counted(len(stubbed), 'tool call')}{of_them}.")
    if endings := Counter(trial.simulation.ending for trial in trials if trial.simulation):
        reasons = ", ".join(f"{count:,} ended because {ending}" for ending, count in endings.most_common())
        said.append(f"Simulated conversations: {reasons}.")
    return said
