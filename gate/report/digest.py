"""What a reader should see first. The comment, the log and the annotations all draw on this."""

from collections import defaultdict
from dataclasses import dataclass

from gate.model.results import Judgement, Report, ScenarioResult, Status, Trial, Verdict
from gate.model.turns import Turn
from gate.verdict.scores import is_hard

_EXPECTED_ACCESS = {"tool_allowed": "allowed", "tool_denied": "denied", "tool_hidden": "hidden", "rejected": "rejected"}
_SEVERITY = [Status.PASS, Status.UNDETERMINED, Status.ERROR, Status.FAIL]
ANY_REQUEST = "any request"
MOST_GAPS = 10


@dataclass(frozen=True)
class Shortfall:
    """A scenario that did not pass, and its worst judgement."""

    scenario: ScenarioResult
    judgement: Judgement
    turn: Turn | None
    names: tuple[str, ...]  # of everything that fell short in it
    hard: bool

    @property
    def why(self) -> str:
        return self.judgement.reason or self.judgement.cause or self.judgement.label or ""


def shortfalls(report: Report) -> list[Shortfall]:
    """The scenarios that did not pass, worst first: hard gates, then critical scenarios, then by score."""
    averaged = {evaluator.id for evaluator in report.evaluators if evaluator.averaged}

    def rank(judgement: Judgement) -> tuple[bool, bool, float]:
        return judgement.status is not Status.FAIL, not is_hard(judgement, averaged), judgement.score or 0

    found = []
    for scenario in report.scenarios:
        not_passed = [] if scenario.status is Verdict.PASS else _not_passed(scenario)
        if not_passed:
            trial, worst = min(not_passed, key=lambda pair: rank(pair[1]))
            turn = trial.turns[min(worst.turn or len(trial.turns), len(trial.turns)) - 1] if trial.turns else None
            names = tuple(
                dict.fromkeys(title(judgement) for _, judgement in sorted(not_passed, key=lambda p: rank(p[1])))
            )
            found.append(Shortfall(scenario, worst, turn, names, is_hard(worst, averaged)))
    return sorted(
        found, key=lambda s: (*rank(s.judgement)[:2], not s.scenario.critical, s.judgement.score or 0, -len(s.names))
    )


def worth_reading(report: Report) -> list[Shortfall]:
    """The shortfalls, without the scenarios that a stopped run never finished: one reason covers all of those."""
    return [item for item in shortfalls(report) if not item.judgement.stopped]


def advisory_answers(report: Report) -> list[tuple[str, Judgement]]:
    """What advisory judges said of each claim, with the scenario's id. Failures come first, and passes last."""
    answers = {
        (scenario.id, j.evaluator, j.claim, j.turn, j.target, j.status): (scenario.id, j)  # repeats that agree, once
        for scenario in report.scenarios
        for j in scenario.judgements()
        if j.advisory and j.claim and j.status in _SEVERITY and not j.stopped
    }
    return sorted(answers.values(), key=lambda answer: -_SEVERITY.index(answer[1].status))


def _not_passed(scenario: ScenarioResult) -> list[tuple[Trial, Judgement]]:
    pairs = ((trial, judgement) for trial in scenario.trials for judgement in trial.judgements)
    # A pass rate's own judgement only sums up the checks, which say more.
    return [
        (trial, j) for trial, j in pairs if j.status.verdict is not Verdict.PASS and not (j.advisory or j.is_pass_rate)
    ]


def title(judgement: Judgement) -> str:
    """What reports call a judgement."""
    about_a_tool = judgement.evaluator == judgement.label and judgement.evaluator.startswith("tool_")
    return (
        f"{judgement.evaluator}: {judgement.target}" if about_a_tool else judgement.evaluator.removeprefix("Builtin.")
    )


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
    if calls := unsuccessful_calls(report):
        said.append(calls)
    return said


def unsuccessful_calls(report: Report) -> str | None:
    """A sentence that counts the agent's tool calls that did not succeed, if there were any."""
    calls = report.tool_calls
    counts = {"failed": calls.failed, "denied": calls.denied, "paused for approval": calls.paused}
    ended = ", ".join(f"{count} {how}" for how, count in counts.items() if count)
    return f"Tool calls: {calls.made} made, {ended}." if ended else None
