"""Finding each scenario's counterpart in the baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import NamedTuple

from gate.model.results import Criterion, Findings, Judgement, Kind, ScenarioResult, Trial
from gate.model.values import fingerprint
from gate.verdict.pass_rate import on_checks


class Pair(NamedTuple):
    """One scenario in the baseline and in this run."""

    old: ScenarioResult
    new: ScenarioResult

    @property
    def has_another_simulator(self) -> bool:
        """Whether another model played the user, which alone can move a score by several points."""
        return bool(self.old.simulator and self.new.simulator) and self.old.simulator != self.new.simulator

    @property
    def is_unchanged(self) -> bool:
        return self.old.fingerprint == self.new.fingerprint and not self.has_another_simulator

    @property
    def is_judged_alike(self) -> bool:
        """Whether the prompts and ground truth are the same, whatever became of the checks."""
        if self.has_another_simulator:
            return False
        if self.is_unchanged:
            return True
        if self.old.judged_on and self.new.judged_on:
            return self.old.judged_on == self.new.judged_on
        # The first release's reports do not tell an edited check from edited ground truth, but they hold the prompts.
        return bool(_prompts_of(self.old)) and _prompts_of(self.old) == _prompts_of(self.new)

    def comparable_by(self, criterion: Criterion) -> "Pair | None":
        """The pair as this evaluator can compare it, if it can. A pass rate is compared on the checks in both runs."""
        if self.is_unchanged or criterion.kind is Kind.QUALITY:
            return self if self.is_judged_alike else None
        old, new = ({j.check for j in scenario.judgements() if j.check} for scenario in self)
        if not (self.is_judged_alike and old & new):
            return None
        return Pair(*(s.replace(trials=tuple(on_checks(trial, old & new) for trial in s.trials)) for s in self))


def pairs_of(before: Findings, after: Findings) -> list[Pair]:
    """The scenarios that both runs have, edited or not.

    What a scenario asks counts for more than its id, since one new row can renumber all that follow it.
    """
    old = {scenario.id: scenario for scenario in before.scenarios}
    unchanged = (s for s in after.scenarios if s.id in old and s.fingerprint == old[s.id].fingerprint)
    counterparts = {scenario.id: old.pop(scenario.id) for scenario in unchanged}
    for key in (_whole_content, _id_and_prompts, _prompts_of, attrgetter("id")):
        unmatched = _grouped(old.values(), key)
        for content, scenarios in _grouped((s for s in after.scenarios if s.id not in counterparts), key).items():
            for was, now in zip(unmatched.get(content, ()), scenarios, strict=False):
                counterparts[now.id] = old.pop(was.id)
    return [Pair(counterparts[scenario.id], scenario) for scenario in after.scenarios if scenario.id in counterparts]


def for_comparison(findings: Findings) -> Findings:
    """As much of a run as a comparison reads. It holds no conversation text."""

    def bare(judgement: Judgement) -> Judgement:
        return judgement.replace(reason="", cause=None, evidence=(), claim=None, target=None, tokens=None)

    def reduced(scenario: ScenarioResult) -> ScenarioResult:
        trials = (Trial(repeat=t.repeat, judgements=tuple(map(bare, t.judgements))) for t in scenario.trials)
        return scenario.replace(trials=tuple(trials), prompts=_prompts_of(scenario), tool_calls=calls_in(scenario))

    return Findings(run=findings.run, criteria=findings.criteria, scenarios=tuple(map(reduced, findings.scenarios)))


def calls_in(scenario: ScenarioResult) -> int:
    """How many tool calls the agent made in a scenario, whether or not its turns have been dropped."""
    turns = (turn for trial in scenario.trials for turn in trial.turns if not scenario.direct)
    return scenario.tool_calls or sum(len(turn.tool_calls) for turn in turns)


def _prompts_of(scenario: ScenarioResult) -> str:
    prompts = max(([turn.prompt for turn in trial.turns] for trial in scenario.trials), key=len, default=[])
    return scenario.prompts or (fingerprint(prompts, scenario.identity, scenario.direct) if prompts else "")


def _whole_content(scenario: ScenarioResult) -> str:
    # With the prompts that were sent, since all the stored sessions that no scenario claims share a fingerprint.
    return _prompts_of(scenario) and f"{_prompts_of(scenario)} {scenario.fingerprint}"


def _id_and_prompts(scenario: ScenarioResult) -> str:
    return f"{scenario.id} {_prompts_of(scenario)}"


def _grouped(
    scenarios: Iterable[ScenarioResult], key: Callable[[ScenarioResult], str]
) -> dict[str, list[ScenarioResult]]:
    groups: dict[str, list[ScenarioResult]] = defaultdict(list)
    for scenario in scenarios:
        if content := key(scenario):
            groups[content].append(scenario)
    return groups
