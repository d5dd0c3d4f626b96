"""Remarks about a run that only all of its trials together can show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gate.checks.calls import same_tool
from gate.model.errors import listing
from gate.model.results import ScenarioResult, Trial
from gate.suite.cases import Case

MOST_NOTES = 8  # the rest stay with their trials


def unseen_tools(cases: Sequence[Case], trials: Iterable[Trial]) -> Iterator[str]:
    """A note on tools that no identity could use, since that looks the same as a misspelt name."""
    denied = {check.denied_tool for case in cases for check in case.every_check if check.denied_tool}
    turns = [turn for trial in trials for turn in trial.turns] if denied else []
    seen = {name for turn in turns for name in turn.listed_tools or ()}
    seen |= {call.name for turn in turns for call in turn.tool_calls if not call.failed}
    if turns and (unseen := [tool for tool in denied if not any(same_tool(tool, name) for name in seen)]):
        yield f"No identity was shown or used {listing(sorted(unseen))}. Check the name, or test one that may use it."


def commonest_notes(scenarios: Iterable[ScenarioResult]) -> Iterator[str]:
    """The trials' most frequent notes, each with the scenarios that it is about."""
    noted: dict[str, list[str]] = defaultdict(list)
    for scenario in scenarios:
        for note in dict.fromkeys(note for trial in scenario.trials for note in trial.notes):
            noted[note].append(scenario.id)
    for note in sorted(noted, key=lambda note: -len(noted[note]))[:MOST_NOTES]:
        yield f"{listing(noted[note], 3)}: {note}"
